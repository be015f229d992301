//! Where a call finds its graph.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion_csr_exec::{Adjacency, NodeIndex, StoredColumn};

/// Some nodes, and the relationships between them. A relationship that has an end elsewhere is left out.
#[derive(Debug, Clone)]
pub struct GraphSource {
    pub(crate) tables: Tables,
    /// For scanned tables, the nodes and then each table of relationships.
    pub(crate) plans: Vec<LogicalPlan>,
    pub(crate) orientation: Orientation,
    /// What messages call the weights.
    pub(crate) weight: String,
}

/// Which way relationships are walked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Orientation {
    /// From source to target.
    #[default]
    Out,
    /// From target to source.
    In,
    /// Both ways, but a loop only once.
    Both,
}

pub(crate) type StoredNodes = (Arc<NodeIndex>, Option<Arc<StoredColumn>>);
pub(crate) type StoredRelationships = (String, Arc<Adjacency>, Option<Arc<StoredColumn>>);

#[derive(Debug, Clone)]
pub(crate) enum Tables {
    Stored(Vec<StoredNodes>, Vec<StoredRelationships>),
    /// The name of each table of relationships.
    Scanned(Vec<String>),
}

/// The names that the columns of scanned plans are given, so that none is taken for a column of the call's input.
pub(crate) const NODE: &str = "graph node";
pub(crate) const FROM: &str = "graph from";
pub(crate) const TO: &str = "graph to";
pub(crate) const ID: &str = "graph id";
pub(crate) const WEIGHT: &str = "graph weight";

impl GraphSource {
    /// A graph in the index, which is read in place.
    ///
    /// A node table may come with a Boolean column, and then gives only the rows where that is true. A table of
    /// relationships has a name for messages, and may have a numeric column of weights.
    pub fn stored(
        nodes: impl IntoIterator<Item = (Arc<NodeIndex>, Option<Arc<StoredColumn>>)>,
        relationships: impl IntoIterator<Item = (String, Arc<Adjacency>, Option<Arc<StoredColumn>>)>,
    ) -> Self {
        let mut nodes = Vec::from_iter(nodes);
        nodes.sort_by_key(|(index, _)| index.number());
        Self::new(Tables::Stored(nodes, Vec::from_iter(relationships)), Vec::new())
    }

    /// A graph that is built for each execution, from the rows of plans. Ids are UInt64 or Binary.
    ///
    /// `nodes` has one column of ids. Each named plan of relationships has the ids `from` and `to`, and may have a
    /// numeric `weight`. For paths it needs an `id` too, of the same type as the others.
    pub fn scanned(nodes: LogicalPlan, relationships: impl IntoIterator<Item = (String, LogicalPlan)>) -> Result<Self> {
        let id_type = match &nodes.schema().fields()[..] {
            [id] if matches!(id.data_type(), DataType::UInt64 | DataType::Binary) => id.data_type().clone(),
            _ => return plan_err!("the nodes must be one column of UInt64 or Binary ids"),
        };
        let ids = nodes.schema().columns().into_iter().map(|column| Expr::from(column).alias(NODE));
        let (mut names, mut plans) = (Vec::new(), vec![LogicalPlanBuilder::from(nodes).project(ids)?.build()?]);
        for (table, plan) in relationships {
            let mut columns = Vec::new();
            for (given, own) in [("from", FROM), ("to", TO), ("id", ID), ("weight", WEIGHT)] {
                match plan.schema().qualified_field_with_unqualified_name(given) {
                    Ok(found) if own == WEIGHT || *found.1.data_type() == id_type => {
                        columns.push(Expr::from(found).alias(own))
                    }
                    Err(_) if own == ID || own == WEIGHT => {}
                    _ => return plan_err!("the relationships `{table}` need a column `{given}` of type {id_type}"),
                }
            }
            names.push(table);
            plans.push(LogicalPlanBuilder::from(plan).project(columns)?.build()?);
        }
        Ok(Self::new(Tables::Scanned(names), plans))
    }

    fn new(tables: Tables, plans: Vec<LogicalPlan>) -> Self {
        Self { tables, plans, orientation: Orientation::Out, weight: "weight".to_owned() }
    }

    /// Sets which way relationships are walked.
    #[must_use]
    pub fn orientation(self, orientation: Orientation) -> Self {
        Self { orientation, ..self }
    }

    /// Sets what messages call the weights.
    #[must_use]
    pub fn weight_name(self, name: impl Into<String>) -> Self {
        Self { weight: name.into(), ..self }
    }

    pub(crate) fn has_relationship_ids(&self) -> bool {
        self.plans.iter().skip(1).all(|plan| plan.schema().has_column_with_unqualified_name(ID))
    }

    pub(crate) fn id_type(&self) -> DataType {
        self.plans.first().map_or(DataType::UInt64, |nodes| nodes.schema().field(0).data_type().clone())
    }
}

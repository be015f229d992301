//! A procedure's graph, as scans.

use datafusion_cypher_algorithms::GraphSource;

use super::Joins;
use super::scans::{ScanColumns, union_or_nothing};
use crate::Result;
use crate::lower::call::{has_any_label, weights};
use crate::lower::stored::ElementTable;
use crate::plan::GraphChoice;

impl Joins<'_> {
    pub(super) fn scanned_graph(&self, graph: &GraphChoice, with_relationship_ids: bool) -> Result<GraphSource> {
        let ids = ScanColumns { id: Some(self.names.fresh("node")), reads: Vec::new() };
        let nodes = graph.nodes.iter().map(|(table, labels)| {
            let chosen = has_any_label(self.schema, *table, labels)?;
            self.table(ElementTable::nodes(self.schema, *table), chosen, Vec::new(), &ids)
        });
        let nodes = union_or_nothing(nodes.collect::<Result<_>>()?, &[], &ids)?;

        let (mut relationships, ids) =
            (Vec::new(), ScanColumns { id: with_relationship_ids.then(|| "id".to_owned()), reads: Vec::new() });
        for route in &graph.routes {
            let edge_set = &self.schema.edge_sets[route.edge_set as usize];
            let table = &self.schema.relationships[edge_set.table as usize];
            let mut columns = vec![self.end(&table.source)?.alias("from"), self.end(&table.target)?.alias("to")];
            let weights = weights(self.schema, edge_set.table, graph.weight.as_ref())?;
            columns.extend(weights.map(|weights| weights.alias("weight")));
            let table = ElementTable::Relationships(edge_set.table, table);
            let plan = self.table(table, edge_set.only_rows(self.schema)?, columns, &ids)?;
            relationships.push((edge_set.relationship_type.clone(), plan));
        }
        Ok(GraphSource::scanned(nodes, relationships)?)
    }
}

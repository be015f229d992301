//! What a read of the graph is in one table.

use datafusion::functions_nested::expr_fn::{array_compact, array_has, array_union};
use datafusion::logical_expr::{Expr, lit, when};
use datafusion_cypher_udfs::{Function, Type, Typed, Value};

use super::names::Read;
use crate::Result;
use crate::plan::Access;
use crate::schema::{GraphSchema, NodeSchema, RelationshipSchema, TableColumn, TableSchema};

/// A node table or a relationship table.
#[derive(Clone, Copy)]
pub(super) enum ElementTable<'a> {
    Nodes(u32, &'a NodeSchema),
    Relationships(u32, &'a RelationshipSchema),
}

impl<'a> ElementTable<'a> {
    pub fn nodes(schema: &'a GraphSchema, number: u32) -> Self {
        Self::Nodes(number, &schema.nodes[number as usize])
    }

    pub fn relationships(schema: &'a GraphSchema, number: u32) -> Self {
        Self::Relationships(number, &schema.relationships[number as usize])
    }

    /// The tables that an element of this type can come from.
    pub fn of(element: &Type, schema: &'a GraphSchema) -> Vec<Self> {
        match element {
            Type::Node(tables) => tables.numbers().iter().map(|number| Self::nodes(schema, *number)).collect(),
            Type::Relationship(tables) => {
                tables.numbers().iter().map(|number| Self::relationships(schema, *number)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn number(self) -> u32 {
        let (Self::Nodes(number, _) | Self::Relationships(number, _)) = self;
        number
    }

    pub fn common(self) -> &'a TableSchema {
        match self {
            Self::Nodes(_, nodes) => &nodes.table,
            Self::Relationships(_, relationships) => &relationships.table,
        }
    }

    /// An expression over the table's unqualified columns. Ids and ends differ by backend, and are null here.
    pub fn value(self, read: &Read, schema: &GraphSchema) -> Result<Expr> {
        match (&read.access, self) {
            (Access::Property(name), _) if read.is_embedding => {
                let column = self.common().properties.get(name).filter(|_| self.is_in(&read.element));
                Ok(column.and_then(TableColumn::embeddings).unwrap_or(lit(read.null()?)))
            }
            (Access::Property(name), _) => match self.common().properties.get(name) {
                Some(column) if self.is_in(&read.element) => Ok(column.read()?.cast(&read.ty)?.expr),
                _ => null(&read.ty),
            },
            (Access::Presence(name), _) => match self.common().properties.get(name) {
                Some(column) => Ok(when(column.read()?.expr.is_not_null(), lit(true)).end()?),
                None => null(&read.ty),
            },
            (Access::HasLabel(label), Self::Nodes(_, nodes)) => Ok(match &nodes.label_column {
                _ if nodes.labels.contains(label) => lit(true),
                Some(column) if nodes.column_labels.contains_key(label) => match column.label_lists()? {
                    Some(lists) => array_has(lists, lit(label)).is_true(),
                    None => column.names()?.eq(lit(label)).is_true(),
                },
                _ => lit(false),
            }),
            (Access::Decimal(name, scale), _) => match self.common().properties.get(name) {
                Some(column) if self.is_in(&read.element) && column.ty != Type::Null => column.exact_decimals(*scale),
                _ => null(&read.ty),
            },
            (Access::Labels, Self::Nodes(_, nodes)) => labels(nodes),
            (Access::HasLabel(label), Self::Relationships(..)) => Ok(match self.relationship_type(schema)? {
                Expr::Literal(own, _) => lit(own.try_as_str().flatten() == Some(label)),
                own => own.eq(lit(label)),
            }),
            (Access::Type, Self::Relationships(..)) => self.relationship_type(schema),
            _ => null(&read.ty),
        }
    }

    pub fn has_only_embeddings(self, property: &str) -> bool {
        self.common().properties.get(property).is_none_or(|column| column.embeddings().is_some())
    }

    fn is_in(self, element: &Type) -> bool {
        matches!(element, Type::Node(tables) | Type::Relationship(tables) if tables.contains(self.number()))
    }

    fn relationship_type(self, schema: &GraphSchema) -> Result<Expr> {
        if let Self::Relationships(_, RelationshipSchema { type_column: Some(column), .. }) = self {
            return column.names();
        }
        let edge_set = schema.edge_sets.iter().find(|edge_set| edge_set.table == self.number());
        edge_set.map_or_else(|| null(&Type::String), |edge_set| Ok(lit(&edge_set.relationship_type)))
    }
}

pub(super) fn null(ty: &Type) -> Result<Expr> {
    Ok(Typed::literal(&Value::Null, ty)?.expr)
}

fn labels(nodes: &NodeSchema) -> Result<Expr> {
    let fixed = || nodes.labels.iter().map(|label| Typed::new(lit(label), Type::String));
    let only_fixed = Value::List(nodes.labels.iter().map(|label| label.as_str().into()).collect());
    let only_fixed = Typed::literal(&only_fixed, &Type::list(Type::String))?.expr;
    let Some(column) = &nodes.label_column else { return Ok(only_fixed) };
    if let Some(own) = column.label_lists()? {
        // A union has each label once, in the order in which they first come.
        let with_own = array_compact(array_union(only_fixed.clone(), own.clone()));
        return Ok(when(own.is_not_null(), with_own).otherwise(only_fixed)?);
    }
    let own = column.names()?;
    let is_new = fixed().fold(own.clone().is_not_null(), |is_new, label| is_new.and(own.clone().not_eq(label.expr)));
    let with_own = Function::List.call(fixed().chain([Typed::new(own, Type::String)]).collect())?.expr;
    Ok(when(is_new, with_own).otherwise(only_fixed)?)
}

//! Expressions over the unqualified columns of one table.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, cast, ident, lit};
use datafusion_cypher_udfs::{Decimal, Digits, Function, Type, Typed};

use super::{EdgeSet, Endpoint, GraphSchema, TableColumn};
use crate::Result;

/// The layout in which embeddings are kept and travel. As Cypher's floats they would be twice the size.
pub(crate) fn embedding_type() -> DataType {
    DataType::new_list(DataType::Float32, true)
}

impl TableColumn {
    /// The values in the layout of their Cypher type.
    pub fn read(&self) -> Result<Typed> {
        Typed::column(ident(self.field.name()), &self.field)
    }

    /// The values in the [`embedding_type`], if they are lists of floats that it can hold.
    pub fn embeddings(&self) -> Option<Expr> {
        use DataType::{FixedSizeList, Float16, Float32, LargeList, List};
        let (List(item) | LargeList(item) | FixedSizeList(item, _)) = self.field.data_type() else { return None };
        // Arrow keeps the name of the items when it casts from a fixed size, whatever name is asked for.
        let lists = cast(ident(self.field.name()), List(Arc::clone(item)));
        matches!(item.data_type(), Float16 | Float32).then(|| cast(lists, embedding_type()))
    }

    /// The exact values of a column of decimals, with `scale` digits after the point.
    pub fn exact_decimals(&self, scale: u32) -> Result<Expr> {
        let own = Decimal::column(ident(self.field.name()), &self.field)?;
        Ok(match Digits::of_column(self.field.data_type()).map_or(0, |digits| scale - digits.scale) {
            0 => own.expr,
            more => Function::Decimal(Decimal::Rescale(more)).call(vec![own])?.expr,
        })
    }

    /// The values of a label column, if it holds a list in each row.
    pub fn label_lists(&self) -> Result<Option<Expr>> {
        if !matches!(self.ty, Type::List(_)) {
            return Ok(None);
        }
        Ok(Some(self.read()?.cast(&Type::list(Type::String))?.expr))
    }

    /// The values of a column of labels or relationship types.
    pub fn names(&self) -> Result<Expr> {
        Ok(self.read()?.cast(&Type::String)?.expr)
    }
}

impl Endpoint {
    /// The key of the node at this end.
    pub fn key(&self, schema: &GraphSchema) -> Result<Expr> {
        Ok(self.column.read()?.cast(&schema.nodes[self.node_table as usize].key.ty)?.expr)
    }
}

impl EdgeSet {
    /// Which rows of its table are in it, unless all are.
    pub fn only_rows(&self, schema: &GraphSchema) -> Result<Option<Expr>> {
        let column = schema.relationships[self.table as usize].type_column.as_ref();
        column.map(|column| Ok(column.names()?.eq(lit(&self.relationship_type)))).transpose()
    }
}

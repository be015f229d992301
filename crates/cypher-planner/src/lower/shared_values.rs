//! Lists, maps and strings that many rows have in common. An operator that repeats rows would copy a plain value for
//! each of them, so it gets a dictionary instead, of which it copies only the keys.

use arrow::datatypes::DataType;
use datafusion::logical_expr::{self as df, ident};
use datafusion_cypher_udfs::{Type, Typed};

use super::Lowerer;
use super::relation::Relation;
use crate::Result;
use crate::plan::VarSet;

/// The values of a column, whether it is shared or not.
pub(super) fn read(name: &str, ty: Type, rows: &Relation) -> Typed {
    if is_shared(name, rows) { Typed::from_dictionary(ident(name), ty) } else { Typed::new(ident(name), ty) }
}

pub(super) fn is_shared(name: &str, rows: &Relation) -> bool {
    matches!(rows.data_type(name), Some(DataType::Dictionary(..)))
}

impl Lowerer<'_> {
    /// Readies the `live` variables for an operator that repeats rows.
    pub fn share_variables(&self, rows: Relation, live: &VarSet) -> Result<Relation> {
        let columns = live.iter().map(|var| (self.names.of(*var), self.names.ty(*var)));
        let plain = columns.filter(|(name, ty)| ty.is_unbounded() && rows.has(name) && !is_shared(name, &rows));
        let shared = plain.map(|(name, ty)| (name.clone(), Typed::new(ident(name), ty.clone()).shared().compact()));
        let shared = shared.collect();
        rows.with_columns(shared)
    }

    /// A column for an aggregate's argument. A projection takes fewer rows at a time if their values
    /// are large, and a grouping does not.
    pub fn projected(&self, value: df::Expr, columns: &mut Vec<(String, df::Expr)>) -> df::Expr {
        if matches!(value, df::Expr::Column(_)) {
            return value;
        }
        let known = columns.iter().find(|(_, known)| *known == value).map(|(name, _)| name.clone());
        ident(known.unwrap_or_else(|| {
            columns.push((self.names.fresh("argument"), value));
            columns[columns.len() - 1].0.clone()
        }))
    }
}

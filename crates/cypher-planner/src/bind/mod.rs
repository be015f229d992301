//! The binder: a syntax tree to a [graph plan](crate::plan).
//!
//! It resolves names, works out types, makes every semantic check and removes all syntactic sugar.
//! It never folds an operand away, so a query is valid or not whatever tables the graph has.

mod binder;
mod catalog;
mod composition;
mod constant;
mod decimals;
mod errors;
mod expr;
mod graph_call;
mod introspect;
mod limits;
mod pattern;
mod procedure;
mod projection;
mod query;
mod records;
mod search;
mod shadowing;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use datafusion_cypher_parser::ast;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{CypherError, IdKind, Procedure};

use crate::schema::GraphSchema;
use crate::{Parameters, plan};
use binder::Binder;

type Result<T> = std::result::Result<T, CypherError>;

pub(crate) fn bind(
    statement: &ast::Statement,
    schema: &GraphSchema,
    ids: IdKind,
    parameters: &Parameters,
    procedures: &[Arc<Procedure>],
    streaming_procedures: &[Arc<crate::StreamingProcedure>],
    slot: &ExecutionSlot,
) -> Result<plan::Query> {
    let mut binder =
        Binder::new(catalog::Catalog { schema, ids }, parameters, procedures, limits::Usage::new(slot.clone()));
    binder.streaming_procedures = streaming_procedures;
    let (mut steps, columns) = binder.query(&statement.query, query::Place::Statement)?;
    let mut results = Vec::new();
    for (name, binding) in columns {
        let records = binder.records(binding.expr())?;
        let var = binder.variable_for(&name, records, &mut steps);
        results.push((name, var));
    }
    let mut query = plan::Query { steps, columns: results, ..binder.output };
    decimals::keep_decimals_exact(&mut query, schema, parameters)?;
    Ok(query)
}

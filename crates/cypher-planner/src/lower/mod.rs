//! A graph plan to a DataFusion plan.
//!
//! Each variable is a column, and so is each read of the graph, such as `n.name`, once it has been fetched. [`steps`]
//! lowers what is common to both ways to hop; [`way`] is the seam, with [`indexed`] and [`joins`] behind it.

mod aggregate;
mod distributed;
mod element_id;
mod expr;
mod indexed;
mod joins;
mod names;
mod order;
mod rows;
mod search;
mod shared_lists;
mod steps;
mod stored;
mod subquery;
mod traversal;
mod union;
mod way;

use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_udfs::Typed;

use crate::plan::Query;
use crate::{FastPath, GraphSchema, Planner, Result};
pub(crate) use distributed::RowKey;
pub(crate) use element_id::ElementId;
pub(crate) use joins::KeyId;
use names::Names;
use rows::Rows;
pub(crate) use shared_lists::Recode;
use steps::Wanted;
use way::Way;

/// `parameters` has an expression for each of the query's.
pub(crate) fn lower(query: &Query, planner: &Planner, parameters: Vec<Typed>) -> Result<LogicalPlan> {
    let (schema, index, fast_paths) = (planner.schema.as_ref(), planner.index.as_deref(), &planner.fast_paths);
    let names = &Names::new(query, schema);
    let indexed = index.map(|index| indexed::Indexed { schema, index, names });
    let joins = joins::Joins { schema, names };
    let way: &dyn Way = indexed.as_ref().map_or(&joins, |indexed| indexed);
    let is_distributed = planner.is_distributed;
    let lowerer = Lowerer { schema, names, way, indexed: indexed.as_ref(), is_distributed, fast_paths, parameters };

    let wanted = Wanted { variables: query.columns.iter().map(|(_, var)| *var).collect(), order: true };
    let rows = lowerer.steps(&query.steps, Rows::unit(), wanted)?;
    let columns = query.columns.iter().map(|(name, var)| Ok(lowerer.variable(*var, &rows)?.expr.alias(name)));
    let columns = columns.collect::<Result<_>>()?;
    rows::project(rows.sorted().plan, columns)
}

struct Lowerer<'a> {
    schema: &'a GraphSchema,
    names: &'a Names<'a>,
    way: &'a dyn Way,
    /// For the fast paths that only the index has.
    indexed: Option<&'a indexed::Indexed<'a>>,
    is_distributed: bool,
    fast_paths: &'a [FastPath],
    parameters: Vec<Typed>,
}

//! A graph plan to a DataFusion plan.
//!
//! Each variable is a column, and so is each read of the graph, such as `n.name`, once it has been fetched. [`steps`]
//! lowers what all backends share; [`access_method`] is the seam, with [`indexed`], [`joins`] and [`workers`] behind it.

mod access_method;
mod aggregate;
mod automaton;
mod call;
mod element_id;
mod expr;
mod indexed;
mod joins;
mod lenient;
mod names;
mod order;
mod pinned;
mod relation;
mod search;
mod shared_values;
mod steps;
mod stored;
mod subquery;
mod traversal;
mod union;
mod workers;

use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_udfs::Typed;

use crate::backend::Backend;
use crate::plan::Query;
use crate::{FastPath, GraphSchema, Planner, Result};
use access_method::AccessMethod;
pub(crate) use element_id::ElementId;
pub(crate) use joins::KeyId;
use names::Names;
pub(crate) use pinned::Pinned;
use relation::Relation;
use steps::Wanted;
pub(crate) use workers::RowKey;

/// `parameters` has an expression for each of the query's.
pub(crate) fn lower(query: &Query, planner: &Planner, parameters: Vec<Typed>) -> Result<LogicalPlan> {
    let (schema, fast_paths) = (planner.schema.as_ref(), &planner.fast_paths);
    let names = &Names::new(query, schema);
    let backend: &dyn AccessMethod = match &planner.backend {
        Backend::Indexed(index) => &indexed::Indexed { schema, index, names },
        Backend::Joins => &joins::Joins { schema, names },
        Backend::Workers => &workers::Workers(joins::Joins { schema, names }),
    };
    let lowerer = Lowerer { schema, names, backend, fast_paths, parameters };

    let wanted = Wanted { variables: query.columns.iter().map(|(_, var)| *var).collect(), order: true };
    let rows = lowerer.steps(&query.steps, Relation::unit(), wanted)?;
    let columns = query.columns.iter().map(|(name, var)| Ok(lowerer.variable(*var, &rows)?.expr.alias(name)));
    let columns = columns.collect::<Result<_>>()?;
    relation::project(rows.sorted().plan, columns)
}

struct Lowerer<'a> {
    schema: &'a GraphSchema,
    names: &'a Names<'a>,
    backend: &'a dyn AccessMethod,
    fast_paths: &'a [FastPath],
    parameters: Vec<Typed>,
}

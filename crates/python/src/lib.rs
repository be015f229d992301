//! The native module of the `datafusion_cypher` Python package.

mod command;
mod data;
mod elements;
mod error;
mod export;
mod functions;
mod graph;
mod guard;
mod import;
mod interrupt;
mod parameters;
mod pickle;
mod point;
mod procedure;
mod read_options;
mod result;
mod schema;
mod server;
mod stream;
mod tables;
mod values;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    guard::close_at_exit(module)?;
    pickle::add_loaders(module)?;
    module.add_class::<graph::Graph>()?;
    module.add_class::<tables::NamedTable>()?;
    module.add_class::<tables::NodeTable>()?;
    module.add_class::<tables::RelationshipTable>()?;
    module.add_class::<result::QueryResult>()?;
    module.add_class::<schema::Schema>()?;
    module.add_class::<server::Server>()?;
    module.add_class::<elements::Node>()?;
    module.add_class::<elements::Relationship>()?;
    module.add_class::<elements::Path>()?;
    module.add_class::<procedure::Procedure>()?;
    module.add_class::<procedure::Subgraph>()?;
    module.add_class::<values::Duration>()?;
    module.add_class::<point::Point>()?;
    module.add_class::<functions::ScalarFunction>()?;
    module.add_function(wrap_pyfunction!(functions::scalar_functions, module)?)?;
    module.setattr("_run_command", wrap_pyfunction!(command::run, module)?)?;
    module.add("CypherError", module.py().get_type::<error::CypherError>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}

//! The operators, compared with naive versions on seeded graphs.

mod expand;
mod flows;
mod graph;
mod lookup;
mod plans;
mod store;
mod stored;

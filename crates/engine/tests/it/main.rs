//! The engine, through its public API.

mod analytics;
mod cache;
mod common;
mod deadlines;
mod explain;
mod fast_paths;
mod functions;
mod host;
mod limits;
mod memory;
mod output;
mod planning;
mod queries;
mod schema;
mod shared_plans;
mod snapshots;
mod sql;
mod tables;
mod text_files;
mod threads;

//! Every public item of every library, with the signature and the traits that it had at commit 631af13.
//!
//! Only `planner_session` runs: for the rest, the check is that it compiles. Never change a line to make it do so.
#![allow(unused, clippy::all)]

mod cluster;
mod csr_exec;
mod cypher_parser;
mod cypher_planner;
mod cypher_udfs;
mod engine;
mod execution_slot;
mod lance_tables;
mod physical_rules;
mod planner_session;

use datafusion::common::Result as DataFusionResult;
use datafusion_cypher::Result as CypherResult;

fn is<T>(_: T) {}

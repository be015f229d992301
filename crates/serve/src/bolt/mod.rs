//! Bolt 5, the protocol of Neo4j's drivers.
//!
//! Each connection has a thread, which reads a request, runs it and writes the answer. So a small query never changes
//! threads, a client that reads slowly holds up only its own query, and the system shares the cores among connections.
//! While a query runs, the engine's interrupt check looks at the socket for a `RESET` or a client that has gone.

mod connection;
mod cursor;
mod failure;
mod fuzzing;
mod inbox;
mod limits;
mod notifications;
mod packstream;
mod registry;
mod request;
mod server;
mod socket;
mod transaction;
mod wire;

use datafusion_cypher::Value;
pub use fuzzing::fuzz;
pub use server::{BoltHandle, BoltServer};

type Map = std::collections::BTreeMap<String, Value>;

fn map<const N: usize>(entries: [(&str, Value); N]) -> Map {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

/// The entry of a map that a client sent, if it is text.
fn text<'a>(entries: &'a Map, key: &str) -> Option<&'a str> {
    match entries.get(key) {
        Some(Value::String(text)) => Some(text),
        _ => None,
    }
}

#![doc = include_str!("../README.md")]

mod bolt;
mod mcp;

#[doc(hidden)]
pub use bolt::fuzz;
pub use bolt::{BoltHandle, BoltServer};
pub use mcp::McpServer;

/// For a thread that runs a query. It holds the deepest value, and spares most plans a change of stacks.
const STACK_BYTES: usize = 16 << 20;

//! `dfcypher serve` and `dfcypher mcp`.

use std::io;
use std::net::SocketAddr;
use std::num::NonZero;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use datafusion_cypher_serve::{BoltServer, McpServer};
use tokio::runtime::Runtime;

use crate::arguments::{GraphArguments, bytes, seconds};
use crate::listening::{TlsArguments, address, bound, token};
use crate::messages::tell;

pub const HELP: &str =
    "The server only reads. On any address but loopback it demands a token: set DFCYPHER_TOKEN, which is
then the password of every user. Ctrl-C or SIGTERM ends it.

Example:
  dfcypher serve graph.toml    # then connect a Neo4j driver to bolt://127.0.0.1:7687";

pub const MCP_HELP: &str = r#"An MCP client starts this command itself. In its configuration:
  {"mcpServers": {"graph": {"command": "dfcypher", "args": ["mcp", "/path/to/graph.toml"]}}}"#;

#[derive(Debug, Args)]
pub struct ServeArguments {
    #[command(flatten)]
    graph: GraphArguments,
    /// Listen on this address; port 0 takes a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7687", value_parser = address, display_order = 0)]
    listen: SocketAddr,
    /// End each transaction after this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Close a connection that is silent for this long [default: 7200]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    idle_timeout: Option<Duration>,
    /// Refuse clients beyond this many [default: 500]
    #[arg(long, value_name = "COUNT")]
    max_connections: Option<NonZero<usize>>,
    #[command(flatten)]
    tls: TlsArguments,
}

#[derive(Debug, Args)]
pub struct McpArguments {
    #[command(flatten)]
    graph: GraphArguments,
    /// Stop each query after this time [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Cut each result to this size [default: 40kB]
    #[arg(long, value_name = "SIZE")]
    max_result_size: Option<ByteSize>,
}

pub fn bolt(arguments: &ServeArguments) -> Result<()> {
    let server = bound(BoltServer::bind(arguments.listen, token().as_deref()))?.timeout(arguments.timeout);
    let server = arguments.idle_timeout.into_iter().fold(server, BoltServer::idle_timeout);
    let mut server = arguments.max_connections.into_iter().map(NonZero::get).fold(server, BoltServer::max_connections);
    if let Some([certificates, key]) = arguments.tls.read()? {
        server = server.tls(&certificates, &key)?;
    }
    let graph = arguments.graph.open()?;
    let (runtime, ended) = catch_signals()?;
    let server = server.start(graph)?;
    tell(format_args!("Listening on {}", server.url()));
    runtime.block_on(ended);
    server.close();
    Ok(())
}

pub fn mcp(arguments: &McpArguments) -> Result<()> {
    let server = arguments.timeout.into_iter().fold(McpServer::new(arguments.graph.open()?), McpServer::timeout);
    let server = arguments.max_result_size.into_iter().map(bytes).fold(server, McpServer::max_bytes);
    let (runtime, ended) = catch_signals()?;
    let outcome = runtime.block_on(async {
        tokio::select! {
            outcome = server.serve(tokio::io::stdin(), tokio::io::stdout()) => outcome,
            () = ended => Ok(()),
        }
    });
    // A read of standard input cannot be stopped, so it is not waited for.
    runtime.shutdown_background();
    Ok(outcome?)
}

/// From now on SIGINT and SIGTERM do not end the process, but the future.
fn catch_signals() -> io::Result<(Runtime, impl Future<Output = ()>)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    #[cfg(unix)]
    let listen = async {
        use tokio::signal::unix::{SignalKind, signal};
        io::Result::Ok((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    };
    #[cfg(windows)]
    let listen = async { io::Result::Ok((tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?)) };
    let (mut interrupts, mut terminations) = runtime.block_on(listen)?;
    let ended = async move {
        tokio::select! {
            _ = interrupts.recv() => {}
            _ = terminations.recv() => {}
        }
    };
    Ok((runtime, ended))
}

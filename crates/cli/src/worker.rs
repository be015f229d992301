//! `dfcypher worker`, and `--workers`.

use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZero;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use datafusion_cypher::distributed::{Worker, Workers};
use datafusion_cypher::{CypherError, ErrorKind};

use crate::arguments::{bytes, wrong_usage};

/// In the environment, since other users can see a command line.
const TOKEN: &str = "DFCYPHER_TOKEN";

pub const HELP: &str =
    "A worker reads files for whoever reaches it. On any address but loopback it demands a token: set
DFCYPHER_TOKEN to the same secret for every worker and for the query. Nothing is encrypted.

Example:
  dfcypher worker --listen 127.0.0.1:7401 &
  dfcypher worker --listen 127.0.0.1:7402 &
  dfcypher query graph.toml --file report.cypher --workers http://127.0.0.1:7401,http://127.0.0.1:7402";

#[derive(Debug, Args)]
pub struct WorkerArguments {
    /// Listen on this address; port 0 takes a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7400", value_parser = address)]
    listen: SocketAddr,
    /// Limit the memory of its tasks, such as 2GB or 512MiB
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Use this many threads [default: one a core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<NonZero<usize>>,
}

pub fn run(arguments: WorkerArguments) -> Result<()> {
    let mut worker = match Worker::bind(arguments.listen, token().as_deref()) {
        Err(error) if error.kind() == ErrorKind::ArgumentError => wrong_usage(format!("{error}; set {TOKEN}")),
        bound => bound?,
    };
    if let Some(limit) = arguments.memory_limit {
        worker = worker.memory_limit(bytes(limit));
    }
    if let Some(threads) = arguments.threads {
        worker = worker.threads(threads.get());
    }
    writeln!(io::stderr(), "Listening on http://{}", worker.address())?;
    Ok(worker.serve()?)
}

pub fn workers(addresses: &str) -> Result<Workers, CypherError> {
    Workers::at(addresses.split(',').filter(|address| !address.trim().is_empty()), token().as_deref())
}

fn token() -> Option<String> {
    std::env::var_os(TOKEN).map(|token| token.to_string_lossy().trim().to_owned()).filter(|token| !token.is_empty())
}

fn address(text: &str) -> io::Result<SocketAddr> {
    text.to_socket_addrs()?.next().ok_or_else(|| io::Error::other("the host has no address"))
}

//! `dfcypher worker`, and `--workers`.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::num::NonZero;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use datafusion_cypher::CypherError;
use datafusion_cypher::distributed::{Worker, Workers, authorities_from_environment};

use crate::arguments::bytes;
use crate::listening::{TlsArguments, address, bound, token};

pub const HELP: &str =
    "A worker reads files for whoever reaches it. On any address but loopback it demands a token: set
DFCYPHER_TOKEN to the same secret for every worker and for the query. With --tls-cert its
address is https://HOST:PORT, and DFCYPHER_TLS_CA names the PEM file of the certificates to trust.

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
    #[command(flatten)]
    tls: TlsArguments,
}

pub fn run(arguments: WorkerArguments) -> Result<()> {
    let mut worker = bound(Worker::bind(arguments.listen, token().as_deref()))?;
    let tls = arguments.tls.read()?;
    if let Some([certificates, key]) = &tls {
        // Workers that share one self-signed certificate need nothing else to trust each other.
        let authorities = authorities_from_environment()?;
        worker = worker.tls(certificates, key, authorities.as_ref().unwrap_or(certificates))?;
    }
    if let Some(limit) = arguments.memory_limit {
        worker = worker.memory_limit(bytes(limit));
    }
    if let Some(threads) = arguments.threads {
        worker = worker.threads(threads.get());
    }
    writeln!(io::stderr(), "Listening on {}://{}", if tls.is_some() { "https" } else { "http" }, worker.address())?;
    Ok(worker.serve()?)
}

pub fn workers(addresses: &str) -> Result<Workers, CypherError> {
    let workers = Workers::at(addresses.split(',').filter(|address| !address.trim().is_empty()), token().as_deref())?;
    Ok(authorities_from_environment()?.as_deref().into_iter().fold(workers, Workers::trusting))
}

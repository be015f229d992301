//! What the commands that listen have in common: the address, the token and TLS.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use datafusion_cypher::{CypherError, ErrorKind};

use crate::arguments::wrong_usage;

/// In the environment, since other users can see a command line.
const TOKEN: &str = "DFCYPHER_TOKEN";

#[derive(Debug, Args)]
pub struct TlsArguments {
    /// Accept only TLS, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key", value_hint = ValueHint::FilePath)]
    tls_cert: Option<PathBuf>,
    /// The PEM file with the certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert", value_hint = ValueHint::FilePath)]
    tls_key: Option<PathBuf>,
}

impl TlsArguments {
    /// The texts of the certificate and of the key.
    pub fn read(&self) -> Result<Option<[Vec<u8>; 2]>> {
        let (Some(certificates), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let read = |path: &PathBuf| std::fs::read(path).with_context(|| path.display().to_string());
        Ok(Some([read(certificates)?, read(key)?]))
    }
}

pub fn token() -> Option<String> {
    std::env::var_os(TOKEN).map(|token| token.to_string_lossy().trim().to_owned()).filter(|token| !token.is_empty())
}

/// To listen without a token that is needed is wrong usage.
pub fn bound<T>(outcome: Result<T, CypherError>) -> Result<T, CypherError> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::ArgumentError => wrong_usage(format!("{error}; set {TOKEN}")),
        bound => bound,
    }
}

pub fn address(text: &str) -> io::Result<SocketAddr> {
    text.to_socket_addrs()?.next().ok_or_else(|| io::Error::other("the host has no address"))
}

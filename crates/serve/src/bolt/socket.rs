//! A client's socket, with or without TLS, whose reads and writes end by a deadline.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use datafusion_cypher::{CypherError, ErrorKind};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{self, ServerConfig, ServerConnection, StreamOwned};

pub enum Socket {
    Plain(Timed),
    Tls(Box<StreamOwned<ServerConnection, Timed>>),
}

pub trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

impl Socket {
    pub fn new(tcp: Arc<TcpStream>, tls: Option<Arc<ServerConfig>>) -> io::Result<Self> {
        tcp.set_nonblocking(true)?;
        let timed = Timed { tcp, deadline: None };
        Ok(match tls {
            None => Self::Plain(timed),
            Some(tls) => {
                Self::Tls(StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, timed).into())
            }
        })
    }

    /// Calls on the result wait until `deadline`, or not at all without one. Then their error [`is_timeout`].
    pub fn until(&mut self, deadline: Option<Instant>) -> io::Result<&mut dyn Duplex> {
        Ok(match self {
            Self::Plain(timed) => {
                timed.set_deadline(deadline)?;
                timed
            }
            Self::Tls(tls) => {
                tls.sock.set_deadline(deadline)?;
                tls
            }
        })
    }
}

pub fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
}

/// The deadline is kept below TLS, which would otherwise wait anew for each byte of a client that drips them.
pub struct Timed {
    tcp: Arc<TcpStream>,
    deadline: Option<Instant>,
}

impl Timed {
    fn set_deadline(&mut self, deadline: Option<Instant>) -> io::Result<()> {
        if std::mem::replace(&mut self.deadline, deadline).is_some() == deadline.is_some() {
            return Ok(());
        }
        self.tcp.set_nonblocking(deadline.is_none())
    }

    fn in_time(
        &self,
        set_timeout: fn(&TcpStream, Option<Duration>) -> io::Result<()>,
        mut transfer: impl FnMut(&TcpStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => return Err(io::ErrorKind::TimedOut.into()),
                Some(left) => set_timeout(&self.tcp, Some(left))?,
                None => {}
            }
            match transfer(&self.tcp) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => return outcome,
            }
        }
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time(TcpStream::set_read_timeout, |mut tcp| tcp.read(buffer))
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time(TcpStream::set_write_timeout, |mut tcp| tcp.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Both are PEM text.
pub fn tls_config(certificates: &[u8], key: &[u8]) -> Result<ServerConfig, CypherError> {
    let unusable = |what: &str, cause: &dyn std::error::Error| {
        let message = format!("{what} cannot be used for TLS: {cause}");
        CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message)
    };
    let chain = CertificateDer::pem_slice_iter(certificates).collect::<Result<_, _>>();
    let chain = chain.map_err(|error| unusable("The certificate", &error))?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|error| unusable("The key", &error))?;
    #[allow(deprecated, reason = "the workers' transport uses it too, and it builds without CMake")]
    let provider = rustls::crypto::ring::default_provider();
    ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| unusable("The certificate or its key", &error))
}

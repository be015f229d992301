//! Listens, and gives each client a thread.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, io};

use datafusion_cypher::{CypherError, ErrorKind, Graph, Result};
use socket2::{SockRef, TcpKeepalive};
use tokio::sync::oneshot;
use tokio_rustls::rustls::ServerConfig;

use super::connection::Connection;
use super::limits;
use super::registry::Registry;
use super::socket::tls_config;
use crate::STACK_BYTES;

/// After `accept` fails, as it does while the process has too many open files.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(20);
/// How long closing waits for queries to stop.
const PATIENCE_AT_CLOSE: Duration = Duration::from_secs(5);
/// As good as for ever, and yet safe to add to the clock.
const LONGEST_WAIT: Duration = Duration::from_secs(u32::MAX as u64);
/// The standard library's 128 is too few for the pools of several drivers that connect at once.
const BACKLOG: i32 = 1024;

/// A read-only Bolt server that has its socket, and has not started yet.
#[must_use]
pub struct BoltServer {
    socket: TcpListener,
    address: SocketAddr,
    settings: Settings,
}

pub(super) struct Settings {
    pub token: Option<String>,
    pub tls: Option<Arc<ServerConfig>>,
    pub timeout: Option<Duration>,
    pub idle_timeout: Duration,
    pub max_connections: usize,
}

impl Settings {
    /// How long a client may keep a transaction, or the answers that it does not read, waiting.
    pub fn patience(&self) -> Duration {
        self.idle_timeout.min(limits::IDLE_TIME_IN_TRANSACTION)
    }

    pub fn login_deadline(&self) -> Instant {
        Instant::now() + self.idle_timeout.min(limits::LOGIN_TIME)
    }
}

impl BoltServer {
    /// Listens on `address`. Any but a loopback address needs a `token`, which is then the password of every user.
    pub fn bind(address: SocketAddr, token: Option<&str>) -> Result<Self> {
        let token = token.filter(|token| !token.is_empty()).map(str::to_owned);
        if token.is_none() && !address.ip().to_canonical().is_loopback() {
            let message =
                format!("Listening on {address} needs a token, because whoever reaches it can read the graph");
            return Err(CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message));
        }
        let (idle_timeout, max_connections) = (limits::IDLE_TIME, limits::CONNECTIONS);
        let settings = Settings { token, tls: None, timeout: None, idle_timeout, max_connections };
        let bind = || {
            let socket = TcpListener::bind(address)?;
            SockRef::from(&socket).listen(BACKLOG)?;
            io::Result::Ok(Self { address: socket.local_addr()?, socket, settings })
        };
        bind().map_err(|error| cannot_listen(address, &error))
    }

    /// Accepts only TLS. The certificate, followed by those that signed it, and the private key are PEM text.
    pub fn tls(mut self, certificates: &[u8], key: &[u8]) -> Result<Self> {
        self.settings.tls = Some(Arc::new(tls_config(certificates, key)?));
        Ok(self)
    }

    /// Ends every transaction after this time, or sooner if its client asks. The default is no limit.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.settings.timeout = timeout.into();
        self
    }

    /// Closes a connection that is silent for this long. The default is two hours. One that has an open transaction, or
    /// leaves answers unread, gets at most 15 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.settings.idle_timeout = timeout.min(LONGEST_WAIT);
        self
    }

    /// Refuses further clients while this many are logged in. The default is 500.
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.settings.max_connections = connections;
        self
    }

    /// Serves `graph` on threads of its own. A [`Graph::refresh`] counts for the transactions that begin afterwards.
    pub fn start(self, graph: Graph) -> Result<BoltHandle> {
        let Self { socket, address, settings } = self;
        let url = format!("{}://{address}", if settings.tls.is_some() { "bolt+s" } else { "bolt" });
        let (registry, (stop, stopped)) = (Arc::<Registry>::default(), oneshot::channel());
        let acceptor = Acceptor { graph, settings: Arc::new(settings), registry: Arc::clone(&registry) };
        let thread = acceptor.start(socket, stopped).map_err(|error| cannot_listen(address, &error))?;
        Ok(BoltHandle { address, url, registry, running: Some((stop, thread)), process: std::process::id() })
    }
}

#[derive(Clone)]
struct Acceptor {
    graph: Graph,
    settings: Arc<Settings>,
    registry: Arc<Registry>,
}

impl Acceptor {
    /// A blocking `accept` cannot be stopped, so this one thread has a runtime.
    fn start(self, socket: TcpListener, mut stopped: oneshot::Receiver<()>) -> io::Result<JoinHandle<Self>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        socket.set_nonblocking(true)?;
        let socket = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(socket)?
        };
        let accept = async move {
            for number in 0.. {
                let accepted = tokio::select! {
                    _ = &mut stopped => break,
                    accepted = socket.accept() => accepted,
                };
                if accepted.and_then(|(client, _)| self.serve(number, client.into_std()?)).is_err() {
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
            self
        };
        thread::Builder::new().name("bolt-accept".into()).spawn(move || runtime.block_on(accept))
    }

    fn serve(&self, number: u64, client: std::net::TcpStream) -> io::Result<()> {
        let client = Arc::new(client);
        let (own, ticket) = (self.clone(), self.registry.admit(number, Arc::clone(&client)));
        // An error is the end of this connection, and concerns nobody else.
        let serve = move || {
            let keepalive = TcpKeepalive::new().with_time(limits::KEEPALIVE).with_interval(limits::KEEPALIVE);
            SockRef::from(&*client).set_tcp_keepalive(&keepalive)?;
            client.set_nodelay(true)?;
            Connection::serve(client, &own.graph, &own.settings, &ticket)
        };
        thread::Builder::new().name("bolt".into()).stack_size(STACK_BYTES).spawn(serve).map(drop)
    }
}

/// A running [`BoltServer`]. Dropping it closes the socket and every connection, whose queries then stop.
#[must_use = "dropping it stops the server"]
pub struct BoltHandle {
    address: SocketAddr,
    url: String,
    registry: Arc<Registry>,
    /// The thread hands the graph back, so that it never has to drop tables while we wait for it.
    running: Option<(oneshot::Sender<()>, JoinHandle<Acceptor>)>,
    process: u32,
}

impl BoltHandle {
    /// The address, with the port that was chosen if it was 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What a driver connects to: `bolt://HOST:PORT`, or `bolt+s://HOST:PORT` with TLS.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Stops the server as dropping does, and waits up to five seconds for its queries to stop.
    pub fn close(mut self) {
        if self.stop() {
            self.registry.wait_until_empty(PATIENCE_AT_CLOSE);
        }
    }

    fn stop(&mut self) -> bool {
        let Some((stop, thread)) = self.running.take() else { return false };
        // A forked child has none of the threads, and its sockets are still the parent's.
        if std::process::id() != self.process {
            std::mem::forget((stop, thread));
            return false;
        }
        drop(stop);
        drop(thread.join());
        self.registry.close_all();
        true
    }
}

impl Drop for BoltHandle {
    fn drop(&mut self) {
        self.stop();
    }
}

fn cannot_listen(address: SocketAddr, cause: &io::Error) -> CypherError {
    CypherError::new(ErrorKind::DataError, "CannotListen", format!("Cannot listen on {address}: {cause}"))
}

impl fmt::Debug for BoltServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BoltServer").field(&self.address).finish()
    }
}

impl fmt::Debug for BoltHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BoltHandle").field(&self.url).finish()
    }
}

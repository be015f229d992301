//! A process that runs stages for coordinators.

mod task;

use std::fmt;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use datafusion::common::runtime::JoinSet;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use datafusion_distributed::{DistributedExt, Worker, WorkerQueryContext};
use tokio::runtime::Handle;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};
use tonic::{Request, Status};

use crate::WorkerCodec;
use crate::network::{self, CONNECTION_WINDOW, Connections, PATIENCE, PING_INTERVAL, Token, invalid, unusable};
use crate::wire::Watched;
pub(crate) use task::TaskExec;

/// A cancelled query resets all its streams at once, which HTTP/2's default of 20 takes for an attack.
const MOST_RESET_STREAMS: usize = 100_000;

/// The socket of a worker.
///
/// A worker reads any Parquet file that it can, for whoever may send it a plan.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    token: Option<Token>,
    server: Server,
    /// What the other workers' certificates must be signed by.
    authority: Option<Certificate>,
}

impl Listener {
    /// Listens on `address`. Any but a loopback address needs a `token`, which coordinators and the other workers share.
    pub fn bind(address: SocketAddr, token: Option<&str>) -> Result<Self, CypherError> {
        let token = token.map(Token::new).transpose()?;
        if token.is_none() && !address.ip().to_canonical().is_loopback() {
            let reason = "a worker reads files for whoever reaches it";
            return Err(invalid(format!("Listening on {address} needs a token, because {reason}")));
        }
        let bind = || {
            let socket = TcpListener::bind(address)?;
            socket.set_nonblocking(true)?;
            std::io::Result::Ok(Self {
                address: socket.local_addr()?,
                socket,
                token,
                server: Server::builder(),
                authority: None,
            })
        };
        bind().map_err(|error| cannot_listen(address, error))
    }

    /// Accepts only TLS. All three are PEM text; the other workers' certificates must be signed by one of `authorities`.
    pub fn tls(self, certificates: &[u8], key: &[u8], authorities: &[u8]) -> Result<Self, CypherError> {
        let tls = ServerTlsConfig::new().identity(Identity::from_pem(certificates, key)).timeout(PATIENCE);
        let server = self.server.tls_config(tls).map_err(|error| unusable("The certificate or its key", &error))?;
        Ok(Self { server, authority: Some(Certificate::from_pem(authorities)), ..self })
    }

    /// The address, with the port that was chosen if it was 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Runs stages on the current Tokio runtime, with the memory pool and object stores of `resources`.
    /// It returns only if the socket fails.
    pub async fn serve(self, resources: Arc<RuntimeEnv>) -> Result<(), CypherError> {
        let Self { socket, address, token, server, authority } = self;
        let codec = WorkerCodec::on(Handle::current());
        let peers =
            Watched { connections: Arc::new(Connections::new(token.clone()).trusting(authority)), observer: None };
        let session = move |WorkerQueryContext { builder, .. }| {
            let builder = builder.with_distributed_user_codec(codec.clone());
            std::future::ready(Ok(builder.with_distributed_channel_resolver(peers.clone()).build()))
        };
        let worker = Worker::from_session_builder(session).with_runtime_env(resources).into_worker_server();
        let guarded = InterceptedService::new(worker, move |request: Request<()>| match &token {
            Some(token) if !token.admits(&request) => Err(Status::unauthenticated("the token is missing or wrong")),
            _ => Ok(request),
        });
        let serving = async move {
            let socket = tokio::net::TcpListener::from_std(socket).map_err(|error| cannot_listen(address, error))?;
            let mut server = server
                .initial_connection_window_size(CONNECTION_WINDOW)
                .http2_keepalive_interval(Some(PING_INTERVAL))
                .http2_keepalive_timeout(Some(PATIENCE))
                .http2_max_pending_accept_reset_streams(Some(MOST_RESET_STREAMS));
            let incoming = TcpIncoming::from(socket).with_nodelay(Some(true));
            server.add_service(guarded).serve_with_incoming(incoming).await.map_err(|e| cannot_listen(address, e))
        };
        let mut tasks = JoinSet::new();
        tasks.spawn_on(serving, network::threads()?);
        tasks.join_all().await.into_iter().collect()
    }
}

fn cannot_listen(address: SocketAddr, cause: impl fmt::Display) -> CypherError {
    CypherError::new(ErrorKind::DataError, "CannotListen", format!("Cannot listen on {address}: {cause}"))
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(&self.address).finish()
    }
}

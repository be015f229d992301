//! Connections to workers, and the threads that serve them.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use datafusion_distributed::{ChannelResolver, WorkerChannel};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::runtime::{Builder, Handle, Runtime};
use tonic::codegen::http::{HeaderValue, Request, header};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tower::ServiceExt;
use url::Url;

/// A peer that does not accept a connection, or answer a ping, within this time is taken for dead.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
pub(crate) const PING_INTERVAL: Duration = Duration::from_secs(5);
/// All streams to a worker share one connection. If those that wait could fill its window, the others would wait too.
pub(crate) const CONNECTION_WINDOW: u32 = i32::MAX as u32;
const STACK_BYTES: usize = 32 << 20;

/// Threads that never run a join, so that pings and cancellations get through however busy the others are.
pub(crate) fn threads() -> Result<&'static Handle> {
    static THREADS: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let start =
        || Builder::new_multi_thread().thread_name("network").thread_stack_size(STACK_BYTES).enable_all().build();
    let runtime = THREADS.get_or_init(start).as_ref();
    runtime.map(Runtime::handle).map_err(|error| exec_datafusion_err!("Cannot start the network's threads: {error}"))
}

/// The secret that a coordinator and its workers share, as a header's value.
#[derive(Clone)]
pub(crate) struct Token(HeaderValue);

impl Token {
    pub fn new(secret: &str) -> Result<Self, CypherError> {
        let is_fit = !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic());
        let value = HeaderValue::try_from(format!("Bearer {secret}")).ok().filter(|_| is_fit);
        let mut value =
            value.ok_or_else(|| invalid("A token must be ASCII letters, digits and signs, with no spaces"))?;
        value.set_sensitive(true);
        Ok(Self(value))
    }

    pub fn admits(&self, request: &tonic::Request<()>) -> bool {
        let given = request.metadata().get(header::AUTHORIZATION.as_str());
        given.is_some_and(|given| given.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> CypherError {
    CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message)
}

/// The transport's own message says only that it failed.
pub(crate) fn unusable(what: &str, error: &tonic::transport::Error) -> CypherError {
    let cause = std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string);
    invalid(format!("{what} cannot be used for TLS: {cause}"))
}

/// One connection to each worker. A broken one is made again for the next request.
#[derive(Clone, Default)]
pub(crate) struct Connections {
    token: Option<Token>,
    /// What the certificate of a worker at an `https` address must be signed by.
    authority: Option<Certificate>,
    channels: Arc<Mutex<HashMap<Url, Channel>>>,
}

impl Connections {
    pub fn new(token: Option<Token>) -> Self {
        Self { token, ..Self::default() }
    }

    pub fn trusting(self, authority: Option<Certificate>) -> Self {
        Self { authority, ..Self::new(self.token) }
    }

    fn endpoint(&self, url: &Url) -> Result<Endpoint> {
        let endpoint = Endpoint::from_shared(url.to_string()).map_err(|error| exec_datafusion_err!("{error}"))?;
        if url.scheme() != "https" {
            return Ok(endpoint);
        }
        let unknown = || invalid(format!("Reaching {url} needs the certificate to trust, which DFCYPHER_TLS_CA names"));
        let tls = ClientTlsConfig::new().ca_certificate(self.authority.clone().ok_or_else(unknown)?).timeout(PATIENCE);
        Ok(endpoint.tls_config(tls).map_err(|error| unusable("The certificate to trust", &error))?)
    }

    fn channel(&self, url: &Url) -> Result<Channel> {
        let mut channels = self.channels.lock();
        if let Some(channel) = channels.get(url) {
            return Ok(channel.clone());
        }
        let _inside = threads()?.enter();
        let channel = self
            .endpoint(url)?
            .connect_timeout(PATIENCE)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PATIENCE)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .connect_lazy();
        Ok(channels.entry(url.clone()).or_insert(channel).clone())
    }
}

#[async_trait]
impl ChannelResolver for Connections {
    async fn get_worker_client_for_url(&self, url: &Url) -> Result<Box<dyn WorkerChannel>> {
        let token = self.token.clone();
        let signed = self.channel(url)?.map_request(move |mut request: Request<_>| {
            request.headers_mut().extend(token.clone().map(|token| (header::AUTHORIZATION, token.0)));
            request
        });
        Ok(create_worker_client(BoxCloneSyncChannel::new(signed)))
    }
}

impl fmt::Debug for Connections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connections").finish_non_exhaustive()
    }
}

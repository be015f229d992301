//! Plans a query across workers.
//!
//! [`split`] cuts the logical plan into fragments that can be sent, and the rest. [`stages`] has
//! `datafusion-distributed` cut each fragment into stages. [`exec`] runs one fragment as a leaf of the coordinator's plan.

mod exec;
mod gathering;
mod report;
mod scans;
mod split;
mod stages;
mod windows;

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::execution::SessionState;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use datafusion_csr_exec::CsrPlanner;
use datafusion_cypher_udfs::CypherError;
use datafusion_distributed::{
    ChannelResolver, DistributedExt, GetWorkerInfoRequest, WorkerResolver, get_distributed_channel_resolver,
    get_distributed_worker_resolver,
};
use futures::future::try_join_all;
use itertools::Itertools;
use tonic::transport::Certificate;
use url::Url;

use crate::network::{Connections, Token, invalid};
use crate::wire::{Watched, from_wire};
pub use report::{describe_stages, describe_workers};
use stages::Stages;

/// The workers that queries run on. As a session's `QueryPlanner`, it sends them all that can be sent.
///
/// Every table must be Parquet, on storage that the workers reach by the same paths or URLs.
#[derive(Debug, Clone)]
pub struct Workers(Option<(Addresses, Connections)>);

#[derive(Debug, Clone)]
struct Addresses(Vec<Url>);

impl WorkerResolver for Addresses {
    fn get_urls(&self) -> Result<Vec<Url>> {
        Ok(self.0.clone())
    }
}

impl Workers {
    /// The workers at these addresses, each `HOST:PORT` or an `http` or `https` URL, and the token that they were given.
    pub fn at(addresses: impl IntoIterator<Item = impl AsRef<str>>, token: Option<&str>) -> Result<Self, CypherError> {
        let urls: Vec<Url> = addresses.into_iter().map(|address| parse(address.as_ref().trim())).try_collect()?;
        if urls.is_empty() {
            return Err(invalid("At least one worker is needed"));
        }
        let connections = Connections::new(token.map(Token::new).transpose()?);
        Ok(Self(Some((Addresses(urls.into_iter().unique().collect()), connections))))
    }

    /// Trusts the workers at `https` addresses whose certificates are signed by one of `authorities`, which is PEM text.
    #[must_use]
    pub fn trusting(self, authorities: &[u8]) -> Self {
        let authority = Some(Certificate::from_pem(authorities));
        Self(self.0.map(|(addresses, connections)| (addresses, connections.trusting(authority))))
    }

    /// The cluster that the session has already: its worker resolver, channel resolver, headers and codecs are used.
    /// Each worker needs a [`WorkerCodec`](crate::WorkerCodec).
    pub fn of_session() -> Self {
        Self(None)
    }

    fn config(&self, session: &SessionState) -> SessionConfig {
        let Some((addresses, connections)) = self.0.clone() else { return session.config().clone() };
        // Without the session's extensions: its codecs would move ours from the place that the workers expect.
        let config = SessionConfig::from(session.config_options().as_ref().clone());
        config.with_distributed_worker_resolver(addresses).with_distributed_channel_resolver(connections)
    }
}

fn parse(address: &str) -> Result<Url, CypherError> {
    // Addresses appear in errors and plans, and go to every worker.
    if address.contains(['@', '?', '#']) {
        return Err(invalid("A worker's address has no user, password or query; write http://HOST:PORT"));
    }
    let written = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    let url = Url::parse(&written).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or_else(|| invalid(format!("`{address}` is not a worker's address; write http://HOST:PORT")))
}

#[async_trait]
impl QueryPlanner for Workers {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &SessionState) -> Result<Arc<dyn ExecutionPlan>> {
        let config = self.config(session);
        let no_cluster = |_| invalid("The session has no workers; give it a worker resolver");
        let urls = get_distributed_worker_resolver(&config).map_err(no_cluster)?.get_urls()?;
        let stages = Stages::new(session, config, urls.len());
        let connections = get_distributed_channel_resolver(&stages.session.task_ctx());
        call_roll(&Watched { connections, observer: None }, &urls).await.map_err(from_wire)?;
        let plan = split::split(plan.clone(), &stages.session)?;
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(CsrPlanner), Arc::new(stages)]);
        planner.create_physical_plan(&plan, session).await
    }
}

/// A missing worker fails a query at once, even one that would have had no work for it.
async fn call_roll(connections: &Watched, urls: &[Url]) -> Result<()> {
    let call =
        async |url| connections.get_worker_client_for_url(url).await?.get_worker_info(GetWorkerInfoRequest {}).await;
    try_join_all(urls.iter().map(call)).await.map(drop)
}

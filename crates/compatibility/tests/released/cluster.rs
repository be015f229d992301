//! `datafusion-cypher-cluster`

use datafusion::execution::context::QueryPlanner;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_cypher_cluster::{Listener, WorkerCodec, Workers, datafusion_distributed as _};
use datafusion_cypher_udfs::CypherError;
use datafusion_proto::physical_plan::PhysicalExtensionCodec;
use std::fmt::Debug;
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::runtime::Handle;

use super::DataFusionResult;

#[rustfmt::skip]
mod functions {
    use super::*;
    fn describe_stages(operator: &dyn ExecutionPlan) -> Vec<String> { datafusion_cypher_cluster::describe_stages(operator) }
    fn describe_workers(plan: &dyn ExecutionPlan) -> Vec<String> { datafusion_cypher_cluster::describe_workers(plan) }
}

#[rustfmt::skip]
mod of_listener {
    use super::*;
    fn traits(it: Listener) -> impl Send + Sync + Unpin + Debug { it }
    fn bind(address: SocketAddr, token: Option<&str>) -> Result<Listener, CypherError> { Listener::bind(address, token) }
    fn address(it: &Listener) -> SocketAddr { Listener::address(it) }
    async fn serve(it: Listener, resources: Arc<RuntimeEnv>) -> Result<(), CypherError> { Listener::serve(it, resources).await }
}

#[rustfmt::skip]
mod of_worker_codec {
    use super::*;
    fn traits(it: WorkerCodec) -> impl Debug + Clone + Default + Send + Sync + Unpin + PhysicalExtensionCodec { it }
    fn new() -> WorkerCodec { WorkerCodec::new() }
    fn on(runtime: Handle) -> WorkerCodec { WorkerCodec::on(runtime) }
}

#[rustfmt::skip]
mod of_workers {
    use super::*;
    fn traits(it: Workers) -> impl Debug + Clone + Send + Sync + Unpin + QueryPlanner { it }
    fn at(addresses: impl IntoIterator<Item = impl AsRef<str>>, token: Option<&str>) -> DataFusionResult<Workers, CypherError> { Workers::at(addresses, token) }
    fn of_session() -> Workers { Workers::of_session() }
}

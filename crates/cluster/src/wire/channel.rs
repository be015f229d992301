//! Stands between a plan and its connections, to name workers in their errors and to see what they report.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder};
use datafusion_distributed::{
    ChannelResolver, CoordinatorToWorkerMsg, ExecuteTaskRequest, GetWorkerInfoRequest, GetWorkerInfoResponse,
    TaskMetrics, WorkerChannel, WorkerToCoordinatorMsg,
};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tonic::codegen::http::HeaderMap;
use url::Url;

use super::of_worker;

/// What a coordinator wants to know.
pub(crate) trait Observer: Send + Sync {
    /// A worker has refused a task, or its line has broken. The plan itself may not learn of that for a long time.
    fn failed(&self, error: Arc<DataFusionError>);

    fn finished(&self, worker: &Url, metrics: &TaskMetrics);

    /// The metrics of an operator of this process that reads from workers.
    fn reads(&self, metrics: &ExecutionPlanMetricsSet);
}

#[derive(Clone)]
pub(crate) struct Watched {
    pub connections: Arc<dyn ChannelResolver + Send + Sync>,
    pub observer: Option<Arc<dyn Observer>>,
}

impl Watched {
    pub const RECEIVED_ROWS: &str = "received_rows";
}

#[async_trait]
impl ChannelResolver for Watched {
    async fn get_worker_client_for_url(&self, url: &Url) -> Result<Box<dyn WorkerChannel>> {
        let peer = Peer { url: url.clone(), observer: self.observer.clone() };
        let channel = self.connections.get_worker_client_for_url(url).await.map_err(|error| peer.fail(error))?;
        Ok(Box::new(Line { channel, peer }))
    }
}

struct Line {
    channel: Box<dyn WorkerChannel>,
    peer: Peer,
}

#[derive(Clone)]
struct Peer {
    url: Url,
    observer: Option<Arc<dyn Observer>>,
}

impl Peer {
    fn fail(&self, error: DataFusionError) -> DataFusionError {
        let error = Arc::new(of_worker(&self.url, error));
        self.observer.iter().for_each(|observer| observer.failed(Arc::clone(&error)));
        DataFusionError::Shared(error)
    }
}

#[async_trait]
impl WorkerChannel for Line {
    async fn coordinator_channel(
        &mut self,
        headers: HeaderMap,
        orders: BoxStream<'static, CoordinatorToWorkerMsg>,
    ) -> Result<BoxStream<'static, Result<WorkerToCoordinatorMsg>>> {
        let peer = self.peer.clone();
        let reports = self.channel.coordinator_channel(headers, orders).await.map_err(|error| peer.fail(error))?;
        let observe = move |report: Result<_>| {
            if let (Ok(WorkerToCoordinatorMsg::TaskMetrics(metrics)), Some(observer)) = (&report, &peer.observer) {
                observer.finished(&peer.url, metrics);
            }
            report.map_err(|error| peer.fail(error))
        };
        Ok(reports.map(observe).boxed())
    }

    async fn execute_task(
        &mut self,
        headers: HeaderMap,
        request: ExecuteTaskRequest,
        metrics: ExecutionPlanMetricsSet,
        task: &Arc<TaskContext>,
    ) -> Result<Vec<BoxStream<'static, Result<RecordBatch>>>> {
        let received = MetricBuilder::new(&metrics).global_counter(Watched::RECEIVED_ROWS);
        self.peer.observer.iter().for_each(|observer| observer.reads(&metrics));
        let partitions = self.channel.execute_task(headers, request, metrics, task).await;
        let watch = |batches: BoxStream<'static, Result<RecordBatch>>| {
            let (url, received) = (self.peer.url.clone(), received.clone());
            batches.inspect_ok(move |batch| received.add(batch.num_rows())).map_err(move |e| of_worker(&url, e)).boxed()
        };
        Ok(partitions.map_err(|error| of_worker(&self.peer.url, error))?.into_iter().map(watch).collect())
    }

    async fn get_worker_info(&mut self, request: GetWorkerInfoRequest) -> Result<GetWorkerInfoResponse> {
        self.channel.get_worker_info(request).await.map_err(|error| self.peer.fail(error))
    }
}

//! Answers queries with the planner alone, in a session that knows nothing of the engine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use datafusion_cypher::datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion_cypher::datafusion::prelude::SessionConfig;
use datafusion_cypher::{CypherError, Parameters, Value};
use datafusion_cypher_planner::{GraphSchema, PhysicalQuery, Planner, SessionUse, configure_session};
use futures::TryStreamExt;
use tokio::runtime::Runtime;

use crate::options::Options;

/// The names of the columns, and the rows.
pub type Table = (Vec<String>, Vec<Vec<Value>>);

pub struct PlannerAlone {
    planner: Planner,
    session: SessionState,
    runtime: Runtime,
}

impl PlannerAlone {
    pub fn new(schema: Arc<GraphSchema>, is_indexed: bool, options: &Options) -> Result<Self> {
        let config = options.threads.into_iter().fold(SessionConfig::new(), SessionConfig::with_target_partitions);
        let config = options.batch_size.into_iter().fold(config, SessionConfig::with_batch_size);
        let builder = SessionStateBuilder::new_with_default_features().with_config(config);
        let session = configure_session(builder, SessionUse::General)?.build();
        let planner = if is_indexed { Planner::indexed(schema, &session)? } else { Planner::new(schema) };
        let planner = options.disable.iter().copied().fold(planner, Planner::with_disabled);
        Ok(Self { planner, session, runtime: Runtime::new()? })
    }

    pub fn ask(&self, text: &str, parameters: &Parameters, timeout: Duration) -> Result<Table, CypherError> {
        let deadline = Instant::now() + timeout;
        self.runtime.block_on(async {
            let query = Arc::new(self.planner.plan(text, parameters).await?);
            let columns = query.result_columns();
            let mut physical = PhysicalQuery::new(query, &self.session).await?;
            let batches: Vec<_> = physical.execute(parameters, Some(deadline))?.try_collect().await?;
            Ok((columns.names().to_vec(), columns.to_values(&batches)?))
        })
    }
}

//! An entry of the plan cache.

use std::sync::Arc;
use std::time::Instant;

use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion_cypher_planner::PlannedQuery;
use datafusion_cypher_slot::ExecutionSlot;
use parking_lot::Mutex;

use super::ready::Ready;
use super::stack::{Deep, Stack};
use super::threading::Threading;
use crate::result::Header;
use crate::snapshot::Setup;
use crate::{Parameters, Result};

/// More queries may run at once; their plans are not kept.
const MAX_IDLE_PLANS: usize = 32;

/// A query's template, and the physical plans of it that no query is using.
pub(crate) struct Prepared {
    pub query: Deep<PlannedQuery>,
    pub header: Arc<Header>,
    pool: Mutex<Pool>,
}

struct Pool {
    /// The plans for all threads, then those for one.
    idle: [Vec<Ready>; 2],
    threading: Threading,
    /// Whether the graph's options leave no choice of threads.
    is_fixed: bool,
}

/// The part of a result that SQL asks for.
#[derive(Debug, Clone)]
pub(crate) struct Selection {
    pub columns: Vec<usize>,
    pub limit: Option<usize>,
}

impl Prepared {
    pub fn new(query: PlannedQuery, setup: &Setup) -> Result<Self> {
        let stack = Stack::for_plan(query.template())?;
        let header = Header::new(query.columns().iter().cloned(), query.warnings());
        let (always, never) = (setup.definition.always_parallel, setup.sessions.threads == 1);
        let threading = Threading::new(!always && query.is_small());
        let pool = Mutex::new(Pool { idle: Default::default(), threading, is_fixed: always || never });
        Ok(Self { query: Deep::new(query, stack), header, pool })
    }

    pub(super) fn take_idle(&self, parameters: &Parameters) -> Result<Option<Ready>> {
        let Some(mut ready) = ({
            let Pool { idle, threading, .. } = &mut *self.pool.lock();
            idle[usize::from(threading.is_small)].pop()
        }) else {
            return Ok(None);
        };
        ready.reused_at = Some(Instant::now());
        ready.slot.set_parameters(self.query.slot_values(parameters)?);
        Ok(Some(ready))
    }

    pub(super) fn give_back(&self, mut ready: Ready) {
        let time = ready.reused_at.map(|start| start.elapsed());
        if ready.reset().is_ok() {
            let Pool { idle, threading, is_fixed } = &mut *self.pool.lock();
            // A plan's first run may have loaded columns, so it tells nothing.
            if let Some(time) = time.filter(|_| !*is_fixed) {
                threading.record(ready.planned_small, time);
            }
            let idle = &mut idle[usize::from(ready.planned_small)];
            if idle.len() < MAX_IDLE_PLANS {
                idle.push(ready);
            }
        }
    }

    /// Makes a physical plan. One for joins has the parameters written into it, so that scans can use them.
    pub(super) async fn plan(
        &self,
        setup: &Setup,
        parameters: &Parameters,
        slot: ExecutionSlot,
        selection: Option<&Selection>,
    ) -> Result<Ready> {
        let plan = if setup.definition.joins {
            self.query.with_literals(parameters)?
        } else {
            slot.set_parameters(self.query.slot_values(parameters)?);
            self.query.template().clone()
        };
        let plan = match selection {
            Some(selection) => selection.apply(plan)?,
            None => plan,
        };
        let is_small = self.pool.lock().threading.is_small;
        let state = if is_small { &setup.sessions.small } else { &setup.sessions.parallel };
        Ready::plan(state.clone(), &plan, slot, is_small).await
    }
}

impl Selection {
    fn apply(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let columns: Vec<_> = self.columns.iter().map(|&at| Expr::from(plan.schema().qualified_field(at))).collect();
        let selected = LogicalPlanBuilder::from(plan).project(columns)?;
        let limited = if self.limit.is_some() { selected.limit(0, self.limit)? } else { selected };
        Ok(limited.build()?)
    }
}

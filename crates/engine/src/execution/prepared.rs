//! An entry of the plan cache.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use datafusion::error::DataFusionError;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion_cypher_exec::{Deep, ReusablePlan, Stack, Threading};
use datafusion_cypher_planner::{Lifting, PlannedQuery, QueryShape};
use datafusion_cypher_slot::ExecutionSlot;
use parking_lot::Mutex;

use crate::result::Header;
use crate::snapshot::Setup;
use crate::{Parameters, Result};

/// More queries may run at once; their plans are not kept.
const MAX_IDLE_PLANS: usize = 32;

/// A query's template, and the physical plans of it that no query is using.
pub(crate) struct Prepared {
    pub query: Deep<PlannedQuery>,
    pub header: Arc<Header>,
    /// For a plan that the texts of a shape share.
    pub lifting: Option<Lifting>,
    pool: Mutex<Pool>,
}

struct Pool {
    /// The least recently used first.
    idle: Vec<Ready>,
    threading: Threading,
    /// Whether the graph's options leave no choice of threads.
    is_fixed: bool,
}

/// A physical plan. One query at a time has it.
pub(crate) struct Ready {
    pub plan: ReusablePlan,
    /// Whether it was planned for one thread.
    is_small: bool,
    selection: Option<Selection>,
    /// When the current run took it from a pool.
    reused_at: Option<Instant>,
}

/// The part of a result that SQL asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Selection {
    pub columns: Vec<usize>,
    pub limit: Option<usize>,
}

impl Prepared {
    pub fn new(query: PlannedQuery, lifting: Option<Lifting>, setup: &Setup) -> Result<Self> {
        let stack = Stack::for_plan(query.template()).map_err(DataFusionError::from)?;
        let header = Header::new(query.result_columns(), query.warnings());
        let (always, never) = (setup.definition.always_parallel, setup.sessions.threads == 1);
        let threading = Threading::new(!always && query.is_small());
        let pool = Mutex::new(Pool { idle: Vec::new(), threading, is_fixed: always || never });
        Ok(Self { query: Deep::new(query, stack), header, lifting, pool })
    }

    /// The parameters with which this plan answers a text of the same key, if it can.
    pub fn parameters_for<'a>(&self, shape: Option<&QueryShape>, given: &'a Parameters) -> Option<Cow<'a, Parameters>> {
        let parameters = match (shape, &self.lifting) {
            (Some(shape), Some(lifting)) => shape.parameters(lifting, given)?,
            (None, None) => Cow::Borrowed(given),
            _ => return None,
        };
        self.query.fits(&parameters).then_some(parameters)
    }

    /// The header of the result of a text that this plan answers.
    pub fn header_for(&self, shape: Option<&QueryShape>) -> Arc<Header> {
        let names = self.lifting.as_ref().and(shape).and_then(QueryShape::columns);
        names.map_or_else(|| Arc::clone(&self.header), |names| self.header.with_names(names))
    }

    /// Makes the choice of threads that `other` has come to by its runs.
    pub fn follow(&self, other: &Self) {
        let is_small = other.pool.lock().threading.is_small;
        self.pool.lock().threading.is_small = is_small;
    }

    pub fn take_idle(&self, parameters: &Parameters, selection: Option<&Selection>) -> Result<Option<Ready>> {
        let Some(mut ready) = ({
            let Pool { idle, threading, .. } = &mut *self.pool.lock();
            let fits = |ready: &Ready| ready.is_small == threading.is_small && ready.selection.as_ref() == selection;
            idle.iter().rposition(fits).map(|position| idle.remove(position))
        }) else {
            return Ok(None);
        };
        // A table is planned long before it runs, so its time tells nothing.
        ready.reused_at = selection.is_none().then(Instant::now);
        ready.plan.slot().set_parameters(self.query.slot_values(parameters)?);
        Ok(Some(ready))
    }

    pub(super) fn give_back(&self, mut ready: Ready) {
        let time = ready.reused_at.map(|start| start.elapsed());
        if ready.plan.reset().is_ok() {
            let mut pool = self.pool.lock();
            // A plan's first run may have loaded columns, so it tells nothing.
            if let Some(time) = time.filter(|_| !pool.is_fixed) {
                pool.threading.record(ready.is_small, time);
            }
            pool.idle.push(ready);
            let _freed_after_the_lock = (pool.idle.len() > MAX_IDLE_PLANS).then(|| pool.idle.remove(0));
            drop(pool);
        }
    }

    /// Makes a physical plan. One for joins has the parameters written into it, so that scans can use them, and so
    /// runs only once.
    pub async fn plan(
        &self,
        setup: &Setup,
        parameters: &Parameters,
        slot: ExecutionSlot,
        selection: Option<Selection>,
        measured: bool,
    ) -> Result<Ready> {
        let plan = if setup.definition.joins {
            self.query.with_literals(parameters)?
        } else {
            slot.set_parameters(self.query.slot_values(parameters)?);
            self.query.template().clone()
        };
        let plan = match &selection {
            Some(selection) => selection.apply(plan)?,
            None => plan,
        };
        let is_small = self.pool.lock().threading.is_small;
        let plan = match is_small {
            true => ReusablePlan::new(setup.sessions.small.clone(), &plan, slot).await?.inline(),
            false => ReusablePlan::new(setup.sessions.parallel.clone(), &plan, slot).await?,
        };
        let plan = if setup.definition.joins { plan } else { plan.with_lightweight_operators(measured)? };
        Ok(Ready { plan, is_small, selection, reused_at: None })
    }
}

impl From<ReusablePlan> for Ready {
    fn from(plan: ReusablePlan) -> Self {
        Self { plan, is_small: false, selection: None, reused_at: None }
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

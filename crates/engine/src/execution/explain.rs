//! EXPLAIN and PROFILE.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::physical_plan::{ExecutionPlan, displayable};
use datafusion_cypher_exec::Deep;
use datafusion_cypher_planner::QueryShape;

use super::{Execution, Prepared};
use crate::result::Header;
use crate::snapshot::Snapshot;
use crate::{Result, Type};

type Plan = Deep<Arc<dyn ExecutionPlan>>;

/// What it takes to describe a query's plan, before or after it has run.
pub(crate) struct Report {
    plan: Plan,
    prepared: Option<Arc<Prepared>>,
    shape: Option<Arc<QueryShape>>,
    start: Instant,
    pub profile: bool,
    /// How many the query has given.
    pub rows: usize,
}

impl Report {
    pub fn new(plan: Plan, prepared: Option<Arc<Prepared>>, shape: Option<Arc<QueryShape>>, profile: bool) -> Self {
        Self { plan, prepared, shape, start: Instant::now(), profile, rows: 0 }
    }
}

impl Execution {
    /// A result with a row for each line of the plans. For a profile, it first runs the query and drops its rows.
    pub async fn into_plan_rows(mut self) -> Result<Self> {
        while self.next_batch().await?.is_some() {}
        let lines = StringArray::from(self.plan_lines().unwrap_or_default());
        let header = Header::new([("plan".to_owned(), Type::String)].into_iter().collect(), &self.header.warnings);
        Ok(self.replaced_by(header, RecordBatch::try_from_iter([("plan", Arc::new(lines) as ArrayRef)])?))
    }

    /// `None` unless the query is explained or profiled.
    pub fn plan_lines(&self) -> Option<Vec<String>> {
        let Report { plan, prepared, shape, start, profile, rows } = self.report.as_deref()?;
        let elapsed = start.elapsed();
        let mut lines = describe(&self.snapshot, prepared.as_deref(), plan, *profile);
        if let Some((shape, lifting)) = shape.as_ref().zip(prepared.as_ref().and_then(|plan| plan.lifting.as_ref())) {
            lines = lines.into_iter().map(|line| shape.restore_literals(lifting, line)).collect();
        }
        if *profile {
            #[cfg(feature = "distributed")]
            lines.extend(datafusion_cypher_cluster::describe_workers(plan.as_ref()));
            lines.push(format!("Total: {}", measures(*rows, Some(elapsed))));
        }
        Some(lines)
    }
}

/// The lines of the graph plan, if the query is Cypher, and then of the physical plan.
pub(crate) fn describe(snapshot: &Snapshot, prepared: Option<&Prepared>, plan: &Plan, profile: bool) -> Vec<String> {
    plan.stack().run(|| {
        let mut lines = Vec::new();
        if let Some(prepared) = prepared {
            lines.push("Graph plan:".to_owned());
            lines.extend(prepared.query.graph_plan().lines().map(|line| format!("  {line}")));
        }
        let place = if snapshot.setup.definition.workers.is_some() { ", on the coordinator" } else { "" };
        lines.push(format!("Physical plan{place}:"));
        describe_operator(plan.as_ref(), 1, profile, &mut lines);
        lines
    })
}

fn describe_operator(plan: &dyn ExecutionPlan, mut depth: usize, profile: bool, lines: &mut Vec<String>) {
    // These only let the query yield, stop and have enough stack.
    if !matches!(plan.name(), "CheckpointExec" | "CooperativeExec" | "StackGuardExec") {
        let (indent, text) = ("  ".repeat(depth), displayable(plan).one_line().to_string());
        let mut own_lines = text.trim_end().lines().map(|line| format!("{indent}{line}"));
        let mut line = own_lines.next().unwrap_or_default();
        if let Some(metrics) = plan.metrics().filter(|_| profile)
            && let Some(rows) = metrics.output_rows()
        {
            let time = metrics.elapsed_compute().map(|nanos| Duration::from_nanos(nanos as u64));
            let spilled = metrics.spilled_rows().filter(|&rows| rows > 0).map(|rows| format!(", spilled_rows={rows}"));
            line += &format!("  [{}{}]", measures(rows, time), spilled.unwrap_or_default());
        }
        lines.push(line);
        lines.extend(own_lines);
        depth += 1;
    }
    #[cfg(feature = "distributed")]
    lines.extend(datafusion_cypher_cluster::describe_stages(plan).iter().map(|line| "  ".repeat(depth) + line));
    plan.children().into_iter().for_each(|input| describe_operator(input.as_ref(), depth, profile, lines));
}

fn measures(rows: usize, time: Option<Duration>) -> String {
    let time = time.map(|time| format!(", time={:.3}ms", time.as_secs_f64() * 1e3));
    format!("rows={rows}{}", time.unwrap_or_default())
}

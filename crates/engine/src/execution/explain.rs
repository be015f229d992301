//! EXPLAIN and PROFILE.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::physical_plan::{ExecutionPlan, displayable};

use super::run::{Execution, Planned};
use super::stack::Deep;
use super::{Limits, Prepared};
use crate::result::Header;
use crate::snapshot::Snapshot;
use crate::{Result, Type};

/// A result with a row for each line of the plans. To `profile`, it first runs the query and drops its rows.
pub(super) async fn start(
    snapshot: Arc<Snapshot>,
    planned: Planned,
    prepared: Option<Arc<Prepared>>,
    limits: Limits,
    profile: bool,
) -> Result<Execution> {
    let mut plan = Deep::new(Arc::clone(&planned.ready.plan), planned.ready.plan.stack);
    let mut execution = Execution::new(Arc::clone(&snapshot), planned, limits);
    let (start, mut rows) = (Instant::now(), 0);
    while profile && let Some(batch) = execution.next_batch().await? {
        rows += batch.num_rows();
    }
    let elapsed = start.elapsed();

    let mut lines = Vec::new();
    if let Some(prepared) = prepared {
        lines.push("Graph plan:".to_owned());
        lines.extend(prepared.query.graph_plan().lines().map(|line| format!("  {line}")));
    }
    let place = if snapshot.setup.definition.workers.is_some() { ", on the coordinator" } else { "" };
    lines.push(format!("Physical plan{place}:"));
    plan.with(|plan| describe(plan.as_ref(), 1, profile, &mut lines));
    if profile {
        #[cfg(feature = "distributed")]
        lines.extend(datafusion_cypher_cluster::describe_workers(plan.as_ref()));
        lines.push(format!("Total: {}", measures(rows, Some(elapsed))));
    }
    let header = Header::new([("plan".to_owned(), Type::String)], &execution.header.warnings);
    let batch = RecordBatch::try_from_iter([("plan", Arc::new(StringArray::from(lines)) as ArrayRef)])?;
    Ok(Execution::of_batch(snapshot, header, batch, execution.limits))
}

fn describe(plan: &dyn ExecutionPlan, mut depth: usize, profile: bool, lines: &mut Vec<String>) {
    // These only let the query yield and stop.
    if !matches!(plan.name(), "CheckpointExec" | "CooperativeExec") {
        let mut line = format!("{}{}", "  ".repeat(depth), displayable(plan).one_line().to_string().trim_end());
        if let Some(metrics) = plan.metrics().filter(|_| profile)
            && let Some(rows) = metrics.output_rows()
        {
            let time = metrics.elapsed_compute().map(|nanos| Duration::from_nanos(nanos as u64));
            let spilled = metrics.spilled_rows().filter(|&rows| rows > 0).map(|rows| format!(", spilled_rows={rows}"));
            line += &format!("  [{}{}]", measures(rows, time), spilled.unwrap_or_default());
        }
        lines.push(line);
        depth += 1;
    }
    #[cfg(feature = "distributed")]
    lines.extend(datafusion_cypher_cluster::describe_stages(plan).iter().map(|line| "  ".repeat(depth) + line));
    plan.children().into_iter().for_each(|input| describe(input.as_ref(), depth, profile, lines));
}

fn measures(rows: usize, time: Option<Duration>) -> String {
    let time = time.map(|time| format!(", time={:.3}ms", time.as_secs_f64() * 1e3));
    format!("rows={rows}{}", time.unwrap_or_default())
}

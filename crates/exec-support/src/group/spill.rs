//! Hands a grouping that has outgrown its memory over to DataFusion's, which spills to disk.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, future, stream};

use super::Plan;
use super::groups::{Emitted, Groups};
use super::operator::{Grouping, Phase};
use crate::operator::{Run, Slices, compacted};
use crate::reuse::StartedExec;

pub(super) struct Spilling {
    results: SendableRecordBatchStream,
    /// This key has changed places with the first. Spilled groups come sorted, which then keeps it clustered.
    leading_key: usize,
}

impl Spilling {
    pub fn start(
        grouping: Arc<Grouping>,
        mut held: Groups,
        rest: SendableRecordBatchStream,
        run: &mut Run,
    ) -> Result<Self> {
        let schema = Arc::clone(&grouping.state_schema);
        let states = move |groups: &mut Groups| match groups.emit(true)? {
            Some((columns, _)) => Result::<_>::Ok(RecordBatch::try_new(Arc::clone(&schema), columns)?),
            None => Ok(RecordBatch::new_empty(Arc::clone(&schema))),
        };
        let (mut slices, batch_size, memory) =
            (Slices::new(states(&mut held)?), run.batch_size, run.take_reservation());
        // A slice would be counted as all of its batch.
        let held = std::iter::from_fn(move || {
            let slice = slices.next(batch_size).map(|slice| compacted(&slice));
            if slice.is_none() {
                memory.free();
            }
            slice
        });
        let (plan, mut groups, phase) = (run.plan.clone(), Groups::new(Arc::clone(&grouping))?, grouping.phase);
        let rest = rest.try_filter(|batch| future::ready(batch.num_rows() > 0)).map(move |batch| match phase {
            Phase::Final => batch,
            _ => groups.add(&plan.evaluate(&batch?)?).and_then(|()| states(&mut groups)),
        });
        let all = RecordBatchStreamAdapter::new(Arc::clone(&grouping.state_schema), stream::iter(held).chain(rest));

        let like_states: Plan = Arc::new(EmptyExec::new(Arc::clone(&grouping.state_schema)));
        let all = StartedExec::instead_of(&like_states, Some(Box::pin(all)));

        let leading_key = grouping.clustered_key().unwrap_or(0);
        let keys = grouping.state_schema.fields()[..grouping.keys].iter().enumerate();
        let mut keys =
            Vec::from_iter(keys.map(|(at, key)| (Arc::new(Column::new(key.name(), at)) as _, key.name().clone())));
        keys.swap(0, leading_key);
        let (keys, calls) = (PhysicalGroupBy::new_single(keys), grouping.calls.clone());
        let (filters, rows_schema) = (vec![None; calls.len()], Arc::clone(&grouping.rows_schema));
        let aggregate = AggregateExec::try_new(AggregateMode::Final, keys, calls, filters, all, rows_schema)?;
        let results = aggregate.execute(0, Arc::clone(&run.task))?;
        run.plan.include_spills(&aggregate);
        Ok(Self { results, leading_key })
    }

    pub async fn next(&mut self) -> Result<Option<Emitted>> {
        Ok(self.results.try_next().await?.map(|batch| {
            let (_, mut columns, rows) = batch.into_parts();
            columns.swap(0, self.leading_key);
            (columns, rows)
        }))
    }
}

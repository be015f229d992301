//! What is known of where a column's equal values lie. A scan gives each node once, and the hops from it keep its rows
//! together, so a grouping by that node can finish one group after another.

use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;

use super::Plan;
use super::operator::{Grouping, Phase};
use crate::operator::{OperatorExec, RowMapping};

/// Each implies those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Locality {
    /// Equal values are in the same partition.
    Partitioned,
    /// They follow each other there.
    Clustered,
    /// There are none.
    Unique,
}

impl Locality {
    pub fn of(mut plan: &Plan, mut column: usize) -> Option<Self> {
        // The best that the operators passed so far let through, and whether they let only unique values through.
        let (mut best, mut needs_unique) = (Self::Unique, false);
        let mut best_above_exchange = best;
        let found = loop {
            if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
                column = projection.expr()[column].expr.downcast_ref::<Column>()?.index();
            } else if let Some(filter) = plan.downcast_ref::<FilterExec>() {
                column = filter.projection().as_deref().map_or(column, |kept| kept[column]);
            } else if let Some(exec) = plan.downcast_ref::<OperatorExec>() {
                if let Some(grouping) = exec.operator::<Grouping>() {
                    break Self::after_grouping(grouping, column)?;
                }
                let flow = exec.flow();
                if flow.unique.as_ref() == Some(plan.schema().field(column).name()) {
                    break Self::Unique;
                }
                if flow.clustered.as_ref() == Some(plan.schema().field(column).name()) {
                    break Self::Clustered;
                }
                column = *exec.carried().get(column)?;
                best = best.min(match flow.rows {
                    RowMapping::OneToOne | RowMapping::Moved => Self::Unique,
                    RowMapping::InOrder if flow.never_repeats => Self::Unique,
                    RowMapping::InOrder => Self::Clustered,
                    RowMapping::Any => Self::Partitioned,
                });
                if flow.serial || flow.rows == RowMapping::Moved {
                    best_above_exchange = best_above_exchange.min(best);
                    (best, needs_unique) = (Self::Unique, true);
                }
            } else if !plan.is::<CooperativeExec>() {
                return None;
            }
            if needs_unique && best != Self::Unique {
                return None;
            }
            plan = plan.children().first()?;
        };
        (found == Self::Unique || !needs_unique).then_some(found.min(best).min(best_above_exchange))
    }

    fn after_grouping(grouping: &Grouping, column: usize) -> Option<Self> {
        match grouping.phase {
            Phase::Partial => None,
            _ if (grouping.keys, column) == (1, 0) => Some(Self::Unique),
            Phase::Whole { local_key: Some((locality, key)) } if key == column => Some(locality),
            _ => None,
        }
    }
}

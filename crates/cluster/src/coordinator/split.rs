//! Finds the largest parts of a plan that read tables and can be sent.
//!
//! ```text
//! Filter any(x IN ..)                Filter any(x IN ..)
//!   Join                      =>       Fragment { Join; Scan; Scan }
//!     Scan; Scan
//! ```
//! It works on the logical plan, because the physical optimizer would push a lambda into the scan below it.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchemaRef, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Expr, Extension, FetchType, Filter, Limit, LogicalPlan, SkipType, Sort, UserDefinedLogicalNodeCore,
};
use datafusion_cypher_planner::SentFunction;
use datafusion_cypher_udfs::wire::SentAggregate;
use recursive::recursive;

/// Protobuf decodes 100 levels, and a level of an expression takes up to three.
const DEEPEST_EXPRESSION: usize = 20;

/// A plan for the workers, as a leaf.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Hash)]
pub(super) struct Fragment(pub LogicalPlan);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// It can be sent, but reads no table.
    Anywhere,
    Workers,
    Coordinator,
}

/// `workers` has the functions that a worker finds by name.
pub(super) fn split(plan: LogicalPlan, workers: &SessionState) -> Result<LogicalPlan> {
    Ok(match place(plan, workers)? {
        (plan, Place::Workers) => Fragment::of(plan),
        (plan, _) => plan,
    })
}

#[recursive]
fn place(plan: LogicalPlan, workers: &SessionState) -> Result<(LogicalPlan, Place)> {
    let mut places = Vec::new();
    let plan = plan.map_children(|input| {
        let (input, place) = place(input, workers)?;
        places.push(place);
        Ok(Transformed::yes(input))
    })?;
    let own = own_place(&plan.data, workers);
    let whole = places.iter().copied().fold(own, Place::max);
    if whole != Place::Coordinator {
        return Ok((plan.data, whole));
    }
    let plan = if places == [Place::Workers] { sendable_conditions_first(plan.data, workers)? } else { plan.data };
    let mut places = places.into_iter();
    let send = |input| Ok(Transformed::yes(if places.next() == Some(Place::Workers) { send(input)? } else { input }));
    Ok((plan.map_children(send)?.data, Place::Coordinator))
}

fn own_place(plan: &LogicalPlan, workers: &SessionState) -> Place {
    use LogicalPlan::*;
    // The keys of a shuffle are encoded by `datafusion-distributed` itself, which knows none of our functions.
    let can_travel = match plan {
        TableScan(_) => return Place::Workers,
        Join(join) => join.on.iter().all(|(left, right)| is_column(left) && is_column(right)),
        Window(window) => window.window_expr.iter().all(|call| match call.clone().unalias() {
            Expr::WindowFunction(call) => call.params.partition_by.iter().all(is_column),
            _ => false,
        }),
        Limit(limit) => fits_32_bits(limit),
        Projection(_) | Filter(_) | Aggregate(_) | Sort(_) | Union(_) | Unnest(_) | EmptyRelation(_) => true,
        // A view.
        SubqueryAlias(_) => true,
        _ => false,
    };
    let is_sendable = can_travel && plan.expressions().iter().all(|expr| can_send(expr, 0, workers));
    if is_sendable { Place::Anywhere } else { Place::Coordinator }
}

/// Protobuf keeps only the low bits of a limit.
fn fits_32_bits(limit: &Limit) -> bool {
    let (Ok(SkipType::Literal(skip)), Ok(FetchType::Literal(fetch))) = (limit.get_skip_type(), limit.get_fetch_type())
    else {
        return false;
    };
    u32::try_from(skip.saturating_add(fetch.unwrap_or(0))).is_ok()
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Cast(cast) => is_column(&cast.expr),
        other => matches!(other, Expr::Column(_)),
    }
}

#[recursive]
fn can_send(expr: &Expr, depth: usize, workers: &SessionState) -> bool {
    let is_known = match expr {
        Expr::ScalarFunction(call) => {
            SentFunction::of(&call.func).is_some() || workers.scalar_functions().get(call.name()) == Some(&call.func)
        }
        Expr::AggregateFunction(call) => {
            SentAggregate::of(&call.func).is_some() || workers.aggregate_functions().contains_key(call.func.name())
        }
        Expr::HigherOrderFunction(_) | Expr::Lambda(_) => false,
        _ => true,
    };
    let mut is_sendable = is_known && depth < DEEPEST_EXPRESSION;
    drop(expr.apply_children(|child| {
        // A run of one operator is encoded as a list.
        let is_run = matches!((expr, child), (Expr::BinaryExpr(outer), Expr::BinaryExpr(inner))
            if outer.op == inner.op && std::ptr::eq(child, outer.left.as_ref()));
        is_sendable = is_sendable && can_send(child, depth + usize::from(!is_run), workers);
        Ok(TreeNodeRecursion::Continue)
    }));
    is_sendable
}

/// One lambda in a filter must not keep its other conditions from the workers.
fn sendable_conditions_first(plan: LogicalPlan, workers: &SessionState) -> Result<LogicalPlan> {
    let LogicalPlan::Filter(Filter { predicate, input, .. }) = plan else { return Ok(plan) };
    let conditions = split_conjunction_owned(predicate).into_iter();
    let (sent, kept): (Vec<_>, Vec<_>) = conditions.partition(|condition| can_send(condition, 0, workers));
    // They may be too deep only together.
    let (sent, kept) = if kept.is_empty() { (kept, sent) } else { (sent, kept) };
    let filter = |input, condition| Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(input))?));
    [sent, kept].into_iter().filter_map(conjunction).try_fold(Arc::unwrap_or_clone(input), filter)
}

/// The coordinator's optimizer keeps an order only for a sort that it sees, so the last sort stays in its plan.
#[recursive]
fn send(plan: LogicalPlan) -> Result<LogicalPlan> {
    match &plan {
        LogicalPlan::Sort(sort) if sort.fetch.is_some() => {
            Ok(LogicalPlan::Sort(Sort { input: Arc::new(Fragment::of(plan.clone())), ..sort.clone() }))
        }
        _ if is_ordered(&plan) => plan.map_children(|input| send(input).map(Transformed::yes)).data(),
        _ => Ok(Fragment::of(plan)),
    }
}

fn is_ordered(mut plan: &LogicalPlan) -> bool {
    while let LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_) = plan {
        plan = plan.inputs()[0];
    }
    matches!(plan, LogicalPlan::Sort(_))
}

impl Fragment {
    fn of(plan: LogicalPlan) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(Self(plan)) })
    }
}

impl UserDefinedLogicalNodeCore for Fragment {
    fn name(&self) -> &str {
        "Fragment"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        Vec::new()
    }

    fn schema(&self) -> &DFSchemaRef {
        self.0.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }

    fn with_exprs_and_inputs(&self, _exprs: Vec<Expr>, _inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(self.clone())
    }
}

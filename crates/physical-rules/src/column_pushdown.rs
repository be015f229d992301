//! Projection push-down that leaves computations where they are.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::projection::{
    ProjectionExec, ProjectionExpr, remove_unnecessary_projections, try_embed_projection,
};

/// Stands in for DataFusion's `ProjectionPushdown`, which moves a projection below a filter or a top-k sort whenever it
/// has fewer columns than its input. `a / b` then fails on a row that the filter would have dropped. It also merges any
/// projection into a file scan's, which doubles the expressions at each link of a chain such as `x + x AS x`.
///
/// This rule moves only the projections that pick columns.
#[derive(Debug)]
pub(crate) struct ColumnPushdown;

impl PhysicalOptimizerRule for ColumnPushdown {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let rewrite = |plan: Arc<dyn ExecutionPlan>| match plan.is::<NestedLoopJoinExec>() {
            true => compute_sides_once(plan, config).map(Transformed::yes),
            false => push_down(plan),
        };
        plan.transform_down(rewrite).data()
    }

    fn name(&self) -> &str {
        "ColumnPushdown"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// DataFusion's rule also computes the parts of a join's filter that read one side before the join, not for each pair.
/// That is private to it, so it gets the join alone, over stand-ins for the inputs.
fn compute_sides_once(join: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
    let inputs: Vec<_> = join.children().into_iter().cloned().collect();
    let stand_ins = inputs.iter().map(|input| Arc::new(EmptyExec::new(input.schema())) as _).collect();
    let alone = ProjectionPushdown::new().optimize(join.with_new_children(stand_ins)?, config)?;
    let mut inputs = inputs.into_iter();
    let restore = |plan: Arc<dyn ExecutionPlan>| {
        Ok(plan.is::<EmptyExec>().then(|| inputs.next()).flatten().map_or(Transformed::no(plan), Transformed::yes))
    };
    alone.transform_up(restore).data()
}

fn push_down(plan: Arc<dyn ExecutionPlan>) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
    let Some(projection) = plan.downcast_ref::<ProjectionExec>() else { return Ok(Transformed::no(plan)) };
    let picked: Option<Vec<&Column>> = projection.expr().iter().map(|column| column.expr.downcast_ref()).collect();
    let input = projection.input();
    let changed = match (picked, input.downcast_ref::<ProjectionExec>()) {
        // DataFusion would merge the two, and then move the result.
        (Some(picked), Some(below)) => {
            let mut uses = vec![0; below.expr().len()];
            picked.iter().for_each(|column| uses[column.index()] += 1);
            if uses.into_iter().any(|count| count > 1) {
                return Ok(Transformed::no(plan));
            }
            let columns = picked.into_iter().zip(projection.expr()).map(|(column, output)| {
                ProjectionExpr::new(Arc::clone(&below.expr()[column.index()].expr), &output.alias)
            });
            Some(push_down(Arc::new(ProjectionExec::try_new(columns, Arc::clone(below.input()))?))?.data)
        }
        (Some(_), None) => return remove_unnecessary_projections(plan),
        // A join or a filter can leave out the columns that the projection does not read.
        (None, _) if input.is::<HashJoinExec>() || input.is::<NestedLoopJoinExec>() => {
            return remove_unnecessary_projections(plan);
        }
        (None, _) => {
            input.downcast_ref::<FilterExec>().map_or(Ok(None), |filter| try_embed_projection(projection, filter))?
        }
    };
    Ok(changed.map_or(Transformed::no(plan), Transformed::yes))
}

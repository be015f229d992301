//! Spells out the order that a window needs.
//!
//! ```text
//! Window partition by b; Sort a; Shuffle; Projection a, a AS b   =>   Window partition by b; Sort b, a; ...
//! ```
//! The coordinator knows which columns are equal or constant below a shuffle, and may sort by either or none. A worker
//! does not know, and refuses the window.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

pub(super) fn with_full_sorts(stage: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let spell_out = |node: Arc<dyn ExecutionPlan>| {
        let Some(window) = node.downcast_ref::<BoundedWindowAggExec>() else { return Ok(Transformed::no(node)) };
        let mut keys = window.partition_by_sort_keys()?;
        keys.extend(window.window_expr().iter().take(1).flat_map(|call| call.order_by()).cloned());
        // An operator above may count on the rest of the order.
        keys.extend(window.input().output_ordering().into_iter().flatten().cloned());
        let Some(order) = LexOrdering::new(keys) else { return Ok(Transformed::no(node)) };
        let sort = window.input().downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_none());
        let input = Arc::clone(sort.map_or(window.input(), SortExec::input));
        let sorted = Arc::new(SortExec::new(order, input).with_preserve_partitioning(true));
        node.with_new_children(vec![sorted]).map(Transformed::yes)
    };
    stage.transform_up(spell_out).data()
}

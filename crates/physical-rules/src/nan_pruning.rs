//! Keeps Parquet scans from skipping NaN.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::{FileScanConfigBuilder, FileSource, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::{CaseExpr, IsNotNullExpr, IsNullExpr, lit};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, conjunction, split_conjunction};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;

/// Hides the conditions on floats from a Parquet scan's statistics.
///
/// ```text
/// DataSourceExec: predicate=x != 1 AND id > 5   =>   DataSourceExec: predicate=CASE WHEN x != 1 THEN true END AND id > 5
/// ```
///
/// A row group's or a page's minimum and maximum leave NaN out, so they cannot show that no row passes. The condition
/// stays, since the scan may be all that applies it. The rule must come after the last `FilterPushdown`.
#[derive(Debug)]
pub(crate) struct NoPruningByFloats;

impl PhysicalOptimizerRule for NoPruningByFloats {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|plan| {
            let rewritten = plan.downcast_ref().map(without_pruning).transpose()?.flatten();
            Ok(rewritten.map_or(Transformed::no(plan), Transformed::yes))
        })
        .data()
    }

    fn name(&self) -> &str {
        "NoPruningByFloats"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn without_pruning(scan: &DataSourceExec) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    let Some((config, source)) = scan.downcast_to_file_source::<ParquetSource>() else { return Ok(None) };
    let (predicate, schema) = (source.filter(), source.table_schema().table_schema());
    let conditions = predicate.as_ref().map(split_conjunction).unwrap_or_default();
    if !conditions.iter().any(|condition| may_prune_by_floats(condition, schema)) {
        return Ok(None);
    }
    let hidden = conditions.into_iter().cloned().map(|condition| match may_prune_by_floats(&condition, schema) {
        true => Ok(Arc::new(CaseExpr::try_new(None, vec![(condition, lit(true))], None)?) as _),
        false => Ok(condition),
    });
    let source = source.with_predicate(conjunction(hidden.collect::<Result<Vec<_>>>()?));
    let config = FileScanConfigBuilder::from(config.clone()).with_source(Arc::new(source)).build();
    Ok(Some(Arc::new(scan.clone().with_data_source(Arc::new(config)))))
}

fn may_prune_by_floats(condition: &Arc<dyn PhysicalExpr>, schema: &Schema) -> bool {
    let is_float = |ty: &DataType| match ty {
        DataType::Dictionary(_, values) => values.is_floating(),
        plain => plain.is_floating(),
    };
    let is_harmless = condition.is::<CaseExpr>() || condition.is::<IsNullExpr>() || condition.is::<IsNotNullExpr>();
    let mut columns = collect_columns(condition).into_iter();
    !is_harmless && columns.any(|column| schema.field_with_name(column.name()).is_ok_and(|f| is_float(f.data_type())))
}

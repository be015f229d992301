//! Tables with columns that are computed from other columns of the same row.
//!
//! Unlike a view in general, such a table is still read one column at a time, and refreshed by its parts.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::common::{DFSchema, Result, TableReference};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident};
use datafusion::physical_plan::PhysicalExpr;
use datafusion_csr_exec::{ColumnSource, Part};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::OpenTable;
use crate::memory::{arrange, with_nulls_allowed};

impl OpenTable {
    pub(crate) fn scan(&self) -> Result<LogicalPlanBuilder> {
        LogicalPlanBuilder::scan(TableReference::bare("data"), provider_as_source(Arc::clone(&self.provider)), None)
    }

    /// Adds columns, each of which replaces any column of its name.
    pub(crate) fn with_computed(&self, added: Vec<(String, Expr)>, session: &SessionState) -> Result<Self> {
        if added.is_empty() {
            return Ok(self.clone());
        }
        let stored = self.provider.schema();
        let all = stored.fields().iter().map(|field| (field.name().clone(), ident(field.name()))).chain(added);
        let all: IndexMap<String, Expr> = all.collect();
        let plan = self.scan()?.project(all.iter().map(|(name, expr)| expr.clone().alias(name)))?.build()?;
        let schema = with_nulls_allowed(plan.schema().as_arrow());
        let mut columns = None;
        if let Some(input) = &self.columns {
            let formulas = all.into_values().map(|expr| Formula::new(expr, &stored, session)).collect::<Result<_>>()?;
            columns = Some(Arc::new(ComputedColumns { input: Arc::clone(input), schema, formulas }) as _);
        }
        Ok(Self { provider: Arc::new(ViewTable::new(plan, None)), columns, ..self.clone() })
    }
}

struct ComputedColumns {
    input: Arc<dyn ColumnSource>,
    schema: SchemaRef,
    /// One for each column of `schema`.
    formulas: Vec<Formula>,
}

struct Formula {
    /// The positions of the stored columns that it reads.
    inputs: Vec<usize>,
    /// Those columns, which `expr` is over.
    input_schema: SchemaRef,
    expr: Arc<dyn PhysicalExpr>,
}

impl Formula {
    fn new(expr: Expr, stored: &SchemaRef, session: &SessionState) -> Result<Self> {
        let mut inputs: Vec<_> = expr.column_refs().iter().map(|column| stored.index_of(&column.name)).try_collect()?;
        inputs.sort_unstable();
        let input_schema = with_nulls_allowed(&stored.project(&inputs)?);
        let expr = session.create_physical_expr(expr, &DFSchema::try_from(Arc::clone(&input_schema))?)?;
        Ok(Self { inputs, input_schema, expr })
    }
}

impl ComputedColumns {
    fn inputs(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().flat_map(|&column| &self.formulas[column].inputs).copied().sorted().dedup().collect()
    }

    fn compute(&self, columns: &[usize], stored: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let compute = |batch: RecordBatch| {
            let arrays = columns.iter().map(|&column| {
                let Formula { input_schema, expr, .. } = &self.formulas[column];
                expr.evaluate(&arrange(&batch, input_schema)?)?.into_array(batch.num_rows())
            });
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            Ok(RecordBatch::try_new_with_options(Arc::clone(&schema), arrays.collect::<Result<_>>()?, &options)?)
        };
        stored.into_iter().map(compute).collect()
    }
}

#[async_trait]
impl ColumnSource for ComputedColumns {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        self.compute(columns, self.input.read(&self.inputs(columns)).await?)
    }

    async fn read_rows(&self, columns: &[usize], rows: &[Range<usize>]) -> Result<Vec<RecordBatch>> {
        self.compute(columns, self.input.read_rows(&self.inputs(columns), rows).await?)
    }

    fn parts(&self, columns: &[usize]) -> Option<Vec<Part>> {
        let formulas = columns.iter().map(|&column| &self.formulas[column].expr).join(", ");
        Some(self.input.parts(&self.inputs(columns))?.into_iter().map(|part| part.derived(&formulas)).collect())
    }

    fn estimated_bytes(&self, columns: &[usize]) -> Option<usize> {
        self.input.estimated_bytes(&self.inputs(columns))
    }

    fn estimated_dense_width(&self, columns: &[usize]) -> Option<usize> {
        self.input.estimated_dense_width(&self.inputs(columns))
    }

    fn has_random_access(&self) -> bool {
        self.input.has_random_access()
    }
}

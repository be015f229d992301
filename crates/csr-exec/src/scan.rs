//! Lists the nodes of some tables.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt64Array};
use arrow::datatypes::{DataType, Field};
use datafusion::common::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_exec::operator::{
    Cursor, CursorOperator, Flow, Input, Keep, Loading, Run, Selection, Shape, Step,
};

use crate::store::write_some;
use crate::{NodeIndex, element_id};

/// A leaf that gives the id of every node of some tables, shared among all partitions.
#[derive(Debug, Clone)]
pub struct Scan {
    name: String,
    tables: Vec<Arc<NodeIndex>>,
    keep: Keep,
}

impl Scan {
    /// Gives the ids in a column called `name`.
    pub fn new(name: impl Into<String>, tables: impl IntoIterator<Item = Arc<NodeIndex>>) -> Self {
        Self { name: name.into(), tables: tables.into_iter().collect(), keep: Keep::default() }
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan.
    pub fn build(self) -> Result<LogicalPlan> {
        let outputs_ids = self.keep.wants(&self.name);
        let own = outputs_ids.then(|| Field::new(&self.name, DataType::UInt64, false)).into_iter().collect();
        let operator = ScanOperator { name: self.name, tables: self.tables, outputs_ids };
        Shape::new(Vec::new(), Vec::new(), own, &self.keep).plan(operator)
    }
}

struct ScanOperator {
    name: String,
    tables: Vec<Arc<NodeIndex>>,
    outputs_ids: bool,
}

/// Even a small table is cut this finely, because the work above a few of its rows may be huge.
const STRIPES_PER_PARTITION: usize = 8;

impl CursorOperator for ScanOperator {
    fn name(&self) -> &'static str {
        "CsrScanExec"
    }

    fn prepare(self: Arc<Self>) -> Option<Loading> {
        NodeIndex::prepare_counts(&self.tables)
    }

    fn cursor(self: Arc<Self>, run: &mut Run) -> Result<Box<dyn Cursor>> {
        let rows = self.tables.iter().map(|table| table.counted()).sum::<Result<usize>>()?;
        let stripes = if run.partitions() == 1 { 1 } else { run.partitions() * STRIPES_PER_PARTITION };
        let stripe_rows = rows.div_ceil(stripes).clamp(1, run.batch_size);
        Ok(Box::new(ScanCursor { scan: self, stripe_rows, table: 0, stripe: run.partition }))
    }

    fn flow(&self) -> Flow {
        Flow { parallel: true, unique: Some(self.name.clone()), ..Flow::default() }
    }
}

impl fmt::Display for ScanOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in ", self.name)?;
        write_some(f, self.tables.iter().map(|table| table.name()))
    }
}

struct ScanCursor {
    scan: Arc<ScanOperator>,
    stripe_rows: usize,
    table: usize,
    /// The next stripe of this partition, counted from the start of the table.
    stripe: usize,
}

impl Cursor for ScanCursor {
    fn step(&mut self, _input: &Input, run: &mut Run) -> Result<Step> {
        while let Some(table) = self.scan.tables.get(self.table) {
            let table_rows = table.counted()?;
            let start = self.stripe * self.stripe_rows;
            if start >= table_rows {
                self.stripe -= table_rows.div_ceil(self.stripe_rows);
                self.table += 1;
                continue;
            }
            self.stripe += run.partitions();
            let rows = start..table_rows.min(start + self.stripe_rows);
            let mut columns = Vec::new();
            if self.scan.outputs_ids {
                let ids: Vec<u64> = rows.clone().map(|row| element_id(table.number(), row as u32)).collect();
                columns.push(Arc::new(UInt64Array::from(ids)) as ArrayRef);
            }
            return Ok(Step::Output { rows: Selection::Range(rows), columns, finished: false });
        }
        Ok(Step::nothing(true))
    }
}

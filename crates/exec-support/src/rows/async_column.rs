//! A column whose values must be waited for, such as the hits of a search.

use std::fmt;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::Field;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::operator::{Awaited, Cursor, CursorOperator, Flow, Input, Keep, RowMapping, Run, Selection, Shape, Step};

type Function = dyn Fn(Vec<ArrayRef>) -> BoxFuture<'static, Result<ArrayRef>> + Send + Sync;

/// Adds a column that an asynchronous function computes, for one input row at a time.
#[derive(Clone)]
pub struct AsyncColumn {
    field: Field,
    label: String,
    arguments: Vec<Expr>,
    function: Arc<Function>,
    keep: Keep,
}

impl AsyncColumn {
    /// `function` gets each argument as an array of one row, and gives one of the field's type. EXPLAIN shows `label`.
    pub fn new<F>(
        field: Field,
        label: impl Into<String>,
        arguments: Vec<Expr>,
        function: impl Fn(Vec<ArrayRef>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ArrayRef>> + Send + 'static,
    {
        let function = Arc::new(move |arguments| function(arguments).boxed());
        Self { field, label: label.into(), arguments, function, keep: Keep::default() }
    }

    /// Passes on only these of the input's columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that adds the column to `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let (arguments, own, keep) = (self.arguments.clone(), vec![self.field.clone()], self.keep.clone());
        Shape::new(vec![input], arguments, own, &keep).plan(self)
    }
}

impl CursorOperator for AsyncColumn {
    fn name(&self) -> &'static str {
        "AsyncColumnExec"
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        Ok(Box::new(Calls { function: Arc::clone(&self.function), row: 0, value: Awaited::default() }))
    }

    fn flow(&self) -> Flow {
        Flow::of(RowMapping::OneToOne)
    }
}

impl fmt::Display for AsyncColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.field.name(), self.label)
    }
}

impl fmt::Debug for AsyncColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncColumn").field(&self.label).finish()
    }
}

struct Calls {
    function: Arc<Function>,
    row: usize,
    value: Awaited<ArrayRef>,
}

impl Cursor for Calls {
    fn step(&mut self, input: &Input, _run: &mut Run) -> Result<Step> {
        let Some(value) = self.value.take() else {
            let arguments = input.arguments.iter().map(|argument| argument.slice(self.row, 1));
            return Ok(self.value.wait_for((self.function)(arguments.collect())));
        };
        let rows = Selection::Range(self.row..self.row + 1);
        self.row = (self.row + 1) % input.rows;
        Ok(Step::Output { rows, columns: vec![value], finished: self.row == 0 })
    }
}

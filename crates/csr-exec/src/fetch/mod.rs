//! Reads stored columns by id.

mod gather;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::UInt64Array;
use arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::LogicalPlan;
use futures::future::try_join_all;

use crate::StoredColumn;
use crate::id::{ByTable, table_of};
use crate::operator::{Cursor, Input, Keep, Operator, OperatorNode, Rows, Run, Step, id_column};
use crate::store::{ColumnData, write_some};

/// Adds to each input row values that are stored for the ids in it. A column is loaded when the
/// first id of its table arrives.
#[derive(Debug, Clone, Default)]
pub struct Fetch {
    columns: Vec<Requested>,
    keep: Keep,
}

#[derive(Debug, Clone)]
struct Requested {
    name: String,
    ids: String,
    tables: Vec<(u32, FetchSource)>,
}

/// Where a [`Fetch`] finds the values of one table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum FetchSource {
    /// In a column, by row.
    Column(Arc<StoredColumn>),
    /// The same value for every row.
    Constant(ScalarValue),
}

impl Fetch {
    /// A fetch of nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column called `name`, with the values for the id column `ids`, given by table number.
    ///
    /// All sources have one type. Null ids and ids of other tables give null.
    pub fn column(
        mut self,
        name: impl Into<String>,
        ids: impl Into<String>,
        tables: impl IntoIterator<Item = (u32, FetchSource)>,
    ) -> Self {
        self.columns.push(Requested { name: name.into(), ids: ids.into(), tables: tables.into_iter().collect() });
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that fetches for the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let (mut arguments, mut own, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for requested in self.columns.into_iter().filter(|requested| self.keep.wants(&requested.name)) {
            let ids = id_column(&input, &requested.ids)?;
            let argument = arguments.iter().position(|known| *known == ids).unwrap_or(arguments.len());
            if argument == arguments.len() {
                arguments.push(ids);
            }
            let output = Output::new(requested, argument)?;
            own.push(Field::new(&output.name, output.data_type.clone(), true));
            outputs.push(output);
        }
        let operator = FetchOperator { outputs, all_loaded: AtomicBool::new(false) };
        OperatorNode::plan(operator, vec![input], arguments, own, &self.keep)
    }
}

struct FetchOperator {
    outputs: Vec<Output>,
    all_loaded: AtomicBool,
}

struct Output {
    name: String,
    ids: String,
    argument: usize,
    data_type: DataType,
    sources: ByTable<Source>,
}

enum Source {
    Column(Arc<StoredColumn>),
    /// A column of one row.
    Constant(Box<ColumnData>),
}

impl Output {
    fn new(Requested { name, ids, tables }: Requested, argument: usize) -> Result<Self> {
        let mut data_type = DataType::Null;
        let mut sources = Vec::new();
        for (table, source) in tables {
            let source_type = match &source {
                FetchSource::Column(column) => column.data_type().clone(),
                FetchSource::Constant(value) => value.data_type(),
            };
            if source_type.is_null() {
                continue;
            }
            if !data_type.is_null() && data_type != source_type {
                return plan_err!("`{name}` is {data_type} in one table and {source_type} in another");
            }
            data_type = source_type;
            match source {
                FetchSource::Column(column) => sources.push((table, Source::Column(column))),
                FetchSource::Constant(value) if value.is_null() => {}
                FetchSource::Constant(value) => {
                    let data = ColumnData::new(&data_type, vec![value.to_array()?])?;
                    sources.push((table, Source::Constant(Box::new(data))));
                }
            }
        }
        Ok(Self { name, ids, argument, data_type, sources: ByTable::new(sources) })
    }

    /// Adds the columns that these ids need and that are not loaded.
    fn find_missing(&self, ids: &UInt64Array, missing: &mut Vec<Arc<StoredColumn>>) {
        let mut last = None;
        for table in ids.iter().flatten().map(table_of).filter(|&table| last.replace(table) != Some(table)) {
            if let [Source::Column(column), ..] = self.sources.get(table)
                && column.data().is_none()
                && !missing.iter().any(|known| Arc::ptr_eq(known, column))
            {
                missing.push(Arc::clone(column));
            }
        }
    }
}

impl Source {
    /// The values, and the mask that turns an id's row into a row of them.
    #[inline]
    fn data(&self) -> Option<(&ColumnData, u32)> {
        match self {
            Self::Column(column) => Some((column.data()?, u32::MAX)),
            Self::Constant(data) => Some((data, 0)),
        }
    }
}

impl FetchOperator {
    fn missing(&self, input: &Input) -> Result<Vec<Arc<StoredColumn>>> {
        let mut missing = Vec::new();
        if self.all_loaded.load(Ordering::Acquire) {
            return Ok(missing);
        }
        let mut all_loaded = true;
        for output in &self.outputs {
            if output.sources.values().iter().any(|source| source.data().is_none()) {
                all_loaded = false;
                output.find_missing(input.ids(output.argument)?, &mut missing);
            }
        }
        self.all_loaded.fetch_or(all_loaded, Ordering::Release);
        Ok(missing)
    }
}

impl Operator for FetchOperator {
    fn name(&self) -> &'static str {
        "CsrFetchExec"
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        Ok(Box::new(FetchCursor { fetch: self, row: 0 }))
    }

    fn is_one_to_one(&self) -> bool {
        true
    }
}

impl fmt::Display for FetchOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, output) in self.outputs.iter().enumerate() {
            write!(f, "{}{} = ", if position == 0 { "" } else { ", " }, output.name)?;
            write_some(
                f,
                output.sources.values().iter().map(|source| match source {
                    Source::Column(column) => column.name(),
                    Source::Constant(_) => "constant",
                }),
            )?;
            write!(f, " of {}", output.ids)?;
        }
        Ok(())
    }
}

struct FetchCursor {
    fetch: Arc<FetchOperator>,
    row: usize,
}

impl Cursor for FetchCursor {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        if self.row == 0 {
            let missing = self.fetch.missing(input)?;
            if !missing.is_empty() {
                let load = async move { try_join_all(missing.iter().map(|column| column.load())).await.map(drop) };
                return Ok(Step::Wait(Box::pin(load)));
            }
        }
        let rows = self.row..input.rows.min(self.row + run.batch_size);
        let mut budget = gather::Budget::new(run);
        let columns = self.fetch.outputs.iter().map(|output| {
            let ids = input.ids(output.argument)?;
            if rows.len() == input.rows {
                gather::gather(output, ids, &mut budget)
            } else {
                gather::gather(output, &ids.slice(rows.start, rows.len()), &mut budget)
            }
        });
        let columns = columns.collect::<Result<_>>()?;
        let finished = rows.end == input.rows;
        self.row = if finished { 0 } else { rows.end };
        Ok(Step::Output { rows: Rows::Range(rows), columns, finished })
    }
}

//! Reads stored columns by id.

mod embeddings;
mod gather;
mod missing;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::{
    Awaited, Cursor, CursorOperator, Flow, Input, Keep, RowMapping, Run, Selection, Shape, Step, id_column,
};
use datafusion_cypher_slot::Splitter;

use crate::StoredColumn;
use crate::id::ByTable;
use crate::pinning::Pins;
use crate::store::{ColumnData, Pin, write_some};
use missing::{Missing, Taken};

/// Adds to each input row values that are stored for the ids in it. A column is loaded when the
/// first id of its table arrives. From a source with [random access](crate::ColumnSource::has_random_access), rows are
/// taken instead until that has cost as much as loading would.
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
        operator.into_plan(Shape::new(vec![input], arguments, own, &self.keep))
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

#[derive(Clone)]
enum Source {
    Column(Arc<StoredColumn>, Pin<ColumnData>),
    /// A column of one row.
    Constant(Arc<ColumnData>),
    /// Some rows of a column, for one step.
    Taken(Arc<ColumnData>),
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
                FetchSource::Column(column) => sources.push((table, Source::Column(column, Pin::default()))),
                FetchSource::Constant(value) if value.is_null() => {}
                FetchSource::Constant(value) => {
                    let data = ColumnData::new(&data_type, vec![value.to_array()?])?;
                    sources.push((table, Source::Constant(Arc::new(data))));
                }
            }
        }
        Ok(Self { name, ids, argument, data_type, sources: ByTable::new(sources) })
    }

    fn with_sources(&self, replace: impl Fn(u32, &Source) -> Source) -> Self {
        let sources = ByTable::new(self.sources.iter().map(|(table, source)| (table, replace(table, source))));
        let (name, ids, data_type) = (self.name.clone(), self.ids.clone(), self.data_type.clone());
        Self { name, ids, argument: self.argument, data_type, sources }
    }

    fn is_loaded(&self) -> bool {
        self.sources.values().iter().all(|source| source.data().is_some())
    }
}

impl Source {
    /// The values, and the mask that turns an id's row into a row of them.
    #[inline]
    fn data(&self) -> Option<(&ColumnData, u32)> {
        match self {
            Self::Column(_, data) => Some((data.get()?, u32::MAX)),
            Self::Constant(data) => Some((data, 0)),
            Self::Taken(data) => Some((data, u32::MAX)),
        }
    }
}

impl FetchOperator {
    fn missing(&self, input: &Input, rows: Range<usize>) -> Result<Vec<Missing>> {
        if self.all_loaded.load(Ordering::Acquire) {
            return Ok(Vec::new());
        }
        self.all_loaded.fetch_or(self.outputs.iter().all(Output::is_loaded), Ordering::Release);
        Missing::find(&self.outputs, input, rows)
    }
}

impl CursorOperator for FetchOperator {
    fn name(&self) -> &'static str {
        "CsrFetchExec"
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        Ok(Box::new(FetchCursor { fetch: self, row: 0, taken: Awaited::default(), splitter: Splitter::default() }))
    }

    fn flow(&self) -> Flow {
        Flow::of(RowMapping::OneToOne)
    }
}

impl Pins for FetchOperator {
    fn evictor(&self) -> Option<&Arc<Evictor>> {
        let mut sources = self.outputs.iter().flat_map(|output| output.sources.values());
        sources.find_map(|source| if let Source::Column(column, _) = source { Some(column.evictor()) } else { None })
    }

    fn pinned(&self) -> Self {
        let pin = |_, source: &Source| match source {
            Source::Column(column, _) => Source::Column(Arc::clone(column), column.pin()),
            other => other.clone(),
        };
        let outputs = self.outputs.iter().map(|output| output.with_sources(pin)).collect();
        Self { outputs, all_loaded: AtomicBool::new(false) }
    }
}

impl fmt::Display for FetchOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, output) in self.outputs.iter().enumerate() {
            write!(f, "{}{} = ", if position == 0 { "" } else { ", " }, output.name)?;
            write_some(
                f,
                output.sources.values().iter().map(|source| match source {
                    Source::Column(column, _) => column.name(),
                    Source::Constant(_) | Source::Taken(_) => "constant",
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
    taken: Awaited<Taken>,
    splitter: Splitter,
}

impl Cursor for FetchCursor {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let taken = self.taken.take();
        let most = self.fetch.outputs.iter().filter_map(Output::embeddings_per_batch).fold(run.batch_size, usize::min);
        let mut rows = self.row..input.rows.min(self.row + most);
        match &taken {
            Some(taken) => rows = taken.input_rows.clone(),
            None => {
                let missing = self.fetch.missing(input, rows.clone())?;
                if !missing.is_empty() {
                    return Missing::obtain(missing, &self.fetch.outputs, input, rows, &mut self.taken);
                }
            }
        }
        let mut gather_all = |rows: Range<usize>| {
            let mut budget = gather::Budget::new(run);
            let columns = self.fetch.outputs.iter().enumerate().map(|(position, output)| {
                let all = input.ids(output.argument)?;
                let ids = if rows.len() == input.rows { all } else { &all.slice(rows.start, rows.len()) };
                match taken.as_ref().map(|taken| taken.stand_in(position, output, ids)) {
                    Some((output, ids)) => gather::gather(&output, &ids, &mut budget),
                    None => gather::gather(output, ids, &mut budget),
                }
            });
            Ok((columns.collect::<Result<_>>()?, rows))
        };
        // Many rows may read one node's long value.
        let (columns, rows) = match taken {
            Some(_) => gather_all(rows),
            None => self.splitter.attempt(rows.len(), |count| gather_all(rows.start..rows.start + count)),
        }?;
        let finished = rows.end == input.rows;
        self.row = if finished { 0 } else { rows.end };
        Ok(Step::Output { rows: Selection::Range(rows), columns, finished })
    }
}

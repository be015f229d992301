//! Finds nodes by their key, or by the value of any column.

mod cursor;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::{Cursor, CursorOperator, Flow, Keep, RowMapping, Run, Shape};

use crate::pinning::Pins;
use crate::store::{ColumnData, KeyMap, Pin, ValueIndex, check_comparable, write_some};
use crate::{NodeIndex, StoredColumn};

/// Gives, for each input row, the nodes that have a value. A null or a NaN equals nothing.
///
/// A column that is not a key is scanned at first. It gets an index once it has been probed a few times.
#[derive(Debug, Clone)]
pub struct Seek {
    name: String,
    tables: Vec<(Sought, Probe)>,
    keep: Keep,
}

/// The value that a [`Seek`] looks for, as an expression over its input.
///
/// It has the type of the column, or another width or encoding of the same kind.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Probe {
    /// One value.
    Value(Expr),
    /// Each distinct item of a list.
    AnyOf(Expr),
}

#[derive(Clone)]
enum Sought {
    Key(Arc<NodeIndex>, Pin<KeyMap>),
    Column { table: u32, column: Arc<StoredColumn>, data: Pin<ColumnData>, index: Pin<ValueIndex> },
}

impl Sought {
    fn column(&self) -> &Arc<StoredColumn> {
        match self {
            Self::Key(nodes, _) => nodes.key(),
            Self::Column { column, .. } => column,
        }
    }

    fn pin(&mut self) {
        match self {
            Self::Key(nodes, map) => *map = nodes.pin(),
            Self::Column { column, data, index, .. } => (*data, *index) = (column.pin(), column.pin_index()),
        }
    }
}

impl fmt::Debug for Sought {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.column().fmt(f)
    }
}

impl Seek {
    /// Gives the ids it finds in a column called `name`. Add each table once.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), tables: Vec::new(), keep: Keep::default() }
    }

    /// Looks in a table by its key.
    pub fn by_key(mut self, table: Arc<NodeIndex>, probe: Probe) -> Self {
        self.tables.push((Sought::Key(table, Pin::default()), probe));
        self
    }

    /// Looks in a column of the table with this number.
    pub fn by_column(mut self, table: u32, column: Arc<StoredColumn>, probe: Probe) -> Self {
        self.tables.push((Sought::Column { table, column, data: Pin::default(), index: Pin::default() }, probe));
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that seeks for each row of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        self.plan(Some(input))
    }

    /// The plan that seeks once. Its probes refer to no column.
    pub fn build_leaf(self) -> Result<LogicalPlan> {
        self.plan(None)
    }

    fn plan(self, input: Option<LogicalPlan>) -> Result<LogicalPlan> {
        let no_columns = DFSchema::empty();
        let schema = input.as_ref().map_or(&no_columns, |input| input.schema());
        let (mut arguments, mut probes, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for (sought, probe) in self.tables {
            let (is_list, expr) = match probe {
                Probe::Value(expr) => (false, expr),
                Probe::AnyOf(expr) => (true, expr),
            };
            let column = sought.column();
            let probe_type = expr.get_type(schema)?;
            let value_type = if is_list { item_type(&probe_type)? } else { &probe_type };
            check_comparable(column.name(), column.data_type(), "the value sought", value_type)?;

            let probe = ProbePlan { is_list, column_type: column.data_type().clone() };
            let known = arguments.iter().zip(&probes).position(|known| known == (&expr, &probe));
            tables.push((sought, known.unwrap_or(arguments.len())));
            if known.is_none() {
                arguments.push(expr);
                probes.push(probe);
            }
        }
        let outputs_ids = self.keep.wants(&self.name);
        let own = outputs_ids.then(|| Field::new(&self.name, DataType::UInt64, false)).into_iter().collect();
        let shown = arguments.clone();
        let operator = SeekOperator { name: self.name, shown, probes, tables, outputs_ids, is_leaf: input.is_none() };
        operator.into_plan(Shape::new(input.into_iter().collect(), arguments, own, &self.keep))
    }
}

fn item_type(list: &DataType) -> Result<&DataType> {
    match list {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Ok(item.data_type()),
        DataType::Dictionary(_, list) => item_type(list),
        DataType::Null => Ok(list),
        other => plan_err!("the values sought must be a list, but are {other}"),
    }
}

#[derive(Clone)]
struct SeekOperator {
    name: String,
    /// The arguments as the caller wrote them.
    shown: Vec<Expr>,
    /// One for each argument.
    probes: Vec<ProbePlan>,
    /// Each with the argument that probes it.
    tables: Vec<(Sought, usize)>,
    outputs_ids: bool,
    is_leaf: bool,
}

#[derive(Clone, PartialEq)]
struct ProbePlan {
    is_list: bool,
    column_type: DataType,
}

impl CursorOperator for SeekOperator {
    fn name(&self) -> &'static str {
        "CsrSeekExec"
    }

    fn flow(&self) -> Flow {
        let unique = self.is_leaf.then(|| self.name.clone());
        Flow { unique, ..Flow::of(RowMapping::InOrder) }
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        Ok(Box::new(cursor::SeekCursor::new(self)))
    }
}

impl Pins for SeekOperator {
    fn evictor(&self) -> Option<&Arc<Evictor>> {
        Some(self.tables.first()?.0.column().evictor())
    }

    fn pinned(&self) -> Self {
        let mut copy = self.clone();
        copy.tables.iter_mut().for_each(|(sought, _)| sought.pin());
        copy
    }
}

impl fmt::Display for SeekOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} where ", self.name)?;
        write_some(
            f,
            self.tables.iter().map(|(sought, argument)| {
                let test = if self.probes[*argument].is_list { "in" } else { "=" };
                format!("{} {test} {}", sought.column().name(), self.shown[*argument].human_display())
            }),
        )
    }
}

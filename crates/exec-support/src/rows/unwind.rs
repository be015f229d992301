//! One row for each item of a list.

use std::fmt;
use std::num::NonZeroI64;
use std::sync::Arc;

use arrow::array::{Array, AsArray, DictionaryArray, Int32Array, UInt32Array};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Field, Int32Type};
use datafusion::common::{Result, ScalarValue, internal_datafusion_err, internal_err, plan_err};
use datafusion::logical_expr::{ColumnarValue, Expr, ExprSchemable, LogicalPlan, SortExpr, Volatility, create_udf};
use datafusion_cypher_slot::{Splitter, weight};

use super::RowNumber;
use super::row_number::sort_options;
use super::sequence::Counting;
use crate::operator::{Cursor, CursorOperator, Flow, Input, Keep, RowMapping, Run, Runs, Selection, Shape, Step};

/// Repeats each row for each item of a list, and adds the item. A null list has no items.
#[derive(Debug, Clone)]
pub struct Unwind {
    /// The list, or the first integer of a range.
    list: Expr,
    /// The last integer and the step.
    range: Option<(Expr, NonZeroI64)>,
    name: String,
    position: Option<(String, Vec<SortExpr>)>,
    keep: Keep,
}

impl Unwind {
    /// Adds the items of `list` as the column `name`. The list may be of any kind, or a `Dictionary(Int32, List)`.
    pub fn new(list: Expr, name: impl Into<String>) -> Self {
        Self { list, range: None, name: name.into(), position: None, keep: Keep::default() }
    }

    /// Adds the integers from `first` as far as `last`, which may be any number of them. A null bound gives none.
    pub fn range(first: Expr, last: Expr, step: NonZeroI64, name: impl Into<String>) -> Self {
        Self { range: Some((last, step)), ..Self::new(first, name) }
    }

    /// Also adds a position as [`RowNumber`] does: by the input's `order`, then by the place in the list.
    pub fn position(mut self, name: impl Into<String>, order: Vec<SortExpr>) -> Self {
        self.position = Some((name.into(), order));
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that unwinds the list of each row of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let Self { list, range, name, position, keep } = self;
        let position = position.filter(|(name, _)| keep.wants(name));
        let step = range.as_ref().map(|(_, step)| *step);
        let (mut arguments, item) = match range {
            Some((last, _)) => {
                let bounds = [list, last].into_iter().map(|bound| bound.cast_to(&DataType::Int64, input.schema()));
                (bounds.collect::<Result<_>>()?, DataType::Int64)
            }
            None => plain_or_shared(list, &input).map(|(list, item)| (vec![list], item))?,
        };
        let keys = position.iter().flat_map(|(_, order)| order);
        let order =
            position.as_ref().map(|(_, order)| (arguments.len()..).zip(order.iter().map(sort_options)).collect());
        arguments.extend(keys.map(|key| key.expr.clone()));
        let is_used = keep.wants(&name);
        let own = Vec::from_iter(is_used.then(|| Field::new(&name, item, true)));
        let unwound = Shape::new(vec![input], arguments, own, &keep).plan(Unwinding { name, is_used, step, order })?;
        match position {
            Some((name, _)) => RowNumber::new(name, Vec::new()).build(unwound),
            None => Ok(unwound),
        }
    }
}

/// The list as a `List` or a dictionary of them, and the type of its items.
fn plain_or_shared(list: Expr, input: &LogicalPlan) -> Result<(Expr, DataType)> {
    let list_type = list.get_type(input.schema())?;
    if let DataType::Dictionary(key, values) = &list_type
        && let (DataType::Int32, DataType::List(item)) = (key.as_ref(), values.as_ref())
    {
        return Ok((list, item.data_type().clone()));
    }
    let item = match &list_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Arc::clone(item),
        DataType::Null => Arc::new(Field::new_list_field(DataType::Null, true)),
        other => return plan_err!("only a list can be unwound, but {list} is {other}"),
    };
    let (item_type, plain) = (item.data_type().clone(), DataType::List(item));
    let list = list.cast_to(&plain, input.schema())?;
    if list.any_column_refs() {
        return Ok((list, item_type));
    }
    // Likely the same for all rows, and a dictionary is not copied for each.
    let shared = DataType::Dictionary(Box::new(DataType::Int32), Box::new(plain.clone()));
    let share = create_udf("shared_list", vec![plain], shared, Volatility::Volatile, Arc::new(as_dictionary));
    Ok((share.call(vec![list]), item_type))
}

fn as_dictionary(arguments: &[ColumnarValue]) -> Result<ColumnarValue> {
    match arguments {
        [ColumnarValue::Scalar(list)] => {
            Ok(ScalarValue::Dictionary(Box::new(DataType::Int32), Box::new(list.clone())).into())
        }
        [ColumnarValue::Array(lists)] => {
            let keys = Int32Array::from_iter_values((0..).take(lists.len()));
            Ok(ColumnarValue::Array(Arc::new(DictionaryArray::try_new(keys, Arc::clone(lists))?)))
        }
        _ => internal_err!("shared_list takes one list"),
    }
}

struct Unwinding {
    name: String,
    is_used: bool,
    step: Option<NonZeroI64>,
    order: Option<Vec<(usize, SortOptions)>>,
}

impl CursorOperator for Unwinding {
    fn name(&self) -> &'static str {
        "UnwindExec"
    }

    fn cursor(self: Arc<Self>, _run: &mut Run) -> Result<Box<dyn Cursor>> {
        Ok(match self.step {
            Some(step) => Box::new(Counting::new(step, self.is_used)),
            None => Box::new(Place { row: 0, done: 0, is_used: self.is_used }),
        })
    }

    fn flow(&self) -> Flow {
        let order = self.order.clone().unwrap_or_default();
        Flow { serial: self.order.is_some(), order, ..Flow::of(RowMapping::InOrder) }
    }
}

struct Place {
    row: usize,
    /// How many items of that row's list were given.
    done: usize,
    is_used: bool,
}

impl Cursor for Place {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let dictionary = input.arguments[0].as_dictionary_opt::<Int32Type>();
        let lists = dictionary.map_or(&input.arguments[0], |dictionary| dictionary.values()).as_list_opt::<i32>();
        let lists = lists.ok_or_else(|| internal_datafusion_err!("the value to unwind is no list"))?;
        let (mut rows, mut items, mut room) = (Runs::default(), Vec::new(), Splitter::PIECE_BYTES);
        // Rows that share a list each get a copy of its items.
        let is_weighed = self.is_used && dictionary.is_some() && !lists.values().data_type().is_primitive();
        while self.row < input.rows && rows.len() < run.batch_size && room > 0 {
            let list = dictionary.map_or(Some(self.row), |dictionary| dictionary.key(self.row));
            let all = list
                .filter(|&list| lists.is_valid(list))
                .map_or(0..0, |list| lists.value_offsets()[list] as u32..lists.value_offsets()[list + 1] as u32);
            let mut count = (all.len() - self.done).min(run.batch_size - rows.len());
            if is_weighed {
                let first = all.start as usize + self.done;
                while count > 1 && weight(lists.values(), first..first + count) > room {
                    count /= 2;
                }
                room = room.saturating_sub(weight(lists.values(), first..first + count));
            }
            rows.push(self.row, count);
            if self.is_used {
                items.extend(all.clone().skip(self.done).take(count));
            }
            self.done += count;
            if self.done == all.len() {
                (self.row, self.done) = (self.row + 1, 0);
            }
        }
        let finished = self.row == input.rows;
        if finished {
            self.row = 0;
        }
        let items = self.is_used.then(|| take(lists.values(), &UInt32Array::from(items), None)).transpose()?;
        Ok(Step::Output { rows: Selection::Runs(rows), columns: Vec::from_iter(items), finished })
    }
}

impl fmt::Display for Unwinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

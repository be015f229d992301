//! Functions of strings. Each writes all its results into one buffer.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, Int64Array, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, kernels::comparison};
use arrow::datatypes::{DataType, Int64Type};

use super::lists::list_array;
use super::{Column, Input};
use crate::budget::{Budget, offset};
use crate::error::Result;
use crate::function::regex::Matcher;
use crate::function::text::{self, Needle};
use crate::value::read_values;
use crate::{Function, Type};

/// Appends a function of a string.
pub(crate) type Mapping = fn(&str, &mut Vec<u8>, &Budget) -> Result<()>;

/// Strings of what `write` appends for each row that is not null.
pub(crate) fn build(
    input: &Input,
    nulls: Option<NullBuffer>,
    mut write: impl FnMut(usize, &mut Vec<u8>) -> Result<()>,
) -> Result<ArrayRef> {
    let (mut bytes, mut offsets, mut reserved) = (Vec::new(), Vec::with_capacity(input.rows + 1), 0);
    offsets.push(0);
    for row in 0..input.rows {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            write(row, &mut bytes)?;
        }
        if bytes.capacity() > reserved {
            input.budget.reserve(bytes.capacity() - reserved)?;
            reserved = bytes.capacity();
        }
        offsets.push(offset(bytes.len())?);
    }
    Ok(Arc::new(StringArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls)?))
}

pub(crate) fn map(input: &Input, mapping: Mapping) -> Result<ArrayRef> {
    let texts = input.args[0].texts();
    build(input, input.nulls(), |row, out| mapping(texts(row), out, input.budget))
}

/// A part of each string, which may depend on the integers that follow it.
pub(crate) fn part(input: &Input, part: impl for<'a> Fn(&'a str, [i64; 2]) -> Result<&'a str>) -> Result<ArrayRef> {
    let (texts, first, second) = (input.args[0].texts(), integers(input, 1), integers(input, 2));
    build(input, input.nulls(), |row, out| {
        input.budget.scan(texts(row).len())?;
        out.extend_from_slice(part(texts(row), [first(row), second(row)])?.as_bytes());
        Ok(())
    })
}

/// An argument that is a count. One that is left out has no bound.
fn integers<'a>(input: &'a Input, arg: usize) -> impl Fn(usize) -> i64 + 'a {
    let column = input.args.get(arg).map(|column| (column, column.numbers::<Int64Type>()));
    move |row| column.map_or(i64::MAX, |(column, numbers)| numbers[column.at(row)])
}

type Search<'s> = &'s mut dyn FnMut(&Needle) -> Result<()>;

/// The argument as text to search for, which is prepared once if it is a constant.
fn needles<'a>(column: &'a Column) -> impl Fn(usize, Search<'_>) -> Result<()> + 'a {
    let texts = column.texts();
    let constant = column.constant.then(|| Needle::new(texts(0)));
    move |row, search| match &constant {
        Some(needle) => search(needle),
        None => search(&Needle::new(texts(row))),
    }
}

pub(crate) fn replace(input: &Input) -> Result<ArrayRef> {
    let (texts, olds, news) = (input.args[0].texts(), needles(&input.args[1]), input.args[2].texts());
    let limits = integers(input, 3);
    build(input, input.nulls(), |row, out| {
        olds(row, &mut |old| text::replace(texts(row), old, news(row), limits(row), out, input.budget))
    })
}

pub(crate) fn split(input: &Input) -> Result<ArrayRef> {
    let (texts, delimiters, nulls) = (input.args[0].texts(), needles(&input.args[1]), input.nulls());
    let mut bytes = input.budget.allocate::<u8>(input.args[0].weight(input.rows))?;
    let (mut part_ends, mut list_ends) = (vec![0], vec![0]);
    for row in 0..input.rows {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            delimiters(row, &mut |delimiter| {
                text::split(texts(row), delimiter, input.budget, |part| {
                    bytes.extend_from_slice(part.as_bytes());
                    part_ends.push(bytes.len() as i32);
                    input.budget.reserve(2 * size_of::<i32>())
                })
            })?;
        }
        list_ends.push(offset(part_ends.len() - 1)?);
    }
    let parts = StringArray::try_new(OffsetBuffer::new(part_ends.into()), bytes.into(), None)?;
    list_array(Arc::new(parts), OffsetBuffer::new(list_ends.into()), nulls)
}

pub(super) fn search(input: &Input) -> Result<ArrayRef> {
    let search = match input.function() {
        Function::StartsWith => comparison::starts_with,
        Function::EndsWith => comparison::ends_with,
        _ if input.args[1].constant && !input.args[1].texts()(0).is_empty() => return contains_constant(input),
        _ => {
            let (texts, parts) = (input.args[0].texts(), input.args[1].texts());
            return test(input, |row| text::contains(texts(row), parts(row), input.budget));
        }
    };
    Ok(Arc::new(search(&input.args[0], &input.args[1])?))
}

/// Searches the buffer of all rows at once, since starting a search costs as much as going through a short string.
fn contains_constant(input: &Input) -> Result<ArrayRef> {
    let (texts, needle) = (input.args[0].array.as_string::<i32>(), Needle::new(input.args[1].texts()(0)));
    let offsets = texts.value_offsets();
    let bytes = &texts.value_data()[..offsets[input.rows] as usize];
    let mut found = BooleanBufferBuilder::new(input.rows);
    found.append_n(input.rows, false);
    let mut row = 0;
    while let Some(start) = needle.find(bytes, offsets[row] as usize, input.budget)? {
        while offsets[row + 1] as usize <= start {
            row += 1;
        }
        found.set_bit(row, start + needle.len() <= offsets[row + 1] as usize);
        row += 1;
    }
    Ok(Arc::new(BooleanArray::new(found.finish(), input.nulls())))
}

pub(super) fn matches(input: &Input) -> Result<ArrayRef> {
    let (texts, patterns, mut matcher) = (input.args[0].texts(), input.args[1].texts(), Matcher::default());
    test(input, |row| matcher.matches(texts(row), patterns(row), input.budget))
}

fn test(input: &Input, mut holds: impl FnMut(usize) -> Result<bool>) -> Result<ArrayRef> {
    let (nulls, mut truths) = (input.nulls(), BooleanBufferBuilder::new(input.rows));
    for row in 0..input.rows {
        truths.append(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) && holds(row)?);
    }
    Ok(Arc::new(BooleanArray::new(truths.finish(), nulls)))
}

pub(crate) fn size(input: &Input) -> Result<ArrayRef> {
    let texts = input.args[0].array.as_string::<i32>();
    let offsets = texts.value_offsets();
    if texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize].is_ascii() {
        let lengths = texts.offsets().lengths().map(|length| length as i64);
        return Ok(Arc::new(Int64Array::new(lengths.collect(), texts.nulls().cloned())));
    }
    let size = |text: &str| if text.is_ascii() { text.len() } else { text.chars().count() };
    Ok(Arc::new(Int64Array::from_unary(texts, |text| size(text) as i64)))
}

pub(crate) fn is_empty(input: &Input) -> Result<ArrayRef> {
    Ok(Arc::new(BooleanArray::from_unary(input.args[0].array.as_string::<i32>(), str::is_empty)))
}

/// `toString` of a boolean, a number or a temporal value.
pub(crate) fn to_text(input: &Input) -> Result<ArrayRef> {
    as_text(input, 0).map(|column| column.array)
}

fn as_text(input: &Input, arg: usize) -> Result<Column> {
    let column = &input.args[arg];
    // Arrow writes integers and booleans as Cypher does.
    if matches!(input.ty(arg), Type::String | Type::Integer | Type::Boolean) {
        return Ok(Column { array: cast(&column.array, &DataType::Utf8)?, constant: column.constant });
    }
    let values = read_values(&column.array, input.ty(arg), input.budget)?;
    let own_rows = Input { rows: values.len(), args: Vec::new(), ..*input };
    let array = build(&own_rows, column.array.nulls().cloned(), |row, out| {
        write!(out, "{}", values[row].as_string()).expect("a vector takes all that is written");
        Ok(())
    })?;
    Ok(Column { array, constant: column.constant })
}

pub(super) fn concatenate(input: &Input) -> Result<ArrayRef> {
    let (left, right) = (as_text(input, 0)?, as_text(input, 1)?);
    let bytes = left.weight(input.rows).saturating_add(right.weight(input.rows));
    let (left, right, nulls) = (left.texts(), right.texts(), input.nulls());
    let (mut joined, mut offsets) = (input.budget.allocate::<u8>(bytes)?, Vec::with_capacity(input.rows + 1));
    offsets.push(0);
    for row in 0..input.rows {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            joined.extend_from_slice(left(row).as_bytes());
            joined.extend_from_slice(right(row).as_bytes());
        }
        offsets.push(joined.len() as i32);
    }
    Ok(Arc::new(StringArray::try_new(OffsetBuffer::new(offsets.into()), joined.into(), nulls)?))
}

/// A conversion of each string, which gives null for some.
pub(crate) fn parse<T, A: Array + FromIterator<Option<T>> + 'static>(
    input: &Input,
    parse: impl Fn(&str) -> Result<Option<T>>,
) -> Result<ArrayRef> {
    let texts = input.args[0].array.as_string::<i32>();
    Ok(Arc::new(texts.iter().map(|text| text.map_or(Ok(None), &parse)).collect::<Result<A>>()?))
}

/// For `trim` and its kin with the characters to remove.
pub(crate) fn trim(input: &Input, sides: [bool; 2]) -> Result<ArrayRef> {
    let (texts, characters) = (input.args[0].texts(), input.args[1].texts());
    build(input, input.nulls(), |row, out| {
        out.extend_from_slice(text::trim(texts(row), characters(row), sides, input.budget)?.as_bytes());
        Ok(())
    })
}

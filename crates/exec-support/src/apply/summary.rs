//! One value for each outer row, made of its inner rows.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowNativeTypeOp, AsArray, BooleanArray, Int64Array, ListArray, UInt32Array, new_empty_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::{Field, Int64Type, UInt64Type};
use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::MemoryReservation;

use super::operator::InnerRows;
use crate::operator::{Run, held_bytes};

pub(super) async fn exists(mut inner: InnerRows, run: &mut Run) -> Result<ArrayRef> {
    let mut found = vec![false; inner.outer_rows];
    let mut missing = inner.outer_rows;
    while missing > 0
        && let Some((rows, _)) = inner.next(run).await?
    {
        let _timer = run.time.timer();
        for &row in rows.values() {
            missing -= usize::from(!std::mem::replace(&mut found[row as usize], true));
        }
    }
    Ok(Arc::new(BooleanArray::from(found)))
}

pub(super) async fn count(mut inner: InnerRows, weight: Option<&str>, run: &mut Run) -> Result<ArrayRef> {
    let weight = weight.map(|name| inner.stream.schema().index_of(name)).transpose()?;
    let mut counts = vec![0_i64; inner.outer_rows];
    while let Some((rows, batch)) = inner.next(run).await? {
        let _timer = run.time.timer();
        let Some(weight) = weight else {
            rows.values().iter().for_each(|&row| counts[row as usize] += 1);
            continue;
        };
        for (&row, weight) in rows.values().iter().zip(batch.column(weight).as_primitive::<Int64Type>()) {
            counts[row as usize] = counts[row as usize].add_checked(weight.unwrap_or(0))?;
        }
    }
    Ok(Arc::new(Int64Array::from(counts)))
}

/// `memory` is left holding the size of the lists.
pub(super) async fn collect(
    mut inner: InnerRows,
    value: &str,
    position: Option<&str>,
    memory: &MemoryReservation,
    run: &mut Run,
) -> Result<ArrayRef> {
    let schema = inner.stream.schema();
    let (value, position) = (schema.index_of(value)?, position.map(|name| schema.index_of(name)).transpose()?);
    let (mut values, mut owners, mut positions) = (Vec::new(), Vec::new(), Vec::<u64>::new());
    let mut lengths = vec![0; inner.outer_rows];
    let mut total = 0;
    memory.free();
    while let Some((rows, batch)) = inner.next(run).await? {
        total += rows.len();
        if i32::try_from(total).is_err() {
            return resources_err!("the lists of a subquery cannot hold more than {} items at once", i32::MAX);
        }
        // The items are copied twice, and each has an owner, an index and a position.
        memory.try_grow(3 * held_bytes(batch.column(value)) + rows.len() * size_of::<(u32, u32, u64)>())?;
        rows.values().iter().for_each(|&row| lengths[row as usize] += 1);
        if let Some(position) = position {
            positions.extend(batch.column(position).as_primitive::<UInt64Type>().values());
        }
        values.push(Arc::clone(batch.column(value)));
        owners.push(rows);
    }

    let offsets = OffsetBuffer::<i32>::from_lengths(lengths);
    let mut free_places = offsets.to_vec();
    let mut order = vec![0; total];
    let mut items = 0..;
    for rows in owners {
        for (&row, item) in rows.values().iter().zip(&mut items) {
            order[free_places[row as usize] as usize] = item;
            free_places[row as usize] += 1;
        }
        run.pace.check().await?;
    }
    if position.is_some() {
        for lists in (0..inner.outer_rows).step_by(run.batch_size) {
            for list in offsets[lists..].windows(2).take(run.batch_size) {
                order[list[0] as usize..list[1] as usize].sort_by_key(|&item: &u32| positions[item as usize]);
            }
            run.pace.check().await?;
        }
    }

    let _timer = run.time.timer();
    let item_type = schema.field(value).data_type();
    let values: Vec<&dyn Array> = values.iter().map(AsRef::as_ref).collect();
    let mut items = if values.is_empty() { new_empty_array(item_type) } else { concat(&values)? };
    if !order.is_sorted() {
        items = take(&items, &UInt32Array::from(order), None)?;
    }
    memory.try_resize(held_bytes(&items))?;
    Ok(Arc::new(ListArray::try_new(Arc::new(Field::new_list_field(item_type.clone(), true)), offsets, items, None)?))
}

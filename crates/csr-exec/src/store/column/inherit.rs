//! A column made from that of an earlier version, reading only the rows that are new.

use std::sync::Arc;

use datafusion::common::Result;

use super::StoredColumn;
use crate::store::column_data::{ColumnData, joined, memory_size};
use crate::store::lazy::compute;
use crate::store::parts::Kept;
use crate::store::reader::ExprReader;

impl StoredColumn {
    pub(in crate::store) fn kept_from(&self, earlier: &Self) -> Option<Kept> {
        ExprReader::kept(&[earlier.reader.as_ref()?], &[self.reader.as_ref()?])
    }

    pub(in crate::store) async fn inherit(&self, earlier: &Self) -> Result<()> {
        *self.takes.lock() = *earlier.takes.lock();
        let loaded = earlier.data.get().filter(|loaded| !loaded.is_mapped() && self.mapped().is_none());
        let (Some(loaded), Some(reader)) = (loaded, &self.reader) else { return Ok(()) };
        let Some(kept) = self.kept_from(earlier).filter(|kept| !kept.runs.is_empty()) else { return Ok(()) };
        if kept.is_unchanged() {
            self.data.set(loaded);
            earlier.index.get().into_iter().for_each(|index| self.index.set(index));
            return Ok(());
        }
        let (old, origin) = (loaded, Arc::clone(&self.origin));
        let fresh = reader.read_rows(&kept.fresh()).await?;
        let merge = compute(move || {
            let reservation = origin.reserve("a column", memory_size(old.chunks())? + memory_size(&fresh)?)?;
            let fresh = ColumnData::new(old.data_type(), fresh)?;
            let (mut chunks, mut rows, mut fresh_rows) = (Vec::new(), 0, 0);
            for run in &kept.runs {
                chunks.extend(fresh.slices(fresh_rows..fresh_rows + run.new - rows));
                chunks.extend(old.slices(run.old..run.old + run.len));
                (fresh_rows, rows) = (fresh_rows + run.new - rows, run.new + run.len);
            }
            chunks.extend(fresh.slices(fresh_rows..fresh.len()));
            let data = ColumnData::new(old.data_type(), joined(chunks)?)?;
            reservation.try_resize(memory_size(data.chunks())?)?;
            Ok(Arc::new(data.reserved(reservation)))
        });
        self.data.set(merge.await?);
        Ok(())
    }
}

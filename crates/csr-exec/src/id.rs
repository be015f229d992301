//! Ids of nodes and relationships, and look-ups by their table.

/// The id of a row in the table with this number.
#[inline]
pub fn element_id(table: u32, row: u32) -> u64 {
    u64::from(table) << 32 | u64::from(row)
}

#[inline]
pub(crate) fn table_of(id: u64) -> u32 {
    (id >> 32) as u32
}

#[inline]
pub(crate) fn row_of(id: u64) -> u32 {
    id as u32
}

/// Stands for no row. No table is large enough to have it.
pub(crate) const NO_ROW: u32 = u32::MAX;

/// Values grouped by table number.
pub(crate) struct ByTable<T> {
    /// Sorted, one for each value.
    tables: Vec<u32>,
    values: Vec<T>,
    /// Where the values of each table from the first on start. Empty if the numbers are far apart.
    starts: Vec<u32>,
}

const MAX_DIRECT_SPAN: u32 = 1 << 14;

impl<T> ByTable<T> {
    pub fn new(entries: impl IntoIterator<Item = (u32, T)>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|entry| entry.0);
        let (tables, values): (Vec<u32>, Vec<T>) = entries.into_iter().unzip();
        let mut starts = Vec::new();
        if let (Some(&first), Some(&last)) = (tables.first(), tables.last())
            && last - first < MAX_DIRECT_SPAN
        {
            starts.extend((first..=last).map(|table| tables.partition_point(|&other| other < table) as u32));
            starts.push(tables.len() as u32);
        }
        Self { tables, values, starts }
    }

    /// Where in [`values`](Self::values) those of a table are.
    #[inline]
    pub fn positions(&self, table: u32) -> std::ops::Range<usize> {
        if self.starts.is_empty() {
            return self.tables.partition_point(|&other| other < table)
                ..self.tables.partition_point(|&other| other <= table);
        }
        let at = table.wrapping_sub(self.tables[0]) as usize;
        match self.starts.get(at..at.saturating_add(2)) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    #[inline]
    pub fn get(&self, table: u32) -> &[T] {
        &self.values[self.positions(table)]
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.tables.iter().copied().zip(&self.values)
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }
}

//! A map from row ids to numbers, whose cost follows the ids it has seen and not the size of their tables.
//!
//! A row id has a table's number in its high 32 bits, and a row of that table in its low ones.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use hashbrown::HashMap;

/// Hashes the first few ids. From then on it is an array for each table, in pages that are made on first use.
pub struct IdMap<T> {
    few: HashMap<u64, T>,
    is_paged: bool,
    /// For each page of the table in use, where it ends in `cells`, or 0.
    pages: Vec<usize>,
    table: u32,
    other_tables: HashMap<u32, Vec<usize>>,
    cells: Vec<T>,
    memory: MemoryReservation,
}

const FEW: usize = 512;
const PAGE: usize = 512;

impl<T: Copy + Default> IdMap<T> {
    pub fn new(memory: MemoryReservation) -> Self {
        let (few, other_tables) = Default::default();
        Self { few, is_paged: false, pages: Vec::new(), table: 0, other_tables, cells: Vec::new(), memory }
    }

    /// The number of an id, which starts as the default.
    #[inline]
    pub fn cell(&mut self, id: u64) -> Result<&mut T> {
        if !self.is_paged {
            if self.few.len() < FEW {
                return Ok(self.few.entry(id).or_default());
            }
            self.move_to_pages()?;
        }
        let (table, row) = ((id >> 32) as u32, id as u32 as usize);
        if table != self.table {
            self.switch_to(table);
        }
        let end = match self.pages.get(row / PAGE) {
            Some(&end) if end > 0 => end,
            _ => self.add_page(row / PAGE)?,
        };
        Ok(&mut self.cells[end - PAGE + row % PAGE])
    }

    #[cold]
    fn move_to_pages(&mut self) -> Result<()> {
        self.is_paged = true;
        for (id, value) in std::mem::take(&mut self.few) {
            *self.cell(id)? = value;
        }
        Ok(())
    }

    fn switch_to(&mut self, table: u32) {
        let pages = self.other_tables.get_mut(&table).map(std::mem::take).unwrap_or_default();
        self.other_tables.insert(std::mem::replace(&mut self.table, table), std::mem::replace(&mut self.pages, pages));
    }

    #[cold]
    fn add_page(&mut self, page: usize) -> Result<usize> {
        let end = self.cells.len() + PAGE;
        lengthen(&mut self.pages, page + 1, &self.memory)?;
        lengthen(&mut self.cells, end, &self.memory)?;
        self.pages[page] = end;
        Ok(end)
    }
}

/// Makes `list` at least this long, and reserves its memory first.
fn lengthen<T: Copy + Default>(list: &mut Vec<T>, length: usize, memory: &MemoryReservation) -> Result<()> {
    if length > list.capacity() {
        let capacity = length.max(2 * list.capacity());
        memory.try_grow((capacity - list.capacity()) * size_of::<T>())?;
        list.reserve_exact(capacity - list.len());
    }
    list.resize(length.max(list.len()), T::default());
    Ok(())
}

//! Operators that add, drop or redistribute rows.

mod async_column;
mod first_groups;
mod row_number;
mod sequence;
mod spread;
mod top_cut;
mod top_of_groups;
mod unwind;

pub use async_column::AsyncColumn;
pub use first_groups::FirstGroups;
pub use row_number::RowNumber;
pub use spread::Spread;
pub use top_cut::TopCut;
pub use top_of_groups::TopOfGroups;
pub use unwind::Unwind;

//! Lowerings for a plan that runs on several machines. They use only DataFusion's own operators, which can be sent.

mod ranges;
mod row_key;
mod subquery;

pub(crate) use row_key::RowKey;
pub(super) use subquery::{JoinKeys, join_by_keys, repeats_alike};

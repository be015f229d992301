//! Chooses, by estimated cost, where a pattern starts and in which order its hops and filters run.
//!
//! [`sequence`] walks a list of steps and cuts it into [`region`]s: runs of `MATCH`, `WHERE` and `WITH` within which
//! everything may be reordered. For each, [`search`] finds the cheapest [`moves`], and [`emit`] turns them into steps.
//! [`guards`] holds back what can fail.

mod cluster;
mod condition;
mod costs;
mod demand;
mod emit;
mod factorize;
mod guards;
mod idle_distinct;
mod lookup;
mod moves;
mod origins;
mod region;
mod search;
mod sequence;
mod uniqueness;
mod unroll;

pub(super) use sequence::order_patterns;

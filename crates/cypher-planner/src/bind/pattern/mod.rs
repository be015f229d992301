//! Patterns. One passes through these modules in the order: outline, draft, narrow, paths, conditions, clause.

mod clause;
mod conditions;
mod draft;
mod narrow;
mod outline;
mod paths;
mod shortest;

//! Patterns. One passes through these modules in the order: outline, draft, narrow, paths, conditions, automaton,
//! clause.

mod automaton;
mod clause;
mod conditions;
mod draft;
mod dynamic_labels;
mod group;
mod narrow;
mod outline;
mod paths;
mod quantifiers;
mod shortest;
mod whole;

//! Rewrites of the graph plan, one a file, in the order that [`optimize`] lists them.

mod count_collected;
mod count_optional;
mod delay_definitions;
mod distinct_first;
mod fold_constants;
mod group_by_dictionary_code;
mod group_by_element;
mod group_by_labels;
mod group_prefilter;
mod hoist;
mod lift_lambdas;
mod merge_filters;
mod order;
mod push_quantifiers;
mod selectivity;
mod simplify;
mod skip_strings;
mod sought;
mod split_optionals;
mod statistics;
mod test_optional;
#[cfg(test)]
mod tests;
mod top_k_prefilter;
mod uncollect;

pub(crate) use statistics::Statistics;

use datafusion_cypher_slot::ExecutionSlot;

use crate::Result;
use crate::plan::{Query, VarSet};

/// A technique that makes some queries faster and changes no answer. Tests compare plans with and without it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FastPath {
    /// Find nodes by a key, a property or an `IN` list instead of scanning for them.
    Seek,
    /// Derive a list of values to seek from the branches of an `OR`.
    OrImplications,
    /// Count the parts of a pattern that nothing reads, or only test that they exist, instead of listing them.
    Factorize,
    /// Turn an `OPTIONAL MATCH` that is only counted into a count for each row.
    CountOptional,
    /// Merge the rows that have arrived at the same node before going on from it, but skip a `DISTINCT` that merges none.
    MergeFrontier,
    /// Search breadth-first where only the distinct ends of a hop range matter.
    DistinctEnds,
    /// Turn a range of one short length into fixed hops, which can be counted and joined.
    Unroll,
    /// Close cycles, and test inequality and adjacency, inside the expansion that finds a node.
    Intersect,
    /// Skip the comparison of two relationships that other conditions already keep apart.
    ImpliedUniqueness,
    /// A top-k prefilter: drop rows by the first sort key before reading the others.
    TopCut,
    /// Morsel dispatch: hand a few rows that cause much work out to all cores.
    Spread,
    /// Remove the duplicates for `count(DISTINCT x)` and its kin in a grouping of their own.
    DistinctFirst,
    /// Skip a list that is only collected to be unwound or measured.
    Uncollect,
    /// Group by a node instead of by its key and other properties.
    GroupByElement,
    /// Group by a dictionary code, the first node that has a string, instead of by the string.
    GroupByFirstAlike,
    /// Count the rows of each node in an array, before grouping them.
    DenseCounts,
    /// Run a subquery or a costly condition that reads one node once for each node, not for each row.
    OncePerNode,
    /// Run a subquery once for each value of all that it reads, or once as a hash join, not for each row.
    Lookup,
    /// Aggregate each of several `OPTIONAL MATCH`es by itself, where only distinct values matter.
    SplitOptionals,
    /// Turn an `OPTIONAL MATCH` whose variables are only compared with null into a test.
    TestOptional,
    /// Count the trails of a hop range without listing their last steps.
    CountTrails,
    /// Move `all()` and `none()` over a path into its search.
    PushQuantifiers,
    /// Drop rows before a sort of which only the first rows of each group matter, or only the first groups.
    GroupPrefilter,
    /// Group by a node's table instead of by its labels, and by a relationship's instead of by its type.
    GroupByLabels,
    /// Test a string for null, or compare it with another of its column, without fetching it.
    SkipStrings,
    /// Group on keys that are packed into a word. It is a rule of the session, which only an engine can take out;
    /// the planner then no longer orders patterns to suit it.
    PackedGrouping,
}

impl FastPath {
    /// Every fast path.
    pub const ALL: &[Self] = &[
        Self::Seek,
        Self::OrImplications,
        Self::Factorize,
        Self::CountOptional,
        Self::MergeFrontier,
        Self::DistinctEnds,
        Self::Unroll,
        Self::Intersect,
        Self::ImpliedUniqueness,
        Self::TopCut,
        Self::Spread,
        Self::DistinctFirst,
        Self::Uncollect,
        Self::GroupByElement,
        Self::GroupByFirstAlike,
        Self::DenseCounts,
        Self::OncePerNode,
        Self::Lookup,
        Self::SplitOptionals,
        Self::TestOptional,
        Self::CountTrails,
        Self::PushQuantifiers,
        Self::GroupPrefilter,
        Self::GroupByLabels,
        Self::SkipStrings,
        Self::PackedGrouping,
    ];

    pub(crate) fn needs_index(self) -> bool {
        use FastPath::*;
        matches!(
            self,
            Seek | OrImplications
                | Intersect
                | TopCut
                | Spread
                | GroupByElement
                | GroupByFirstAlike
                | DenseCounts
                | OncePerNode
                | Lookup
                | SplitOptionals
                | CountTrails
                | PushQuantifiers
                | GroupPrefilter
                | GroupByLabels
                | SkipStrings
                | PackedGrouping
        )
    }
}

/// Leaves no `Match`, and no graph read where an operator cannot serve it. Returns the estimated work, in rows.
pub(crate) fn optimize(
    query: &mut Query,
    statistics: &Statistics,
    fast_paths: &[FastPath],
    slot: &ExecutionSlot,
) -> Result<f64> {
    let Query { steps, variables, columns, .. } = query;
    let results: VarSet = columns.iter().map(|(_, var)| *var).collect();
    fold_constants::fold_constants(steps)?;
    simplify::simplify(steps)?;
    if fast_paths.contains(&FastPath::PushQuantifiers) {
        push_quantifiers::push_quantifiers(steps, variables, statistics)?;
    }
    lift_lambdas::lift_lambdas(steps, variables)?;
    if fast_paths.contains(&FastPath::Uncollect) {
        count_collected::count_collected(steps, &results, variables)?;
    }
    if fast_paths.contains(&FastPath::TestOptional) {
        test_optional::test_optional(steps, &results, variables)?;
    }
    if fast_paths.contains(&FastPath::GroupByElement) {
        group_by_element::group_by_element(steps, variables, statistics)?;
    }
    if fast_paths.contains(&FastPath::SplitOptionals) {
        split_optionals::split_optionals(steps, variables)?;
    }
    if fast_paths.contains(&FastPath::GroupByFirstAlike) {
        group_by_dictionary_code::group_by_dictionary_code(steps, variables, statistics);
    }
    if fast_paths.contains(&FastPath::GroupByLabels) {
        group_by_labels::group_by_labels(steps, variables)?;
    }
    if fast_paths.contains(&FastPath::DistinctFirst) {
        distinct_first::distinct_first(steps, variables)?;
    }
    if fast_paths.contains(&FastPath::Uncollect) {
        uncollect::uncollect(steps, &results, variables)?;
    }
    if fast_paths.contains(&FastPath::CountOptional) {
        count_optional::count_optional(steps, variables)?;
    }
    let work = order::order_patterns(steps, &results, variables, statistics, fast_paths, slot)?;
    if fast_paths.contains(&FastPath::GroupPrefilter) {
        group_prefilter::group_prefilter(steps, &results, work)?;
    }
    if fast_paths.contains(&FastPath::TopCut) {
        top_k_prefilter::top_k_prefilter(steps, work);
    }
    if fast_paths.contains(&FastPath::SkipStrings) {
        skip_strings::skip_strings(steps, variables, statistics, work)?;
    }
    hoist::hoist(steps, variables)?;
    merge_filters::merge_filters(steps)?;
    delay_definitions::delay_definitions(steps, results);
    Ok(work)
}

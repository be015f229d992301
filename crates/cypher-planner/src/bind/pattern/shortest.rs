//! Shortest paths, and the conditions that take part in choosing them.
//!
//! `shortestPath(...) WHERE condition` is the shortest of the paths that satisfy the condition. Where the condition
//! is about every step or about the length, it becomes part of the search. Otherwise paths are tried in order of
//! length. After a selector such as `ANY SHORTEST`, `WHERE` only filters what was chosen.

use datafusion_cypher_parser::ast::Selector;
use datafusion_cypher_udfs::{Function, IdKind, Value};
use itertools::Itertools;

use super::paths::{Path, Shape, TypedHop};
use crate::bind::binder::Binder;
use crate::bind::{Result, errors};
use crate::plan::{Expr, ExprKind, HopRange, Leniency, PathMode, Pattern, PatternHop, PatternNode, Step, VarSet};

/// Where a condition stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Written {
    Inline,
    AfterWhere,
}

/// The conditions that have no say in which path is chosen.
#[derive(Default)]
pub(super) struct Filters {
    /// They read no path with a selector.
    pub early: Vec<Expr>,
    pub late: Vec<Expr>,
}

impl Filters {
    /// The errors of early conditions count only for ends that have a path. An equality stays, since it may be what finds an end.
    pub fn defer_errors(&mut self) {
        let mut checks = Vec::new();
        for condition in std::mem::take(&mut self.early) {
            if !condition.can_fail() || matches!(condition.kind, ExprKind::Call(Function::Equal | Function::In, _)) {
                self.early.push(condition);
                continue;
            }
            // A lambda that reads the graph has yet to become a subquery.
            let has_lambda = condition.any(&mut |part| matches!(part.kind, ExprKind::Iterate { .. }));
            self.early
                .extend((condition.can_be_lenient() && !has_lambda).then(|| condition.clone().lenient(Leniency::Row)));
            checks.push(condition);
        }
        self.late.extend(checks);
    }

    pub fn place(&mut self, condition: Expr, written: Written, shape: &mut Shape) -> Result<()> {
        let reads = condition.free_variables();
        let mut read =
            shape.paths.iter_mut().filter(|path| reads.iter().any(|var| path.outputs.contains(var))).collect_vec();
        let mut bounds_length = false;
        for path in read.iter_mut().filter(|path| path.selector.is_none() || path.is_steered_by(written)) {
            let (has_whole, is_selected) = (path.whole.is_some(), path.selector.is_some());
            for range in shape.hops[path.hops.clone()].iter_mut().filter_map(|hop| hop.plan.range.as_mut()) {
                bounds_length |= bound_length(&condition, range, &path.outputs) && is_selected && !has_whole;
            }
            if let Some(range) = path.whole.as_mut().and_then(|whole| whole.hop.range.as_mut()) {
                bounds_length |= bound_length(&condition, range, &path.outputs);
            }
        }
        let reads_one_path = read.len() == 1;
        read.retain(|path| path.selector.is_some());
        match read.as_mut_slice() {
            [] => self.early.push(condition),
            [path] if path.is_steered_by(written) => {
                if reads_one_path && path.is_about_one_part(&reads, &shape.hops) {
                    path.local.push(condition);
                    return Ok(());
                }
                path.is_exhaustive |= !bounds_length && !is_null_test(&condition);
                path.conditions.push(condition);
            }
            paths if paths.iter().any(|path| path.is_steered_by(written)) => {
                return Err(errors::unsupported("A condition that chooses among two shortest paths at once"));
            }
            _ => self.late.push(condition),
        }
        Ok(())
    }
}

/// `path IS NOT NULL` is the same for every path.
fn is_null_test(condition: &Expr) -> bool {
    let ExprKind::Call(Function::IsNull | Function::IsNotNull, operands) = &condition.kind else { return false };
    operands.iter().all(|operand| operand.as_variable().is_some())
}

/// Whether the condition is a bound on the range's length that needs no search of its own. A literal one is
/// moved into the range. Any other upper bound fails for all paths if it fails for the shortest.
fn bound_length(condition: &Expr, range: &mut HopRange, outputs: &VarSet) -> bool {
    use Function::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
    let ExprKind::Call(function, operands) = &condition.kind else { return false };
    if *function == Function::And {
        return operands.iter().filter(|operand| !bound_length(operand, range, outputs)).count() == 0;
    }
    let (bound, length_first) = match operands.as_slice() {
        [length, bound] if length.as_variable() == Some(range.length) => (bound, true),
        [bound, length] if length.as_variable() == Some(range.length) => (bound, false),
        _ => return false,
    };
    let (is_lower, is_upper) = match function {
        Equal => (true, true),
        Less | LessOrEqual => (!length_first, length_first),
        Greater | GreaterOrEqual => (length_first, !length_first),
        _ => return false,
    };
    let ExprKind::Literal(Value::Integer(bound)) = bound.kind else {
        return !is_lower && bound.free_variables().is_disjoint(outputs);
    };
    // A bound below zero becomes zero. The condition itself stays, and rejects that path.
    let strict = i64::from(matches!(function, Less | Greater));
    if is_lower {
        range.min = range.min.max(u64::try_from(bound.saturating_add(strict)).unwrap_or(0));
    }
    if is_upper {
        let max = u64::try_from(bound.saturating_sub(strict)).unwrap_or(0);
        range.max = Some(range.max.map_or(max, |known| known.min(max)));
    }
    true
}

impl Path<'_> {
    pub fn is_steered_by(&self, written: Written) -> bool {
        match self.selector {
            Some(Selector::ShortestPath | Selector::AllShortestPaths) => true,
            Some(_) => written == Written::Inline,
            None => false,
        }
    }

    /// How many paths or lengths it asks for, between each two ends.
    pub fn count(&self) -> u64 {
        match self.selector {
            Some(Selector::Shortest(count) | Selector::ShortestGroups(count) | Selector::Any(count)) => count,
            _ => 1,
        }
    }

    fn counts_lengths(&self) -> bool {
        matches!(self.selector, Some(Selector::AllShortestPaths | Selector::ShortestGroups(_)))
    }

    /// Whether all that `reads` has of this path is one inner node, or belongs to one fixed hop.
    fn is_about_one_part(&self, reads: &VarSet, hops: &[TypedHop]) -> bool {
        let own = || reads.intersection(&self.outputs);
        hops[self.hops.clone()].iter().any(|TypedHop { plan, .. }| match plan.range {
            Some(_) => own().all(|var| *var == plan.left) || own().all(|var| *var == plan.right),
            None => own().all(|var| [plan.left, plan.var, plan.right].contains(var)),
        })
    }

    fn searched<'s>(&'s self, shape: &'s Shape) -> &'s PatternHop {
        self.whole.as_ref().map_or(&shape.hops[self.hops.start].plan, |whole| &whole.hop)
    }
}

impl Binder<'_> {
    /// The match of a path with a selector, and its definitions.
    pub(super) fn search(&mut self, path: &Path, shape: &Shape, nodes: Vec<PatternNode>) -> Result<Vec<Step>> {
        let mut hop = match &path.whole {
            Some(whole) => whole.hop.clone(),
            None => self.finish_hop(&shape.hops[path.hops.start])?,
        };
        if let Some(range) = &mut hop.range {
            range.search = match (path.is_exhaustive, path.counts_lengths()) {
                (true, _) => PathMode::TrailsByLength,
                (false, true) => PathMode::AllShortest,
                (false, false) => PathMode::Shortest,
            };
        }
        Ok([Step::Match(Pattern { nodes, hops: vec![hop] })].into_iter().chain(path.defines.iter().cloned()).collect())
    }

    /// Chooses paths between two nodes that are bound.
    pub(super) fn search_between_ends(&mut self, path: &Path, shape: &Shape, steps: &mut Vec<Step>) -> Result<()> {
        let hop = path.searched(shape);
        let ends = shape.pattern_nodes().filter(|node| node.var == hop.left || node.var == hop.right).collect();
        let mut search = self.search(path, shape, ends)?;
        let (true, Some(range)) = (path.is_exhaustive, &hop.range) else {
            steps.append(&mut search);
            return self.filter(path.conditions.clone(), steps);
        };
        let mut condition = self.connect(Function::And, path.conditions.clone())?;
        // Without an index a property is fetched by a join, which would lose the paths' order. A subquery keeps it.
        if self.catalog.ids == IdKind::Key && condition.any(&mut |part| matches!(part.kind, ExprKind::Element(..))) {
            condition = Expr::exists(vec![Step::Filter(condition)]);
        }
        if path.counts_lengths() {
            search.push(Step::FirstGroups { count: path.count(), key: range.length, condition });
        } else {
            search.extend([Step::Filter(condition), Step::Slice { skip: 0, limit: Some(path.count()) }]);
        }
        steps.push(Step::Apply { steps: search, optional: false });
        Ok(())
    }
}

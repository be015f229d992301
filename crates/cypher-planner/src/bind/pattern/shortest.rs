//! Shortest paths, and the conditions that take part in choosing them.
//!
//! `shortestPath(...) WHERE condition` is the shortest of the paths that satisfy the condition. Where the condition
//! is about every step or about the length, it becomes part of the search. Otherwise paths are tried in order of
//! length. After a selector such as `ANY SHORTEST`, `WHERE` only filters what was chosen.

use datafusion_cypher_parser::ast::{self, ExprKind as Syntax, Quantifier, Selector, UnaryOp};
use datafusion_cypher_udfs::{Aggregator, Function, Type, Value};
use itertools::Itertools;

use super::paths::{Path, Shape};
use crate::bind::binder::Binder;
use crate::bind::{Result, errors};
use crate::plan::{Aggregate, Expr, ExprKind, HopRange, Leniency, PathMode, Pattern, PatternNode, Step, Var};

/// Up to this many hops, testing the paths that are found costs less than testing every relationship first.
const SHORT_RANGE: u64 = 3;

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
        for path in read.iter().filter(|path| path.source.selector.is_none() || path.is_steered_by(written)) {
            for range in shape.hops[path.hops.clone()].iter_mut().filter_map(|hop| hop.plan.range.as_mut()) {
                bounds_length |= bound_length(&condition, range, path) && path.source.selector.is_some();
            }
        }
        read.retain(|path| path.source.selector.is_some());
        match read.as_mut_slice() {
            [] => self.early.push(condition),
            [path] if path.is_steered_by(written) => {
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
fn bound_length(condition: &Expr, range: &mut HopRange, path: &Path) -> bool {
    use Function::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
    let ExprKind::Call(function, operands) = &condition.kind else { return false };
    if *function == Function::And {
        return operands.iter().filter(|operand| !bound_length(operand, range, path)).count() == 0;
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
        return !is_lower && !bound.free_variables().iter().any(|var| path.outputs.contains(var));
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
    fn is_steered_by(&self, written: Written) -> bool {
        match self.source.selector {
            Some(Selector::ShortestPath | Selector::AllShortestPaths) => true,
            Some(_) => written == Written::Inline,
            None => false,
        }
    }

    /// The search that gives exactly the chosen paths, if there is one.
    fn direct_search(&self) -> Option<PathMode> {
        match self.source.selector.filter(|_| !self.is_exhaustive)? {
            Selector::ShortestPath | Selector::Shortest(1) | Selector::Any(1) => Some(PathMode::Shortest),
            Selector::AllShortestPaths | Selector::ShortestGroups(1) => Some(PathMode::AllShortest),
            _ => None,
        }
    }

    pub fn needs_both_ends(&self) -> bool {
        self.direct_search().is_none()
    }
}

impl Binder<'_> {
    /// Makes `all(...)` or `none(...)` over the relationships or nodes of a shortest path a condition on each step. So
    /// too for a long range, where listing the paths that fail it might never end.
    pub(super) fn add_to_each_step(
        &mut self,
        condition: &ast::Expr,
        written: Written,
        shape: &mut Shape,
        filters: &mut Filters,
    ) -> Result<bool> {
        let (iteration, negated) = match &condition.node {
            Syntax::Quantified(Quantifier::All, iteration) => (iteration, false),
            Syntax::Quantified(Quantifier::None, iteration) => (iteration, true),
            Syntax::Unary(UnaryOp::Not, operand) => match &operand.node {
                Syntax::Quantified(Quantifier::Any, iteration) => (iteration, true),
                _ => return Ok(false),
            },
            _ => return Ok(false),
        };
        let mut ranges = Vec::new();
        for path in &shape.paths {
            for (index, range) in
                path.hops.clone().filter_map(|index| Some((index, shape.hops[index].plan.range.as_ref()?)))
            {
                let is_long = path.source.selector.is_none() && range.max.is_none_or(|max| max > SHORT_RANGE);
                if is_long || path.is_steered_by(written) {
                    ranges.push((index, [shape.hops[index].plan.var, range.nodes], is_long));
                }
            }
        }
        if ranges.is_empty() {
            return Ok(false);
        }
        let Some(list) = self.expr(&iteration.list)?.as_variable() else { return Ok(false) };
        let Some((index, [_, nodes], only_saves_time)) = ranges.into_iter().find(|(_, lists, _)| lists.contains(&list))
        else {
            return Ok(false);
        };
        let (hop, is_about_nodes) = (&mut shape.hops[index], list == nodes);
        let Some(step) = &mut hop.each_step else { return Ok(false) };

        let holds_for = |binder: &mut Self, item: Var| {
            let condition = binder.condition_on(item, iteration)?;
            if negated { binder.call(Function::Not, vec![condition]) } else { Ok(condition) }
        };
        let warnings = self.output.warnings.len();
        let on_step = holds_for(self, if is_about_nodes { step.right } else { step.relationship })?;
        let reads = on_step.free_variables();
        // It would be tested before the conditions that may guard it, or on the whole graph for each row that it reads.
        let is_risky = on_step.constants_that_can_fail().is_none()
            || !on_step.is_deterministic()
            || reads.iter().any(|var| ![step.right, step.relationship].contains(var));
        if only_saves_time && is_risky
            || reads.iter().any(|var| shape.paths.iter().any(|path| path.outputs.contains(var)))
        {
            self.output.warnings.truncate(warnings);
            return Ok(false);
        }
        step.conditions.push(on_step);
        if is_about_nodes {
            // A property that only the first node lacks is no mistake.
            let warnings = self.output.warnings.len();
            filters.early.push(holds_for(self, hop.plan.left)?);
            self.output.warnings.truncate(warnings);
        }
        Ok(true)
    }

    /// The match of a path with a selector, and its definitions.
    pub(super) fn search(&mut self, path: &Path, shape: &Shape, nodes: Vec<PatternNode>) -> Result<Vec<Step>> {
        let mut hop = self.finish_hop(&shape.hops[path.hops.start])?;
        if let Some(range) = &mut hop.range {
            range.search = path.direct_search().unwrap_or(PathMode::TrailsByLength);
        }
        Ok([Step::Match(Pattern { nodes, hops: vec![hop] })].into_iter().chain(path.defines.iter().cloned()).collect())
    }

    /// Chooses paths between two nodes that are bound. Returns the variable that holds them.
    pub(super) fn search_between_ends(
        &mut self,
        path: &Path,
        shape: &Shape,
        steps: &mut Vec<Step>,
    ) -> Result<Option<Var>> {
        let hop = &shape.hops[path.hops.start].plan;
        let ends = shape.pattern_nodes().filter(|node| node.var == hop.left || node.var == hop.right).collect();
        let mut search = self.search(path, shape, ends)?;
        self.filter(path.conditions.clone(), &mut search)?;
        if !path.needs_both_ends() {
            steps.append(&mut search);
            return Ok(path.var);
        }
        let mut chosen = path.var;
        let first = |count| Step::Slice { skip: 0, limit: Some(count) };
        match (path.source.selector, path.var, &hop.range) {
            (Some(Selector::ShortestPath), ..) => search.push(first(1)),
            (Some(Selector::Shortest(count) | Selector::Any(count)), ..) => search.push(first(count)),
            (Some(Selector::AllShortestPaths), Some(var), Some(HopRange { max: Some(_), length, .. })) => {
                chosen = Some(self.keep_least(var, hop.var, *length, &mut search)?);
            }
            (Some(Selector::AllShortestPaths), ..) => {
                return Err(errors::unsupported(
                    "allShortestPaths() with this condition and no upper bound on the length",
                ));
            }
            _ => return Err(errors::unsupported("Choosing groups of shortest paths in this way")),
        }
        steps.push(Step::Apply { steps: search, optional: false });
        Ok(chosen)
    }

    /// Keeps the paths of the least length. They are in new variables, to which their names move.
    fn keep_least(&mut self, path: Var, relationships: Var, length: Var, steps: &mut Vec<Step>) -> Result<Var> {
        let ty = self.output.variables.ty(path).clone();
        let (least, all) = (self.declare("least", Type::Integer), self.declare("paths", Type::list(ty.clone())));
        let aggregate = |function, var| Aggregate { function, arguments: vec![self.var(var)], distinct: false };
        let aggregates = vec![(least, aggregate(Aggregator::Min, length)), (all, aggregate(Aggregator::Collect, path))];
        let kept = self.declare("path", ty);
        let kept_length = self.call(Function::Length, vec![self.var(kept)])?;
        let is_least = self.call(Function::Equal, vec![kept_length, self.var(least)])?;
        steps.extend([
            Step::Aggregate { keys: Vec::new(), aggregates },
            Step::Unwind(kept, self.var(all)),
            Step::Filter(is_least),
        ]);
        let kept_relationships = self.call(Function::Relationships, vec![self.var(kept)])?;
        let kept_relationships = self.define("relationships", kept_relationships, steps);

        for (old, new) in [(path, kept), (relationships, kept_relationships)] {
            let new = self.binding(new);
            self.frame
                .scope
                .values_mut()
                .filter(|binding| binding.var == old)
                .for_each(|binding| *binding = new.clone());
        }
        Ok(kept)
    }
}

//! Builds the automaton for a range or a selected path that the special searches cannot match.
//!
//! Each condition goes to the smallest part that has all it reads: a node, a hop, or a whole repetition. A part with
//! conditions becomes a [`Chain`]. What fits no part is left over, to be tested on the paths that are found.

use datafusion_cypher_udfs::{Function, Type};
use itertools::Itertools;

use super::clause::match_steps;
use super::group::Body;
use super::paths::{Path, Shape, TypedHop};
use super::shortest::Filters;
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::errors::{self, At};
use crate::plan::{
    Automaton, Chain, Expr, ExprKind, Leniency, PathMove, Pattern, PatternHop, PatternNode, Segment, Var, VarSet,
};

/// Up to this many hops, testing the paths that are found costs less than listing every repetition in the graph first.
const SHORT_GROUP: u64 = 6;

/// What the automata of one path need to know, and what they leave over.
struct Context {
    repeatable: bool,
    is_selected: bool,
    /// The variables that have no value yet while the path is searched.
    unavailable: VarSet,
    /// Conditions that the search does not keep.
    left_over: Vec<Expr>,
    /// Conditions that the search keeps, except where they fail. They only raise those errors.
    checks: Vec<Expr>,
}

impl Binder<'_> {
    pub(super) fn add_automata(&mut self, shape: &mut Shape, filters: &mut Filters) -> Result<()> {
        let unavailable: VarSet = shape.paths.iter().flat_map(|path| path.outputs.iter().copied()).collect();
        for index in 0..shape.paths.len() {
            let path = &mut shape.paths[index];
            let mut context = Context {
                repeatable: shape.repeatable,
                is_selected: path.selector.is_some(),
                unavailable: unavailable.clone(),
                left_over: Vec::new(),
                checks: Vec::new(),
            };
            let span = &path.source.span;
            self.path_automata(path, &mut shape.hops[path.hops.clone()], &shape.nodes, &mut context).at(span)?;
            let Context { is_selected, left_over, checks, .. } = context;
            if is_selected {
                path.is_exhaustive |= !left_over.is_empty();
                insert_before_what_can_fail(&mut path.conditions, left_over.into_iter().chain(checks));
                continue;
            }
            let selected = shape.paths.iter().filter(|path| path.selector.is_some()).collect_vec();
            let (late, early): (Vec<_>, Vec<_>) = left_over.into_iter().chain(checks).partition(|condition| {
                let reads = condition.free_variables();
                selected.iter().any(|path| !path.outputs.is_disjoint(&reads))
            });
            insert_before_what_can_fail(&mut filters.early, early);
            insert_before_what_can_fail(&mut filters.late, late);
        }
        Ok(())
    }

    fn path_automata(
        &mut self,
        path: &mut Path,
        hops: &mut [TypedHop],
        nodes: &[Expr],
        context: &mut Context,
    ) -> Result<()> {
        let is_open = |hop: &TypedHop| hop.plan.range.as_ref().is_some_and(|range| range.max.is_none());
        if context.repeatable && hops.iter().any(is_open) {
            let message =
                "Under REPEATABLE ELEMENTS a quantifier needs an upper bound, as in {1,5}, or paths have no end";
            return Err(errors::syntax("InvalidPathPattern", message));
        }
        let count = path.count();
        if let Some(whole) = &mut path.whole {
            let segments = self.segments_of_whole(std::mem::take(&mut path.local), hops, nodes, context)?;
            context.finish(&mut whole.hop, segments, count, whole.boundaries);
            return Ok(());
        }
        let has_special_search = !context.repeatable && (count == 1 || path.is_exhaustive);
        for hop in hops.iter_mut().filter(|hop| hop.body.is_some() || hop.each_step.is_some() && !has_special_search) {
            let body = self.take_body(hop, nodes);
            let segment = self.segment(body, &hop.plan, context)?;
            context.finish(&mut hop.plan, vec![segment], count, self.declare("boundaries", Type::list(Type::Integer)));
        }
        Ok(())
    }

    /// A segment for each hop, and between each two a segment that tests their node.
    fn segments_of_whole(
        &mut self,
        conditions: Vec<Expr>,
        hops: &mut [TypedHop],
        nodes: &[Expr],
        context: &mut Context,
    ) -> Result<Vec<Segment>> {
        let mut parts: Vec<(Body, &PatternHop)> = Vec::new();
        for hop in hops {
            let body = self.take_body(hop, nodes);
            if !parts.is_empty() {
                let (nodes, conditions) = (vec![pattern_node(hop.plan.left, nodes)], Vec::new());
                parts.push((Body { nodes, hops: Vec::new(), conditions }, &hop.plan));
            }
            parts.push((body, &hop.plan));
        }
        for condition in conditions {
            let reads = condition.free_variables();
            let inner = &reads & &context.unavailable;
            let fitting = parts.iter_mut().filter(|(body, hop)| {
                (body.hops.is_empty() || hop.range.is_none()) && inner.is_subset(&body.elements().collect())
            });
            // Reading an end of the path from outside would have the chain built anew for each row.
            let rank = |body: &Body| (reads.difference(&body.elements().collect()).count(), body.hops.len());
            match fitting.min_by_key(|(body, _)| rank(body)) {
                Some((body, _)) => body.conditions.push(condition),
                None => context.left_over.push(condition),
            }
        }
        let segments = parts.into_iter().map(|(body, hop)| match body.hops.is_empty() {
            true => self.segment(body, &PatternHop { range: None, ..hop.clone() }, context),
            false => self.segment(body, hop, context),
        });
        segments.collect()
    }

    /// What one repetition of the hop is, with the conditions on it.
    fn take_body(&mut self, hop: &mut TypedHop, nodes: &[Expr]) -> Body {
        if let Some(body) = hop.body.take() {
            return body;
        }
        let Some(step) = hop.each_step.take() else {
            let nodes = [hop.plan.left, hop.plan.right].map(|var| pattern_node(var, nodes)).into();
            return Body { nodes, hops: vec![hop.plan.clone()], conditions: Vec::new() };
        };
        let (left, right, routes) = (step.left, step.right, hop.plan.routes.clone());
        let nodes = [left, right].map(|var| pattern_node(var, &[self.var(var)])).into();
        let hops = vec![PatternHop { var: step.relationship, left, right, routes, range: None }];
        Body { nodes, hops, conditions: step.conditions }
    }

    fn segment(&mut self, mut body: Body, hop: &PatternHop, context: &mut Context) -> Result<Segment> {
        let width = body.hops.len().max(1) as u64;
        let (min, max) = hop.range.as_ref().map_or((1, Some(1)), |range| (range.min, range.max));
        // Each condition, with the positions of the first and the last node of its part.
        let mut placed: Vec<((usize, usize), Expr)> = Vec::new();
        // What the paths that are found must be tested for, in the written order.
        let (mut tested, mut drops_paths) = (Vec::new(), false);
        let (own, is_finite): (VarSet, _) = (body.elements().collect(), max.is_some() && !context.is_selected);
        for condition in std::mem::take(&mut body.conditions).into_iter().flat_map(split_conjunction) {
            let reads = condition.free_variables();
            let (first, last) = smallest_part(&body, &reads);
            // A lambda that reads the graph becomes a subquery, which has no lenient form.
            let is_subquery = |part: &Expr| match &part.kind {
                ExprKind::Iterate { item, .. } => part.any(&mut |read| {
                    matches!(read.kind, ExprKind::Element(..)) && read.free_variables().contains(item)
                }),
                _ => false,
            };
            let can_be_lenient = condition.can_be_lenient() && !condition.any(&mut |part| is_subquery(part));
            if !(&reads - &own).is_disjoint(&context.unavailable)
                || is_finite && last - first > 1 && max <= Some(SHORT_GROUP)
                || is_finite && condition.can_fail() && !can_be_lenient
            {
                tested.push(condition);
                drops_paths = true;
            } else if condition.can_fail() && can_be_lenient {
                placed.push(((first, last), condition.clone().lenient(Leniency::Row)));
                // A path with no repetition reaches no constant.
                match condition.constants_that_can_fail().filter(|_| min > 0) {
                    Some(constants) => context.checks.push(Expr::true_unless_one_fails(constants)?),
                    None => tested.push(condition),
                }
            } else {
                placed.push(((first, last), condition));
            }
        }
        if !tested.is_empty() {
            let test = self.in_every_repetition(tested, &body, hop)?;
            let tests = if drops_paths { &mut context.left_over } else { &mut context.checks };
            tests.push(test);
        }
        let moves = self.moves(&body, placed, context.repeatable)?;
        Ok(Segment { moves, min: min.div_ceil(width), max: max.map(|max| max / width) })
    }

    fn moves(&mut self, body: &Body, placed: Vec<((usize, usize), Expr)>, repeatable: bool) -> Result<Vec<PathMove>> {
        let width = body.hops.len();
        // A condition that can fail has not been made lenient, so it must stay with those that may guard it.
        let is_one_chain = !body.elements().all_unique()
            || placed.iter().any(|((first, last), condition)| last - first > 1 || condition.can_fail());
        if is_one_chain {
            let conditions = placed.into_iter().map(|(_, condition)| condition).collect();
            return Ok(vec![self.chain(&body.nodes, &body.hops, conditions, repeatable)?]);
        }
        let (mut placed, mut moves) = (placed.into_iter().into_group_map(), Vec::new());
        for (first, last) in (0..=2 * width).map(|part| (part / 2, part.div_ceil(2))) {
            let (nodes, hops) = (&body.nodes[first..=last], &body.hops[first..last]);
            match (placed.remove(&(first, last)), hops) {
                (Some(conditions), _) => moves.push(self.chain(nodes, hops, conditions, repeatable)?),
                (None, [hop]) => moves.push(PathMove::Hop(hop.routes.clone())),
                // Beside a hop of the body, its routes have been narrowed to the node's tables.
                (None, _) => moves.extend((width == 0).then(|| PathMove::InTables(nodes[0].tables.clone()))),
            }
        }
        Ok(moves)
    }

    fn chain(
        &mut self,
        nodes: &[PatternNode],
        hops: &[PatternHop],
        conditions: Vec<Expr>,
        repeatable: bool,
    ) -> Result<PathMove> {
        let pattern =
            Pattern { nodes: nodes.iter().unique_by(|node| node.var).cloned().collect(), hops: hops.to_vec() };
        let mut steps = match_steps(pattern, repeatable);
        self.filter(conditions, &mut steps)?;
        let (nodes, relationships) = (nodes.iter().map(|node| node.var), hops.iter().map(|hop| hop.var));
        let (nodes, relationships) = (nodes.collect(), relationships.collect());
        Ok(PathMove::Chain(Chain { nodes, relationships, steps, correlated: false }))
    }
}

impl Context {
    fn finish(&self, hop: &mut PatternHop, segments: Vec<Segment>, count: u64, boundaries: Var) {
        if let Some(range) = &mut hop.range {
            let repeats_relationships = self.repeatable;
            range.automaton = Some(Box::new(Automaton { segments, count, repeats_relationships, boundaries }));
        }
    }
}

/// The positions of the first and the last node of the shortest stretch of `body` that has its part of `reads`.
fn smallest_part(body: &Body, reads: &VarSet) -> (usize, usize) {
    let nodes = body.nodes.iter().positions(|node| reads.contains(&node.var));
    let hops = body.hops.iter().positions(|hop| reads.contains(&hop.var)).flat_map(|left| [left, left + 1]);
    nodes.chain(hops).minmax().into_option().unwrap_or_default()
}

fn split_conjunction(condition: Expr) -> Vec<Expr> {
    match condition.arguments_of(&Function::And) {
        Some(parts) if parts.iter().all(|part| part.ty == Type::Boolean) => parts.to_vec(),
        _ => vec![condition],
    }
}

/// What is written inside a pattern comes before, and so guards, the conditions of its `WHERE` that can fail.
fn insert_before_what_can_fail(conditions: &mut Vec<Expr>, inserted: impl IntoIterator<Item = Expr>) {
    let position = conditions.iter().take_while(|condition| !condition.can_fail()).count();
    conditions.splice(position..position, inserted);
}

fn pattern_node(var: Var, nodes: &[Expr]) -> PatternNode {
    let tables = match nodes.iter().find(|node| node.as_variable() == Some(var)).map(|node| &node.ty) {
        Some(Type::Node(tables)) => tables.numbers().to_vec(),
        _ => Vec::new(),
    };
    PatternNode { var, tables }
}

//! Moves `all()` and `none()` over a hop range into its search, which then leaves out the steps that fail.
//!
//! ```text
//! Match (a)-[rs*]->(b); Filter all(r IN rs WHERE r.x > 0)   =>   Match (a)-[r WHERE r.x > 0]->*(b)
//! Filter all(i IN range(1, size(rs) - 1) WHERE rs[i - 1].t < rs[i].t)   =>   the same, in a search that keeps t rising
//! ```
//! It is valid when the condition reads only the item, and nothing from the pattern up to the filter can fail. The
//! search must first test all relationships, so it pays only where there would be many trails.

use datafusion_cypher_udfs::lambda::Quantifier;
use datafusion_cypher_udfs::{Function, Tables, Type, Value};
use itertools::Itertools;

use super::Statistics;
use super::simplify::split_filters;
use crate::Result;
use crate::plan::{
    Access, Expr, ExprKind, Iteration, PathMode, PatternHop, Step, StepFilter, StepOrder, Var, Variables,
    rewrite_expressions, rewrite_lists,
};

/// Listing a trail and testing its steps costs about as much as preparing this many relationships for a search.
const RELATIONSHIPS_PER_TRAIL: f64 = 16.0;
/// A range with no equality on either end is taken to be searched from this many nodes.
const UNANCHORED_STARTS: f64 = 100.0;

pub(super) fn push_quantifiers(
    steps: &mut Vec<Step>,
    variables: &mut Variables,
    statistics: &Statistics,
) -> Result<()> {
    rewrite_lists(steps, &mut |steps| {
        for position in 0..steps.len() {
            let [Step::Match(pattern), rest @ ..] = &mut steps[position..] else { continue };
            for hop in
                pattern.hops.iter_mut().filter(|hop| hop.range.as_ref().is_some_and(|range| range.automaton.is_none()))
            {
                let is_part = |step: &&mut Step| matches!(step, Step::Filter(_) | Step::Define(..));
                let mut conditions = rest.iter_mut().take_while(is_part).collect_vec();
                if !has_many_trails(hop, &conditions, statistics) {
                    continue;
                }
                let mut pusher = Pusher { hop, variables, statistics };
                for step in &mut conditions {
                    if let Step::Filter(condition) = step {
                        pusher.push(condition)?;
                    }
                    if step.can_fail() {
                        break;
                    }
                }
            }
        }
        split_filters(steps);
        Ok(())
    })
}

fn has_many_trails(hop: &PatternHop, conditions: &[&mut Step], statistics: &Statistics) -> bool {
    let Some(range) = hop.range.as_ref().filter(|range| range.search == PathMode::Trails) else { return false };
    let is_anchor = |side: &Expr| side.as_property().is_some_and(|(node, _)| [hop.left, hop.right].contains(&node));
    let mut sides = conditions
        .iter()
        .flat_map(|step| step.expressions())
        .filter_map(|condition| condition.arguments_of(&Function::Equal));
    let starts = if sides.any(|sides| sides.iter().any(is_anchor)) { 1.0 } else { UNANCHORED_STARTS };
    let trails = starts * statistics.trails(&hop.routes, range).0;
    range.max.is_none() || trails * RELATIONSHIPS_PER_TRAIL >= statistics.relationships(&hop.routes)
}

struct Pusher<'a> {
    hop: &'a mut PatternHop,
    variables: &'a mut Variables,
    statistics: &'a Statistics<'a>,
}

impl Pusher<'_> {
    /// Leaves of `condition` what the search does not make sure of.
    fn push(&mut self, condition: &mut Expr) -> Result<()> {
        let ExprKind::Iterate { item, list, body } = &condition.kind else { return Ok(()) };
        let predicate = match &**body {
            Iteration::Quantify(_, predicate) if predicate.ty != Type::Boolean => return Ok(()),
            Iteration::Quantify(Quantifier::All, predicate) => predicate.clone(),
            Iteration::Quantify(Quantifier::None, predicate) => Expr::call(Function::Not, vec![predicate.clone()])?,
            _ => return Ok(()),
        };
        if let Some(order) = as_step_order(*item, list, &predicate, self.hop.var) {
            self.require(Expr::literal(true), |_| None)?;
            self.hop.range.iter_mut().for_each(|range| range.order = Some(order.clone()));
            return Ok(());
        }
        let item = *item;
        let has_subquery = predicate.any(&mut |expr| matches!(expr.kind, ExprKind::Subquery(..)));
        if has_subquery
            || predicate.can_fail()
            || !predicate.is_deterministic()
            || predicate.free_variables() != [item].into()
        {
            return Ok(());
        }
        if list.as_variable() == Some(self.hop.var) {
            self.require(predicate, |step| Some((item, step.relationship)))?;
            *condition = Expr::literal(true);
        } else if list.as_variable() == self.hop.range.as_ref().map(|range| range.nodes) {
            self.require(predicate.clone(), |step| Some((item, step.right)))?;
            *condition = renamed(predicate, item, self.hop.left, self.variables)?;
        }
        Ok(())
    }

    /// Adds a condition to every step, after renaming one of its variables to one of the step's.
    fn require(&mut self, mut predicate: Expr, renaming: impl Fn(&StepFilter) -> Option<(Var, Var)>) -> Result<()> {
        let (schema, ids, routes) = (self.statistics.schema, self.statistics.backend.ids(), &self.hop.routes);
        let Some(range) = &mut self.hop.range else { return Ok(()) };
        let step = range.each_step.get_or_insert_with(|| {
            let (lefts, rights): (Vec<u32>, Vec<u32>) = routes.iter().map(|route| route.ends(schema)).unzip();
            let tables = routes.iter().map(|route| schema.edge_sets[route.edge_set as usize].table);
            StepFilter {
                left: self.variables.declare("left", Type::Node(Tables::new(ids, lefts))),
                relationship: self.variables.declare("step", Type::Relationship(Tables::new(ids, tables))),
                right: self.variables.declare("right", Type::Node(Tables::new(ids, rights))),
                predicate: Expr::literal(true),
            }
        });
        if let Some((item, element)) = renaming(step) {
            predicate = renamed(predicate, item, element, self.variables)?;
        }
        step.predicate = match step.predicate.take() {
            Expr { kind: ExprKind::Literal(Value::Boolean(true)), .. } => predicate,
            earlier => Expr::call(Function::And, vec![earlier, predicate])?,
        };
        Ok(())
    }
}

fn renamed(expr: Expr, old: Var, new: Var, variables: &Variables) -> Result<Expr> {
    let mut steps = vec![Step::Filter(expr)];
    rewrite_expressions(&mut steps, &mut |expr| {
        if expr.as_variable() == Some(old) {
            expr.kind = variables.expr(new).kind;
        }
        Ok(())
    })?;
    Ok(steps[0].expressions_mut().remove(0).take())
}

/// The order, if this quantifier compares a property of each relationship of `path` with that of the one before.
fn as_step_order(index: Var, indices: &Expr, predicate: &Expr, path: Var) -> Option<StepOrder> {
    let ExprKind::Call(comparison, sides) = &predicate.kind else { return None };
    let [a, b] = &sides[..] else { return None };
    // The property's name and type, and where the relationship is from the index.
    let read = |side: &'_ Expr| {
        let ExprKind::Element(Access::Property(name), relationship) = &side.kind else { return None };
        let [list, place] = relationship.arguments_of(&Function::Index)? else { return None };
        let (base, offset) = with_offset(place);
        (list.as_variable() == Some(path) && base.as_variable() == Some(index))
            .then(|| ((name.clone(), side.ty.clone()), offset))
    };
    let ((property, a_offset), (other, b_offset)) = (read(a)?, read(b)?);
    let [first, last] = indices.arguments_of(&Function::named("range")?)? else { return None };
    let (size, last_offset) = with_offset(last);
    let (earlier, later) = (a_offset.min(b_offset), a_offset.max(b_offset));
    let covers_all_pairs = first.kind == ExprKind::Literal(Value::Integer(-earlier))
        && size.arguments_of(&Function::Size).is_some_and(|list| list[0].as_variable() == Some(path))
        && (later, last_offset) == (earlier + 1, -1 - later);
    let (is_less, strictly) = match comparison {
        Function::Less => (true, true),
        Function::LessOrEqual => (true, false),
        Function::Greater => (false, true),
        Function::GreaterOrEqual => (false, false),
        _ => return None,
    };
    let is_supported = covers_all_pairs && property == other && matches!(property.1, Type::Integer | Type::Date);
    is_supported.then_some(StepOrder {
        property: property.0,
        ty: property.1,
        rises: is_less == (a_offset < b_offset),
        strictly,
    })
}

/// `x + 1` as `(x, 1)`.
fn with_offset(expr: &Expr) -> (&Expr, i64) {
    for (function, sign) in [(Function::Add, 1), (Function::Subtract, -1)] {
        if let Some([base, Expr { kind: ExprKind::Literal(Value::Integer(offset @ 0..=2)), .. }]) =
            expr.arguments_of(&function)
        {
            return (base, sign * offset);
        }
    }
    (expr, 0)
}

//! Makes `all(...)` or `none(...)` over the elements of a path a condition on each step of its search.
//!
//! That is how such a condition chooses a shortest path. It is also done for a long range, where listing the paths that
//! fail it might never end.

use datafusion_cypher_parser::ast::{self, ExprKind as Syntax, Quantifier, UnaryOp};
use datafusion_cypher_udfs::Function;
use itertools::Itertools;

use super::paths::{Path, Shape, TypedHop};
use super::shortest::{Filters, Written};
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::plan::{Expr, PatternHop, Var};

/// Up to this many hops, testing the paths that are found costs less than testing every relationship first.
const SHORT_RANGE: u64 = 3;

/// A list of a pattern's elements, and the variables that stand for its items during the search.
struct Items {
    list: Var,
    /// Each with the position of the range in whose steps it has a value. Without one, it is a variable of the pattern.
    variables: Vec<(Option<usize>, Var)>,
    only_saves_time: bool,
}

impl Binder<'_> {
    /// Whether the condition was such a one, and has been added.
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
        let lists = shape.paths.iter().flat_map(|path| lists_of(path, written, &shape.hops)).collect_vec();
        if lists.is_empty() {
            return Ok(false);
        }
        let list = self.expr(&iteration.list)?.as_variable();
        let Some(items) = lists.into_iter().find(|items| Some(items.list) == list) else { return Ok(false) };

        let (warnings, mut conditions) = (self.output.warnings.len(), Vec::new());
        for &(range, item) in &items.variables {
            let before = self.output.warnings.len();
            let mut condition = self.condition_on(item, iteration)?;
            if negated {
                condition = self.call(Function::Not, vec![condition])?;
            }
            // A property that only some of the elements lack is no mistake.
            if !conditions.is_empty() {
                self.output.warnings.truncate(before);
            }
            let mut reads = condition.free_variables();
            reads.remove(&item);
            // It would be tested before the conditions that may guard it, or on the whole graph for each row that it reads.
            let is_risky =
                condition.constants_that_can_fail().is_none() || !condition.is_deterministic() || !reads.is_empty();
            if items.only_saves_time && is_risky || shape.paths.iter().any(|path| !path.outputs.is_disjoint(&reads)) {
                self.output.warnings.truncate(warnings);
                return Ok(false);
            }
            conditions.push((range, condition));
        }
        for (range, condition) in conditions {
            match range.and_then(|range| shape.hops[range].step_conditions()) {
                Some(on_each_step) => on_each_step.push(condition),
                None if items.only_saves_time => filters.early.push(condition),
                None => filters.place(condition, written, shape)?,
            }
        }
        Ok(true)
    }
}

/// The lists whose items a condition written there can be moved to.
fn lists_of(path: &Path, written: Written, hops: &[TypedHop]) -> Vec<Items> {
    let mut lists = Vec::new();
    let mut add = |hop: &PatternHop, within: std::ops::Range<usize>, groups: &[(Var, Var)]| {
        let Some(range) = &hop.range else { return };
        let only_saves_time = path.selector.is_none() && range.max.is_none_or(|max| max > SHORT_RANGE);
        if !only_saves_time && !path.is_steered_by(written) {
            return;
        }
        let steps = within.clone().flat_map(|index| hops[index].steps().into_iter().map(move |step| (index, step)));
        let (relationships, mut nodes): (Vec<_>, Vec<_>) = steps
            .map(|(index, (relationship, node))| {
                let range = hops[index].plan.range.as_ref().map(|_| index);
                ((range, relationship), (range, node))
            })
            .unzip();
        nodes.push((None, hop.left));
        let groups = groups.iter().map(|&(list, element)| (list, vec![(Some(within.start), element)]));
        for (list, variables) in [(hop.var, relationships), (range.nodes, nodes)].into_iter().chain(groups) {
            lists.push(Items { list, variables, only_saves_time });
        }
    };
    for index in path.hops.clone() {
        let groups = hops[index].groups.iter().map(|group| (group.list, group.element)).collect_vec();
        add(&hops[index].plan, index..index + 1, &groups);
    }
    if let Some(whole) = &path.whole {
        add(&whole.hop, path.hops.clone(), &[]);
    }
    lists
}

impl TypedHop {
    /// The relationship and the node to its right, for each hop of one repetition.
    fn steps(&self) -> Vec<(Var, Var)> {
        match (&self.body, &self.each_step) {
            (Some(body), _) => body.hops.iter().map(|hop| (hop.var, hop.right)).collect(),
            (_, Some(step)) => vec![(step.relationship, step.right)],
            _ => vec![(self.plan.var, self.plan.right)],
        }
    }

    fn step_conditions(&mut self) -> Option<&mut Vec<Expr>> {
        let of_body = self.body.as_mut().map(|body| &mut body.conditions);
        of_body.or(self.each_step.as_mut().map(|step| &mut step.conditions))
    }
}

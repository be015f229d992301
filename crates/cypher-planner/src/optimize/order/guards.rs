//! Keeps an error to the rows that reach it, while the rest of a region is reordered.
//!
//! A condition that can fail runs *in place*: after the patterns and the conditions that are written before it. So that
//! it still drops rows early, a lenient copy, which is true where it would fail, runs as soon as its variables are bound.
//!
//! ```text
//! Match (a)-->(b); Filter 10 / a.x > 1   =>   Scan a; Filter true_or_error(10 / a.x > 1); Expand b; Filter 10 / a.x > 1
//! ```
//! A hop range is searched over the relationships that pass such a copy of its step filter, and the paths found are
//! checked in place.

use std::collections::HashMap;
use std::rc::Rc;

use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Type};

use super::condition::{Condition, Role};
use super::region::Region;
use super::sequence::Orderer;
use crate::Result;
use crate::plan::{Expr, Leniency, PathMode, PatternHop, Step, StepFilter, Var, VarSet, Variables};

/// A filter, and what is written before it in its region.
pub(super) struct WrittenFilter {
    pub predicate: Expr,
    /// The new variables of the patterns.
    pub after: Rc<VarSet>,
    /// How many hops.
    pub hops: usize,
    pub checks_steps: bool,
}

/// The connected components of what is written so far. Hops and conditions connect variables, and so does the input.
#[derive(Default)]
pub(super) struct Components {
    /// A union-find forest.
    parents: HashMap<Var, Var>,
    hops: usize,
}

impl Components {
    fn root(&self, mut var: Var) -> Var {
        while let Some(parent) = self.parents.get(&var) {
            var = *parent;
        }
        var
    }

    fn connect(&mut self, variables: impl IntoIterator<Item = Var>) {
        let roots: VarSet = variables.into_iter().map(|var| self.root(var)).collect();
        self.parents.extend(roots.iter().skip(1).filter_map(|root| Some((*root, *roots.first()?))));
    }
}

/// Where a filter is written, for working out when its operands may be computed.
pub(super) struct Context<'a> {
    pub region: &'a Region,
    after: &'a VarSet,
    components: &'a Components,
}

impl Context<'_> {
    /// What must be bound before `operand` is computed to look a node up or to join on. If it can fail, that is all
    /// that could drop its row, short of the other side having no rows at all.
    pub fn needs_of(&self, operand: &Expr) -> VarSet {
        let reads = operand.free_variables();
        let mut needs = self.region.sources(reads.clone());
        if operand.can_fail() || self.region.place_of_definitions(&reads).is_some() {
            let roots: VarSet = needs.iter().map(|var| self.components.root(*var)).collect();
            let written = self.after.iter().chain(self.region.given.first());
            needs.extend(written.filter(|var| roots.contains(&self.components.root(**var))));
        }
        needs
    }
}

impl Region {
    /// Adds the filters as conditions, with the copies and checks that those need which can fail.
    pub fn add_filters(&mut self, filters: Vec<WrittenFilter>, orderer: &Orderer) -> Result<()> {
        let mut components = Components::default();
        components.connect(self.given.iter().copied());
        for filter in filters {
            orderer.slot.check()?;
            for hop in self.hops.iter().take(filter.hops).skip(components.hops) {
                let ends = [hop.pattern.left, hop.pattern.right];
                components.connect(hop.pattern.outputs().chain(ends).chain(hop.needs.iter().copied()));
            }
            components.hops = components.hops.max(filter.hops);
            let context = Context { region: self, after: &filter.after, components: &components };
            let conditions = conditions_for(&filter, &context, orderer)?;
            for condition in &conditions {
                components.connect(condition.needs.iter().copied());
                // Without a copy that runs early, it guards later conditions only once all of this is bound.
                if let (Role::Plain, Some(after)) = (condition.role, &condition.after) {
                    components.connect(condition.needs.iter().chain(after.iter()).copied());
                }
            }
            self.conditions.extend(conditions);
        }
        Ok(())
    }
}

/// One condition, or a lenient one and its check.
fn conditions_for(filter: &WrittenFilter, context: &Context, orderer: &Orderer) -> Result<Vec<Condition>> {
    let (WrittenFilter { predicate, after, checks_steps, .. }, region) = (filter, context.region);
    let mut written = Condition::new(predicate.clone(), context, orderer)?;
    if !predicate.can_fail() {
        return Ok(vec![written]);
    }
    let after = Some(Rc::clone(after));
    let has_more_to_match = !region.nodes.is_empty() && (!region.given.is_empty() || region.new.len() > 1);
    if !has_more_to_match || !predicate.can_be_lenient() {
        return Ok(vec![Condition { after, checks_steps: *checks_steps, ..written }]);
    }
    if let Some(constants) = predicate.constants_that_can_fail() {
        // The check then reads no variable, so it does not keep a part of the pattern from being counted.
        let check = Condition::new(Expr::true_unless_one_fails(constants)?, context, orderer)?;
        written.role = Role::Lenient { is_exact: true };
        return Ok(vec![written, Condition { after, role: Role::Check, selectivity: 1.0, ..check }]);
    }
    if !orderer.statistics.backend.runs_lenient_filters() {
        return Ok(vec![Condition { after, ..written }]);
    }
    let copy = Condition { role: Role::Lenient { is_exact: false }, sargables: Vec::new(), ..written.clone() };
    Ok(vec![copy, Condition { after, role: Role::Check, ..written }])
}

/// Makes a step filter that can fail lenient, and returns the check for the paths that are then found.
pub(super) fn defer_step_errors(hop: &mut PatternHop, variables: &mut Variables) -> Result<Option<Expr>> {
    let Some(range) = &mut hop.range else { return Ok(None) };
    let is_risky = |filter: &&StepFilter| filter.predicate.can_fail() && filter.predicate.is_deterministic();
    let Some(filter) = range.each_step.as_ref().filter(is_risky).cloned() else { return Ok(None) };
    let lenient =
        |leniency| Some(StepFilter { predicate: filter.predicate.clone().lenient(leniency), ..filter.clone() });
    if filter.predicate.can_be_lenient() {
        // A path of no steps reaches no constant.
        if let Some(constants) = filter.predicate.constants_that_can_fail().filter(|_| range.min > 0) {
            range.each_step = lenient(Leniency::Batch);
            return Expr::true_unless_one_fails(constants).map(Some);
        }
        range.each_step = lenient(Leniency::Row);
    } else if range.search == PathMode::Trails && range.max.is_some() {
        range.each_step = None;
    } else {
        // Without the filter the search might not end, or choose another path.
        return Ok(None);
    }

    let position = variables.declare("position", Type::Integer);
    let item = |list: Var| Expr::call(Function::Index, vec![variables.expr(list), variables.expr(position)]);
    let named =
        |name| Function::named(name).ok_or_else(|| CypherError::new(ErrorKind::Internal, "PlanningFault", name));
    let count = Expr::call(Function::Size, vec![variables.expr(hop.var)])?;
    let last = Expr::call(Function::Subtract, vec![count, Expr::literal(1)])?;
    let later_nodes = Expr::call(named("tail")?, vec![variables.expr(range.nodes)])?;
    let rejected_steps = vec![
        Step::Unwind(position, Expr::call(named("range")?, vec![Expr::literal(0), last])?),
        Step::Define(filter.left, item(range.nodes)?),
        Step::Define(filter.relationship, item(hop.var)?),
        Step::Define(filter.right, Expr::call(Function::Index, vec![later_nodes, variables.expr(position)])?),
        Step::Filter(filter.predicate.into_is_not_true()?),
    ];
    Expr::call(Function::Not, vec![Expr::exists(rejected_steps)]).map(Some)
}

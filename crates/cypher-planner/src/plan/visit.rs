//! Walks over expressions and steps, and the variables that they read and bind.

use std::collections::BTreeSet;

use recursive::recursive;

use super::{Expr, ExprKind, GroupPrefilter, IndexSearch, Iteration, Lookup, PathWalk, Step, SubqueryKind, Var};

pub(crate) type VarSet = BTreeSet<Var>;

/// One body serves shared and mutable walks, so that the two cannot drift apart.
macro_rules! parts {
    ($children:ident, $expressions:ident, $lists:ident, $iter:ident, $chains:ident, $($mutable:tt)?) => {
        impl Expr {
            /// The operands. A subquery has none: its expressions belong to its steps.
            pub fn $children(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                match &$($mutable)? self.kind {
                    ExprKind::Call(_, arguments) => arguments.$iter().collect(),
                    ExprKind::Element(_, operand) | ExprKind::Lenient(_, operand) => vec![operand],
                    ExprKind::Iterate { list, body, .. } => match &$($mutable)? **body {
                        Iteration::Comprehension { filter: Some(filter), map } => vec![list, filter, map],
                        Iteration::Comprehension { filter: None, map } => vec![list, map],
                        Iteration::Quantify(_, predicate) => vec![list, predicate],
                        Iteration::Fold { initial, step, .. } => vec![list, initial, step],
                    },
                    _ => Vec::new(),
                }
            }
        }

        impl Step {
            /// Its expressions over its own input.
            pub fn $expressions(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                match self {
                    Step::Filter(expr) | Step::Define(_, expr) | Step::Unwind(_, expr) => vec![expr],
                    Step::Match(pattern) => (pattern.hops.$iter())
                        .flat_map(|hop| &$($mutable)? hop.range)
                        .flat_map(|range| &$($mutable)? range.each_step)
                        .map(|filter| &$($mutable)? filter.predicate)
                        .collect(),
                    Step::Aggregate { aggregates, .. } => {
                        aggregates.$iter().flat_map(|(_, aggregate)| &$($mutable)? aggregate.arguments).collect()
                    }
                    Step::Search(_, search) => {
                        let IndexSearch { query, options, .. } = &$($mutable)? **search;
                        std::iter::once(query).chain(options.$iter().map(|(_, value)| value)).collect()
                    }
                    Step::Call(call) => {
                        let super::GraphCall { arguments, among, .. } = &$($mutable)? **call;
                        arguments.$iter().map(|(_, value)| value).chain(among).collect()
                    }
                    Step::Sort(keys) => keys.$iter().map(|key| &$($mutable)? key.expr).collect(),
                    Step::TopKPrefilter(key, _) => vec![&$($mutable)? key.expr],
                    Step::GroupPrefilter(GroupPrefilter { key, counted, .. }) => {
                        std::iter::once(&$($mutable)? key.expr).chain(counted).collect()
                    }
                    Step::FirstGroups { condition, .. } => vec![condition],
                    Step::Seek(seek) => vec![&$($mutable)? seek.probe],
                    Step::Join(join) => join.keys.$iter().map(|(input, _)| input).collect(),
                    _ => Vec::new(),
                }
            }

            /// The lists of steps directly inside it, but for those in its expressions.
            pub fn $lists(&$($mutable)? self) -> Vec<&$($mutable)? Vec<Step>> {
                match self {
                    Step::Apply { steps, .. } | Step::Lookup(Lookup { steps, .. }) => vec![steps],
                    Step::Union { branches, .. } => branches.$iter().map(|(steps, _)| steps).collect(),
                    Step::Join(join) => vec![&$($mutable)? join.steps],
                    Step::FactorizedCount(factor) => vec![&$($mutable)? factor.steps],
                    Step::Match(pattern) => (pattern.hops.$iter())
                        .flat_map(|hop| &$($mutable)? hop.range)
                        .flat_map(|range| range.$chains())
                        .map(|chain| &$($mutable)? chain.steps)
                        .collect(),
                    Step::Paths(walk) => {
                        let PathWalk { edges, range, .. } = &$($mutable)? **walk;
                        let chains = range.$chains().map(|chain| &$($mutable)? chain.steps);
                        edges.$iter().map(|edges| &$($mutable)? edges.steps).chain(chains).collect()
                    }
                    _ => Vec::new(),
                }
            }
        }
    };
}

parts!(children, expressions, lists, iter, chains,);
parts!(children_mut, expressions_mut, lists_mut, iter_mut, chains_mut, mut);

impl Expr {
    /// Whether `test` holds for it or anything inside it, subqueries included.
    #[recursive]
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        test(self)
            || match &self.kind {
                ExprKind::Subquery(_, steps) => any_expression(steps, test),
                _ => self.children().into_iter().any(|child| child.any(test)),
            }
    }

    /// For a lambda, how many of its first children are evaluated once, before its loop.
    pub fn children_outside_loop(&self) -> Option<usize> {
        let ExprKind::Iterate { body, .. } = &self.kind else { return None };
        Some(if matches!(**body, Iteration::Fold { .. }) { 2 } else { 1 })
    }

    /// The variables that it reads and does not bind. A pattern's new nodes look like bound ones, so they are
    /// included: compare with the variables in scope.
    pub fn free_variables(&self) -> VarSet {
        let mut variables = VarSet::new();
        self.add_free_variables(&mut variables);
        variables
    }

    #[recursive]
    fn add_free_variables(&self, variables: &mut VarSet) {
        self.children().into_iter().for_each(|child| child.add_free_variables(variables));
        match &self.kind {
            ExprKind::Variable(var) => {
                variables.insert(*var);
            }
            ExprKind::Iterate { item, body, .. } => {
                variables.remove(item);
                if let Iteration::Fold { accumulator, .. } = &**body {
                    variables.remove(accumulator);
                }
            }
            ExprKind::Subquery(kind, steps) => variables.extend(live_before(steps, kind.reads().into_iter().collect())),
            _ => {}
        }
    }

    pub fn is_deterministic(&self) -> bool {
        !self.any(&mut |expr| matches!(&expr.kind, ExprKind::Call(function, _) if !function.is_deterministic()))
    }
}

impl SubqueryKind {
    pub fn reads(self) -> Option<Var> {
        match self {
            Self::Collect(var) | Self::MultiplicitySum(var) => Some(var),
            Self::Exists | Self::Count => None,
        }
    }
}

impl Step {
    /// The variables that it gives values to.
    #[recursive]
    pub fn binds(&self) -> Vec<Var> {
        match self {
            Self::Match(pattern) => {
                let nodes = pattern.nodes.iter().map(|node| node.var);
                nodes.chain(pattern.hops.iter().flat_map(|hop| hop.outputs())).collect()
            }
            Self::Define(var, _) | Self::Unwind(var, _) | Self::Search(var, _) => vec![*var],
            Self::Aggregate { aggregates, .. } => aggregates.iter().map(|(var, _)| *var).collect(),
            Self::Apply { steps, .. } | Self::Lookup(Lookup { steps, .. }) => {
                steps.iter().flat_map(Self::binds).collect()
            }
            Self::Join(join) => join.steps.iter().flat_map(Self::binds).collect(),
            Self::Call(call) => call.outputs.iter().map(|(_, var)| *var).collect(),
            Self::Union { outputs, .. } => outputs.clone(),
            Self::Scan(node) => vec![node.var],
            Self::Seek(seek) => vec![seek.node.var],
            Self::Expand(expansion) => {
                let target = (!expansion.target_is_bound).then_some(expansion.target);
                expansion.legs.iter().map(|leg| leg.relationship).chain(target).collect()
            }
            Self::Paths(walk) => {
                let target = (!walk.target_is_bound).then_some(walk.target.var);
                [walk.relationships].into_iter().chain(walk.range.outputs()).chain(target).chain(walk.count).collect()
            }
            Self::FactorizedCount(factor) => vec![factor.product],
            Self::PartialCount { total, .. } => vec![*total],
            Self::Filter(_)
            | Self::Sort(_)
            | Self::Slice { .. }
            | Self::FirstGroups { .. }
            | Self::TopKPrefilter(..)
            | Self::GroupPrefilter(_)
            | Self::DispatchMorsels(_) => Vec::new(),
        }
    }

    /// Turns the variables needed after it into those needed before it.
    #[recursive]
    pub fn make_live(&self, live: &mut VarSet) {
        if let Self::Lookup(lookup) = self {
            live.extend(&lookup.keys);
            lookup.steps.iter().rev().for_each(|step| step.make_live(live));
            live.extend(&lookup.keys);
        } else if let Self::Apply { steps, .. } | Self::Join(super::Join { steps, .. }) = self {
            if let Self::Join(join) = self {
                join.keys.iter().for_each(|(_, side)| side.add_free_variables(live));
            }
            steps.iter().rev().for_each(|step| step.make_live(live));
        } else {
            for var in self.binds() {
                live.remove(&var);
            }
        }
        self.expressions().into_iter().for_each(|expr| expr.add_free_variables(live));
        match self {
            Self::Match(pattern) => {
                live.extend(pattern.nodes.iter().map(|node| node.var));
                let chains = pattern.hops.iter().flat_map(|hop| &hop.range).flat_map(|range| range.chains());
                live.extend(chains.flat_map(|chain| chain.reads()));
            }
            Self::FirstGroups { key, .. } => live.extend([key]),
            Self::Aggregate { keys, .. } | Self::GroupPrefilter(GroupPrefilter { groups: keys, .. }) => {
                live.extend(keys)
            }
            Self::DispatchMorsels(node) => live.extend(*node),
            Self::PartialCount { node, multiplicity, .. } => live.extend(multiplicity.iter().chain([node])),
            Self::Union { branches, .. } => {
                for (steps, outputs) in branches {
                    live.extend(live_before(steps, outputs.iter().copied().collect()));
                }
            }
            Self::Expand(expansion) => {
                live.extend(expansion.legs.iter().flat_map(|leg| leg.differs_from.iter().chain([&leg.from])));
                live.extend(&expansion.target_differs_from);
                live.extend(expansion.neighbours.iter().map(|neighbour| neighbour.from));
                live.extend(expansion.target_is_bound.then_some(expansion.target));
            }
            Self::Paths(walk) => {
                live.insert(walk.from);
                live.extend(walk.target_is_bound.then_some(walk.target.var));
                live.extend(walk.edges.iter().flat_map(|edges| live_before(&edges.steps, VarSet::new())));
                live.extend(walk.range.chains().flat_map(|chain| live_before(&chain.steps, chain.elements())));
            }
            Self::FactorizedCount(factor) => {
                live.extend(factor.multiplicity);
                live.extend(live_before(&factor.steps, factor.inner_multiplicity.into_iter().collect()));
            }
            _ => {}
        }
    }
}

/// The variables that `steps` need from their input, when `live` are needed after them.
pub(crate) fn live_before(steps: &[Step], mut live: VarSet) -> VarSet {
    steps.iter().rev().for_each(|step| step.make_live(&mut live));
    live
}

/// For each step the variables needed before it, and last those needed after all of them.
pub(crate) fn liveness(steps: &[Step], mut live: VarSet) -> Vec<VarSet> {
    let mut sets = vec![live.clone()];
    for step in steps.iter().rev() {
        step.make_live(&mut live);
        sets.push(live.clone());
    }
    sets.reverse();
    sets
}

/// Whether `test` holds for any expression anywhere in `steps`.
#[recursive]
pub(crate) fn any_expression(steps: &[Step], test: &mut dyn FnMut(&Expr) -> bool) -> bool {
    steps.iter().any(|step| {
        step.expressions().into_iter().any(|expr| expr.any(test))
            || step.lists().into_iter().any(|steps| any_expression(steps, test))
    })
}

/// Whether `test` holds for any step anywhere in `steps`.
#[recursive]
pub(crate) fn any_step(steps: &[Step], test: &dyn Fn(&Step) -> bool) -> bool {
    #[recursive]
    fn inside(expr: &Expr, test: &dyn Fn(&Step) -> bool) -> bool {
        match &expr.kind {
            ExprKind::Subquery(_, steps) => any_step(steps, test),
            _ => expr.children().into_iter().any(|child| inside(child, test)),
        }
    }
    steps.iter().any(|step| {
        test(step)
            || step.lists().into_iter().any(|steps| any_step(steps, test))
            || step.expressions().into_iter().any(|expr| inside(expr, test))
    })
}

type Rewritten = crate::Result<()>;

/// Applies `rewrite` to `steps` and to every list of steps inside them, inner ones first.
#[recursive]
pub(crate) fn rewrite_lists(steps: &mut Vec<Step>, rewrite: &mut dyn FnMut(&mut Vec<Step>) -> Rewritten) -> Rewritten {
    #[recursive]
    fn inside(expr: &mut Expr, rewrite: &mut dyn FnMut(&mut Vec<Step>) -> Rewritten) -> Rewritten {
        match &mut expr.kind {
            ExprKind::Subquery(_, steps) => rewrite_lists(steps, rewrite),
            _ => expr.children_mut().into_iter().try_for_each(|child| inside(child, rewrite)),
        }
    }
    for step in steps.iter_mut() {
        step.lists_mut().into_iter().try_for_each(|steps| rewrite_lists(steps, rewrite))?;
        step.expressions_mut().into_iter().try_for_each(|expr| inside(expr, rewrite))?;
    }
    rewrite(steps)
}

/// Applies `rewrite` to every expression anywhere in `steps`, operands first.
pub(crate) fn rewrite_expressions(steps: &mut Vec<Step>, rewrite: &mut dyn FnMut(&mut Expr) -> Rewritten) -> Rewritten {
    #[recursive]
    fn upward(expr: &mut Expr, rewrite: &mut dyn FnMut(&mut Expr) -> Rewritten) -> Rewritten {
        expr.children_mut().into_iter().try_for_each(|child| upward(child, rewrite))?;
        rewrite(expr)
    }
    rewrite_lists(steps, &mut |steps| {
        steps.iter_mut().flat_map(Step::expressions_mut).try_for_each(|expr| upward(expr, rewrite))
    })
}

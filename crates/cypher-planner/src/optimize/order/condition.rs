//! A filter of a region, and what it can do besides filtering.

use std::rc::Rc;

use datafusion_cypher_udfs::{Function, Type};

use super::costs;
use super::guards::Context;
use super::region::Region;
use super::sequence::Orderer;
use crate::plan::{Access, Expr, ExprKind, Leniency, Neighbour, PatternHop, Sought, Step, Var, VarSet};
use crate::{FastPath, Result};

#[derive(Clone)]
pub(super) struct Condition {
    pub predicate: Expr,
    /// The variables of the patterns and the input that it reads.
    pub needs: VarSet,
    /// If it, or a definition that it reads, can fail: it waits for these variables too, and for earlier conditions.
    pub after: Option<Rc<VarSet>>,
    pub role: Role,
    /// Whether it only raises the errors of a step filter.
    pub checks_steps: bool,
    /// For an equality: what must be bound before each side is computed as the key of a join.
    pub key_needs: Vec<VarSet>,
    pub selectivity: f64,
    /// For each row, in the unit of [`costs`].
    pub cost: f64,
    pub pair_test: Option<PairTest>,
    pub sargables: Vec<Sargable>,
}

/// A condition that can fail may be split in two. The lenient one is then listed right before its check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// It is true where it would fail. If it is exact, only constants can fail, and the check drops no row.
    Lenient {
        is_exact: bool,
    },
    Check,
}

/// A condition on two nodes that an expansion can test by itself.
#[derive(Clone)]
pub(super) enum PairTest {
    Differ(Var, Var),
    Adjacent { hop: Box<PatternHop>, negated: bool },
}

/// A sargable form of a condition: one that finds a node by a look-up, instead of testing the nodes of a scan.
#[derive(Clone)]
pub(super) struct Sargable {
    pub node: Var,
    /// Without one, the probe is the node itself.
    pub property: Option<Sought>,
    pub probe: Expr,
    pub any_of: bool,
    pub needs: VarSet,
    /// Every node found satisfies the condition.
    pub is_exact: bool,
}

impl Condition {
    /// It runs as soon as what it reads is there. [`guards`](super::guards) holds it back if it can fail.
    pub fn new(predicate: Expr, context: &Context, orderer: &Orderer) -> Result<Self> {
        let (region, reads) = (context.region, predicate.free_variables());
        let (after, needs) = (region.place_of_definitions(&reads), region.sources(reads));
        let sides = predicate.arguments_of(&Function::Equal).unwrap_or_default();
        let key_needs = sides.iter().map(|side| context.needs_of(side)).collect();

        let mut sargables = sargables(&predicate, context);
        if orderer.allows(FastPath::OrImplications) && after.is_none() {
            sargables.extend(implied_sargables(&predicate, context)?);
        }
        sargables.retain(|sargable| match &sargable.property {
            Some(Sought::Property(name)) => {
                orderer.allows(FastPath::Seek) && orderer.statistics.can_seek(&region.nodes[&sargable.node], name)
            }
            Some(Sought::ElementId) => {
                orderer.allows(FastPath::Seek) && orderer.statistics.has_readable_keys(&region.nodes[&sargable.node])
            }
            None => true,
        });
        let pair_test = pair_test(&predicate, region).filter(|_| orderer.allows(FastPath::Intersect));
        let (selectivity, cost) = (orderer.statistics.selectivity(&predicate), cost(&predicate));
        let (role, checks_steps) = (Role::Plain, false);
        Ok(Self { predicate, needs, after, role, checks_steps, key_needs, selectivity, cost, pair_test, sargables })
    }

    /// The predicate as a filter tests it.
    pub fn test(&self) -> Expr {
        match self.role {
            Role::Lenient { .. } => self.predicate.clone().lenient(Leniency::Batch),
            Role::Plain | Role::Check => self.predicate.clone(),
        }
    }

    /// The other half, if the condition at `index` is one of two.
    pub fn partner(&self, index: usize) -> Option<usize> {
        match self.role {
            Role::Plain => None,
            Role::Lenient { .. } => Some(index + 1),
            Role::Check => Some(index - 1),
        }
    }
}

impl PairTest {
    pub fn touches(&self, node: Var) -> bool {
        match self {
            Self::Differ(a, b) => [*a, *b].contains(&node),
            Self::Adjacent { hop, .. } => [hop.left, hop.right].contains(&node),
        }
    }

    pub fn neighbour_of(hop: &PatternHop, negated: bool, target: Var) -> Neighbour {
        let from = hop.other_end(target);
        Neighbour { from, routes: hop.routes_from(from), negated }
    }
}

/// The two variables of `a <> b`, if they are different variables for nodes.
pub(super) fn as_inequality(predicate: &Expr) -> Option<(Var, Var)> {
    let node = |side: &Expr| side.as_variable().filter(|_| matches!(side.ty, Type::Node(_)));
    let [a, b] = predicate.arguments_of(&Function::NotEqual)? else { return None };
    Some((node(a)?, node(b)?)).filter(|(a, b)| a != b)
}

/// The two halves of `variable:Label`.
pub(super) fn as_label_test(predicate: &Expr) -> Option<(Var, &String)> {
    let ExprKind::Element(Access::HasLabel(label), element) = &predicate.kind else { return None };
    Some((element.as_variable()?, label))
}

fn pair_test(predicate: &Expr, region: &Region) -> Option<PairTest> {
    // Only a node of a pattern is sure not to be null.
    let are_nodes = |a: Var, b: Var| a != b && region.nodes.contains_key(&a) && region.nodes.contains_key(&b);
    if let Some((a, b)) = as_inequality(predicate) {
        return are_nodes(a, b).then_some(PairTest::Differ(a, b));
    }
    let ([Step::Match(pattern)], negated) = predicate.as_exists()? else { return None };
    let ([hop], [_, _]) = (pattern.hops.as_slice(), pattern.nodes.as_slice()) else { return None };
    (hop.range.is_none() && are_nodes(hop.left, hop.right))
        .then(|| PairTest::Adjacent { hop: Box::new(hop.clone()), negated })
}

fn cost(predicate: &Expr) -> f64 {
    let mut cost = costs::FILTER;
    predicate.any(&mut |expr| {
        cost += match expr.kind {
            ExprKind::Subquery(..) | ExprKind::Iterate { .. } => costs::NESTED_LOOP,
            ExprKind::Element(..) if expr.ty == Type::String => costs::FETCH_STRING,
            ExprKind::Element(..) => costs::FETCH,
            _ => 0.0,
        };
        false
    });
    cost
}

fn sargables(predicate: &Expr, context: &Context) -> Vec<Sargable> {
    let region = context.region;
    let sides = match &predicate.kind {
        ExprKind::Call(Function::Equal, sides) => vec![(&sides[0], &sides[1], false), (&sides[1], &sides[0], false)],
        ExprKind::Call(Function::In, sides) if matches!(sides[1].ty, Type::List(_)) => {
            vec![(&sides[0], &sides[1], true)]
        }
        _ => Vec::new(),
    };
    let sargable = |(sought, probe, any_of): (&Expr, &Expr, bool)| {
        let is_text = probe.ty == if any_of { Type::list(Type::String) } else { Type::String };
        let (node, property) = match &sought.kind {
            ExprKind::Element(Access::Property(name), node) => {
                (node.as_variable()?, Some(Sought::Property(name.clone())))
            }
            ExprKind::Element(Access::ElementId, node) if is_text => (node.as_variable()?, Some(Sought::ElementId)),
            _ => (sought.as_variable().filter(|_| !any_of && matches!(probe.ty, Type::Node(_)))?, None),
        };
        let needs = context.needs_of(probe);
        let is_open = region.nodes.contains_key(&node) && region.new.contains(&node) && !needs.contains(&node);
        let is_exact = property != Some(Sought::ElementId);
        is_open.then(|| Sargable { node, property, probe: probe.clone(), any_of, needs, is_exact })
    };
    sides.into_iter().filter_map(sargable).collect()
}

/// `(n.a = x AND ..) OR (n.a = y AND ..)` implies `n.a IN [x, y]`.
fn implied_sargables(predicate: &Expr, context: &Context) -> Result<Vec<Sargable>> {
    let of_branch = |branch: &Expr| -> Vec<Sargable> {
        let parts = branch.arguments_of(&Function::And).unwrap_or(std::slice::from_ref(branch));
        parts
            .iter()
            .flat_map(|part| sargables(part, context))
            .filter(|sargable| sargable.property.is_some() && !sargable.any_of && !sargable.probe.can_fail())
            .collect()
    };
    let branches: Vec<Vec<Sargable>> =
        predicate.arguments_of(&Function::Or).unwrap_or_default().iter().map(of_branch).collect();
    let mut implied = Vec::new();
    for first in branches.first().into_iter().flatten() {
        let is_alike = |sargable: &&Sargable| sargable.node == first.node && sargable.property == first.property;
        let Some(alike) = branches.iter().map(|branch| branch.iter().find(is_alike)).collect::<Option<Vec<_>>>() else {
            continue;
        };
        implied.push(Sargable {
            node: first.node,
            property: first.property.clone(),
            probe: Expr::call(Function::List, alike.iter().map(|sargable| sargable.probe.clone()).collect())?,
            any_of: true,
            needs: alike.iter().flat_map(|sargable| &sargable.needs).copied().collect(),
            is_exact: false,
        });
    }
    Ok(implied)
}

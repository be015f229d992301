//! Finds the hops of one `MATCH` that could use the same relationship.

use datafusion_cypher_udfs::lambda::Quantifier;
use datafusion_cypher_udfs::{Function, Type};
use itertools::Itertools;

use super::condition::as_inequality;
use super::region::Region;
use super::sequence::Orderer;
use crate::plan::{Expr, ExprKind, Iteration, PathMode, PatternHop, Var, Variables};
use crate::{FastPath, Result};

/// Gives fixed hops their relationship-uniqueness constraints, and returns the conditions that keep ranges apart from other hops.
pub(super) fn separate_hops(region: &mut Region, predicates: &[&Expr], orderer: &mut Orderer) -> Result<Vec<Expr>> {
    let mut unequal: Vec<(Var, Var)> = predicates.iter().copied().filter_map(as_inequality).collect();
    let fixed = region.hops.iter().map(|hop| &hop.pattern).filter(|hop| hop.range.is_none());
    unequal.extend(fixed.filter(|hop| orderer.statistics.excludes_loops(&hop.routes)).map(|hop| (hop.left, hop.right)));
    if !orderer.allows(FastPath::ImpliedUniqueness) {
        unequal.clear();
    }
    let mut conditions = Vec::new();
    for (first, second) in (0..region.hops.len()).tuple_combinations() {
        let (a, b) = (&region.hops[first].pattern, &region.hops[second].pattern);
        if region.hops[first].clause != region.hops[second].clause || is_shortest(a) || is_shortest(b) {
            continue;
        }
        let alike = a.routes.iter().any(|route| b.routes.contains(route));
        let opposite = a.routes.iter().any(|route| b.routes.contains(&route.reversed()));
        if a.range.is_some() || b.range.is_some() {
            if alike || opposite {
                conditions.push(disjoint(a, b, orderer.variables)?);
            }
        } else if alike && can_coincide([(a.left, b.left), (a.right, b.right)], &unequal)
            || opposite && can_coincide([(a.left, b.right), (a.right, b.left)], &unequal)
        {
            region.hops[first].distinct_from.push(second);
            region.hops[second].distinct_from.push(first);
        }
    }
    Ok(conditions)
}

/// A shortest path is searched by itself, whatever else its pattern holds.
fn is_shortest(hop: &PatternHop) -> bool {
    hop.range.as_ref().is_some_and(|range| matches!(range.search, PathMode::Shortest | PathMode::AllShortest))
}

/// Whether both pairs of nodes can be equal at once.
fn can_coincide([(a, b), (c, d)]: [(Var, Var); 2], unequal: &[(Var, Var)]) -> bool {
    let pairs_touch = [a, b].iter().any(|var| [c, d].contains(var));
    let classes: &[&[Var]] = if pairs_touch { &[&[a, b, c, d]] } else { &[&[a, b], &[c, d]] };
    !classes.iter().any(|class| unequal.iter().any(|(x, y)| class.contains(x) && class.contains(y)))
}

fn disjoint(a: &PatternHop, b: &PatternHop, variables: &mut Variables) -> Result<Expr> {
    let (range, other) = if a.range.is_some() { (a, b) } else { (b, a) };
    let (walked, other) = (variables.expr(range.var), variables.expr(other.var));
    let Type::List(item_type) = &other.ty else {
        return Expr::call(Function::Not, vec![Expr::call(Function::In, vec![other, walked])?]);
    };
    let item = variables.declare("relationship", Type::clone(item_type));
    let is_shared = Expr::call(Function::In, vec![variables.expr(item), walked])?;
    let body = Box::new(Iteration::Quantify(Quantifier::None, is_shared));
    Ok(Expr { kind: ExprKind::Iterate { item, list: Box::new(other), body }, ty: Type::Boolean })
}

//! Keeps `OPTIONAL MATCH`es that are only aggregated with `DISTINCT` from multiplying each other's rows.
//!
//! ```text
//! Optional { (p)-->(a) }                                 Aggregate by p
//! Optional { (p)-->(b) }                            =>   Define m = COUNT { (p)-->(a); Distinct a }
//! Aggregate m = count(DISTINCT a),                       Define l = COLLECT { (p)-->(b); Distinct b }
//!           l = collect(DISTINCT b) by p
//! ```
//! Where the keys do not tell `p`, the lists are collected for each row and unwound side by side, so that a row becomes
//! as many as their lengths add up to. It is valid when no aggregate counts duplicates, and nothing else reads a match.

use datafusion_cypher_udfs::{Aggregator, Function, Type};

use crate::Result;
use crate::plan::{Aggregate, Expr, ExprKind, Step, SubqueryKind, Var, VarSet, Variables, any_expression, live_before};

/// `steps` have no outer row.
pub(super) fn split_optionals(steps: &mut Vec<Step>, variables: &mut Variables) -> Result<()> {
    let mut bound = VarSet::new();
    // The optional matches since the last step that is no definition: where each is, and its new variables.
    let mut run: Vec<(usize, VarSet)> = Vec::new();
    for mut step in std::mem::take(steps) {
        let mut later = Vec::new();
        match &mut step {
            Step::Apply { steps: inner, optional: true }
                if !any_expression(inner, &mut |expr| !expr.is_deterministic()) =>
            {
                run.push((
                    steps.len(),
                    inner.iter().flat_map(Step::binds).filter(|var| !bound.contains(var)).collect(),
                ));
            }
            Step::Define(_, value) if value.is_deterministic() => {}
            Step::Aggregate { keys, aggregates }
                if run.len() > 1 && aggregates.iter().all(|(_, call)| ignores_duplicates(call)) =>
            {
                let mut splitter = Splitter { keys, aggregates, variables, later: &mut later, lists: Vec::new() };
                while let Some((position, new)) = run.pop() {
                    splitter.split(steps, position, &new, &bound)?;
                }
                splitter.unwind_lists(steps)?;
            }
            _ => run.clear(),
        }
        for step in std::iter::once(step).chain(later) {
            bound.extend(step.binds());
            steps.push(step);
        }
    }
    Ok(())
}

fn ignores_duplicates(call: &Aggregate) -> bool {
    let is_extreme = matches!(call.function, Aggregator::Min | Aggregator::Max);
    matches!(&call.arguments[..], [value] if value.is_deterministic()) && (call.distinct || is_extreme)
}

struct Splitter<'a> {
    keys: &'a [Var],
    aggregates: &'a mut Vec<(Var, Aggregate)>,
    variables: &'a mut Variables,
    /// The steps that go after the grouping.
    later: &'a mut Vec<Step>,
    /// Aggregates that read the items of a list, with the list's definition.
    lists: Vec<(Var, Expr)>,
}

impl Splitter<'_> {
    /// Takes the optional match at `position` out, if only aggregates read its `new` variables.
    fn split(&mut self, steps: &mut Vec<Step>, position: usize, new: &VarSet, bound: &VarSet) -> Result<()> {
        let mut read_later = live_before(&steps[position + 1..], self.keys.iter().copied().collect());
        let subqueries = self.lists.iter().map(|(_, list)| list).chain(self.later.iter().flat_map(Step::expressions));
        read_later.extend(subqueries.flat_map(Expr::free_variables));
        if !read_later.is_disjoint(new) {
            return Ok(());
        }
        let optional = steps.remove(position);
        let is_reader = |(_, call): &mut (Var, Aggregate)| !call.arguments[0].free_variables().is_disjoint(new);
        for (var, call) in self.aggregates.extract_if(.., is_reader).collect::<Vec<_>>() {
            let (item, inner) = self.distinct_values(&optional, &call.arguments[0], new)?;
            let read = &(&live_before(&inner, VarSet::new()) & bound) - new;
            let list_type = Type::list(self.variables.ty(item).clone());
            let collect = |inner| Expr { kind: ExprKind::Subquery(SubqueryKind::Collect(item), inner), ty: list_type };
            let is_one_for_a_group = !self.keys.is_empty() && read.iter().all(|var| self.keys.contains(var));
            match call.function {
                Aggregator::Count if is_one_for_a_group => self.later.push(Step::Define(var, Expr::count(inner))),
                Aggregator::Collect if is_one_for_a_group => self.later.push(Step::Define(var, collect(inner))),
                _ => {
                    self.lists.push((var, collect(inner)));
                    self.aggregates.push((var, call));
                }
            }
        }
        Ok(())
    }

    /// The steps that give each value of `value` once, but for null, and the variable that holds it.
    fn distinct_values(&mut self, optional: &Step, value: &Expr, new: &VarSet) -> Result<(Var, Vec<Step>)> {
        let element = value.as_variable().or(value.as_property().map(|(element, _)| element));
        let mut steps = match optional {
            // The row without a match would give a null.
            Step::Apply { steps, .. } if element.is_some_and(|element| new.contains(&element)) => steps.clone(),
            _ => vec![optional.clone()],
        };
        let item = self.variables.declare("item", value.ty.clone());
        steps.push(Step::Define(item, value.clone()));
        steps.push(Step::Filter(Expr::call(Function::IsNotNull, vec![self.variables.expr(item)])?));
        steps.push(Step::Aggregate { keys: vec![item], aggregates: Vec::new() });
        Ok((item, steps))
    }

    fn unwind_lists(self, steps: &mut Vec<Step>) -> Result<()> {
        let Some(range) = Function::named("range").filter(|_| !self.lists.is_empty()) else { return Ok(()) };
        let (place, mut last) = (self.variables.declare("place", Type::Integer), Expr::literal(0));
        for (result, subquery) in self.lists {
            let list = self.variables.declare("values", subquery.ty.clone());
            steps.push(Step::Define(list, subquery));
            let list = self.variables.expr(list);
            last = Expr::call(Function::Add, vec![last, Expr::call(Function::Size, vec![list.clone()])?])?;
            for (_, call) in self.aggregates.iter_mut().filter(|(var, _)| *var == result) {
                call.arguments[0] = Expr::call(Function::Index, vec![list.clone(), self.variables.expr(place)])?;
            }
        }
        steps.push(Step::Unwind(place, Expr::call(range, vec![Expr::literal(0), last])?));
        Ok(())
    }
}

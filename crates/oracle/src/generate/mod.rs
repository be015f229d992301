//! Seeded graphs and queries.

mod clause;
mod condition;
mod expr;
mod guard;
mod path_forms;
mod pattern;
mod random;
mod shape;
mod tables;
mod witness;

use std::collections::HashMap;

pub use random::Random;
pub use tables::tables;

use crate::check::Case;
use crate::interpret::{Answer, Graph, answer};
use crate::tree::{Expr, Name, Type};
use crate::value::Value;

const DRAWS_OF_ONE_KIND: usize = 120;
const ATTEMPTS_AT_ONE_KIND: usize = 10;

/// Words that a query must have. Without this, the simple queries that find rows most often would crowd out the rest.
#[rustfmt::skip]
const TOPICS: &[&[&str]] = &[
    &[], &[], &[], &["EXISTS {"], &["NOT EXISTS {"], &["COUNT {"], &["COLLECT {"], &["CALL "], &["CALL ", "LIMIT"],
    &["CALL ", "count("], &["UNION"], &["OPTIONAL MATCH", "WHERE"], &["OPTIONAL MATCH", "count("], &["collect(", "UNWIND l"],
    &["collect(", "IN l"], &[" <> n", "count("], &["NOT (n", "count("], &["), (", "count(*)"], &["*1..", "DISTINCT"],
    &[" OR "], &[" | "], &[" WHERE ", "]->{"], &["SHORTEST "], &["){"],
];

#[cfg(test)]
pub fn case(random: &mut Random, graph: &Graph, most_clauses: usize) -> (Case, [Answer; 2]) {
    case_of(random, graph, most_clauses, false)
}

/// A query with the right answers to its two runs. Few are kept in which some clause finds nothing.
///
/// With `only_paths`, every random `MATCH` has a quantified group, a selector or a match mode.
pub fn case_of(random: &mut Random, graph: &Graph, most_clauses: usize, only_paths: bool) -> (Case, [Answer; 2]) {
    // Where there is little to find, asking for rows would leave only queries that do not read the graph.
    let dry_chance = if graph.relationships.len() < 3 { 70 } else { 12 };
    loop {
        let (clauses, fuel) = (random.pick(&[1, 1, 1, 2, 2, 2, 3, 3, 4, 5]), random.pick(&[0, 2, 4, 8, 14]));
        let (clauses, fuel) = (clauses.min(most_clauses.max(1)), fuel * most_clauses.min(5) / 5);
        let (labelled, may_run_dry, topic) =
            (random.pick(&[15, 45, 80]), random.percent(dry_chance), random.pick(TOPICS));
        let (divisions, shape) = (random.pick(&[0, 0, 25, 50]), random.percent(30).then(|| random.pick(shape::SHAPES)));
        let (topic, fuel) = (if shape.is_some() { &[] } else { topic }, if divisions > 0 { fuel + 4 } else { fuel });
        let (topic, shape): (&[&str], _) = if only_paths { (&["MATCH "], None) } else { (topic, shape) };
        let draw = |_| {
            let mut generator = Generator {
                random,
                graph,
                witnesses: HashMap::new(),
                names: 0,
                fuel,
                labelled,
                divisions,
                path_forms: if only_paths { 100 } else { 6 },
                guarded: Vec::new(),
                parameters: Default::default(),
            };
            let query = match shape {
                Some(shape) => generator.shaped(shape)?,
                None => generator.statement(clauses),
            };
            let text = query.to_string();
            let fits = topic.iter().all(|words| text.contains(words)) && (divisions == 0 || text.contains(" / "));
            fits.then_some(Case { query, parameters: generator.parameters })
        };
        for case in (0..DRAWS_OF_ONE_KIND).filter_map(draw).take(ATTEMPTS_AT_ONE_KIND) {
            if let Ok(first) = answer(graph, &case.query, &case.parameters[0])
                && (may_run_dry || !first.ran_dry)
                && let Ok(second) = answer(graph, &case.query, &case.parameters[1])
                && !((first.ran_dry || second.ran_dry) && guard::may_look_up_a_quotient(&case.query))
            {
                return (case, [first, second]);
            }
        }
    }
}

struct Generator<'a> {
    random: &'a mut Random,
    graph: &'a Graph,
    /// For the number of a node's variable, a node that it may match.
    witnesses: HashMap<usize, usize>,
    names: usize,
    /// What is left for nesting. Without it expressions are leaves.
    fuel: usize,
    /// The chance that a node or a hop names a label or a type.
    labelled: usize,
    /// The chance that an integer is a quotient, and that a condition is a guard.
    divisions: usize,
    /// The chance that a `MATCH` has a quantified group, a selector or a match mode.
    path_forms: usize,
    /// The integers that a condition compares with zero, each with the variable that it reads.
    guarded: Vec<(Name, Expr)>,
    parameters: [Vec<Value>; 2],
}

impl Generator<'_> {
    fn fresh(&mut self, ty: Type) -> Name {
        self.names += 1;
        Name(ty, self.names)
    }

    fn spend(&mut self, fuel: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(fuel)?;
        Some(())
    }

    fn name(&mut self, ty: Type, scope: &[Name]) -> Option<Name> {
        let names: Vec<Name> = scope.iter().copied().filter(|name| name.0 == ty).collect();
        // The latest names are those of the innermost subquery, which should have a say in it.
        let from = if self.random.percent(40) { names.len().saturating_sub(2) } else { 0 };
        self.random.try_pick(&names[from..])
    }

    fn variable(&mut self, ty: Type, scope: &[Name]) -> Option<Expr> {
        self.name(ty, scope).map(Expr::Variable)
    }

    /// A literal, or a parameter with one value for the first run and another for the second.
    fn constant(&mut self, draw: impl Fn(&mut Random) -> Value) -> Expr {
        if self.random.percent(75) {
            return Expr::Literal(draw(self.random));
        }
        self.parameters.iter_mut().for_each(|values| values.push(draw(self.random)));
        Expr::Parameter(self.parameters[0].len() - 1)
    }

    /// An expression that is seldom a constant.
    fn varying(&mut self, ty: Type, scope: &[Name]) -> Option<Expr> {
        self.retry(|generator| {
            let expr = generator.expr(ty, scope)?;
            (!matches!(expr, Expr::Literal(_) | Expr::Parameter(_)) || generator.random.percent(8)).then_some(expr)
        })
    }

    /// The first success among a few tries.
    fn retry<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Option<T>) -> Option<T> {
        (0..12).find_map(|_| attempt(self))
    }
}

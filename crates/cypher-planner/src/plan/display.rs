//! The graph plan as text, for `EXPLAIN`.

use datafusion_cypher_udfs::Function;
use itertools::Itertools;
use recursive::recursive;

use super::{
    Access, Expansion, Expr, ExprKind, GroupPrefilter, Iteration, Query, Route, SortKey, Step, SubqueryKind, Var,
};
use crate::schema::GraphSchema;

impl Query {
    /// One step a line, in the order they run. Subqueries are indented under their step.
    pub fn explain(&self, schema: &GraphSchema) -> String {
        let mut printer = Printer { query: self, schema, lines: Vec::new() };
        printer.steps(&self.steps, 0);
        printer.lines.push(format!("Return {}", self.columns.iter().map(|(name, _)| name).join(", ")));
        printer.lines.join("\n")
    }
}

struct Printer<'a> {
    query: &'a Query,
    schema: &'a GraphSchema,
    lines: Vec<String>,
}

impl<'a> Printer<'a> {
    #[recursive]
    fn steps(&mut self, steps: &'a [Step], depth: usize) {
        for step in steps {
            self.lines.push(format!("{}{}", "  ".repeat(depth), self.step(step)));
            step.lists().into_iter().for_each(|inner| self.steps(inner, depth + 1));
            step.expressions().into_iter().for_each(|expr| self.subqueries(expr, depth + 1));
        }
    }

    #[recursive]
    fn subqueries(&mut self, expr: &'a Expr, depth: usize) {
        match &expr.kind {
            ExprKind::Subquery(_, steps) => self.steps(steps, depth),
            _ => expr.children().into_iter().for_each(|child| self.subqueries(child, depth)),
        }
    }

    fn step(&self, step: &Step) -> String {
        match step {
            Step::Match(pattern) => format!("Match {}", self.names(pattern.nodes.iter().map(|node| &node.var))),
            Step::Filter(predicate) => format!("Filter {}", self.expr(predicate)),
            Step::Define(var, value) => format!("Define {} = {}", self.name(*var), self.expr(value)),
            Step::Unwind(var, list) => format!("Unwind {} AS {}", self.expr(list), self.name(*var)),
            Step::Search(hits, search) => {
                let index = search.index.full_name(self.schema);
                format!("Search {index} for {} AS {}", self.expr(&search.query), self.name(*hits))
            }
            Step::Aggregate { keys, aggregates } if aggregates.is_empty() => format!("Distinct {}", self.names(keys)),
            Step::Aggregate { keys, aggregates } => {
                let mut calls = aggregates.iter().map(|(var, call)| {
                    let distinct = if call.distinct { "DISTINCT " } else { "" };
                    format!("{} = {}({distinct}{})", self.name(*var), call.function.name(), self.list(&call.arguments))
                });
                format!("Aggregate {} by [{}]", calls.join(", "), self.names(keys))
            }
            Step::Sort(keys) => format!("Sort {}", keys.iter().map(|key| self.sort_key(key)).join(", ")),
            Step::Slice { skip, limit: Some(limit) } => format!("Skip {skip}, limit {limit}"),
            Step::Slice { skip, limit: None } => format!("Skip {skip}"),
            Step::Apply { optional, .. } => if *optional { "Optional" } else { "Apply" }.to_owned(),
            Step::Union { outputs, .. } => format!("Union {}", self.names(outputs)),
            Step::Scan(node) => {
                let mut tables = node.tables.iter().map(|table| &self.schema.nodes[*table as usize].table.name);
                format!("Scan ({}:{})", self.name(node.var), tables.join("|"))
            }
            Step::Seek(seek) => {
                let operator = if seek.any_of { "IN" } else { "=" };
                format!("Seek {}.{} {operator} {}", self.name(seek.node.var), seek.property, self.expr(&seek.probe))
            }
            Step::Join(join) => {
                let mut keys =
                    join.keys.iter().map(|(input, side)| format!("{} = {}", self.expr(input), self.expr(side)));
                format!("Join on [{}]", keys.join(", "))
            }
            Step::Expand(expansion) => self.expansion(expansion),
            Step::Paths(walk) => {
                let max = walk.range.max.map(|max| max.to_string()).unwrap_or_default();
                let hop = self.hop(walk.from, &walk.routes, walk.target.var);
                let counted = if walk.count.is_some() { ", counted" } else { "" };
                let order = walk.range.order.iter().map(|order| format!(", in order of {}", order.property)).join("");
                format!("{:?} {hop} *{}..{max}{counted}{order}", walk.range.search, walk.range.min)
            }
            Step::FactorizedCount(factor) => {
                if factor.optional { "Multiply by the optional matches of" } else { "Multiply by the matches of" }
                    .to_owned()
            }
            Step::TopKPrefilter(key, count) => format!("Prefilter the top {count} by {}", self.sort_key(key)),
            Step::GroupPrefilter(GroupPrefilter { key, count, groups, counted }) => {
                let what = if counted.is_some() { "of each group" } else { "groups" };
                format!("Prefilter the top {count} {what} of [{}] by {}", self.names(groups), self.sort_key(key))
            }
            Step::Lookup(lookup) => format!("Look up [{}] in what is computed once", self.names(&lookup.keys)),
            Step::PartialCount { node, .. } => format!("Partial count by {}", self.name(*node)),
            Step::DispatchMorsels(None) => "Dispatch morsels".to_owned(),
            Step::DispatchMorsels(Some(node)) => format!("Dispatch morsels by {}", self.name(*node)),
        }
    }

    fn expansion(&self, expansion: &Expansion) -> String {
        let target = expansion.target;
        let legs = expansion.legs.iter().map(|leg| self.hop(leg.from, &leg.routes, target));
        let others =
            expansion.target_differs_from.iter().map(|var| format!("{} <> {}", self.name(target), self.name(*var)));
        let neighbours = expansion.neighbours.iter().map(|neighbour| {
            let test = if neighbour.negated { "NOT EXISTS" } else { "EXISTS" };
            format!("{test} {}", self.hop(neighbour.from, &neighbour.routes, target))
        });
        let unique = expansion.legs.iter().flat_map(|leg| {
            leg.differs_from.iter().map(|other| format!("{} <> {}", self.name(leg.relationship), self.name(*other)))
        });
        let verb = if expansion.target_is_bound { "Connect" } else { "Expand" };
        format!("{verb} {}", legs.chain(others).chain(neighbours).chain(unique).join(", "))
    }

    fn hop(&self, from: Var, routes: &[Route], to: Var) -> String {
        let types = routes.iter().map(|route| &self.schema.edge_sets[route.edge_set as usize].relationship_type);
        let left = if routes.iter().any(|route| route.forward) { "" } else { "<" };
        let right = if routes.iter().all(|route| route.forward) { ">" } else { "" };
        format!("({}){left}-[:{}]-{right}({})", self.name(from), types.unique().join("|"), self.name(to))
    }

    fn sort_key(&self, key: &SortKey) -> String {
        format!("{}{}", self.expr(&key.expr), if key.descending { " DESC" } else { "" })
    }

    #[recursive]
    fn expr(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Variable(var) => self.name(*var).to_owned(),
            ExprKind::Literal(value) => value.to_string(),
            ExprKind::Parameter(index) => format!("${}", self.query.parameters[*index].0),
            ExprKind::Call(Function::Field(name), operand) => format!("{}.{name}", self.list(operand)),
            ExprKind::Call(Function::List, items) => format!("[{}]", self.list(items)),
            ExprKind::Call(function, arguments) => {
                let is_infix = arguments.len() > 1 && *function != Function::Case;
                match function.name() {
                    name if is_infix && !name.contains(char::is_lowercase) => {
                        format!("({})", arguments.iter().map(|argument| self.expr(argument)).join(&format!(" {name} ")))
                    }
                    name => format!("{name}({})", self.list(arguments)),
                }
            }
            ExprKind::Element(Access::Property(name), operand) => format!("{}.{name}", self.expr(operand)),
            ExprKind::Element(Access::HasLabel(name), operand) => format!("{}:{name}", self.expr(operand)),
            ExprKind::Element(access, operand) => format!("{access:?}({})", self.expr(operand)),
            ExprKind::Iterate { item, list, body } => {
                let name = match &**body {
                    Iteration::Comprehension { .. } => "each".to_owned(),
                    Iteration::Quantify(quantifier, _) => format!("{quantifier:?}").to_lowercase(),
                    Iteration::Fold { .. } => "reduce".to_owned(),
                };
                let mut parts = expr.children().into_iter().skip(1).map(|part| self.expr(part));
                format!("{name}({} IN {} | {})", self.name(*item), self.expr(list), parts.join(" | "))
            }
            ExprKind::Lenient(_, condition) => format!("true_or_error({})", self.expr(condition)),
            ExprKind::Subquery(SubqueryKind::Exists, _) => "EXISTS {..}".to_owned(),
            ExprKind::Subquery(SubqueryKind::Collect(var), _) => format!("COLLECT {{.. {}}}", self.name(*var)),
            ExprKind::Subquery(..) => "COUNT {..}".to_owned(),
        }
    }

    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).join(", ")
    }

    fn name(&self, var: Var) -> &str {
        self.query.variables.name(var)
    }

    fn names<'v>(&self, vars: impl IntoIterator<Item = &'v Var>) -> String {
        vars.into_iter().map(|var| self.name(*var)).join(", ")
    }
}

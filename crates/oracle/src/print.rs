//! A tree as Cypher text.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::tree::{
    Clause, Direction, Element, Expr, Group, Hop, Iteration, Name, Operator, Path, Projection, Query, Shortest,
};
use crate::value::Value;

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&self.with_prefix(""))
    }
}

impl Query {
    fn with_prefix(&self, prefix: &str) -> String {
        let mut parts = self.parts.iter().map(|clauses| format!("{prefix}{}", clauses.iter().format(" ")));
        parts.join(if self.keeps_duplicates { " UNION ALL " } else { " UNION " })
    }
}

impl Display for Clause {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Self::Match { optional: true, .. } | Self::Call { optional: true, .. } = self {
            f.write_str("OPTIONAL ")?;
        }
        match self {
            Self::Match { paths, filter, .. } => {
                let steering = paths.iter().filter_map(|path| {
                    path.shortest.as_ref().filter(|shortest| shortest.count.is_none())?.condition.as_deref()
                });
                let filter = steering.chain(filter).cloned().reduce(|a, b| a.with(Operator::And, b));
                let mode = if paths.iter().any(|path| path.repeatable) { "REPEATABLE ELEMENTS " } else { "" };
                write!(f, "MATCH {mode}{}{}", paths.iter().format(", "), after(" WHERE ", &filter))
            }
            Self::Unwind(list, name) => write!(f, "UNWIND {list} AS {name}"),
            Self::With(projection, filter) => write!(f, "WITH {projection}{}", after(" WHERE ", filter)),
            Self::Return(projection) => write!(f, "RETURN {projection}"),
            Self::Call { imports, imports_by_with: false, query, .. } => {
                write!(f, "CALL ({}) {{ {query} }}", imports.iter().format(", "))
            }
            Self::Call { imports, query, .. } if imports.is_empty() => write!(f, "CALL {{ {query} }}"),
            Self::Call { imports, query, .. } => {
                write!(f, "CALL {{ {} }}", query.with_prefix(&format!("WITH {} ", imports.iter().format(", "))))
            }
        }
    }
}

impl Display for Projection {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let mut items = self.items.iter().map(|(value, name)| match value {
            Expr::Variable(same) if same == name => name.to_string(),
            _ => format!("{value} AS {name}"),
        });
        write!(f, "{}{}", if self.distinct { "DISTINCT " } else { "" }, items.join(", "))?;
        for (position, (key, descends)) in self.order.iter().enumerate() {
            write!(
                f,
                "{}{key}{}",
                if position == 0 { " ORDER BY " } else { ", " },
                if *descends { " DESC" } else { "" }
            )?;
        }
        write!(f, "{}{}", after(" SKIP ", &self.skip), after(" LIMIT ", &self.limit))
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let name = self.name.map_or(String::new(), |name| format!("{name} = "));
        let chain = format!("({}){}", self.start.around(""), self.hops.iter().format(""));
        match &self.shortest {
            Some(Shortest { all, count: Some(count), condition }) => {
                let selector = format!("SHORTEST {count}{}", if *all { " GROUPS" } else { "" });
                match condition {
                    Some(condition) => write!(f, "{selector} ({name}{chain} WHERE {condition})"),
                    None => write!(f, "{name}{selector} {chain}"),
                }
            }
            Some(shortest) => {
                write!(f, "{name}{}({chain})", if shortest.all { "allShortestPaths" } else { "shortestPath" })
            }
            None => write!(f, "{name}{chain}"),
        }
    }
}

impl Display for Group {
    /// A variable has the name of its list here too.
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let text = format!("({}{})", self.path, after(" WHERE ", &self.condition));
        for (_, characters) in &text.chars().chunk_by(|character| character.is_alphanumeric()) {
            let word: String = characters.collect();
            match self.variables.iter().find(|name| name.to_string() == word) {
                Some(name) => name.of_each_repetition().fmt(f)?,
                None => f.write_str(&word)?,
            }
        }
        Ok(())
    }
}

impl Display for Hop {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let bounds = |between| self.range.map(|(min, max)| format!("{min}{between}{}", after("", &max)));
        if let Some(group) = &self.group {
            return write!(f, " {group}{{{}}} ({})", bounds(",").unwrap_or("1".to_owned()), self.end.around(""));
        }
        let (inside, quantifier) = match (&self.each_step, bounds(",")) {
            (Some((name, condition)), Some(bounds)) => {
                (format!("{name}{} WHERE {condition}", self.relationship.around("")), format!("{{{bounds}}}"))
            }
            _ => (self.relationship.around(&after("*", &bounds(".."))), String::new()),
        };
        let inside = if inside.is_empty() { inside } else { format!("[{inside}]") };
        let left = if self.direction == Direction::Left { "<" } else { "" };
        let right = if self.direction == Direction::Right { ">" } else { "" };
        write!(f, "{left}-{inside}-{right}{quantifier}({})", self.end.around(""))
    }
}

impl Element {
    fn around(&self, range: &str) -> String {
        let labels = self.labels.iter().copied().map(String::from);
        let labels = labels.reduce(|a, b| format!("{a}{}{b}", if self.needs_all_labels { ':' } else { '|' }));
        let property = self.property.as_ref().map(|(name, value)| format!("{{{name}: {value}}}"));
        format!("{}{}{range}{}", after("", &self.name), after(":", &labels), after(" ", &property))
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Literal(value) => value.fmt(f),
            Self::Parameter(number) => write!(f, "$p{number}"),
            Self::Variable(name) => name.fmt(f),
            Self::Apply(operator, operands) => f.write_str(&applied(*operator, operands)),
            Self::Aggregate(function, distinct, argument) => {
                let argument = argument.as_ref().map_or("*".to_owned(), ToString::to_string);
                write!(f, "{}({}{argument})", camel_case(function), if *distinct { "DISTINCT " } else { "" })
            }
            Self::Subquery(kind, query) => write!(f, "{} {{ {query} }}", format!("{kind:?}").to_uppercase()),
            Self::PatternPredicate(path) => path.fmt(f),
            Self::PatternComprehension { path, filter, value } => {
                write!(f, "[{path}{} | {value}]", after(" WHERE ", filter))
            }
            Self::Iterate { kind, item, list, body } => match (kind, operand(list)) {
                (Iteration::Filter, list) => write!(f, "[{item} IN {list} WHERE {body}]"),
                (Iteration::Map, list) => write!(f, "[{item} IN {list} | {body}]"),
                (Iteration::Total, list) => {
                    write!(f, "reduce(sum_{item} = 0, {item} IN {list} | sum_{item} + {})", operand(body))
                }
                (_, list) => write!(f, "{}({item} IN {list} WHERE {body})", camel_case(kind)),
            },
        }
    }
}

fn applied(operator: Operator, operands: &[Expr]) -> String {
    if let Some(symbol) = infix(operator) {
        return operands.iter().map(operand).join(&format!(" {symbol} "));
    }
    match (operator, operands) {
        (Operator::Property(name), [of]) => format!("{}.{name}", operand(of)),
        (Operator::HasLabel(label), [of]) => format!("({}:{label})", operand(of)),
        (Operator::Not, [of]) => format!("NOT {}", operand(of)),
        (Operator::IsNull, [of]) => format!("{} IS NULL", operand(of)),
        (Operator::IsNotNull, [of]) => format!("{} IS NOT NULL", operand(of)),
        (Operator::Case, [test, yes, no]) => format!("CASE WHEN {test} THEN {yes} ELSE {no} END"),
        (Operator::Index, [list, index]) => format!("{}[{index}]", operand(list)),
        (Operator::Take, [list, count]) => format!("{}[..{count}]", operand(list)),
        (Operator::List, _) => format!("[{}]", operands.iter().map(operand).format(", ")),
        _ => format!("{}({})", camel_case(&operator), operands.iter().format(", ")),
    }
}

fn infix(operator: Operator) -> Option<&'static str> {
    Some(match operator {
        Operator::And => "AND",
        Operator::Or => "OR",
        Operator::Xor => "XOR",
        Operator::Equal => "=",
        Operator::NotEqual => "<>",
        Operator::Less => "<",
        Operator::LessOrEqual => "<=",
        Operator::Greater => ">",
        Operator::GreaterOrEqual => ">=",
        Operator::In => "IN",
        Operator::StartsWith => "STARTS WITH",
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Divide => "/",
        _ => return None,
    })
}

fn operand(expr: &Expr) -> String {
    match expr {
        Expr::Apply(Operator::Not | Operator::IsNull | Operator::IsNotNull, _) => format!("({expr})"),
        Expr::Apply(operator, _) if infix(*operator).is_some() => format!("({expr})"),
        _ => expr.to_string(),
    }
}

/// Functions are called what their variants are.
fn camel_case(variant: &impl std::fmt::Debug) -> String {
    let mut name = format!("{variant:?}");
    name[..1].make_ascii_lowercase();
    name
}

fn after(prefix: &str, value: &Option<impl Display>) -> String {
    value.as_ref().map_or(String::new(), |value| format!("{prefix}{value}"))
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{}", &camel_case(&self.0)[..1], self.1)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(truth) => truth.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::String(text) => write!(f, "'{text}'"),
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            other => write!(f, "{other:?}"),
        }
    }
}

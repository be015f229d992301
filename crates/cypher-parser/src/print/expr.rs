use std::fmt::{self, Display, Formatter, from_fn};

use super::pattern::labels;
use super::pieces::{commas, dotted_name, filter, joined, name, optional, parenthesized_if, string, variable, when};
use crate::ast::{
    ArithmeticOp, CaseTest, ComparisonOp, Expr, ExprKind, Iteration, Literal, LogicalOp, MapProjectionItem, Name,
    PatternComprehension, PredicateOp, Quantifier, Reduce, SubqueryKind, UnaryOp,
};
use crate::encoded::IsPredicate;
use crate::parser::Precedence;

impl Display for ExprKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(predicate) = IsPredicate::of(self) {
            return predicate.fmt(f);
        }
        let tighter = precedence(self).tighter();
        match self {
            Self::Literal(literal) => literal.fmt(f),
            Self::Parameter(index) if index.parse::<u64>().is_ok() && !index.starts_with('+') => write!(f, "${index}"),
            Self::Parameter(parameter) => write!(f, "${}", name(parameter)),
            Self::Variable(name) => variable(name).fmt(f),
            Self::List(items) => list(f, items),
            Self::Map(entries) => write!(f, "{{{}}}", commas(entries.iter().map(|(key, value)| entry(key, value)))),
            Self::MapProjection(subject, items) => write!(f, "{} {{{}}}", variable(subject), commas(items)),
            Self::Property(map, key) => write!(f, "{}.{}", tight(map), name(key)),
            Self::Index(list, index) => write!(f, "{}[{index}]", tight(list)),
            Self::Slice { list, from, to } => {
                write!(f, "{}[{}..{}]", tight(list), optional("", from.as_ref()), optional("", to.as_ref()))
            }
            Self::HasLabels(subject, expr) => write!(f, "{}{}", tight(subject), labels(expr, true)),
            Self::Logical(op, operands) => {
                joined(operands.iter().map(|each| operand(each, tighter)), format_args!(" {op} ")).fmt(f)
            }
            Self::Unary(op, inner) => unary(f, *op, inner),
            Self::Comparison(first, rest) => chain(f, first, rest, tighter),
            Self::Arithmetic(first, rest) => chain(f, first, rest, tighter),
            Self::Predicate(op, left, right) => {
                write!(f, "{} {op} {}", operand(left, Precedence::Predicate), operand(right, tighter))
            }
            Self::Function { name, distinct, arguments } => {
                write!(f, "{}({}{})", dotted_name(name), when(*distinct, "DISTINCT "), commas(arguments))
            }
            Self::CountStar => f.write_str("count(*)"),
            Self::Case { branches, default } => case(f, None, branches.iter().map(|(a, b)| (a, b)), default),
            Self::SimpleCase { subject, branches, default } => {
                case(f, Some(subject), branches.iter().map(|(tests, result)| (commas(tests), result)), default)
            }
            Self::ListComprehension(iteration, map) => write!(f, "[{iteration}{}]", optional(" | ", map.as_ref())),
            Self::Quantified(quantifier, iteration) => write!(f, "{quantifier}({iteration})"),
            Self::Reduce(reduce) => reduce.fmt(f),
            Self::PatternComprehension(comprehension) => comprehension.fmt(f),
            Self::Pattern(pattern) => pattern.fmt(f),
            Self::Subquery(kind, query) => write!(f, "{kind} {{ {query} }}"),
        }
    }
}

fn precedence(expr: &ExprKind) -> Precedence {
    match expr {
        ExprKind::Logical(op, _) => Precedence::of_logical(*op),
        // A pattern would take a `- -` after it for one more relationship.
        ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Pattern(_) => Precedence::Not,
        ExprKind::Comparison(..) => Precedence::Comparison,
        // A type would take a `<` after it for its own.
        ExprKind::Function { .. } if IsPredicate::of(expr).is_some() => Precedence::Comparison,
        ExprKind::Predicate(..) | ExprKind::Unary(UnaryOp::IsNull | UnaryOp::IsNotNull, _) => Precedence::Predicate,
        ExprKind::Arithmetic(_, rest) => rest.first().map_or(Precedence::Sum, |link| Precedence::of_arithmetic(link.0)),
        // A number would take a `.` or a `-` next to it for its own, and a label test a second `:`.
        ExprKind::Unary(..) | ExprKind::Literal(Literal::Integer(_) | Literal::Float(_)) | ExprKind::HasLabels(..) => {
            Precedence::Sign
        }
        _ => Precedence::Postfix,
    }
}

pub(super) fn operand(expr: &Expr, loosest: Precedence) -> impl Display {
    parenthesized_if(precedence(expr) < loosest, expr)
}

pub(super) fn tight(expr: &Expr) -> impl Display {
    operand(expr, Precedence::Postfix)
}

fn unary(f: &mut Formatter<'_>, op: UnaryOp, inner: &Expr) -> fmt::Result {
    match op {
        UnaryOp::Not => write!(f, "NOT {}", operand(inner, Precedence::Not)),
        UnaryOp::Minus if matches!(inner.node, ExprKind::Literal(Literal::Float(x)) if !x.is_finite()) => {
            write!(f, "-{inner}")
        }
        UnaryOp::Minus if matches!(inner.node, ExprKind::Literal(_)) => write!(f, "-{}", tight(inner)),
        UnaryOp::Minus => write!(f, "-{}", operand(inner, Precedence::Sign)),
        UnaryOp::Plus => write!(f, "+{}", operand(inner, Precedence::Sign)),
        UnaryOp::IsNull => write!(f, "{} IS NULL", operand(inner, Precedence::Predicate)),
        UnaryOp::IsNotNull => write!(f, "{} IS NOT NULL", operand(inner, Precedence::Predicate)),
    }
}

fn chain(f: &mut Formatter<'_>, first: &Expr, rest: &[(impl Display, Expr)], loosest: Precedence) -> fmt::Result {
    operand(first, loosest).fmt(f)?;
    rest.iter().try_for_each(|(op, right)| write!(f, " {op} {}", operand(right, loosest)))
}

fn list(f: &mut Formatter<'_>, items: &[Expr]) -> fmt::Result {
    // `[x IN xs]` would be a comprehension.
    let item = |(position, item)| parenthesized_if(position == 0 && starts_with_in(item), item);
    write!(f, "[{}]", commas(items.iter().enumerate().map(item)))
}

fn starts_with_in(expr: &Expr) -> bool {
    match &expr.node {
        ExprKind::Predicate(PredicateOp::In, left, _)
            if matches!(left.node, ExprKind::Variable(_) | ExprKind::Literal(_)) =>
        {
            true
        }
        ExprKind::Predicate(_, left, _) | ExprKind::Comparison(left, _) => starts_with_in(left),
        ExprKind::Unary(UnaryOp::IsNull | UnaryOp::IsNotNull, left) => starts_with_in(left),
        ExprKind::Logical(_, operands) => operands.first().is_some_and(starts_with_in),
        other => IsPredicate::of(other).and_then(|predicate| predicate.subject).is_some_and(starts_with_in),
    }
}

fn entry(key: &Name, value: &Expr) -> impl Display {
    from_fn(move |f| write!(f, "{}: {value}", name(key)))
}

fn case<'a>(
    f: &mut Formatter<'_>,
    subject: Option<&Expr>,
    branches: impl Iterator<Item = (impl Display, &'a Expr)>,
    default: &Option<Box<Expr>>,
) -> fmt::Result {
    write!(f, "CASE{}", optional(" ", subject))?;
    for (condition, result) in branches {
        write!(f, " WHEN {condition} THEN {result}")?;
    }
    write!(f, "{} END", optional(" ELSE ", default.as_ref()))
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) if value.is_infinite() => write!(f, "{}Infinity", when(*value < 0.0, "-")),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::String(text) => string(text).fmt(f),
        }
    }
}

impl Display for MapProjectionItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::AllProperties => f.write_str(".*"),
            Self::Property(key) => write!(f, ".{}", name(key)),
            Self::Variable(name) => variable(name).fmt(f),
            Self::Entry(key, value) => entry(key, value).fmt(f),
        }
    }
}

impl Display for CaseTest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Comparison(ComparisonOp::Equal, value) => value.fmt(f),
            Self::Comparison(op, value) => write!(f, "{op} {value}"),
            Self::Predicate(op, value) => write!(f, "{op} {value}"),
            Self::IsNull => f.write_str("IS NULL"),
            Self::IsNotNull => f.write_str("IS NOT NULL"),
        }
    }
}

impl Display for Iteration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Without parentheses, the commas of a `WHEN` could make a comprehension read as a list.
        let list = parenthesized_if(matches!(self.list.node, ExprKind::SimpleCase { .. }), &self.list);
        write!(f, "{} IN {list}{}", variable(&self.variable), filter(&self.filter))
    }
}

impl Display for Reduce {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { accumulator, initial, variable: item, list, step } = self;
        write!(f, "reduce({} = {initial}, {} IN {} | {step})", variable(accumulator), variable(item), before_bar(list))
    }
}

/// A list that a `|` follows, which a label test at its end would take for its own.
pub(super) fn before_bar(list: &Expr) -> impl Display {
    let is_safe = precedence(list) == Precedence::Postfix;
    parenthesized_if(!is_safe, list)
}

impl Display for PatternComprehension {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "[{}{} | {}]", self.pattern, filter(&self.filter), self.map)
    }
}

macro_rules! spellings {
    ($($type:ty { $($variant:ident $spelling:literal),* })*) => {$(
        impl Display for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $spelling),* })
            }
        }
    )*};
}

spellings! {
    LogicalOp { Or "OR", Xor "XOR", And "AND" }
    ComparisonOp { Equal "=", NotEqual "<>", Less "<", LessOrEqual "<=", Greater ">", GreaterOrEqual ">=" }
    ArithmeticOp { Add "+", Subtract "-", Concatenate "||", Multiply "*", Divide "/", Modulo "%", Power "^" }
    PredicateOp { In "IN", StartsWith "STARTS WITH", EndsWith "ENDS WITH", Contains "CONTAINS", Matches "=~" }
    Quantifier { All "all", Any "any", None "none", Single "single" }
    SubqueryKind { Exists "EXISTS", Count "COUNT", Collect "COLLECT" }
}

//! `datafusion-cypher-parser`

use datafusion_cypher_parser::ast::{
    ArithmeticOp, CaseTest, Clause, ClauseKind, ComparisonOp, Direction, Expr, ExprKind, GroupPattern, Imports,
    Iteration, LabelExpr, Literal, LoadCsv, LogicalOp, MapProjectionItem, Match, Mode, Name, NodePattern, Path,
    PathPattern, PatternComprehension, PatternElement, PredicateOp, ProcedureCall, Projection, ProjectionItem,
    Quantifier, Query, Reduce, RelationshipPattern, Repetition, Selector, SetItem, SortItem, Spanned, Statement,
    SubqueryCall, SubqueryKind, UnaryOp, Update, Yield, YieldItem,
};
use datafusion_cypher_parser::{MAX_LENGTH, MAX_NESTING, ParseError, ParseErrorKind};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;

use super::is;

#[rustfmt::skip]
mod functions {
    use super::*;
    const _: fn(Clause) -> Spanned<ClauseKind> = |it| it;
    const _: fn(Expr) -> Spanned<ExprKind> = |it| it;
    const _: fn(PathPattern) -> Spanned<Path> = |it| it;
    const _: fn(Name) -> Spanned<String> = |it| it;
    const _: usize = MAX_LENGTH;
    const _: usize = MAX_NESTING;
    fn parse(text: &str) -> Result<Statement, ParseError> { datafusion_cypher_parser::parse(text) }
    fn parse_expression(text: &str) -> Result<Expr, ParseError> { datafusion_cypher_parser::parse_expression(text) }
}

#[rustfmt::skip]
mod of_arithmetic_op {
    use super::*;
    fn traits(it: ArithmeticOp) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: ArithmeticOp) {
        match it {
            ArithmeticOp::Add => {}
            ArithmeticOp::Subtract => {}
            ArithmeticOp::Concatenate => {}
            ArithmeticOp::Multiply => {}
            ArithmeticOp::Divide => {}
            ArithmeticOp::Modulo => {}
            ArithmeticOp::Power => {}
        }
    }
}

#[rustfmt::skip]
mod of_case_test {
    use super::*;
    fn traits(it: CaseTest) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: CaseTest) {
        match it {
            CaseTest::Comparison(a, b) => { is::<ComparisonOp>(a); is::<Expr>(b); }
            CaseTest::Predicate(a, b) => { is::<PredicateOp>(a); is::<Expr>(b); }
            CaseTest::IsNull => {}
            CaseTest::IsNotNull => {}
        }
    }
}

#[rustfmt::skip]
mod of_clause_kind {
    use super::*;
    fn traits(it: ClauseKind) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: ClauseKind) {
        match it {
            ClauseKind::Match(a) => { is::<Match>(a); }
            ClauseKind::Unwind { list, variable } => { is::<Expr>(list); is::<Name>(variable); }
            ClauseKind::With { projection, filter } => { is::<Projection>(projection); is::<Option<Expr>>(filter); }
            ClauseKind::Return(a) => { is::<Projection>(a); }
            ClauseKind::CallProcedure(a) => { is::<ProcedureCall>(a); }
            ClauseKind::CallSubquery(a) => { is::<SubqueryCall>(a); }
            ClauseKind::LoadCsv(a) => { is::<LoadCsv>(a); }
            ClauseKind::Update(a) => { is::<Update>(a); }
        }
    }
}

#[rustfmt::skip]
mod of_comparison_op {
    use super::*;
    fn traits(it: ComparisonOp) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: ComparisonOp) {
        match it {
            ComparisonOp::Equal => {}
            ComparisonOp::NotEqual => {}
            ComparisonOp::Less => {}
            ComparisonOp::LessOrEqual => {}
            ComparisonOp::Greater => {}
            ComparisonOp::GreaterOrEqual => {}
        }
    }
}

#[rustfmt::skip]
mod of_direction {
    use super::*;
    fn traits(it: Direction) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Direction) {
        match it {
            Direction::Right => {}
            Direction::Left => {}
            Direction::Either => {}
        }
    }
}

#[rustfmt::skip]
mod of_expr_kind {
    use super::*;
    fn traits(it: ExprKind) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: ExprKind) {
        match it {
            ExprKind::Literal(a) => { is::<Literal>(a); }
            ExprKind::Parameter(a) => { is::<String>(a); }
            ExprKind::Variable(a) => { is::<String>(a); }
            ExprKind::List(a) => { is::<Vec<Expr>>(a); }
            ExprKind::Map(a) => { is::<Vec<(Name, Expr)>>(a); }
            ExprKind::MapProjection(a, b) => { is::<Name>(a); is::<Vec<MapProjectionItem>>(b); }
            ExprKind::Property(a, b) => { is::<Box<Expr>>(a); is::<Name>(b); }
            ExprKind::Index(a, b) => { is::<Box<Expr>>(a); is::<Box<Expr>>(b); }
            ExprKind::Slice { list, from, to } => { is::<Box<Expr>>(list); is::<Option<Box<Expr>>>(from); is::<Option<Box<Expr>>>(to); }
            ExprKind::HasLabels(a, b) => { is::<Box<Expr>>(a); is::<LabelExpr>(b); }
            ExprKind::Logical(a, b) => { is::<LogicalOp>(a); is::<Vec<Expr>>(b); }
            ExprKind::Unary(a, b) => { is::<UnaryOp>(a); is::<Box<Expr>>(b); }
            ExprKind::Comparison(a, b) => { is::<Box<Expr>>(a); is::<Vec<(ComparisonOp, Expr)>>(b); }
            ExprKind::Arithmetic(a, b) => { is::<Box<Expr>>(a); is::<Vec<(ArithmeticOp, Expr)>>(b); }
            ExprKind::Predicate(a, b, c) => { is::<PredicateOp>(a); is::<Box<Expr>>(b); is::<Box<Expr>>(c); }
            ExprKind::Function { name, distinct, arguments } => { is::<Name>(name); is::<bool>(distinct); is::<Vec<Expr>>(arguments); }
            ExprKind::CountStar => {}
            ExprKind::Case { branches, default } => { is::<Vec<(Expr, Expr)>>(branches); is::<Option<Box<Expr>>>(default); }
            ExprKind::SimpleCase { subject, branches, default } => { is::<Box<Expr>>(subject); is::<Vec<(Vec<CaseTest>, Expr)>>(branches); is::<Option<Box<Expr>>>(default); }
            ExprKind::ListComprehension(a, b) => { is::<Box<Iteration>>(a); is::<Option<Box<Expr>>>(b); }
            ExprKind::Quantified(a, b) => { is::<Quantifier>(a); is::<Box<Iteration>>(b); }
            ExprKind::Reduce(a) => { is::<Box<Reduce>>(a); }
            ExprKind::PatternComprehension(a) => { is::<Box<PatternComprehension>>(a); }
            ExprKind::Pattern(a) => { is::<Box<PathPattern>>(a); }
            ExprKind::Subquery(a, b) => { is::<SubqueryKind>(a); is::<Query>(b); }
        }
    }
}

#[rustfmt::skip]
mod of_group_pattern {
    use super::*;
    fn traits(it: GroupPattern) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(GroupPattern { path, filter, quantifier }: GroupPattern) -> (PathPattern, Option<Box<Expr>>, Option<Repetition>) { (path, filter, quantifier) }
}

#[rustfmt::skip]
mod of_imports {
    use super::*;
    fn traits(it: Imports) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Imports) {
        match it {
            Imports::LeadingWith => {}
            Imports::All => {}
            Imports::Variables(a) => { is::<Vec<Name>>(a); }
        }
    }
}

#[rustfmt::skip]
mod of_iteration {
    use super::*;
    fn traits(it: Iteration) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Iteration { variable, list, filter }: Iteration) -> (Name, Expr, Option<Expr>) { (variable, list, filter) }
}

#[rustfmt::skip]
mod of_label_expr {
    use super::*;
    fn traits(it: LabelExpr) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: LabelExpr) {
        match it {
            LabelExpr::Name(a) => { is::<Name>(a); }
            LabelExpr::Wildcard => {}
            LabelExpr::Not(a) => { is::<Box<LabelExpr>>(a); }
            LabelExpr::And(a) => { is::<Vec<LabelExpr>>(a); }
            LabelExpr::Or(a) => { is::<Vec<LabelExpr>>(a); }
        }
    }
}

#[rustfmt::skip]
mod of_literal {
    use super::*;
    fn traits(it: Literal) -> impl Clone + Debug + Send + Sync + Unpin + PartialEq + Eq + Hash + Display { it }
    fn variants(it: Literal) {
        match it {
            Literal::Null => {}
            Literal::Boolean(a) => { is::<bool>(a); }
            Literal::Integer(a) => { is::<i64>(a); }
            Literal::Float(a) => { is::<f64>(a); }
            Literal::String(a) => { is::<String>(a); }
        }
    }
}

#[rustfmt::skip]
mod of_load_csv {
    use super::*;
    fn traits(it: LoadCsv) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(LoadCsv { with_headers, url, variable, field_terminator }: LoadCsv) -> (bool, Expr, Name, Option<String>) { (with_headers, url, variable, field_terminator) }
}

#[rustfmt::skip]
mod of_logical_op {
    use super::*;
    fn traits(it: LogicalOp) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: LogicalOp) {
        match it {
            LogicalOp::Or => {}
            LogicalOp::Xor => {}
            LogicalOp::And => {}
        }
    }
}

#[rustfmt::skip]
mod of_map_projection_item {
    use super::*;
    fn traits(it: MapProjectionItem) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: MapProjectionItem) {
        match it {
            MapProjectionItem::AllProperties => {}
            MapProjectionItem::Property(a) => { is::<Name>(a); }
            MapProjectionItem::Variable(a) => { is::<Name>(a); }
            MapProjectionItem::Entry(a, b) => { is::<Name>(a); is::<Expr>(b); }
        }
    }
}

#[rustfmt::skip]
mod of_match {
    use super::*;
    fn traits(it: Match) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Match { optional, patterns, filter }: Match) -> (bool, Vec<PathPattern>, Option<Expr>) { (optional, patterns, filter) }
}

#[rustfmt::skip]
mod of_mode {
    use super::*;
    fn traits(it: Mode) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Mode) {
        match it {
            Mode::Run => {}
            Mode::Explain => {}
            Mode::Profile => {}
        }
    }
}

#[rustfmt::skip]
mod of_node_pattern {
    use super::*;
    fn traits(it: NodePattern) -> impl Clone + Debug + Default + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(NodePattern { variable, labels, properties, filter }: NodePattern) -> (Option<Name>, Option<LabelExpr>, Option<Box<Expr>>, Option<Box<Expr>>) { (variable, labels, properties, filter) }
}

#[rustfmt::skip]
mod of_parse_error {
    use super::*;
    fn traits(it: ParseError) -> impl Clone + Debug + PartialEq + Eq + Send + Sync + Unpin + Display + std::error::Error { it }
    fn kind(it: &ParseError) -> ParseErrorKind { ParseError::kind(it) }
    fn code(it: &ParseError) -> &'static str { ParseError::code(it) }
    fn message(it: &ParseError) -> &str { ParseError::message(it) }
    fn span(it: &ParseError) -> Range<usize> { ParseError::span(it) }
    fn line(it: &ParseError) -> usize { ParseError::line(it) }
    fn column(it: &ParseError) -> usize { ParseError::column(it) }
}

#[rustfmt::skip]
mod of_parse_error_kind {
    use super::*;
    fn traits(it: ParseErrorKind) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: ParseErrorKind) {
        match it {
            ParseErrorKind::UnexpectedSyntax => {}
            ParseErrorKind::InvalidNumberLiteral => {}
            ParseErrorKind::IntegerOverflow => {}
            ParseErrorKind::FloatingPointOverflow => {}
            ParseErrorKind::InvalidUnicodeLiteral => {}
            ParseErrorKind::InvalidUnicodeCharacter => {}
            ParseErrorKind::InvalidRelationshipPattern => {}
            ParseErrorKind::InvalidClauseComposition => {}
            ParseErrorKind::LimitExceeded => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_path {
    use super::*;
    fn traits(it: Path) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Path { variable, selector, elements }: Path) -> (Option<Name>, Option<Selector>, Vec<PatternElement>) { (variable, selector, elements) }
}

#[rustfmt::skip]
mod of_pattern_comprehension {
    use super::*;
    fn traits(it: PatternComprehension) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(PatternComprehension { pattern, filter, map }: PatternComprehension) -> (PathPattern, Option<Expr>, Expr) { (pattern, filter, map) }
}

#[rustfmt::skip]
mod of_pattern_element {
    use super::*;
    fn traits(it: PatternElement) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: PatternElement) {
        match it {
            PatternElement::Node(a) => { is::<Spanned<NodePattern>>(a); }
            PatternElement::Relationship(a) => { is::<Spanned<RelationshipPattern>>(a); }
            PatternElement::Group(a) => { is::<Spanned<GroupPattern>>(a); }
        }
    }
}

#[rustfmt::skip]
mod of_predicate_op {
    use super::*;
    fn traits(it: PredicateOp) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: PredicateOp) {
        match it {
            PredicateOp::In => {}
            PredicateOp::StartsWith => {}
            PredicateOp::EndsWith => {}
            PredicateOp::Contains => {}
            PredicateOp::Matches => {}
        }
    }
}

#[rustfmt::skip]
mod of_procedure_call {
    use super::*;
    fn traits(it: ProcedureCall) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(ProcedureCall { optional, name, arguments, yields }: ProcedureCall) -> (bool, Name, Option<Vec<Expr>>, Option<Yield>) { (optional, name, arguments, yields) }
}

#[rustfmt::skip]
mod of_projection {
    use super::*;
    fn traits(it: Projection) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Projection { distinct, star, items, order_by, skip, limit }: Projection) -> (bool, bool, Vec<ProjectionItem>, Vec<SortItem>, Option<Box<Expr>>, Option<Box<Expr>>) { (distinct, star, items, order_by, skip, limit) }
}

#[rustfmt::skip]
mod of_projection_item {
    use super::*;
    fn traits(it: ProjectionItem) -> impl Clone + Debug + Send + Sync + Unpin + PartialEq + Eq + Hash + Display { it }
    fn fields(ProjectionItem { expr, alias, column_name }: ProjectionItem) -> (Expr, Option<Name>, String) { (expr, alias, column_name) }
}

#[rustfmt::skip]
mod of_quantifier {
    use super::*;
    fn traits(it: Quantifier) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: Quantifier) {
        match it {
            Quantifier::All => {}
            Quantifier::Any => {}
            Quantifier::None => {}
            Quantifier::Single => {}
        }
    }
}

#[rustfmt::skip]
mod of_query {
    use super::*;
    fn traits(it: Query) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Query { parts, union_all }: Query) -> (Vec<Vec<Clause>>, bool) { (parts, union_all) }
}

#[rustfmt::skip]
mod of_reduce {
    use super::*;
    fn traits(it: Reduce) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Reduce { accumulator, initial, variable, list, step }: Reduce) -> (Name, Expr, Name, Expr, Expr) { (accumulator, initial, variable, list, step) }
}

#[rustfmt::skip]
mod of_relationship_pattern {
    use super::*;
    fn traits(it: RelationshipPattern) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(RelationshipPattern { variable, types, direction, length, quantifier, properties, filter }: RelationshipPattern) -> (Option<Name>, Option<LabelExpr>, Direction, Option<Repetition>, Option<Repetition>, Option<Box<Expr>>, Option<Box<Expr>>) { (variable, types, direction, length, quantifier, properties, filter) }
}

#[rustfmt::skip]
mod of_repetition {
    use super::*;
    fn traits(it: Repetition) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn fields(Repetition { min, max }: Repetition) -> (u64, Option<u64>) { (min, max) }
}

#[rustfmt::skip]
mod of_selector {
    use super::*;
    fn traits(it: Selector) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Selector) {
        match it {
            Selector::ShortestPath => {}
            Selector::AllShortestPaths => {}
            Selector::Shortest(a) => { is::<u64>(a); }
            Selector::ShortestGroups(a) => { is::<u64>(a); }
            Selector::Any(a) => { is::<u64>(a); }
        }
    }
}

#[rustfmt::skip]
mod of_set_item {
    use super::*;
    fn traits(it: SetItem) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: SetItem) {
        match it {
            SetItem::Assign(a, b) => { is::<Expr>(a); is::<Expr>(b); }
            SetItem::Extend(a, b) => { is::<Expr>(a); is::<Expr>(b); }
            SetItem::Labels(a) => { is::<Expr>(a); }
        }
    }
}

#[rustfmt::skip]
mod of_sort_item {
    use super::*;
    fn traits(it: SortItem) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(SortItem { expr, descending }: SortItem) -> (Expr, bool) { (expr, descending) }
}

#[rustfmt::skip]
mod of_spanned {
    use super::*;
    fn traits(it: Spanned<String>) -> impl Clone + Debug + Send + Sync + Unpin + PartialEq + Eq + Hash + Display + std::ops::Deref<Target = String> { it }
    fn fields(Spanned { node, span }: Spanned<String>) -> (String, Range<usize>) { (node, span) }
}

#[rustfmt::skip]
mod of_statement {
    use super::*;
    fn traits(it: Statement) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Statement { mode, query }: Statement) -> (Mode, Query) { (mode, query) }
}

#[rustfmt::skip]
mod of_subquery_call {
    use super::*;
    fn traits(it: SubqueryCall) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(SubqueryCall { optional, imports, query }: SubqueryCall) -> (bool, Imports, Query) { (optional, imports, query) }
}

#[rustfmt::skip]
mod of_subquery_kind {
    use super::*;
    fn traits(it: SubqueryKind) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: SubqueryKind) {
        match it {
            SubqueryKind::Exists => {}
            SubqueryKind::Count => {}
            SubqueryKind::Collect => {}
        }
    }
}

#[rustfmt::skip]
mod of_unary_op {
    use super::*;
    fn traits(it: UnaryOp) -> impl Clone + Copy + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: UnaryOp) {
        match it {
            UnaryOp::Not => {}
            UnaryOp::Minus => {}
            UnaryOp::Plus => {}
            UnaryOp::IsNull => {}
            UnaryOp::IsNotNull => {}
        }
    }
}

#[rustfmt::skip]
mod of_update {
    use super::*;
    fn traits(it: Update) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: Update) {
        match it {
            Update::Create(a) => { is::<Vec<PathPattern>>(a); }
            Update::Merge { pattern, on_create, on_match } => { is::<PathPattern>(pattern); is::<Vec<SetItem>>(on_create); is::<Vec<SetItem>>(on_match); }
            Update::Set(a) => { is::<Vec<SetItem>>(a); }
            Update::Remove(a) => { is::<Vec<Expr>>(a); }
            Update::Delete { detach, targets } => { is::<bool>(detach); is::<Vec<Expr>>(targets); }
            Update::Foreach { variable, list, body } => { is::<Name>(variable); is::<Expr>(list); is::<Vec<Clause>>(body); }
        }
    }
    fn keyword(it: &Update) -> &'static str { Update::keyword(it) }
}

#[rustfmt::skip]
mod of_yield {
    use super::*;
    fn traits(it: Yield) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn variants(it: Yield) {
        match it {
            Yield::All => {}
            Yield::Items { items, filter } => { is::<Vec<YieldItem>>(items); is::<Option<Expr>>(filter); }
        }
    }
}

#[rustfmt::skip]
mod of_yield_item {
    use super::*;
    fn traits(it: YieldItem) -> impl Clone + Debug + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(YieldItem { field, alias }: YieldItem) -> (Name, Option<Name>) { (field, alias) }
}

//! `datafusion-cypher-udfs`

use chrono::{FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use chrono_tz::Tz;
use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::arrow::error::ArrowError;
use datafusion::common::{DataFusionError, ScalarValue};
use datafusion::logical_expr::registry::FunctionRegistry;
use datafusion::logical_expr::{AggregateUDF, Expr, ScalarUDF};
use datafusion_cypher_udfs::lambda::Quantifier;
use datafusion_cypher_udfs::temporal::{Date, DateTime, Duration, LocalDateTime, LocalTime, Time};
use datafusion_cypher_udfs::wire::{SentAggregate, SentFunction};
use datafusion_cypher_udfs::{
    Aggregator, Builtin, CypherError, ElementId, ErrorKind, Function, IdKind, Node, Path, PathIds, Procedure,
    Relationship, Tables, Type, Typed, Value,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use super::{CypherResult, DataFusionResult, is};

#[rustfmt::skip]
mod functions {
    use super::*;
    fn export_array(array: &ArrayRef, ty: &Type) -> CypherResult<ArrayRef> { datafusion_cypher_udfs::export_array(array, ty) }
    fn variable(name: &str, ty: Type) -> Typed { datafusion_cypher_udfs::lambda::variable(name, ty) }
    fn comprehension(name: &str, list: Typed, filter: Option<Typed>, map: Option<Typed>) -> CypherResult<Typed> { datafusion_cypher_udfs::lambda::comprehension(name, list, filter, map) }
    fn quantify(quantifier: Quantifier, name: &str, list: Typed, predicate: Typed) -> CypherResult<Typed> { datafusion_cypher_udfs::lambda::quantify(quantifier, name, list, predicate) }
    fn fold(accumulator: &str, initial: Typed, item: &str, list: Typed, step: Typed) -> CypherResult<Typed> { datafusion_cypher_udfs::lambda::fold(accumulator, initial, item, list, step) }
    fn register_all(registry: &mut dyn FunctionRegistry) -> DataFusionResult<()> { datafusion_cypher_udfs::register_all(registry) }
    fn values_to_array(values: &[Value], ty: &Type) -> CypherResult<ArrayRef> { datafusion_cypher_udfs::values_to_array(values, ty) }
}

#[rustfmt::skip]
mod of_aggregator {
    use super::*;
    fn traits(it: Aggregator) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + Unpin { it }
    fn variants(it: Aggregator) {
        match it {
            Aggregator::CountRows => {}
            Aggregator::Count => {}
            Aggregator::Sum => {}
            Aggregator::Avg => {}
            Aggregator::Min => {}
            Aggregator::Max => {}
            Aggregator::Collect => {}
            Aggregator::StDev => {}
            Aggregator::StDevP => {}
            Aggregator::PercentileCont => {}
            Aggregator::PercentileDisc => {}
            _ => {}
        }
    }
    fn named(name: &str) -> Option<Aggregator> { Aggregator::named(name) }
    fn name(it: &Aggregator) -> &'static str { Aggregator::name(it) }
    fn result_type(it: &Aggregator, arguments: &[Type]) -> CypherResult<Type> { Aggregator::result_type(it, arguments) }
    fn call(it: &Aggregator, arguments: Vec<Typed>, distinct: bool, order: Option<Expr>) -> CypherResult<Typed> { Aggregator::call(it, arguments, distinct, order) }
    fn of_no_rows(it: &Aggregator, result: &Type) -> Value { Aggregator::of_no_rows(it, result) }
}

#[rustfmt::skip]
mod of_builtin {
    use super::*;
    fn traits(it: Builtin) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin + Serialize { it }
}

#[rustfmt::skip]
mod of_cypher_error {
    use super::*;
    fn traits(it: CypherError) -> impl Debug + Clone + PartialEq + Eq + Send + Sync + Unpin + Display + Error + From<ArrowError> + From<DataFusionError> { it }
    fn new(kind: ErrorKind, code: impl Into<String>, message: impl Into<String>) -> CypherError { CypherError::new(kind, code, message) }
    fn with_span(it: CypherError, span: impl Into<Range<usize>>) -> CypherError { CypherError::with_span(it, span) }
    fn with_source(it: CypherError, query: impl Into<String>) -> CypherError { CypherError::with_source(it, query) }
    fn kind(it: &CypherError) -> ErrorKind { CypherError::kind(it) }
    fn code(it: &CypherError) -> &str { CypherError::code(it) }
    fn message(it: &CypherError) -> &str { CypherError::message(it) }
    fn span(it: &CypherError) -> Option<Range<usize>> { CypherError::span(it) }
}

#[rustfmt::skip]
mod of_date {
    use super::*;
    fn traits(it: Date) -> impl Debug + Clone + Copy + PartialEq + Eq + PartialOrd + Ord + Hash + Send + Sync + Unpin + From<NaiveDate> + Display + std::str::FromStr<Err = CypherError> { it }
    fn from_epoch_days(days: i32) -> Date { Date::from_epoch_days(days) }
    fn epoch_days(it: Date) -> i32 { Date::epoch_days(it) }
    fn to_chrono(it: Date) -> Option<NaiveDate> { Date::to_chrono(it) }
}

#[rustfmt::skip]
mod of_date_time {
    use super::*;
    fn traits(it: DateTime) -> impl Debug + Clone + Copy + PartialEq + Eq + PartialOrd + Ord + Hash + Send + Sync + Unpin + Display + std::str::FromStr<Err = CypherError> { it }
    fn new(local: LocalDateTime, offset_seconds: i32) -> CypherResult<DateTime> { DateTime::new(local, offset_seconds) }
    fn in_region(it: DateTime, region: Tz) -> DateTime { DateTime::in_region(it, region) }
    fn local(it: DateTime) -> LocalDateTime { DateTime::local(it) }
    fn offset_seconds(it: DateTime) -> i32 { DateTime::offset_seconds(it) }
    fn region(it: DateTime) -> Option<Tz> { DateTime::region(it) }
    fn to_chrono(it: DateTime) -> Option<chrono::DateTime<FixedOffset>> { DateTime::to_chrono(it) }
}

#[rustfmt::skip]
mod of_duration {
    use super::*;
    fn traits(it: Duration) -> impl Debug + Clone + Copy + Default + PartialEq + Eq + PartialOrd + Ord + Hash + Send + Sync + Unpin + Display + std::str::FromStr<Err = CypherError> { it }
    fn new(months: i64, days: i64, seconds: i64, nanoseconds: i64) -> CypherResult<Duration> { Duration::new(months, days, seconds, nanoseconds) }
    fn months(it: Duration) -> i64 { Duration::months(it) }
    fn days(it: Duration) -> i64 { Duration::days(it) }
    fn seconds(it: Duration) -> i64 { Duration::seconds(it) }
    fn nanoseconds(it: Duration) -> u32 { Duration::nanoseconds(it) }
}

#[rustfmt::skip]
mod of_element_id {
    use super::*;
    fn traits(it: ElementId) -> impl Debug + Clone + PartialEq + Eq + PartialOrd + Ord + Hash + Send + Sync + Unpin + Display { it }
    fn variants(it: ElementId) {
        match it {
            ElementId::Row(a) => { is::<u64>(a); }
            ElementId::Key(a) => { is::<Vec<u8>>(a); }
        }
    }
    fn table(it: &ElementId) -> u32 { ElementId::table(it) }
}

#[rustfmt::skip]
mod of_error_kind {
    use super::*;
    fn traits(it: ErrorKind) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + Unpin + Display { it }
    fn variants(it: ErrorKind) {
        match it {
            ErrorKind::SyntaxError => {}
            ErrorKind::SemanticError => {}
            ErrorKind::TypeError => {}
            ErrorKind::ArgumentError => {}
            ErrorKind::ArithmeticError => {}
            ErrorKind::ParameterMissing => {}
            ErrorKind::ProcedureError => {}
            ErrorKind::EntityNotFound => {}
            ErrorKind::Timeout => {}
            ErrorKind::MemoryLimit => {}
            ErrorKind::LimitExceeded => {}
            ErrorKind::DataError => {}
            ErrorKind::ReadOnly => {}
            ErrorKind::Unsupported => {}
            ErrorKind::Internal => {}
            _ => {}
        }
    }
}

#[rustfmt::skip]
mod of_function {
    use super::*;
    fn traits(it: Function) -> impl Debug + Clone + PartialEq + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + Unpin { it }
    fn variants(it: Function) {
        match it {
            Function::And => {}
            Function::Or => {}
            Function::Xor => {}
            Function::Not => {}
            Function::Equal => {}
            Function::NotEqual => {}
            Function::Less => {}
            Function::LessOrEqual => {}
            Function::Greater => {}
            Function::GreaterOrEqual => {}
            Function::Add => {}
            Function::Subtract => {}
            Function::Multiply => {}
            Function::Divide => {}
            Function::Modulo => {}
            Function::Power => {}
            Function::Negate => {}
            Function::Plus => {}
            Function::IsNull => {}
            Function::IsNotNull => {}
            Function::In => {}
            Function::StartsWith => {}
            Function::EndsWith => {}
            Function::Contains => {}
            Function::Matches => {}
            Function::Index => {}
            Function::Slice { from, to } => { is::<bool>(from); is::<bool>(to); }
            Function::List => {}
            Function::Map(a) => { is::<Vec<String>>(a); }
            Function::Field(a) => { is::<String>(a); }
            Function::Case => {}
            Function::Coalesce => {}
            Function::Cast(a) => { is::<Type>(a); }
            Function::Narrow(a) => { is::<Type>(a); }
            Function::InTables(a) => { is::<Tables>(a); }
            Function::Size => {}
            Function::Length => {}
            Function::Nodes => {}
            Function::Relationships => {}
            Function::Path => {}
            Function::WithoutNulls => {}
            Function::MergeMaps => {}
            Function::NodeRecord => {}
            Function::RelationshipRecord => {}
            Function::PathRecord => {}
            Function::NodesIn(a) => { is::<Tables>(a); }
            Function::RelationshipsIn(a) => { is::<Tables>(a); }
            Function::Embed => {}
            Function::Procedure(a) => { is::<Arc<Procedure>>(a); }
            Function::Named(a) => { is::<Builtin>(a); }
            _ => {}
        }
    }
    fn call(it: &Function, args: Vec<Typed>) -> CypherResult<Typed> { Function::call(it, args) }
    fn result_type(it: &Function, types: &[Type]) -> CypherResult<Type> { Function::result_type(it, types) }
    fn named(name: &str) -> Option<Function> { Function::named(name) }
    fn names() -> impl Iterator<Item = &'static str> { Function::names() }
    fn name(it: &Function) -> &str { Function::name(it) }
    fn is_deterministic(it: &Function) -> bool { Function::is_deterministic(it) }
}

#[rustfmt::skip]
mod of_id_kind {
    use super::*;
    fn traits(it: IdKind) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + Unpin { it }
    fn variants(it: IdKind) {
        match it {
            IdKind::Row => {}
            IdKind::Key => {}
        }
    }
    fn data_type(it: IdKind) -> DataType { IdKind::data_type(it) }
}

#[rustfmt::skip]
mod of_local_date_time {
    use super::*;
    fn traits(it: LocalDateTime) -> impl Debug + Clone + Copy + PartialEq + Eq + PartialOrd + Ord + Hash + Send + Sync + Unpin + From<NaiveDateTime> + Display + std::str::FromStr<Err = CypherError> { it }
    fn to_chrono(it: LocalDateTime) -> Option<NaiveDateTime> { LocalDateTime::to_chrono(it) }
}

#[rustfmt::skip]
mod of_local_time {
    use super::*;
    fn traits(it: LocalTime) -> impl Debug + Clone + Copy + PartialEq + Eq + PartialOrd + Ord + Hash + Send + Sync + Unpin + From<NaiveTime> + Display + std::str::FromStr<Err = CypherError> { it }
    fn nanos_of_day(it: LocalTime) -> i64 { LocalTime::nanos_of_day(it) }
    fn to_chrono(it: LocalTime) -> NaiveTime { LocalTime::to_chrono(it) }
}

#[rustfmt::skip]
mod of_node {
    use super::*;
    fn traits(it: Node) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Node { id, labels, properties }: Node) -> (String, Vec<String>, BTreeMap<String, Value>) { (id, labels, properties) }
}

#[rustfmt::skip]
mod of_path {
    use super::*;
    fn traits(it: Path) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Path { nodes, relationships }: Path) -> (Vec<Node>, Vec<Relationship>) { (nodes, relationships) }
}

#[rustfmt::skip]
mod of_path_ids {
    use super::*;
    fn traits(it: PathIds) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn fields(PathIds { nodes, relationships }: PathIds) -> (Vec<ElementId>, Vec<ElementId>) { (nodes, relationships) }
}

#[rustfmt::skip]
mod of_procedure {
    use super::*;
    fn traits(it: Procedure) -> impl Send + Sync + Unpin + Debug + PartialEq + Eq + Hash { it }
    fn new(name: impl Into<String>, inputs: Vec<(String, Type)>, outputs: Vec<(String, Type)>, body: impl Fn(&[Value]) -> CypherResult<Vec<Vec<Value>>, CypherError> + Send + Sync + 'static) -> Procedure { Procedure::new(name, inputs, outputs, body) }
    fn name(it: &Procedure) -> &str { Procedure::name(it) }
    fn inputs(it: &Procedure) -> &[(String, Type)] { Procedure::inputs(it) }
    fn outputs(it: &Procedure) -> &[(String, Type)] { Procedure::outputs(it) }
}

#[rustfmt::skip]
mod of_quantifier {
    use super::*;
    fn traits(it: Quantifier) -> impl Debug + Clone + Copy + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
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
mod of_relationship {
    use super::*;
    fn traits(it: Relationship) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin + Display { it }
    fn fields(Relationship { id, rel_type, start, end, properties }: Relationship) -> (String, String, String, String, BTreeMap<String, Value>) { (id, rel_type, start, end, properties) }
}

#[rustfmt::skip]
mod of_sent_aggregate {
    use super::*;
    fn traits(it: SentAggregate) -> impl Debug + Serialize + DeserializeOwned + Send + Sync + Unpin { it }
    fn of(udaf: &AggregateUDF) -> Option<SentAggregate> { SentAggregate::of(udaf) }
    fn into_udaf(it: SentAggregate) -> AggregateUDF { SentAggregate::into_udaf(it) }
}

#[rustfmt::skip]
mod of_sent_function {
    use super::*;
    fn traits(it: SentFunction) -> impl Debug + Serialize + DeserializeOwned + Send + Sync + Unpin { it }
    fn of(udf: &ScalarUDF) -> Option<SentFunction> { SentFunction::of(udf) }
    fn into_udf(it: SentFunction) -> CypherResult<ScalarUDF> { SentFunction::into_udf(it) }
}

#[rustfmt::skip]
mod of_tables {
    use super::*;
    fn traits(it: Tables) -> impl Debug + Clone + PartialEq + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + Unpin { it }
    fn new(ids: IdKind, numbers: impl IntoIterator<Item = u32>) -> Tables { Tables::new(ids, numbers) }
    fn ids(it: &Tables) -> IdKind { Tables::ids(it) }
    fn numbers(it: &Tables) -> &[u32] { Tables::numbers(it) }
    fn contains(it: &Tables, number: u32) -> bool { Tables::contains(it, number) }
    fn union(it: &Tables, other: &Tables) -> Tables { Tables::union(it, other) }
}

#[rustfmt::skip]
mod of_time {
    use super::*;
    fn traits(it: Time) -> impl Debug + Clone + Copy + PartialEq + Eq + PartialOrd + Ord + Hash + Send + Sync + Unpin + Display + std::str::FromStr<Err = CypherError> { it }
    fn new(local: LocalTime, offset_seconds: i32) -> CypherResult<Time> { Time::new(local, offset_seconds) }
    fn local(it: Time) -> LocalTime { Time::local(it) }
    fn offset_seconds(it: Time) -> i32 { Time::offset_seconds(it) }
}

#[rustfmt::skip]
mod of_type {
    use super::*;
    fn traits(it: Type) -> impl Debug + Clone + PartialEq + Eq + Hash + Serialize + DeserializeOwned + Send + Sync + Unpin + Display { it }
    fn variants(it: Type) {
        match it {
            Type::Null => {}
            Type::Boolean => {}
            Type::Integer => {}
            Type::Float => {}
            Type::String => {}
            Type::Bytes => {}
            Type::Date => {}
            Type::LocalTime => {}
            Type::Time => {}
            Type::LocalDateTime => {}
            Type::DateTime => {}
            Type::Duration => {}
            Type::List(a) => { is::<Arc<Type>>(a); }
            Type::Map(a) => { is::<Arc<[(String, Type)]>>(a); }
            Type::Node(a) => { is::<Tables>(a); }
            Type::Relationship(a) => { is::<Tables>(a); }
            Type::Path(a, b) => { is::<Tables>(a); is::<Tables>(b); }
            Type::NodeRecord(a) => { is::<Arc<Type>>(a); }
            Type::RelationshipRecord(a) => { is::<Arc<Type>>(a); }
            Type::PathRecord(a, b) => { is::<Arc<Type>>(a); is::<Arc<Type>>(b); }
            Type::Any => {}
            _ => {}
        }
    }
    fn export_type(it: &Type) -> DataType { Type::export_type(it) }
    fn of_column(field: &Field) -> CypherResult<Type> { Type::of_column(field) }
    fn list(item: Type) -> Type { Type::list(item) }
    fn map(entries: impl IntoIterator<Item = (String, Type)>) -> Type { Type::map(entries) }
    fn of(value: &Value) -> Type { Type::of(value) }
    fn unify(it: &Type, other: &Type) -> Type { Type::unify(it, other) }
    fn data_type(it: &Type) -> DataType { Type::data_type(it) }
    fn holds_elements(it: &Type) -> bool { Type::holds_elements(it) }
    fn holds_any(it: &Type) -> bool { Type::holds_any(it) }
}

#[rustfmt::skip]
mod of_typed {
    use super::*;
    fn traits(it: Typed) -> impl Debug + Clone + PartialEq + Eq + Hash + Send + Sync + Unpin { it }
    fn fields(Typed { expr, ty }: Typed) -> (Expr, Type) { (expr, ty) }
    fn sort_key(it: Typed) -> Expr { Typed::sort_key(it) }
    fn group_key(it: Typed) -> Expr { Typed::group_key(it) }
    fn join_key(it: Typed, other: &Type) -> Option<Expr> { Typed::join_key(it, other) }
    fn as_key(it: Typed, key: &Type) -> Expr { Typed::as_key(it, key) }
    fn new(expr: Expr, ty: Type) -> Typed { Typed::new(expr, ty) }
    fn literal(value: &Value, ty: &Type) -> CypherResult<Typed> { Typed::literal(value, ty) }
    fn parameter(index: usize, name: &str, ty: Type) -> Typed { Typed::parameter(index, name, ty) }
    fn column(column: Expr, field: &Field) -> CypherResult<Typed> { Typed::column(column, field) }
    fn cast(it: Typed, to: &Type) -> CypherResult<Typed> { Typed::cast(it, to) }
    fn exportable(it: Typed) -> Expr { Typed::exportable(it) }
}

#[rustfmt::skip]
mod of_value {
    use super::*;
    fn traits(it: Value) -> impl Debug + Clone + Default + Send + Sync + Unpin + Display + PartialEq + Eq + Hash + From<bool> + From<i64> + From<i32> + From<u32> + From<f64> + From<f32> + From<String> + From<&'static str> + From<Date> + From<LocalTime> + From<Time> + From<LocalDateTime> + From<DateTime> + From<Duration> + From<BTreeMap<String, Value>> + From<Node> + From<Relationship> + From<Path> + From<Vec<i64>> + From<Option<i64>> { it }
    fn variants(it: Value) {
        match it {
            Value::Null => {}
            Value::Boolean(a) => { is::<bool>(a); }
            Value::Integer(a) => { is::<i64>(a); }
            Value::Float(a) => { is::<f64>(a); }
            Value::String(a) => { is::<String>(a); }
            Value::Bytes(a) => { is::<Vec<u8>>(a); }
            Value::Date(a) => { is::<Date>(a); }
            Value::LocalTime(a) => { is::<LocalTime>(a); }
            Value::Time(a) => { is::<Time>(a); }
            Value::LocalDateTime(a) => { is::<LocalDateTime>(a); }
            Value::DateTime(a) => { is::<DateTime>(a); }
            Value::Duration(a) => { is::<Duration>(a); }
            Value::List(a) => { is::<Vec<Value>>(a); }
            Value::Map(a) => { is::<BTreeMap<String, Value>>(a); }
            Value::NodeId(a) => { is::<ElementId>(a); }
            Value::RelationshipId(a) => { is::<ElementId>(a); }
            Value::PathIds(a) => { is::<Box<PathIds>>(a); }
            Value::Node(a) => { is::<Box<Node>>(a); }
            Value::Relationship(a) => { is::<Box<Relationship>>(a); }
            Value::Path(a) => { is::<Box<Path>>(a); }
            _ => {}
        }
    }
    fn from_array(array: &dyn Array, ty: &Type, row: usize) -> CypherResult<Value> { Value::from_array(array, ty, row) }
    fn all_from_array(array: &dyn Array, ty: &Type) -> CypherResult<Vec<Value>> { Value::all_from_array(array, ty) }
    fn to_scalar(it: &Value, ty: &Type) -> CypherResult<ScalarValue> { Value::to_scalar(it, ty) }
    fn to_text(it: &Value) -> String { Value::to_text(it) }
    fn from_json(json: &serde_json::Value) -> CypherResult<Value> { Value::from_json(json) }
    fn to_json(it: &Value) -> serde_json::Value { Value::to_json(it) }
    fn is_null(it: &Value) -> bool { Value::is_null(it) }
}

//! Every faster way to compute a function is compared with its definition.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch};
use datafusion::optimizer::simplify_expressions::{ExprSimplifier, SimplifyContext};
use datafusion::physical_expr::create_physical_expr;
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_expr::{ExprSchemable, col};
use itertools::Itertools;
use serde_json::json;

use crate::budget::Budget;
use crate::error::Result;
use crate::shared::arrays::{copy, select};
use crate::value::compare::equals;
use crate::value::{array_to_values, encoding};
use crate::{Builtin, ElementId, Function, IdKind, Outcomes, PathIds, Tables, Type, Typed, Value, values_to_array};

type Sample = (Type, Vec<Value>);

fn tables() -> Tables {
    Tables::new(IdKind::Row, [0, 1])
}

fn samples() -> Vec<Sample> {
    let parse = |json| match Value::from_json(&json).unwrap() {
        Value::List(values) => values,
        _ => unreachable!(),
    };
    let floats = [0.0, -0.0, 1.0, -2.5, f64::NAN, 9007199254740992.0, 9223372036854775807.0];
    let ids = || [1, 1 << 32].map(ElementId::Row);
    let path = Value::PathIds(Box::new(PathIds { nodes: ids().into(), relationships: vec![ElementId::Row(7)] }));
    let instants = ["2020-01-01T12:00Z", "2020-01-01T13:00+01:00", "1960-01-01T00:00:00.5Z"];
    let columns = [
        vec![],
        parse(json!([true, false])),
        parse(json!([0, 1, -1, 3, i64::MIN, 9007199254740993_i64])),
        floats.map(Value::Float).into(),
        parse(json!(["", "a", " Aß%", "a.*", "1"])),
        instants.map(|text| Value::DateTime(text.parse().unwrap())).into(),
        ["P1M2DT3H", "PT-0.5S"].map(|text| Value::Duration(text.parse().unwrap())).into(),
        parse(json!([[], [1], [3, null, 0], [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [5, 6, 7, 8, 9, 10, 11, 12, 1, null]])),
        parse(json!([["a"], ["", null], ["1", "b", "c", "d", "e", "f", "g", "h", "a"]])),
        parse(json!([[1.0, "a"], [[1], null]])),
        vec![floats.to_vec().into()],
        parse(json!([{"a": 1, "b": ["x"]}, {"a": null, "b": null}])),
        ids().map(Value::NodeId).into(),
        vec![path],
        parse(json!([1, 1.0, "a", true, [1], [null], {"a": 1}])),
    ];
    let with_null =
        |values: Vec<Value>| (Type::of(&values.clone().into()).item(), [values, vec![Value::Null]].concat());
    columns.map(with_null).into()
}

fn functions() -> Vec<Function> {
    use Function::*;
    let mut functions = vec![And, Or, Xor, Not, Equal, NotEqual, Less, GreaterOrEqual, Add, Subtract, Multiply, Divide];
    functions.extend([Modulo, Power, Negate, Plus, IsNull, IsNotNull, In, StartsWith, EndsWith, Contains, Matches]);
    functions.extend([Index, Slice { from: true, to: false }, Slice { from: false, to: true }, List, Coalesce, Size]);
    functions.extend([
        Map(vec!["z".into(), "a".into()]),
        Field("a".into()),
        Field("c".into()),
        Field("year".into()),
        Field("dayOfWeek".into()),
        Length,
        Nodes,
    ]);
    let second_table = Tables::new(IdKind::Row, [1]);
    functions.extend([
        Relationships,
        Cast(Type::Any),
        InTables(second_table.clone()),
        Narrow(Type::Node(second_table)),
    ]);
    functions.extend([Narrow(Type::Node(tables())), NodesIn(tables())]);
    let is_comparable = |function: &Function| function.is_deterministic() && function.name() != "range";
    functions.extend(Builtin::scalars().map(Named).filter(is_comparable));
    functions
}

fn define(function: &Function, args: &[Value], result: &Type) -> Result<Value> {
    function.evaluate(&args.iter().collect_vec(), result, &Budget::default())
}

/// Columns `c0`, `c1` and so on, which start inside their buffers.
fn batch(rows: &[Vec<Value>], types: &[Type]) -> RecordBatch {
    let column = |(at, ty): (usize, &Type)| {
        let values = rows.last().into_iter().chain(rows).map(|row| row[at].clone()).collect_vec();
        (format!("c{at}"), values_to_array(&values, ty).unwrap().slice(1, rows.len()), true)
    };
    RecordBatch::try_from_iter_with_nullable(types.iter().enumerate().map(column)).unwrap()
}

fn columns(types: &[Type]) -> Vec<Typed> {
    types.iter().enumerate().map(|(at, ty)| Typed::new(col(format!("c{at}")), ty.clone())).collect()
}

fn evaluate(expr: datafusion_expr::Expr, batch: &RecordBatch) -> Result<ArrayRef> {
    let schema = Arc::new(DFSchema::try_from(batch.schema())?);
    let declared = expr.get_type(&schema)?;
    let expr = ExprSimplifier::new(SimplifyContext::builder().with_schema(schema.clone()).build()).simplify(expr)?;
    let array =
        create_physical_expr(&expr, &schema, &ExecutionProps::new())?.evaluate(batch)?.into_array(batch.num_rows())?;
    assert_eq!(*array.data_type(), declared, "{expr}");
    Ok(array)
}

fn run(function: &Function, args: Vec<Typed>, batch: &RecordBatch) -> Result<Vec<Value>> {
    let call = function.call(args)?;
    let array = evaluate(call.expr, batch)?;
    assert_eq!(*array.data_type(), call.ty.data_type(), "{function:?}");
    array_to_values(&array, &call.ty)
}

fn rows_of(samples: &[&Sample]) -> (Vec<Type>, Vec<Vec<Value>>) {
    let rows = samples.iter().map(|sample| sample.1.clone()).multi_cartesian_product();
    (samples.iter().map(|sample| sample.0.clone()).collect(), rows.collect())
}

fn compare_with_definition(function: &Function, samples: &[&Sample]) {
    let (types, rows) = rows_of(samples);
    let Ok(result) = function.result_type(&types) else { return };
    let (good, bad): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| define(function, row, &result).is_ok());
    // `AND` and `OR` need not look at an operand that cannot change the result.
    for row in bad.chunks(1).take(if matches!(function, Function::And | Function::Or) { 0 } else { 3 }) {
        let error = run(function, columns(&types), &batch(row, &types)).expect_err(&format!("{function:?} {row:?}"));
        assert_eq!(error.code(), define(function, &row[0], &result).unwrap_err().code(), "{function:?} {row:?}");
    }
    let check = |args, rows: &[Vec<Value>]| {
        let expected = rows.iter().map(|row| define(function, row, &result).unwrap()).collect_vec();
        assert_eq!(run(function, args, &batch(rows, &types)), Ok(expected), "{function:?} {types:?} {rows:?}");
    };
    if !good.is_empty() {
        check(columns(&types), &good);
    }
    for (at, (ty, values)) in samples.iter().enumerate() {
        for value in values.iter().rev().take(2) {
            let rows = good.iter().filter(|row| row[at] == *value).cloned().collect_vec();
            let mut args = columns(&types);
            args[at] = Typed::literal(value, ty).unwrap();
            if !rows.is_empty() {
                check(args, &rows);
            }
        }
    }
}

#[test]
fn calls_give_what_definitions_give() {
    let samples = samples();
    for function in functions() {
        for a in &samples {
            compare_with_definition(&function, &[a]);
            samples.iter().for_each(|b| compare_with_definition(&function, &[a, b]));
        }
    }
}

#[test]
fn case_slice_and_range_give_what_definitions_give() {
    let samples = samples();
    let small = (Type::Integer, vec![(-4).into(), 0.into(), 1.into(), 7.into(), Value::Null]);
    compare_with_definition(&Function::named("range").unwrap(), &[&small, &small, &small]);
    for a in &samples {
        compare_with_definition(&Function::Slice { from: true, to: true }, &[a, &small, &small]);
        samples.iter().for_each(|b| compare_with_definition(&Function::Case, &[&samples[1], a, b]));
    }
}

#[test]
fn records_give_what_definitions_give() {
    let samples = samples();
    let labels = (Type::list(Type::String), vec![vec!["A", "B"].into()]);
    for properties in [&samples[0], &samples[11]] {
        compare_with_definition(&Function::NodeRecord, &[&samples[4], &labels, properties]);
    }
    let nodes = (Type::list(Type::Node(tables())), vec![vec![Value::NodeId(ElementId::Row(1))].into(), Value::Null]);
    compare_with_definition(&Function::Path, &[&nodes, &(Type::list(Type::Null), vec![Value::List(vec![])])]);
}

#[test]
fn functions_of_three_arguments_give_what_definitions_give() {
    let texts = (Type::String, vec!["".into(), "a".into(), "é a a".into(), Value::Null]);
    let small = (Type::Integer, vec![(-1).into(), 0.into(), 1.into(), 3.into(), Value::Null]);
    let named = |name| Function::named(name).unwrap();
    compare_with_definition(&named("substring"), &[&texts, &small, &small]);
    compare_with_definition(&named("replace"), &[&texts, &texts, &texts]);
    compare_with_definition(&named("replace"), &[&texts, &texts, &texts, &small]);
    compare_with_definition(&Function::Coalesce, &[&texts, &texts, &texts]);
    let truths = &samples()[1];
    compare_with_definition(&Function::Case, &[truths, &small, truths, &small, &small]);
    let floats = (-400..400).flat_map(|step| [f64::from(step) / 200.0, f64::from(step) * 1e9 / 7.0]).map(Value::Float);
    compare_with_definition(&named("round"), &[&(Type::Float, floats.collect()), &small]);
}

#[test]
fn shared_arguments_give_what_plain_ones_give() {
    let samples = samples();
    let unbounded = samples.iter().filter(|(ty, _)| ty.is_unbounded());
    let pairs = unbounded.clone().cartesian_product(&samples).flat_map(|(a, b)| [vec![a, b], vec![b, a]]);
    for (arguments, function) in unbounded.map(|a| vec![a]).chain(pairs).cartesian_product(functions()) {
        let (types, rows) = rows_of(&arguments);
        let Ok(result) = function.result_type(&types) else { continue };
        // The rows that fail stay in the dictionaries, and must not be evaluated.
        let good =
            rows.iter().positions(|row| define(&function, row, &result).is_ok()).map(|at| at as i32).collect_vec();
        let Some(&first) = good.first() else { continue };
        for chosen in [good.iter().rev().chain(&good).copied().collect_vec(), vec![first; 2]] {
            let plain = batch(&rows, &types);
            let column = |(at, ty): (usize, &Type)| {
                let shared = select(plain.column(at), Int32Array::from(chosen.clone())).unwrap();
                (
                    format!("c{at}"),
                    if ty.is_unbounded() { shared } else { copy(&shared, &Budget::default()).unwrap() },
                    true,
                )
            };
            let batch = RecordBatch::try_from_iter_with_nullable(types.iter().enumerate().map(column)).unwrap();
            let share = |arg: Typed| if arg.ty.is_unbounded() { Typed::from_dictionary(arg.expr, arg.ty) } else { arg };
            let expected = chosen.iter().map(|at| define(&function, &rows[*at as usize], &result).unwrap()).collect();
            let found = run(&function, columns(&types).into_iter().map(share).collect(), &batch);
            assert_eq!(found, Ok(expected), "{function:?} {types:?} {chosen:?}");
        }
    }
}

#[test]
fn keys_agree_with_equality() {
    let samples = samples();
    for (a, b) in samples.iter().cartesian_product(&samples) {
        let (types, rows) = rows_of(&[a, b]);
        let (batch, args) = (batch(&rows, &types), columns(&types));
        let key = |at: usize| args[at].clone().join_key(&types[1 - at]).map(|key| evaluate(key, &batch).unwrap());
        let (Some(left), Some(right)) = (key(0), key(1)) else { continue };
        assert_eq!(left.data_type(), right.data_type());
        for (at, row) in rows.iter().enumerate() {
            let [left, right] = [&left, &right].map(|keys| ScalarValue::try_from_array(keys, at).unwrap());
            assert_eq!(left == right && !left.is_null(), equals(&row[0], &row[1]) == Some(true), "{row:?}");
        }
    }
}

#[test]
fn keys_sort_across_types() {
    let json = json!([{"b": 1}, {"a": 1, "b": 1}, [], ["a"], [1], [1, "a"], [1, null], [null], "", "a", "a\0", "b", false,
        true, i64::MIN, -1.5, 0, 9007199254740992.0, 9007199254740993_i64, i64::MAX, 9223372036854775808.0]);
    let Value::List(mut values) = Value::from_json(&json).unwrap() else { unreachable!() };
    values.extend([f64::INFINITY.into(), (-f64::NAN).into(), Value::Null]);
    values.iter().tuple_windows().for_each(|(a, b)| assert!(a.key() < b.key(), "{a} < {b}"));
    assert_eq!(Value::from(vec![0, 1]).key(), Value::from(vec![-0.0, 1.0]).key());
}

#[test]
fn values_survive_the_any_encoding() {
    for value in samples().into_iter().flat_map(|sample| sample.1).chain(["long".repeat(100).into()]) {
        let mut bytes = Vec::new();
        encoding::encode(&value, &mut bytes);
        assert_eq!(encoding::decode(&bytes, &Budget::default()), Ok(value));
    }
}

#[test]
fn the_simplifier_keeps_guards_and_nulls() {
    let batch = batch(&[vec![0.into()], vec![2.into()], vec![4.into()], vec![Value::Null]], &[Type::Integer]);
    let x = || Typed::new(col("c0"), Type::Integer);
    let number = |number: i64| Typed::literal(&number.into(), &Type::Integer).unwrap();
    let call = |function: Function, a, b| function.call(vec![a, b]).unwrap();
    let truths = |truths: [Option<bool>; 4]| Ok(truths.map(Value::from).to_vec());

    let (guard, large) = (call(Function::NotEqual, x(), number(0)), call(Function::Divide, number(8), x()));
    let large = call(Function::Greater, large, number(2));
    let expected = [Some(false), Some(true), Some(false), None];
    assert_eq!(run(&Function::And, vec![guard.clone(), large.clone()], &batch), truths(expected));
    assert_eq!(run(&Function::Case, vec![guard.clone(), large, guard], &batch), truths(expected));

    let either =
        |a, b| call(Function::Or, call(Function::Equal, x(), number(a)), call(Function::Equal, x(), number(b)));
    let expected = [Some(false), Some(false), Some(false), None];
    assert_eq!(run(&Function::And, vec![either(0, 1), either(2, 3)], &batch), truths(expected));
}

#[test]
fn calls_that_are_said_to_be_safe_never_fail() {
    let (samples, mut safe_calls) = (samples(), 0);
    for function in functions() {
        for samples in
            samples.iter().map(|a| vec![a]).chain(samples.iter().cartesian_product(&samples).map(|(a, b)| vec![a, b]))
        {
            let (types, rows) = rows_of(&samples);
            let Ok(result) = function.result_type(&types) else { continue };
            for row in rows {
                // First with nothing known of the arguments, then with the last one known.
                let mut known = vec![Outcomes::default(); row.len()];
                for last in [Outcomes::default(), Outcomes::of(&row[row.len() - 1])] {
                    known[row.len() - 1] = last;
                    if function.outcomes(&types, &known).is_some() {
                        assert!(define(&function, &row, &result).is_ok(), "{function:?} {types:?} {row:?}");
                        safe_calls += 1;
                    }
                }
            }
        }
    }
    assert!(safe_calls > 10_000, "{safe_calls}");
}

#[test]
fn points_give_what_definitions_give() {
    let point = |srid, coordinates: &[f64]| Value::from(crate::Point::new(srid, coordinates).unwrap());
    let points = [(7203, &[1.0, -2.0][..]), (7203, &[-3.0, 0.0]), (9157, &[1.0, 2.0, 3.0]), (4326, &[179.0, 50.0])];
    let points = points.into_iter().chain([(4326, &[-170.0, 60.0][..]), (4979, &[0.0, 0.0, 5.0])]);
    let points = (Type::Point, points.map(|(srid, at)| point(srid, at)).chain([Value::Null]).collect_vec());
    let named = |name| Function::named(name).unwrap();
    compare_with_definition(&named("point.distance"), &[&points, &points]);
    compare_with_definition(&named("point.withinBBox"), &[&points, &points, &points]);
    let components = ["x", "Y", "z", "longitude", "latitude", "height", "crs", "srid"];
    for function in components.map(|name| Function::Field(name.into())).into_iter().chain(functions()) {
        compare_with_definition(&function, &[&points]);
        compare_with_definition(&function, &[&points, &points]);
    }
    for maps in [
        json!([{"x": 1, "y": 2.5}, {"x": null, "y": 0.5}, null]),
        json!([{"latitude": 90, "longitude": 540, "height": 1}, {"latitude": 91, "longitude": 0, "height": 1}]),
        json!([{"x": 1, "y": 2, "crs": "WGS-84"}, {"x": 1, "y": 2, "crs": "cartesian-3d"}, {"x": 1, "y": 2, "crs": null}]),
        json!([{"X": 1, "y": 2, "z": 3, "srid": 4979}, {"X": 1, "y": 2, "z": 3, "srid": 1}]),
    ] {
        let maps = Value::from_json(&maps).unwrap();
        let (ty, Value::List(maps)) = (Type::of(&maps).item(), maps) else { unreachable!() };
        assert!(super::select(&named("point"), std::slice::from_ref(&ty), &Type::Point).is_some());
        compare_with_definition(&named("point"), &[&(ty, maps)]);
    }
}

/// They have no kernels, so what is left to go wrong is a panic, or a result that its static type does not hold.
#[test]
fn apoc_functions_give_values_of_their_types() {
    let mut samples = samples();
    // A third argument is mostly an option, so a few types do.
    let options = [0, 1, 2, 4, 7, 14].map(|at| samples[at].clone());
    samples.push((Type::list(Type::list(Type::Integer)), vec![vec![vec![1, 2], vec![]].into()]));
    for function in Builtin::not_in_sql().map(Function::Named) {
        let mut results = 0;
        let pairs = samples.iter().cartesian_product(&samples).map(|(a, b)| vec![a, b]);
        let triples = pairs.clone().cartesian_product(&options).map(|(pair, c)| [pair, vec![c]].concat());
        for samples in samples.iter().map(|a| vec![a]).chain(pairs).chain(triples) {
            let types = samples.iter().map(|sample| sample.0.clone()).collect_vec();
            let Ok(result) = function.result_type(&types) else { continue };
            let values =
                rows_of(&samples).1.iter().filter_map(|row| define(&function, row, &result).ok()).collect_vec();
            assert_eq!(values_to_array(&values, &result).map(drop), Ok(()), "{function:?} {types:?}");
            results += values.len();
        }
        assert!(results > 0 || matches!(function.name(), "apoc.date.add" | "apoc.date.systemTimezone"), "{function:?}");
    }
}

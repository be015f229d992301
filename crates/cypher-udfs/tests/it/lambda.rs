use std::time::{Duration, Instant};

use datafusion::prelude::{JoinType, SessionConfig, col};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::lambda::{Quantifier, comprehension, fold, quantify, variable};
use datafusion_cypher_udfs::{ErrorKind, Function, Type, Typed, Value};

use crate::frames::{apply, collect, config, constant, json, named, select, sql, table};

fn integer(name: &str) -> Typed {
    variable(name, Type::Integer)
}

#[tokio::test]
async fn a_comprehension_maps_only_the_items_that_pass() {
    let (frame, [lists, n]) =
        table(config(), [json("[[1, 0, 2], null, [], [null, 5], [3]]"), json("[10, 20, 30, 40, 60]")]);
    let test = apply(Function::Greater, [integer("x"), constant(0)]);
    let quotients = comprehension("x", lists, Some(test), Some(apply(Function::Divide, [n, integer("x")]))).unwrap();
    assert_eq!(select(&frame, quotients).await.unwrap(), json("[[10, 5], null, [], [8], [20]]"));
}

#[tokio::test]
async fn quantifiers_have_three_values() {
    let lists =
        json("[[], [true], [false], [null], [true, null], [false, null], [true, true, null], [true, false], null]");
    let (frame, [lists]) = table(config(), [lists]);
    for (quantifier, expected) in [
        (Quantifier::All, "[true, true, false, null, null, false, null, false, null]"),
        (Quantifier::Any, "[false, true, false, null, true, null, true, true, null]"),
        (Quantifier::None, "[true, false, true, null, false, null, false, false, null]"),
        (Quantifier::Single, "[false, true, false, null, null, null, false, true, null]"),
    ] {
        let verdict = quantify(quantifier, "x", lists.clone(), variable("x", Type::Boolean)).unwrap();
        assert_eq!(select(&frame, verdict).await.unwrap(), json(expected), "{quantifier:?}");
    }
}

#[tokio::test]
async fn a_fold_keeps_the_order_of_items_and_rows() {
    for config in [config(), SessionConfig::new()] {
        let (frame, [lists, base]) =
            table(config, [json("[[1], [1, 2, 3], null, [], [4, 5], [1, null]]"), json("[10, 10, 10, 7, 100, 1]")]);
        let step = apply(Function::Add, [apply(Function::Multiply, [integer("a"), base.clone()]), integer("x")]);
        let digits = fold("a", base, "x", lists, step).unwrap();
        assert_eq!(select(&frame, digits).await.unwrap(), json("[101, 10123, null, 7, 1000405, null]"));
    }
}

#[tokio::test]
async fn nested_lambdas_may_ignore_and_shadow_outer_variables() {
    let (frame, [lists, n]) = table(config(), [json("[[1, 2], [3], []]"), json("[10, 20, 30]")]);
    let map = |name, list, body| comprehension(name, list, None, Some(body)).unwrap();
    let plus = |left, right| apply(Function::Add, [left, right]);

    let ignoring = map("x", lists.clone(), map("y", constant(vec![5, 6]), plus(integer("y"), n.clone())));
    assert_eq!(select(&frame, ignoring).await.unwrap(), json("[[[15, 16], [15, 16]], [[25, 26]], []]"));

    let shadowing =
        map("x", lists.clone(), map("x", apply(Function::List, [integer("x"), n]), plus(integer("x"), constant(1))));
    assert_eq!(select(&frame, shadowing).await.unwrap(), json("[[[2, 11], [3, 11]], [[4, 21]], []]"));

    let last_pair = fold("a", constant(0), "y", lists.clone(), plus(integer("x"), integer("y"))).unwrap();
    assert_eq!(select(&frame, map("x", lists, last_pair)).await.unwrap(), json("[[3, 4], [6], []]"));
}

#[tokio::test]
async fn a_lambda_survives_push_down_into_a_join_filter() {
    let (left, [_, _, lists]) = table(config(), [json("[0, 0, 0]"), json("[0, 0, 0]"), json("[[1, 2], [3], [2, 9]]")]);
    let right = table(config(), [json("[1, 5]")]).0.select([col("c0").alias("limit")]).unwrap();
    let has_two =
        quantify(Quantifier::Any, "x", lists.clone(), apply(Function::Equal, [integer("x"), constant(2)])).unwrap();
    let small = apply(Function::Less, [integer("x"), Typed::new(col("limit"), Type::Integer)]);
    let all_small = quantify(Quantifier::All, "x", lists, small).unwrap();
    let joined = left.join_on(right, JoinType::Inner, [has_two.expr.eq(all_small.expr)]).unwrap();
    let limits = joined.sort_by(vec![col("row")]).unwrap().select([col("limit")]).unwrap();
    assert_eq!(collect(limits, &Type::Integer).await.unwrap(), json("[5, 1]"));
}

#[tokio::test]
async fn long_lists_are_walked_in_pieces() {
    let numbers = Value::from((0..20_000_i64).collect::<Vec<_>>());
    let texts = Value::from(vec!["a".repeat(3000), String::new()]);
    let (frame, [lists, texts]) = table(config(), [vec![numbers.clone(), json("[0]")].into(), texts]);

    let looked_up =
        comprehension("i", lists.clone(), None, Some(apply(Function::Index, [lists.clone(), integer("i")]))).unwrap();
    assert_eq!(select(&frame, looked_up).await.unwrap(), vec![numbers, json("[0]")].into());

    let short = apply(Function::Less, [integer("i"), named("size", [texts])]);
    let count = named("size", [comprehension("i", lists, Some(short), None).unwrap()]);
    assert_eq!(select(&frame, count).await.unwrap(), json("[3000, 0]"));
}

#[tokio::test]
async fn a_fold_stops_at_the_deadline_and_is_not_run_by_the_planner() {
    let (slot, mut config) = (ExecutionSlot::new(None), config());
    slot.install(config.options_mut());
    let (frame, _) = table(config, [json("[1]")]);
    let numbers = constant((0..30_000_i64).collect::<Vec<_>>());
    let inner = fold("b", integer("a"), "y", numbers.clone(), integer("y")).unwrap();
    let endless = fold("a", constant(0), "x", numbers, inner).unwrap();
    frame.clone().select([endless.expr.clone().alias("value")]).unwrap().create_physical_plan().await.unwrap();
    slot.set_deadline(Some(Instant::now() + Duration::from_millis(50)));
    assert_eq!(select(&frame, endless).await.unwrap_err().kind(), ErrorKind::Timeout);
}

#[tokio::test]
async fn lambdas_run_from_sql() {
    for (expression, expected) in [
        ("cypher_all([1, 2], x -> x > 0)", "true"),
        ("cypher_any([1, NULL], x -> x > 1.5) IS NULL", "true"),
        ("cypher_none(l, x -> x = n) FROM (VALUES ([1, 2], 2)) t(l, n)", "false"),
        ("cypher_single([1, 2], x -> cypher_any([5, 6], y -> y = 6))", "false"),
        ("cypher_all([[1], [2]], x -> cypher_all(x, x -> x < 3))", "true"),
        ("cypher_reduce([1, 2, 3], 0, (a, x) -> a * 10 + x)", "123"),
        ("cypher_reduce([0.5, 1.0], 0, (a, x) -> a + x)", "1.5"),
        ("cypher_reduce([1, 2], 0, (a, x) -> cypher_reduce([3, 4], x, (b, y) -> y + x))", "6"),
        ("cypher_reduce(['a', NULL], '', (a, x) -> a || coalesce(x, '?'))", "a?"),
    ] {
        assert_eq!(sql(expression).await.unwrap_or_else(|error| error.to_string()), expected, "{expression}");
    }
}

/// A step of the form `accumulator + term` has a way of its own, which `coalesce` around the accumulator hides.
#[tokio::test]
async fn a_sum_gives_what_any_fold_gives() {
    for (initial, lists) in [
        ("0", "[[1, 2], null, [], [3, null, 4]]"),
        ("9223372036854775806", "[[1, -1], [null, 5]]"),
        ("9223372036854775806", "[[2, -2]]"),
        ("0.1", "[[0.2, 0.3], [1e308, 1e308], [null]]"),
        ("0.5", "[[1, 2], []]"),
        (r#""a""#, r#"[["b", "c"], [null, "d"], null]"#),
        (r#""a""#, "[[1, 2]]"),
        ("[0]", "[[1, 2], [], [null, 1]]"),
        ("[0]", "[[[1], [2, 3]], [null]]"),
        (r#"[0, ""]"#, r#"[[1, "a", [2.5]], null]"#),
    ] {
        let (frame, [lists]) = table(config(), [json(lists)]);
        let (initial, Type::List(item)) = (constant(json(initial)), &lists.ty) else { unreachable!() };
        let mut outcomes = Vec::new();
        let total = variable("a", initial.ty.clone());
        for total in [total.clone(), apply(Function::Coalesce, [total.clone(), total])] {
            let step = apply(Function::Add, [total, variable("x", Type::clone(item))]);
            let folded = fold("a", initial.clone(), "x", lists.clone(), step).unwrap();
            outcomes.push((folded.expr.to_string().contains("reduce_sum"), select(&frame, folded).await));
        }
        assert!(outcomes[0].0 && !outcomes[1].0, "{initial:?}");
        assert_eq!(outcomes[0].1, outcomes[1].1, "{initial:?}");
    }
}

use datafusion::prelude::{SessionConfig, col, lit};
use datafusion_cypher_udfs::{Aggregator, CypherError, ErrorKind, Type, Value};

use crate::frames::{collect, config, constant, json, table};

/// Aggregates with and without a grouping key, which must agree.
async fn aggregate(call: &str, values: Value) -> Result<Value, CypherError> {
    let words: Vec<_> = call.split(' ').collect();
    let Value::List(rows) = &values else { panic!("values are a list") };
    let (frame, [_, values]) = table(config(), [vec![7; rows.len()].into(), values.clone()]);
    let fraction = words.last().and_then(|word| word.parse::<f64>().ok()).map(constant);
    let arguments = [values].into_iter().chain(fraction).collect();
    let result = Aggregator::named(words[0]).unwrap().call(arguments, words.contains(&"distinct"), Some(col("row")))?;
    let run = async |keys| {
        let frame = frame.clone().aggregate(keys, vec![result.expr.clone().alias("value")])?.select([col("value")])?;
        collect(frame, &result.ty).await
    };
    let whole = run(vec![]).await?;
    assert_eq!(run(vec![col("c0")]).await?, whole, "{call}");
    let Value::List(mut whole) = whole else { unreachable!() };
    Ok(whole.remove(0))
}

#[tokio::test]
async fn aggregates_follow_cypher() {
    for (call, values, expected) in [
        ("count", "[1, null, 1]", "2"),
        ("count distinct", r#"[1, 1.0, "1", null, [1], [1.0]]"#, "3"),
        ("sum", "[1, null, 2, 3, 4]", "10"),
        ("sum", "[null]", "0"),
        ("sum", "[9223372036854775807, 1, -2]", "9223372036854775806"),
        ("sum", "[0.5, null, 1.0]", "1.5"),
        ("sum", "[1, 0.5, null]", "1.5"),
        ("sum distinct", "[1, 2, 1, 2, 3]", "6"),
        ("avg", "[1, 2, null]", "1.5"),
        ("avg", "[1, 2.0]", "1.5"),
        ("avg", "[null]", "null"),
        ("avg distinct", "[1, 1, 1, 2]", "1.5"),
        ("min", r#"["b", null, "a"]"#, r#""a""#),
        ("min", r#"[1, "a", null, [1, 2], 0.2]"#, "[1, 2]"),
        ("max", r#"[1, "a", null, [1, 2], 0.2]"#, "1"),
        ("max", "[[1], [2], [2, 1], null]", "[2, 1]"),
        ("max", "[-1.5, -2.5, null]", "-1.5"),
        ("collect", "[5, null, 3, 5, 1, 9, 2]", "[5, 3, 5, 1, 9, 2]"),
        ("collect", "[null]", "[]"),
        ("collect distinct", "[5, null, 3, 5, 1, 3, 2]", "[5, 3, 1, 2]"),
        ("collect distinct", r#"[2.0, "a", 2, "a", 1]"#, r#"[2.0, "a", 1]"#),
        ("collect distinct", r#"[{"a": [1]}, {"a": null}, {"a": [1]}, {"a": null}]"#, r#"[{"a": [1]}, {"a": null}]"#),
        ("stDev", "[1, 3, 5]", "2.0"),
        ("stDev", "[1]", "0.0"),
        ("stDev", "[1000000001.0, null, 1000000003, 1000000005]", "2.0"),
        ("stDev distinct", "[1, 3, 3, 5]", "2.0"),
        ("percentileCont 0.25", "[2.0, null, 0.0, 8.0]", "1.0"),
        ("percentileDisc 0.5", "[3, 2.5, 1]", "2.5"),
        ("stDevP", "[1, 3]", "1.0"),
        ("percentileDisc 0", "[30, 10, 20]", "10"),
        ("percentileDisc 0.5", "[40, 30, 10, 20]", "20"),
        ("percentileDisc 1", "[30, 10, 20]", "30"),
        ("percentileCont 0.5", "[40, 30, 10, 20]", "25.0"),
        ("percentileCont 1", "[30, 10, 20]", "30.0"),
    ] {
        assert_eq!(aggregate(call, json(values)).await.unwrap(), json(expected), "{call} of {values}");
    }
    let floats = || Value::from(vec![1.0, f64::NAN, f64::NEG_INFINITY]);
    assert_eq!(aggregate("max", floats()).await.unwrap(), f64::NAN.into());
    assert_eq!(aggregate("min", floats()).await.unwrap(), f64::NEG_INFINITY.into());

    let duration = |text: &str| Value::Duration(text.parse().unwrap());
    let durations = || Value::List(vec![duration("P2DT3H"), duration("PT1H45S")]);
    assert_eq!(aggregate("sum", durations()).await.unwrap(), duration("P2DT4H45S"));
    let mixed = Value::List(vec![duration("P1D"), Value::Null, 1.into()]);
    assert_eq!(aggregate("sum", mixed).await.unwrap_err().kind(), ErrorKind::TypeError);
    assert_eq!(aggregate("avg", durations()).await.unwrap(), duration("P1DT2H22.5S"));
}

#[tokio::test]
async fn wrong_values_are_errors() {
    for (call, values, kind) in [
        ("sum", "[9223372036854775807, 1]", ErrorKind::ArithmeticError),
        ("sum", r#"[1, "a"]"#, ErrorKind::TypeError),
        ("stDev", r#"[1, "a"]"#, ErrorKind::TypeError),
        ("avg", r#"["a"]"#, ErrorKind::SyntaxError),
        ("percentileCont 1.1", "[1]", ErrorKind::ArgumentError),
        ("percentileDisc -1", "[1]", ErrorKind::ArgumentError),
    ] {
        assert_eq!(aggregate(call, json(values)).await.unwrap_err().kind(), kind, "{call} of {values}");
    }
}

#[tokio::test]
async fn no_rows_give_the_declared_value() {
    let (frame, [values]) = table(config(), [json("[1]")]);
    for name in ["count", "sum", "avg", "min", "collect", "stDev"] {
        let aggregator = Aggregator::named(name).unwrap();
        let result = aggregator.call(vec![values.clone()], false, None).unwrap();
        let frame = frame.clone().filter(col("c0").eq(lit(0))).unwrap().aggregate(vec![], vec![result.expr]).unwrap();
        assert_eq!(collect(frame, &result.ty).await.unwrap(), vec![aggregator.of_no_rows(&result.ty)].into(), "{name}");
    }
}

/// Enough rows to thin out duplicates on the way, and to make DataFusion skip its partial aggregation.
#[tokio::test]
async fn many_groups_keep_their_own_values() {
    const ROWS: i64 = 210_000;
    for (groups, skip_after) in [(1000, ROWS), (70_000, 1000)] {
        let config = SessionConfig::new().with_target_partitions(3);
        let config =
            config.set_usize("datafusion.execution.skip_partial_aggregation_probe_rows_threshold", skip_after as usize);
        let column = |value: &dyn Fn(i64) -> i64| Value::from((0..ROWS).map(value).collect::<Vec<_>>());
        let (frame, [_, values]) =
            table(config, [column(&|row| row % groups), column(&|row| row % groups + row / groups % 2)]);
        let list = Aggregator::Collect.call(vec![values.clone()], true, Some(col("row"))).unwrap();
        let sum = Aggregator::Sum.call(vec![values], false, None).unwrap();
        let frame = frame.aggregate(vec![col("c0")], vec![list.expr.alias("list"), sum.expr.alias("sum")]).unwrap();
        let frame = frame.sort_by(vec![col("c0")]).unwrap();
        let lists: Vec<_> = (0..groups).map(|group| vec![group, group + 1]).collect();
        assert!(collect(frame.clone().select([col("list")]).unwrap(), &list.ty).await.unwrap() == lists.into());
        let sums: Vec<_> = (0..groups).map(|group| group * (ROWS / groups) + ROWS / groups / 2).collect();
        assert!(collect(frame.select([col("sum")]).unwrap(), &Type::Integer).await.unwrap() == sums.into());
    }
}

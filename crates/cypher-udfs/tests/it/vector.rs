use datafusion_cypher_udfs::ErrorKind;

use crate::frames::{config, constant, json, named, select, sql, table};

#[tokio::test]
async fn metrics_run_from_sql() {
    for (expression, expected) in [
        ("vector_distance([0, 3], [4.0, 0.0], 'l2')", "5.0"),
        ("vector_distance(arrow_cast([0, 3], 'FixedSizeList(2, Float32)'), [4, 0], 'L2')", "5.0"),
        ("vector_distance([1, 0], [0, 2], 'cosine')", "1.0"),
        ("vector_distance(range(40), array_repeat(1, 40), 'dot')", "-780.0"),
        ("vector_similarity([0, 3], [0, 0], 'l2')", "0.25"),
        ("vector_similarity([1, 1], [-2, -2], 'cosine')", "-1.0"),
        ("vector_similarity([0, 0], [1, 1], 'cosine') IS NULL", "true"),
        ("vector_distance(NULL, [1], 'dot') IS NULL", "true"),
    ] {
        assert_eq!(sql(expression).await.unwrap(), expected, "{expression}");
    }
    for (arguments, message) in [
        ("[1], [1, 2], 'l2'", "different lengths, 1 and 2"),
        ("[1], [1], 'manhattan'", "unknown metric 'manhattan'"),
        ("[1, NULL], [1, 2], 'l2'", "cannot hold a null"),
        ("['a'], [1], 'l2'", "list of numbers"),
    ] {
        let error = sql(&format!("vector_distance({arguments})")).await.unwrap_err();
        assert!(error.message().contains(message), "{error}");
    }
}

#[tokio::test]
async fn scores_run_from_cypher() {
    let (frame, [vectors]) = table(config(), [json("[[1, 0.0], null, [-1, 0], [0, 1]]")]);
    let score = |name, other| select(&frame, named(name, [vectors.clone(), constant(json(other))]));
    assert_eq!(score("vector.similarity.cosine", "[2, 0]").await.unwrap(), json("[1.0, null, 0.0, 0.5]"));
    assert_eq!(score("vector.similarity.euclidean", "[0.0, 0.0]").await.unwrap(), json("[0.5, null, 0.5, 0.5]"));
    assert_eq!(score("vector.similarity.cosine", "[0, 0]").await.unwrap_err().kind(), ErrorKind::ArgumentError);
}

/// Forty numbers fill the inner loop's lanes twice, and leave some over.
#[tokio::test]
async fn long_vectors_have_the_right_cosine() {
    let (rising, level) = (format!("{:?}", Vec::from_iter(0..40)), format!("{:?}", [1; 40]));
    let (frame, [left, right]) = table(config(), [json(&format!("[{rising}]")), json(&format!("[{level}]"))]);
    // The numbers from 0 to 39 add up to 780, and their squares to 20,540.
    let score = (1.0 + 780.0 / f64::sqrt(20_540.0 * 40.0)) / 2.0;
    for right in [right, constant(json(&level))] {
        let scores = select(&frame, named("vector.similarity.cosine", [left.clone(), right])).await.unwrap();
        assert_eq!(scores, json(&format!("[{score}]")));
    }
}

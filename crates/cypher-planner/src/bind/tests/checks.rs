//! Errors, warnings and limits.

use datafusion_cypher_udfs::ErrorKind;
use itertools::Itertools;

use super::bound;

#[test]
fn errors_have_a_code_and_point_at_their_cause() {
    let cases = [
        ("MATCH (a) RETURN b", "UndefinedVariable", "b"),
        ("MATCH (a) WHERE (a)-->(b) RETURN a", "UndefinedVariable", "b"),
        ("MATCH (a) RETURN DISTINCT a.name ORDER BY a.born", "UndefinedVariable", "a.born"),
        ("MATCH (a) RETURN count(*) ORDER BY max(a.born)", "UndefinedVariable", "max(a.born)"),
        ("MATCH (a) CALL { RETURN a AS b } RETURN b", "UndefinedVariable", "a"),
        ("MATCH (a), (b) CALL (a) { RETURN b AS c } RETURN c", "UndefinedVariable", "b"),
        ("MATCH (a) WHERE EXISTS { (a)-->(b) } RETURN b", "UndefinedVariable", "b"),
        ("CALL test.echo(1) YIELD other RETURN other", "UndefinedVariable", "other"),
        ("MATCH ()-[x]->() MATCH (x) RETURN x", "VariableTypeConflict", "x"),
        ("WITH [1] AS x MATCH ()-[x*]->() RETURN x", "VariableTypeConflict", "x"),
        ("MATCH x = (x)-->() RETURN x", "VariableAlreadyBound", "x"),
        ("WITH 1 AS x UNWIND [1] AS x RETURN x", "VariableAlreadyBound", "x"),
        ("WITH 1 AS x CALL { RETURN 2 AS x } RETURN x", "VariableAlreadyBound", "CALL { RETURN 2 AS x }"),
        ("MATCH ()-[x]->()<-[x]-() RETURN x", "RelationshipUniquenessViolation", "x"),
        ("MATCH (a $two) RETURN a", "InvalidParameterUse", "$two"),
        ("RETURN $three", "MissingParameter", "$three"),
        ("MATCH (a) WHERE count(*) > 1 RETURN a", "InvalidAggregation", "count(*)"),
        ("MATCH (a) RETURN a ORDER BY count(*)", "InvalidAggregation", "count(*)"),
        ("RETURN [x IN [1] | sum(x)]", "InvalidAggregation", "sum(x)"),
        ("RETURN max(sum(1))", "NestedAggregation", "sum(1)"),
        ("RETURN sum(rand())", "NonConstantExpression", "rand()"),
        ("MATCH (a) RETURN a.missing + count(*)", "AmbiguousAggregationExpression", "a.missing + count(*)"),
        (
            "MATCH (a) RETURN -a.born, count(*) ORDER BY -a.born + count(*)",
            "AmbiguousAggregationExpression",
            "-a.born + count(*)",
        ),
        ("RETURN 1 AS x, 2 AS x", "ColumnNameConflict", "x"),
        ("WITH 1 + 1 RETURN 2", "NoExpressionAlias", "1 + 1"),
        ("RETURN *", "NoVariablesInScope", "RETURN *"),
        ("RETURN 1 AS x UNION RETURN 1 AS y", "DifferentColumnsInUnion", "RETURN 1 AS y"),
        ("MATCH (a)", "InvalidClauseComposition", "MATCH (a)"),
        ("MATCH (a) RETURN a LIMIT a.born", "NonConstantExpression", "a.born"),
        ("RETURN 1 SKIP 1 - $two", "NegativeIntegerArgument", "1 - $two"),
        ("RETURN 1 LIMIT $half", "InvalidArgumentType", "$half"),
        ("MATCH (a:Author) WHERE a.born RETURN a", "InvalidArgumentType", "a.born"),
        ("MATCH (a) RETURN type(a)", "InvalidArgumentType", "a"),
        ("MATCH p = (a) RETURN p.name", "InvalidArgumentType", "p.name"),
        ("RETURN [x IN 1 | x]", "InvalidArgumentType", "1"),
        ("RETURN 1 || 2", "InvalidArgumentType", "1 || 2"),
        ("MATCH (a) RETURN size((a)-->())", "UnexpectedSyntax", "(a)-->()"),
        ("RETURN lower_case('A')", "UnknownFunction", "lower_case"),
        ("RETURN labels()", "InvalidNumberOfArguments", "labels()"),
        ("CALL db.label()", "ProcedureNotFound", "db.label"),
        ("CALL test.echo YIELD out RETURN out", "InvalidArgumentPassingMode", "CALL test.echo YIELD out"),
        ("MATCH (a) SET b.x = 1", "UpdatingClause", "SET b.x = 1"),
        ("MATCH (p = (a)-->(b))+ RETURN a", "UnsupportedFeature", "(p = (a)-->(b))+"),
    ];
    for (text, code, cause) in cases {
        let error = bound(text).expect_err(text);
        assert_eq!((error.code(), &text[error.span().unwrap()]), (code, cause), "{text}");
    }
}

#[test]
fn errors_suggest_the_nearest_name() {
    for (text, name) in [
        ("MATCH (author) RETURN autor", "author"),
        ("RETURN toUper('a')", "toUpper"),
        ("RETURN colect(1)", "collect"),
        ("RETURN $twoo", "two"),
        ("CALL db.label()", "db.labels"),
    ] {
        let error = bound(text).expect_err(text);
        assert!(error.message().ends_with(&format!("Did you mean `{name}`?")), "{text}: {error}");
    }
}

#[test]
fn unknown_names_and_impossible_hops_are_warnings() {
    let cases: [(&str, &[&str]); 8] = [
        ("MATCH (a:Author)-[:WROTE]->(w:Work) WHERE w:Book RETURN a.name, w.size", &[]),
        ("MATCH (a:author) RETURN a.name", &["There is no label `author`. Did you mean `Author`?"]),
        ("MATCH (a) RETURN a:Vilage, a:Vilage AS b", &["There is no label `Vilage`. Did you mean `Village`?"]),
        ("MATCH ()-[:WRITE]->() RETURN 1", &["There is no relationship type `WRITE`. Did you mean `WROTE`?"]),
        (
            "MATCH (w:Work {titel: 'x'}) RETURN 1",
            &["There is no property `titel` in `Book` or `Essay`. Did you mean `title`?"],
        ),
        ("MATCH (a:Author) RETURN a.title", &["There is no property `title` in `Author`. Available: `born`, `name`"]),
        (
            "MATCH (:Book)-[:WROTE]->(:Author) RETURN 1",
            &["No `WROTE` relationship leads from `Book` to `Author`. Did you mean the other direction?"],
        ),
        ("MATCH (:Book)--(:City) RETURN 1", &["No relationship joins `Book` and `Place`"]),
    ];
    for (text, warnings) in cases {
        assert_eq!(bound(text).expect(text).warnings, warnings, "{text}");
    }
}

fn nested(levels: usize, seed: &str, wrap: impl Fn(&str) -> String) -> String {
    (0..levels).fold(seed.to_owned(), |inner, _| wrap(&inner))
}

#[test]
fn large_and_deeply_nested_queries_bind() {
    let texts = [
        format!("MATCH (a:Author) WHERE {} RETURN a", (0..20_000).map(|year| format!("a.born = {year}")).join(" OR ")),
        format!("MATCH (a){} RETURN a", "--()".repeat(200)),
        format!("RETURN [{}]", (0..100_000).join(", ")),
        format!("RETURN {}", nested(40, "1", |inner| format!("CASE {inner} WHEN 1 THEN 2 WHEN 2 THEN 1 END"))),
        format!("RETURN {}", nested(40, "true", |inner| format!("(false <= {inner} <= true)"))),
        format!("RETURN {}", nested(40, "1.5", |inner| format!("reduce(s = null, x IN [1] | [s, {inner}])"))),
        format!("MATCH (a) WITH [a, 1][0] AS x RETURN x{}", ".key".repeat(60)),
    ];
    for text in texts {
        bound(&text).unwrap_or_else(|error| panic!("{}: {error}", &text[..60]));
    }
}

#[test]
fn a_query_past_a_limit_is_refused() {
    let texts = [
        format!("MATCH (a){} RETURN a", "--()".repeat(300)),
        format!("MATCH (a){} RETURN a", ", ()".repeat(600)),
        format!("WITH 1 AS x {}RETURN x", "WITH x ".repeat(1_000)),
        format!("RETURN 1{}", " + 1".repeat(1_000)),
        format!("WITH 1 AS m {}RETURN m", "WITH {a: m, b: m} AS m ".repeat(60)),
        format!("WITH 1 AS m {}RETURN m", "WITH collect(m) AS m ".repeat(200)),
    ];
    for text in texts {
        assert_eq!(
            bound(&text).map(drop).map_err(|error| error.kind()),
            Err(ErrorKind::LimitExceeded),
            "{}",
            &text[..60]
        );
    }
}

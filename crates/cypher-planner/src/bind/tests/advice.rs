//! The messages that tell how to repair a query.

use super::bound;

#[test]
fn a_comparison_that_its_types_decide_is_a_warning() {
    for (condition, parts) in [
        ("a.born = '1999'", ["`a.born` (Integer) = String is never true", "without quotes"]),
        ("EXISTS { (b:Author {name: 7}) }", ["`b.name` (String) = Integer", "toString()"]),
        ("a.born <> a.name", ["is never false", "toInteger()"]),
        ("a.name > $two", ["`a.name` (String) > Integer", "toString()"]),
        ("a.born IN ['1999']", ["IN List<String>", "toInteger()"]),
        ("date(a.name) < '2020-01-01'", ["Date < String", "date('2020-01-31')"]),
        ("date(a.name) >= datetime()", ["Date >= DateTime", "date()"]),
        ("datetime(a.name) > 2020", ["DateTime > Integer", "`.year`"]),
        ("duration(a.name) > duration('P1D')", ["Durations have no order", ".days"]),
        ("a.born STARTS WITH '19'", ["`a.born` (Integer) STARTS WITH String", "toString()"]),
        ("labels(a) = 'Author'", ["List<String> = String", "item IN list"]),
        ("labels(a) CONTAINS 'Author'", ["List<String> CONTAINS String", "item IN list"]),
        ("id(a) = 5", ["`id()` (String) = Integer", "toString()"]),
        ("CASE a.born WHEN '1' THEN true END", ["`a.born` (Integer) = String", "without quotes"]),
    ] {
        let warnings = bound(&format!("MATCH (a:Author) WHERE {condition} RETURN 1")).expect(condition).warnings;
        let [warning] = warnings.as_slice() else { panic!("{condition}: {warnings:?}") };
        assert!(parts.iter().all(|part| warning.contains(part)), "{condition}: {warning}");
    }
}

#[test]
fn a_comparison_that_can_go_either_way_is_no_warning() {
    for condition in [
        "a.born = 1.5",
        "w.size = 'large'",
        "a.born IN [1, 'a']",
        "a.born IN []",
        "a.born = null",
        "$two = 'all'",
        "a.born IS NORMALIZED",
        "reduce(s = 0, x IN ['a'] | CASE WHEN s = x THEN 1 ELSE x END) = 1",
    ] {
        let query = bound(&format!("MATCH (a:Author), (w:Work) WHERE {condition} RETURN 1")).expect(condition);
        assert!(query.warnings.is_empty(), "{condition}: {:?}", query.warnings);
    }
}

#[test]
fn a_name_with_no_near_match_gets_a_list() {
    for (text, list) in [
        ("MATCH (n:Movie) RETURN n", "`Author`, `Book`, `City`, `Essay`, `Village`, `Work`"),
        ("MATCH ()-[r:DIRECTED]->() RETURN r", "`CITES`, `LIVES_IN`, `WROTE`"),
        ("MATCH (n:Work) RETURN n.released", "`size`, `title`"),
    ] {
        let warnings = bound(text).expect(text).warnings;
        assert!(warnings[0].ends_with(&format!(". Available: {list}")), "{warnings:?}");
    }
}

#[test]
fn an_error_points_to_the_cypher_form() {
    for (text, advice) in [
        ("MATCH (a), (b) RETURN person", "Available: `a`, `b`"),
        ("RETURN length('abc')", "size()"),
        ("RETURN length([1])", "size()"),
        ("MATCH p = () RETURN size(p)", "length()"),
        ("RETURN 'a' IS STRING", "IS :: STRING"),
        ("RETURN YEAR(date())", "`value.year`"),
        ("RETURN distance(1, 2)", "point.distance("),
        ("RETURN date() - date()", "duration.between("),
        ("RETURN '2020-01-01'.year", "date()"),
        ("RETURN gds.similarity.cosine([1], [1])", "vector_similarity(a, b, 'cosine')"),
        ("RETURN duration.totalHours(1)", "Available: duration.between, duration.inDays"),
        ("RETURN frobnicate(1)", "substring"),
    ] {
        let error = bound(text).expect_err(text);
        assert!(error.message().contains(advice) && !error.message().contains("vector.similarity.cos"), "{error}");
    }
}

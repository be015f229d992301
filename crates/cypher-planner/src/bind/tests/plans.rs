//! The types and steps that queries bind to.

use itertools::Itertools;

use super::bound;
use crate::plan::{PatternHop, Query, Step};

/// The steps without their expressions. A node shows its tables, and a hop its edge sets.
fn outline(query: &Query, steps: &[Step]) -> String {
    let name = |var| query.variables.name(var);
    let step = |step: &Step| match step {
        Step::Match(pattern) => {
            let nodes = pattern.nodes.iter().map(|node| format!("{}{:?}", name(node.var), node.tables));
            format!("Match({})", nodes.chain(pattern.hops.iter().map(hop)).join(" "))
        }
        Step::Define(var, _) => format!("Define({})", name(*var)),
        Step::Aggregate { keys, aggregates } => {
            format!("Aggregate({}; {})", keys.iter().map(|key| name(*key)).join(" "), aggregates.len())
        }
        Step::Slice { skip, limit } => format!("Slice({skip}, {limit:?})"),
        Step::Apply { steps, optional } => {
            format!("{}[{}]", if *optional { "Optional" } else { "Apply" }, outline(query, steps))
        }
        other => format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    };
    steps.iter().map(step).join(" ")
}

fn hop(hop: &PatternHop) -> String {
    let routes = hop.routes.iter().map(|route| format!("{}{}", route.edge_set, if route.forward { ">" } else { "<" }));
    let range = hop.range.iter().map(|range| {
        let max = range.max.map(|max| max.to_string()).unwrap_or_default();
        format!(" {:?} {}..{max}{}", range.search, range.min, if range.each_step.is_some() { " each" } else { "" })
    });
    format!("-{}{}-", routes.format(","), range.format(""))
}

/// Each query is followed by `RETURN 1`, whose definition is left out.
fn check_steps(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let query = bound(&format!("{text} RETURN 1")).expect(text);
        assert_eq!(outline(&query, &query.steps[..query.steps.len() - 1]), *expected, "{text}");
    }
}

#[test]
fn patterns_narrow_to_tables() {
    check_steps(&[
        ("MATCH (w:Work&!Book)", "Match(w[2])"),
        ("MATCH (p:City|Author)", "Match(p[0, 3]) Filter"),
        ("MATCH (a)-->(b)-->(c)", "Match(a[0, 1, 2] b[1, 2] c[1] -0>,1>,2>,3>- -2>,3>-)"),
        ("MATCH (a)--(b) WHERE a:Essay", "Match(a[2] b[0, 1] -1<,3>-)"),
        ("MATCH (a)-->(a)", "Match(a[1] -2>-)"),
        ("MATCH (a:Author)-[*0..1]->(b:Work)", "Match(a[0] b[1, 2] -0>,1> Trails 0..1-)"),
        ("MATCH (a:Author)-[:CITES*0..]->(b)", "Match(a[0] b[0] - Trails 0..-)"),
        ("MATCH (a:Author)-[*2]->(b)", "Match(a[0] b[1] -0>,1>,2>,3> Trails 2..2-)"),
        ("MATCH (a)-[*2..1]->(b)", "Match(a[] b[] - Trails 1..1-)"),
        ("MATCH (a:Work) MATCH (a)<-[:CITES]-(b) MATCH (a)", "Match(a[1, 2]) Match(a[1] b[1, 2] -2<,3<-) Match(a[1])"),
        ("MATCH (a:Work) OPTIONAL MATCH (a:Book) MATCH (a)", "Match(a[1, 2]) Optional[Match(a[1])] Match(a[1, 2])"),
        ("MATCH (a) WITH a WHERE a:Book MATCH (a)", "Match(a[0, 1, 2, 3]) Filter Match(a[1])"),
        ("MATCH (:Essay)-[r]->() MATCH (a)-[r]->(b)", "Match(node[2] node[1] -3>-) Match(a[2] b[1] -3>-) Filter"),
        ("MATCH (a:Book)-[:CITES* {year: 1}]->(b)", "Match(a[1] b[1] -2> Trails 1.. each-)"),
        (
            "MATCH (a) ((x:Book)-->(y) WHERE x.size < y.size){1,3} (b)",
            "Match(a[1] b[1] -2> Trails 1..3 each-) Define(x) Define(y)",
        ),
    ]);
}

#[test]
fn conditions_take_part_in_choosing_a_shortest_path() {
    let direct = |range: &str, rest: &str| format!("Match(a[1] b[1] -2> {range}-) Define(p){rest}");
    let by_length = |range: &str, rest: &str| {
        format!("Match(a[1] b[1]) Apply[Match(a[1] b[1] -2> TrailsByLength {range}-) Define(p) Filter {rest}]")
    };
    let one = |condition: &str| format!("MATCH p = shortestPath((a:Book)-[*]->(b)) WHERE {condition}");
    let cases = [
        (one("a <> b"), direct("Shortest 1..", " Filter")),
        (one("all(r IN relationships(p) WHERE r.year > 0)"), direct("Shortest 1.. each", "")),
        (one("none(n IN nodes(p) WHERE n.size > 0)"), direct("Shortest 1.. each", " Filter")),
        (one("1 < length(p) <= 4"), direct("Shortest 2..4", " Filter")),
        (one("length(p) < $two"), direct("Shortest 1..", " Filter")),
        (one("length(p) > $two"), by_length("1..", "Slice(0, Some(1))")),
        (one("all(n IN nodes(p) WHERE n.size > length(p))"), by_length("1..", "Slice(0, Some(1))")),
        (
            one("all(r IN relationships(p) WHERE r.year > b.size)"),
            format!("Match(a[1] b[1]) {}", direct("Shortest 1.. each", "")),
        ),
        ("MATCH p = ANY SHORTEST (a:Book)-->+(b) WHERE length(p) > 1".into(), direct("Shortest 1..", " Filter")),
        (
            "MATCH p = allShortestPaths((a:Book)-[*..3]->(b)) WHERE length(p) % 2 = 0".into(),
            "Match(a[1] b[1]) Apply[Match(a[1] b[1] -2> TrailsByLength 1..3-) Define(p) FirstGroups]".into(),
        ),
    ];
    check_steps(&cases.iter().map(|(text, steps)| (text.as_str(), steps.as_str())).collect_vec());
}

#[test]
fn projections_define_only_what_is_computed() {
    check_steps(&[
        ("MATCH (a:Author) WITH a AS b, a.born AS born", "Match(a[0]) Define(born)"),
        ("MATCH (a:Author) WITH DISTINCT a, a AS b", "Match(a[0]) Aggregate(a; 0)"),
        (
            "MATCH (a:Author) WITH a.born AS y, a.born + count(*) AS n ORDER BY count(*), a.born SKIP $two LIMIT 2 * 3 WHERE n > 1",
            "Match(a[0]) Define(y) Aggregate(y; 1) Define(n) Sort Slice(2, Some(6)) Filter",
        ),
        ("CALL { RETURN 1 AS x UNION RETURN 'a' AS x }", "Apply[Union Aggregate(x; 0)]"),
        ("CALL test.echo(1) YIELD out WHERE out > 0", "Unwind Define(out) Filter"),
    ]);
    assert_eq!(bound("RETURN $half LIMIT $two").unwrap().literal_parameters, ["two"]);
}

#[test]
fn expressions_have_the_narrowest_type() {
    for (text, expected) in [
        ("MATCH (w:Book) RETURN w.size", "Integer"),
        ("MATCH (w:Work) RETURN w.size", "Any"),
        ("MATCH (w:Work) RETURN w.born", "Null"),
        ("MATCH (w:Book) RETURN w {.title, n: 1}", "Map{n: Integer, title: String}"),
        ("MATCH (:Essay)-[r]->() RETURN endNode(r).size", "Integer"),
        ("MATCH p = (:Author)-->()-[*]->() RETURN {nodes: nodes(p), p: p}", "Map{nodes: List<Node>, p: Path}"),
        ("MATCH (a:Author) RETURN [(a)-->(w:Work) | w.title]", "List<String>"),
        ("RETURN reduce(s = [], x IN [1] | s + x)", "List<Integer>"),
        ("RETURN reduce(s = 0, x IN [0.5] | s + x)", "Any"),
        ("UNWIND 1 AS x RETURN x", "Integer"),
        ("UNWIND [1, [2]] AS x UNWIND x AS y RETURN y", "Any"),
        ("CALL db.labels()", "String"),
    ] {
        let query = bound(text).expect(text);
        let ty = query.variables.ty(query.columns[0].1);
        assert_eq!((ty.to_string().as_str(), ty.holds_elements()), (expected, false), "{text}");
    }
}

#[test]
fn only_a_value_that_may_hold_elements_reads_the_graph() {
    let reads_graph = |text: &str| format!("{:?}", bound(text).expect(text).steps).contains("Element(");
    assert!(!reads_graph("MATCH (a) UNWIND [{name: 'x'}, 1] AS m RETURN m, m.name"));
    assert!(reads_graph("MATCH (a) UNWIND [a, 1] AS m RETURN m"));
    assert!(reads_graph("MATCH (a) UNWIND [a, 1] AS m RETURN m.name IS NULL"));
}

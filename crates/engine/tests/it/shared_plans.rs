//! Texts that differ only in literals, names and spacing.

use datafusion_cypher::{Graph, QueryResult, Result};

use crate::common::{answer, both_ways, parameter, sample, text};

fn misses(graph: &Graph) -> u64 {
    graph.cache_stats().misses
}

/// All that a caller can see of it.
fn outcome(result: Result<QueryResult>) -> String {
    match result {
        Ok(result) => format!("{:?}", (result.columns(), result.types(), result.warnings(), result.rows())),
        Err(error) => format!("{:?}", (error.kind(), error.code(), error.span(), error.to_string())),
    }
}

#[test]
fn a_new_key_and_new_names_find_the_plan() {
    for graph in both_ways(sample()) {
        assert_eq!(answer(&graph, "MATCH (p:Person {id: 1}) RETURN p.name"), "'Ada'");
        let other = graph.query("match (x:Person{id:2}) // Bo\n return x.name").execute();
        assert_eq!(other.as_ref().unwrap().columns(), ["x.name"]);
        assert_eq!((text(other), misses(&graph)), ("'Bo'".to_owned(), 1));
    }
    let graph = sample().share_plans(false).build().unwrap();
    let names = [1, 2].map(|id| answer(&graph, &format!("MATCH (p:Person {{id: {id}}}) RETURN p.name")));
    assert_eq!((names, misses(&graph)), (["'Ada'", "'Bo'"].map(String::from), 2));
}

#[test]
fn any_other_literal_is_lifted_once_it_has_varied() {
    let graph = sample().build().unwrap();
    for n in 1..10 {
        let sum = graph.execute(&format!("RETURN $x + {n} + size('ab') AS sum"), &parameter("x", 10));
        assert_eq!(text(sum), (12 + n).to_string());
    }
    assert_eq!(misses(&graph), 2);
}

#[test]
fn explain_shows_the_names_and_literals_of_its_own_text() {
    let graph = sample().build().unwrap();
    answer(&graph, "MATCH (first:Person {name: 'Ada'}) RETURN first.id");
    let plan = graph.query("MATCH (second:Person {name: 'Bo'}) RETURN second.id").explain(true).unwrap();
    assert!(plan.contains("second") && plan.contains("'Bo'") && plan.contains("Total: rows=1"), "{plan}");
    assert!(!plan.contains("first") && !plan.contains("Ada") && !plan.contains('$'), "{plan}");
}

/// `A` and `B` stand for names, and `#` and `@` for literals.
const TEMPLATES: &[&str] = &[
    "MATCH (A:Person) WHERE A.id > # RETURN A.id + @ ORDER BY A.id",
    "MATCH (A:Person) RETURN A.id AS B ORDER BY B SKIP # LIMIT @",
    "MATCH (A:Person {id: #})-[:KNOWS]->(B:Person) RETURN * ORDER BY B.id",
    "MATCH (A:Person {id: 1}), (B:Person {id: 2}) RETURN A {.name, B, k: #}",
    "MATCH (A:Person) RETURN DISTINCT A.id + # AS B ORDER BY A.id + @",
    "MATCH (A:Persn {id: #}) RETURN A.nam, @",
    "MATCH (A:Person {id: #}) RETURN B.name",
    "MATCH (A:Person {id: 1}) RETURN A[#], A.id / @",
    "MATCH (A:Person) WHERE A.id IN [#, @] RETURN count(*)",
    "MATCH A = shortestPath((:Person {id: 1})-[*]->(B:Person {id: 3})) WHERE length(A) <= # RETURN length(A)",
    "RETURN # AS A UNION ALL RETURN @ AS B",
    "RETURN 1 + #, 1 + @",
    "UNWIND [] AS A RETURN # / @, -#, toString(@) =~ #",
    "UNWIND [1, 2] AS A RETURN [B IN [A] | B * #], CASE A WHEN @ THEN # ELSE [@] END",
    "WITH # AS A CALL (A) { RETURN @ AS B } RETURN A, B",
    "LET A = #, B = @ FILTER A :: INTEGER RETURN B :: FLOAT | STRING, B IS NORMALIZED",
    "MATCH (A:Person) WHERE A.id = # RETURN A.id + # AS B ORDER BY A.id + @",
    "MATCH (A:Person {id: 1}), (B:Person {id: #}) RETURN A {.name}, B {.id} ORDER BY A.age",
    "RETURN # AS A NEXT WHEN A = 1 THEN RETURN @ AS B",
];

#[test]
fn a_shared_plan_gives_what_a_text_would_get_alone() {
    let literals = ["1", "2", "0", "-1", "0.0", "-0.0", "'name'", "'('"];
    let pairs = [(0, 0), (0, 1), (1, 0), (1, 1), (2, 2), (3, 1), (1, 2), (4, 4), (5, 4), (6, 0), (7, 0), (6, 7)];
    let names = [("a", "b"), ("z", "b"), ("a", "a"), ("long", "`x y`")];
    let [shared, alone] = [true, false].map(|share| sample().share_plans(share).threads(1).build().unwrap());
    for template in TEMPLATES {
        for ((first, second), (a, b)) in pairs.into_iter().zip(names.into_iter().cycle()) {
            let named = with_names(template, a, b);
            let query = named.replace('#', literals[first]).replace('@', literals[second]);
            assert_eq!(outcome(shared.query(&query).execute()), outcome(alone.query(&query).execute()), "{query}");
        }
    }
    assert!(shared.cache_stats().hits > alone.cache_stats().hits);
}

fn with_names(template: &str, a: &str, b: &str) -> String {
    let words = template.split_inclusive(|c: char| !c.is_alphanumeric());
    let rename = |word: &str| match word.trim_end_matches(|c: char| !c.is_alphanumeric()) {
        "A" => word.replacen('A', a, 1),
        "B" => word.replacen('B', b, 1),
        _ => word.to_owned(),
    };
    words.map(rename).collect()
}

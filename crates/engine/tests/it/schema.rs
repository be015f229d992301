use datafusion_cypher::{ErrorKind, Graph, NodeTable};

use crate::common::{answer, both_ways, integers, sample};

#[test]
fn a_name_that_is_not_in_the_schema_warns_or_when_strict_fails() {
    let (lenient, strict) = (sample().build().unwrap(), sample().strict(true).build().unwrap());
    for (query, hint) in [
        ("MATCH (n:Persn) RETURN n", "`Person`"),
        ("MATCH ()-[:KNOW]->(n) RETURN n", "`KNOWS`"),
        ("MATCH (n:Robot) RETURN n.nmae", "`name`"),
        ("MATCH (n:Robot)-[:OWNS]->(:Person) RETURN n", "OWNS"),
    ] {
        for _fresh_then_cached in 0..2 {
            let result = lenient.query(query).execute().unwrap();
            let [warning] = result.warnings() else { panic!("{query}: {:?}", result.warnings()) };
            assert!(warning.contains(hint), "{warning}");
            let error = strict.query(query).execute().unwrap_err();
            assert_eq!(
                (error.kind(), error.code(), error.message()),
                (ErrorKind::SemanticError, "NotInSchema", &**warning)
            );
        }
    }
    assert_eq!(answer(&strict, "MATCH (:Person)-[:OWNS]->(n:Robot) RETURN min(n.name)"), "'Rex'");
}

#[test]
fn the_schema_is_data_and_text() {
    let schema = sample().build().unwrap().schema();
    assert_eq!(schema.nodes[2].column_labels, ["City", "Country"]);
    assert!(schema.to_string().contains("(:Agent:Person)-[:OWNS]->(:Agent:Robot)"), "{schema}");
}

#[test]
fn check_shows_endpoints_that_lead_nowhere() {
    for graph in both_ways(sample()) {
        let warnings = graph.check().unwrap().join("\n");
        assert!(warnings.contains("`KNOWS`") && warnings.contains("99") && warnings.contains("null"), "{warnings}");
    }
}

#[test]
fn a_duplicate_key_is_named() {
    let graphs = both_ways(Graph::builder().nodes(NodeTable::new("N", integers([("id", vec![7, 41, 41])]), "id")));
    let seek = graphs[0].query("MATCH (n {id: 7}) RETURN n").execute().unwrap_err();
    for error in graphs.iter().map(|graph| graph.check().unwrap_err()).chain([seek]) {
        assert!(error.kind() == ErrorKind::DataError && error.message().contains("41"), "{error}");
    }
}

#[test]
fn an_error_shows_where_it_is() {
    let error = sample().build().unwrap().query("MATCH (n)\nRETURN m").execute().unwrap_err();
    assert!(error.to_string().ends_with("(line 2, column 8)\n  RETURN m\n         ^"), "{error}");
}

use std::fs;

use datafusion_cypher::output::{Format, OutputError, write, write_file};
use datafusion_cypher::{Graph, NodeTable};

use crate::common::{answer, sample};

fn written(query: &str, format: Format) -> String {
    let mut bytes = Vec::new();
    write(sample().build().unwrap().query(query).stream().unwrap(), format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn text_formats_keep_values_as_they_are() {
    let query = "UNWIND [1.0, 'a,\"b\"', '=1+1', null] AS x RETURN x, -1 AS n";
    assert_eq!(written(query, Format::Csv), "x,n\n1.0,-1\n\"a,\"\"b\"\"\",-1\n'=1+1,-1\n,-1\n");
    let json = r#"{"columns":["x","n"],"rows":[[1.0,-1],["a,\"b\"",-1],["=1+1",-1],[null,-1]]}"#;
    assert_eq!(written(query, Format::Json).trim_end(), json);
    assert_eq!(
        written("RETURN 0.0 / 0.0 AS x, date('2024-02-29') AS d", Format::JsonLines),
        "{\"x\":\"NaN\",\"d\":\"2024-02-29\"}\n"
    );
    assert_eq!(written("MATCH (n:Nobody) RETURN n", Format::Csv), "n\n");
}

#[test]
fn a_written_file_reads_back_as_a_table() {
    let (graph, folder) = (sample().batch_size(2).build().unwrap(), tempfile::tempdir().unwrap());
    for name in ["out.parquet", "out.arrow", "out.csv", "out.jsonl"] {
        let path = folder.path().join(name);
        let rows =
            graph.query("MATCH (n:Person) RETURN n.id AS id, n.name AS name, n.score AS score").stream().unwrap();
        write_file(rows, Format::of_path(&path).unwrap(), &path).unwrap();
        let copy = Graph::builder().nodes(NodeTable::new("Person", path, "id")).build().unwrap();
        let query = "MATCH (n:Person) RETURN n.id, n.name, n.score ORDER BY n.id";
        assert_eq!(answer(&copy, query), answer(&graph, query), "{name}");
    }
}

#[test]
fn every_kind_of_value_can_be_written_in_every_format() {
    let query = "MATCH p = (a:Person {id: 2})-[r:OWNS]->(b) RETURN p, a, r, [a, b, 1] AS mixed, {} AS empty, null AS none, \
        [] AS nothing, duration('P1M2DT3S') AS d, time('10:00+01:00') AS t, datetime('2024-01-01T00:00[Europe/Oslo]') AS z";
    let graph = sample().build().unwrap();
    for &format in Format::ALL {
        let mut bytes = Vec::new();
        write(graph.query(query).stream().unwrap(), format, &mut bytes)
            .unwrap_or_else(|error| panic!("{format}: {error}"));
        assert!(bytes.windows(3).any(|bytes| bytes == b"Sam"), "{format}");
    }
}

#[test]
fn a_failed_run_leaves_the_file_as_it_was() {
    let (graph, folder) = (Graph::builder().batch_size(10).build().unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("out");
    for &format in Format::ALL {
        fs::write(&path, "before").unwrap();
        let rows = graph.query("UNWIND range(1, 1000) AS x RETURN 1 / (x - 900)").stream().unwrap();
        assert!(
            matches!(write_file(rows, format, &path), Err(OutputError::Query(error)) if error.code() == "DivisionByZero")
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), "before");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use datafusion_cypher::{ErrorKind, Graph, NodeTable, Parameters, RelationshipTable, Result, TableData};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use tempfile::tempdir;

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn ids(range: std::ops::Range<i64>) -> RecordBatch {
    batch(vec![("id", Arc::new(Int64Array::from_iter_values(range)))])
}

fn write_parquet(path: &Path, batch: &RecordBatch) {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(100)).build();
    let mut writer = ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

fn nodes_at(path: &Path, index: bool) -> Result<Graph> {
    Graph::builder().index(index).nodes(NodeTable::new("N", path, "id")).build()
}

/// The rows as Cypher literals.
fn answer(graph: &Graph, query: &str) -> Result<String> {
    let rows = graph.execute(query, &Parameters::new())?.rows()?;
    Ok(itertools::join(rows.iter().map(|row| itertools::join(row, ", ")), "; "))
}

fn read_file(name: &str, content: impl AsRef<[u8]>) -> Result<String> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    answer(&nodes_at(&folder.path().join(name), true)?, "MATCH (n) RETURN n.id, n.x ORDER BY n.id")
}

#[test]
fn text_files_as_people_save_them_give_the_same_rows() {
    let utf16 = "\u{feff}id\tx\r\n1\ta\r\n2\t\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let files: [(&str, &[u8]); 13] = [
        ("n.csv", b"id,x\n1,a\n2,"),
        ("N.CSV", b"\xef\xbb\xbfid,x\r\n1,a\r\n2,\r\n"),
        ("n.csv", b"id,x\r1,a\r2,\r"),
        ("n.csv", b"id;x\n1;a\n2;\n"),
        ("n.csv", b"sep=;\nid;x\n1;a\n2;\n"),
        ("n.csv", b"\nid,x\n\n1,a\n,\n  \n2,\n,\n"),
        ("n.csv", b"Our nodes, in May\n,\nid,x\n1,a\n2,\n"),
        ("n.csv", b"id, x\n1, a\n2, \n"),
        ("n.csv", b"\"id\",\"x\",,\n\"1\",\"a\",,\n\"2\",\"\",,\n"),
        ("n.csv", b"id,x\n1,a,\n2,,\n"),
        ("n.tsv", &utf16),
        ("n.jsonl", b"{\"id\": 1, \"x\": \"a\"}\n{\"id\": 2}"),
        ("n.NDJSON", b"\xef\xbb\xbf{\"x\": \"a\", \"id\": 1}\r\n\r\n{\"id\": 2, \"x\": null}\r\n"),
    ];
    for (name, content) in files {
        assert_eq!(read_file(name, content).as_deref(), Ok("1, 'a'; 2, null"), "{}", content.escape_ascii());
    }
}

#[test]
fn a_column_has_the_type_of_all_its_cells() {
    for (first, second, expected) in [
        ("1", "-2", "1, 1; 2, -2"),
        ("1", "2.5e1", "1, 1.0; 2, 25.0"),
        ("1,5", "2", "1, 1.5; 2, 2.0"),
        ("1,234", "2", "1, '1,234'; 2, '2'"),
        ("TRUE", "false", "1, true; 2, false"),
        ("007", "8", "1, '007'; 2, '8'"),
        ("+4420", "8", "1, '+4420'; 2, '8'"),
        ("NA", "8", "1, 'NA'; 2, '8'"),
        ("Nan", "inf", "1, 'Nan'; 2, 'inf'"),
        ("12345678901234567890", "8", "1, '12345678901234567890'; 2, '8'"),
        ("2024-02-30", "2024-02-01", "1, '2024-02-30'; 2, '2024-02-01'"),
        ("", "", "1, null; 2, null"),
    ] {
        assert_eq!(read_file("n.csv", format!("id;x\n1;{first}\n2;{second}\n")).as_deref(), Ok(expected));
    }
    assert_eq!(read_file("n.csv", "id,x\n1e5,1\n2,2\n").as_deref(), Ok("'1e5', 1; '2', 2"));
    assert_eq!(read_file("n.csv", "id,x\n007,1\n7,2\nNA,3\n").as_deref(), Ok("'007', 1; '7', 2; 'NA', 3"));
    assert_eq!(read_file("n.jsonl", "{\"id\":1,\"x\":1}\n{\"id\":2,\"x\":\"a\"}").as_deref(), Ok("1, '1'; 2, 'a'"));
    assert_eq!(read_file("n.jsonl", "").as_deref(), Ok(""));
}

#[test]
fn a_header_can_declare_text() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("n.csv");
    fs::write(&path, "id,zip:String\n1,12345\n").unwrap();
    assert_eq!(answer(&nodes_at(&path, true).unwrap(), "MATCH (n) RETURN n.`zip:String`").unwrap(), "'12345'");
}

#[test]
fn dates_are_read_in_any_spelling_that_the_column_settles() {
    let folder = tempdir().unwrap();
    let read = |first: &str, second: &str| {
        let path = folder.path().join("n.csv");
        fs::write(&path, format!("id;x\n1;{first}\n2;{first}\n3;{second}\n")).unwrap();
        let graph = nodes_at(&path, true).unwrap();
        (answer(&graph, "MATCH (n {id: 1}) RETURN toString(n.x)").unwrap(), graph.warnings().join(""))
    };
    for (first, second) in [
        ("2024-02-01", "2024-01-31"),
        ("2024/02/01", "2024/1/31"),
        ("01.02.2024", "2.1.2024"),
        ("01/02/2024", "31/01/2024"),
        ("2/1/2024", "1/31/2024"),
        ("1 Feb 2024", "31 January 2024"),
        ("February 1, 2024", "Jan 31, 2024"),
    ] {
        assert_eq!(read(first, second), ("'2024-02-01'".into(), String::new()), "{first}");
    }
    assert_eq!(read("01/02/2024 13:05", "31/01/2024 00:00").0, "'2024-02-01T13:05:00'");
    assert_eq!(read("1-2-3", "4-5-6"), ("'1-2-3'".into(), String::new()));
    for (first, second, cause) in [
        ("01/02/2024", "03/04/2024", "\"01/02/2024\" may have the day or the month first"),
        ("31/01/2024", "1/31/2024", "\"1/31/2024\" is not a date or time written like \"31/01/2024\""),
        ("2024-02-01", "n/a", "\"n/a\" is not a date"),
    ] {
        let (value, warning) = read(first, second);
        assert!(value == format!("'{first}'") && warning.contains(cause), "{value}: {warning}");
    }
}

#[test]
fn a_stray_cell_among_integer_keys_is_named() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("n.csv");
    for (keys, odd) in [("1\n2\nTotal", Some("\"Total\"")), ("1.0\n2.0", Some("\"1.0\"")), ("007\n8\n9", None)] {
        fs::write(&path, format!("id\n{keys}\n")).unwrap();
        let warnings = nodes_at(&path, true).unwrap().warnings().join("");
        assert!(odd.map_or(warnings.is_empty(), |odd| warnings.contains(odd)), "{keys}: {warnings}");
    }
}

#[test]
fn the_last_row_can_change_a_type() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("n.csv");
    let rows: String = (0..100_000).map(|id| format!("{id},1,1\n")).collect();
    fs::write(&path, format!("id,x,y\n{rows}100000,0.5,none\n")).unwrap();
    let graph = nodes_at(&path, true).unwrap();
    assert_eq!(answer(&graph, "MATCH (n) RETURN sum(n.x), max(n.y)").unwrap(), "100000.5, 'none'");
    assert!(graph.warnings()[0].ends_with("column `y` is read as text, because \"none\" is not a plain number"));
}

#[test]
fn a_bad_file_is_named_with_the_cause() {
    let files: [(&str, &[u8], &str); 13] = [
        ("n.csv", b"", "the file is empty"),
        ("n.csv", b"key;x\n1;a\n", "there is no column `id`; the first row has `key`, `x`"),
        ("n.csv", b"id,x,x\n1,a,b\n", "line 1 names the column `x` twice"),
        ("n.csv", b"id,x\n1,a\n2\n", "line 3 has 1 fields, but the header has 2"),
        ("n.csv", b"id,x\r\n\r\n1,a\r\n2,b,c\r\n", "line 4 has 3 fields"),
        ("n.csv", b"id,x\n1,\"a\n2,b\n", "a quote on line 2 is never closed"),
        ("n.csv", b"id,x\n1,a\nid,x\n2,b\n", "line 3 repeats the header"),
        ("n.csv", b"id,x\n1,caf\xe9\n", "line 2 is not UTF-8"),
        ("n.jsonl", b"{\"id\": 1}\n{\"id\": ", "line 2 is not one whole JSON object"),
        ("n.jsonl", b"{\"id\": 1, \"x\": 1}\n{\"id\": 2, \"x\": [1]}", "line 2: `x` mixes lists"),
        ("n.parquet", b"PAR1 and no more", "not a complete Parquet file"),
        ("n.arrow", b"ARROW1 and no more", "not a complete Arrow file"),
        ("n.xlsx", b"", "the extension must be"),
    ];
    for (name, content, cause) in files {
        let message = read_file(name, content).unwrap_err().to_string();
        assert!(message.starts_with("Table `N`: ") && message.contains(&format!("{name}: {cause}")), "{message}");
    }
    assert_eq!(nodes_at(Path::new("ftp://host/n.parquet"), true).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn endpoints_take_the_type_of_their_key() {
    let folder = tempdir().unwrap();
    let csv = |name: &str, content: &str| {
        fs::write(folder.path().join(name), content).unwrap();
        TableData::from(folder.path().join(name))
    };
    let text = |value: &str| Arc::new(StringArray::from(vec![value])) as ArrayRef;
    let narrow = |values: Vec<i32>| Arc::new(Int32Array::from(values)) as ArrayRef;
    let cases = [
        (csv("a.csv", "id\n1\n2\nx\n"), csv("b.csv", "s,t\n1,2\n"), "'1', '2'"),
        (csv("c.csv", "id\n1\n2\n"), csv("d.csv", "s,t\n1.0,2\n,2\n1,x\n01,1\n"), "1, 2"),
        (csv("e.csv", "id\n1\n2\n"), batch(vec![("s", text("1")), ("t", text("2"))]).into(), "'1', '2'"),
        (csv("f.csv", "id\n1\n2\n"), batch(vec![("s", narrow(vec![1])), ("t", narrow(vec![2]))]).into(), "1, 2"),
        (batch(vec![("id", text("7"))]).into(), csv("g.csv", "s,t\n7,7\n007,7\n"), "'7', '7'"),
        (batch(vec![("id", narrow(vec![1, 2]))]).into(), csv("h.csv", "s,t\n1,2\n"), "1, 2"),
        (ids(0..2).into(), csv("i.csv", "s,t\n"), ""),
        (ids(0..2).into(), csv("j.jsonl", ""), ""),
    ];
    let open = |nodes, relationships, index| {
        let relationships = RelationshipTable::new("R", relationships, ("N", "s"), ("N", "t"));
        Graph::builder().index(index).nodes(NodeTable::new("N", nodes, "id")).relationships(relationships).build()
    };
    for (nodes, relationships, expected) in cases {
        for index in [true, false] {
            let graph = open(nodes.clone(), relationships.clone(), index).unwrap();
            assert_eq!(answer(&graph, "MATCH (a)-->(b) RETURN a.id, b.id").unwrap(), expected);
        }
    }
    let error = open(ids(0..2).into(), csv("k.csv", "s,t\nAda,1\n"), true).unwrap_err();
    assert_eq!(error.message(), "Table `R`: column `s` holds text such as \"Ada\", but the keys of `N` are integers");
}

#[test]
fn folders_and_globs_are_one_table() {
    let folder = tempdir().unwrap();
    let parts = folder.path().join("parts");
    fs::create_dir_all(parts.join("more")).unwrap();
    write_parquet(&parts.join("a.parquet"), &ids(0..250));
    write_parquet(&parts.join("more/b.parquet"), &ids(250..1000));
    fs::write(parts.join("_SUCCESS"), "").unwrap();
    for index in [true, false] {
        let total = |path: &Path| answer(&nodes_at(path, index).unwrap(), "MATCH (n) RETURN count(*), sum(n.id)");
        assert_eq!(total(&parts).unwrap(), "1000, 499500");
        assert_eq!(total(&parts.join("*.parquet")).unwrap(), "250, 31125");
    }
    write_parquet(&parts.join("c.parquet"), &batch(vec![("id", Arc::new(StringArray::from(vec!["x"])))]));
    assert!(nodes_at(&parts, true).unwrap_err().message().contains("c.parquet: column `id` is Utf8 here, but Int64"));
}

#[test]
fn a_replaced_parquet_file_is_an_error_until_a_refresh() {
    let folder = tempdir().unwrap();
    let (path, next) = (folder.path().join("n.parquet"), folder.path().join("next"));
    for index in [true, false] {
        write_parquet(&path, &ids(0..3));
        let graph = nodes_at(&path, index).unwrap();
        write_parquet(&next, &ids(10..13));
        fs::rename(&next, &path).unwrap();
        let error = answer(&graph, "MATCH (n) RETURN sum(n.id)").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DataError);
        assert!(error.message().contains("n.parquet: the file has changed"), "{error}");
        graph.refresh().unwrap();
        assert_eq!(answer(&graph, "MATCH (n) RETURN sum(n.id)").unwrap(), "33");
    }
}

#[test]
fn a_parquet_scan_gets_the_filter() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("n.parquet");
    write_parquet(&path, &ids(0..1000));
    let plan = nodes_at(&path, false).unwrap().query("MATCH (n) WHERE n.id = 7 RETURN n.id").explain(false).unwrap();
    assert!(plan.contains("pruning_predicate"), "{plan}");
}

#[test]
fn an_unknown_manifest_key_is_shown_with_its_line() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("graph.toml");
    fs::write(&path, "\u{feff}[[nodes]]\r\nname = 'N'\r\npath = 'n.csv'\r\nkey = 'id'\r\nlable = 'M'\r\n").unwrap();
    let message = Graph::open(&path).unwrap_err().to_string();
    assert!(message.contains("line 5") && message.contains("unknown field `lable`"), "{message}");
}

#[test]
fn a_manifest_error_does_not_quote_a_secret() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("graph.toml");
    fs::write(&path, "[storage_options]\naws_secret_access_key = hunter2\n").unwrap();
    let message = Graph::open(&path).unwrap_err().to_string();
    assert!(message.contains("line 2, column 25") && !message.contains("hunter2"), "{message}");
}

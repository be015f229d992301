//! The options of CSV and JSON files.

use std::fs;
use std::io::Read;

use datafusion_cypher::{Graph, Parameters};
use tempfile::tempdir;

/// `n.id` and `returned` for each node, then the warnings, or else the error.
fn read(name: &str, content: impl AsRef<[u8]>, options: &str, returned: &str) -> String {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    let manifest = folder.path().join("graph.toml");
    fs::write(&manifest, format!("[[nodes]]\nname = 'N'\npath = '{name}'\nkey = 'id'\n{options}")).unwrap();
    let text = format!("MATCH (n) RETURN n.id, {returned} ORDER BY n.id");
    let answer = Graph::open(manifest).and_then(|graph| {
        let rows = graph.execute(&text, &Parameters::new())?.rows()?;
        Ok(itertools::join(rows.iter().map(|row| itertools::join(row, ", ")).chain(graph.warnings()), "; "))
    });
    answer.unwrap_or_else(|error| error.to_string())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(text.as_bytes(), flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

#[test]
fn each_layout_gives_the_same_rows() {
    let nameless = "format = 'csv'\nheader = false\ncolumns = ['id', 'x']";
    let files: [(&str, &[u8], &str); 24] = [
        ("n.csv", "id, x\n1, \"é\"\n2, \"\"\n".as_bytes(), ""),
        ("n.csv", &gzip("id,x\n1,é\n2,\n"), ""),
        ("n.csv.gz", &[gzip("id,x\n1,é\n"), gzip("2,\n")].concat(), ""),
        (
            "n.jsonl.zst",
            &zstd::encode_all(r#"{"id":1,"x":"é"} {"id":2}"#.replace(' ', "\n").as_bytes(), 1).unwrap(),
            "",
        ),
        ("n.dat", "1|é|\n2||\n".as_bytes(), nameless),
        ("n.dat", "1::é\r\n2::\r\n".as_bytes(), nameless),
        ("n.txt", b"  1  \"\xe9\"\n2\t-\n", &format!("{nameless}\nnulls = ['-']\nencoding = 'latin1'")),
        ("n.csv", "// a \"note\rid,x\r1,é\r// more\r2,\r// end".as_bytes(), "comment = '//'"),
        ("n.csv", "ID,X\n1,é\n2,\n".as_bytes(), ""),
        ("n.csv", "Id,x\n1,é\n2,\n".as_bytes(), ""),
        ("n.csv", "a,a\n1,é\n2,\n".as_bytes(), "columns = ['id', 'x']"),
        ("n.csv", "Our nodes\n\na;b\n1;é\n2;\n".as_bytes(), "columns = ['id', 'x']"),
        ("n.csv", "id,x\n1,é\n2,\\N\n".as_bytes(), r"nulls = ['\N']"),
        ("n.csv", "id,x\n1,é\n2,1\n".as_bytes(), "column_nulls = { x = ['1'] }"),
        ("n.csv", "id,x\n1,é\n2\n".as_bytes(), "null_padding = true"),
        ("n.csv", "id,x\n1,'é'\n2,\n".as_bytes(), "quote = \"'\""),
        ("n.tsv", "id\tx\ty\n1\té\t\"a\n2\t\tb\"\n".as_bytes(), "quote = ''"),
        ("n.csv", "id,x,y\n1,é,\"a\n# b\n\nc\"\n2,,\n".as_bytes(), "comment = '#'"),
        ("n.json", r#"[{"id": 1, "x": "é"}, {"id": 2}]"#.as_bytes(), ""),
        ("n.json", "{\"id\": 1, \"x\": \"é\"}\n{\"id\": 2}\n".as_bytes(), ""),
        ("n.json", r#"{"edges": [{"id": 9}], "nodes": [{"id": 1, "x": "é"}, {"id": 2}]}"#.as_bytes(), ""),
        ("n.json", r#"{"a": [{"id": 9}], "b": {"c": [{"id": 1, "x": "é"}, {"id": 2}]}}"#.as_bytes(), "member = 'b.c'"),
        ("n.json", r#"{"id": "export", "rows": [{"id": 1, "x": "é"}, {"id": 2}]}"#.as_bytes(), ""),
        ("n.json", r#"[{"id": "1", "x": "é"}, {"id": 2}]"#.as_bytes(), "types = { id = 'integer' }"),
    ];
    for (name, content, options) in files {
        assert_eq!(read(name, content, options, "n.x"), "1, 'é'; 2, null", "{}", content.escape_ascii());
    }
    assert_eq!(read("n.csv", "x\na\nb\n", "position_column = 'id'", "n.x"), "0, 'a'; 1, 'b'");
}

#[test]
fn declared_types() {
    for (name, cell, returned, expected) in [
        ("string", "12", "n.x", "'12'"),
        ("integer", "007", "n.x", "7"),
        ("float", "3", "n.x", "3.0"),
        ("float", "1,5", "n.x", "1.5"),
        ("boolean", "t", "n.x", "true"),
        ("date", "20240229", "toString(n.x)", "'2024-02-29'"),
        ("localdatetime", "2024-02-29", "toString(n.x)", "'2024-02-29T00:00:00'"),
        ("datetime", "2024-02-29 10:00:00.000000001", "toString(n.x)", "'2024-02-29T10:00:00.000000001Z'"),
        ("string[]", r"a; b\;c", "n.x", "['a', 'b;c']"),
        ("string[]", "['a;', \"b\"]", "n.x", "['a;', 'b']"),
        ("integer[]", "[1, null]", "n.x", "[1, null]"),
        ("date[]", "2024-02-29;2024-03-01", "n.x[1].month", "3"),
    ] {
        let answer =
            read("n.tsv", format!("id\tx\n1\t{cell}\n2\t\n"), &format!("types = {{ x = '{name}' }}"), returned);
        assert_eq!(answer, format!("1, {expected}; 2, null"), "{name}");
    }
    assert_eq!(
        read("n.csv", "id,x\n1,a|b\n", "list_delimiter = '|'\ntypes = { id = 'string', x = 'string[]' }", "n.x"),
        "'1', ['a', 'b']"
    );
    assert_eq!(read("n.jsonl", r#"{"id": 1, "x": ["2024-02-29"]}"#, "types = { x = 'date[]' }", "n.x[0].day"), "1, 29");
}

#[test]
fn times_keep_their_instant_and_an_offset_that_all_share() {
    let times = |first, second| read("n.csv", format!("id,x\n1,{first}\n2,{second}\n"), "", "toString(n.x)");
    let shared = "1, '2024-01-01T10:00:00+02:00'; 2, '2024-01-01T11:00:00+02:00'";
    assert_eq!(times("2024-01-01 10:00:00+02", "2024-01-01T11:00:00.000+0200"), shared);
    let mixed = "1, '2024-01-01T15:30:00Z'; 2, '2024-01-01T09:00:00Z'";
    assert_eq!(times("2024-01-01 10:00:00 -05:30", "2024-01-01 09:00:00 UTC"), mixed);
}

#[test]
fn addresses_and_versions_are_no_numbers() {
    for cell in ["10.0.0.1", "192.168.100.200", "1.2.3"] {
        assert_eq!(read("n.csv", format!("id,x\n1,{cell}\n"), "", "n.x"), format!("1, '{cell}'"));
    }
}

#[test]
fn what_is_wrong_or_doubtful_is_named() {
    let packed = gzip("id,x\n1,a\n2,b\n");
    let files: [(&str, &[u8], &str, &str); 18] = [
        ("n.csv", b"id,startDate\n1,43861\n", "", "a spreadsheet's dates"),
        ("n.csv.gz", &packed[..packed.len() - 4], "", "n.csv.gz: "),
        ("n.txt", b"id\n1\n", "", "give `format`"),
        ("n.csv", b"1,a\n", "", "give `header = false` and `columns`"),
        ("n.csv", b"1,a\n2,b\n", "columns = ['id', 'x']", "the row with \"1\" is taken for the header"),
        ("n.csv", b"1,a,b\n", "header = false\ncolumns = ['id', 'x']", "line 1 has 3 fields, but `columns` has 2"),
        ("n.csv", b"id,x\n1,a\n", "header = false\ncolumns = ['id', 'x']", "line 1 repeats the header"),
        ("n.csv", b"id,x\n1,1.5\n", "types = { x = 'integer' }", "`x` is declared as integer, but holds \"1.5\""),
        ("n.csv", b"id,x\n1,01/02/2024\n", "types = { x = 'date' }", "may have the day or the month first"),
        ("n.csv", b"id,x\n1,2024-02-01 10:00\n", "types = { x = 'date' }", "is declared as date, but"),
        ("n.csv", b"id,x\n1,1\n", "types = { x = 'int' }", "\"int\" for `x` is none of string, integer"),
        ("n.csv", b"id,x\n1,1\n", "types = { y = 'float' }", "`types` names `y`, but the columns are `id`, `x`"),
        ("n.csv", b"id,x\n1,9\n2,NULL\n3,NULL\n", "", "list it in `nulls`"),
        ("n.csv", b"id,x\n1,\"1,2\"\n", "", "a decimal comma in \"1,2\""),
        ("n.csv", b"id,x\noak,9\nTotal,9\n", "", "the last row starts with \"Total\""),
        ("n.json", br#"{"a": [{"id": 1}], "b": [{"id": 2}]}"#, "", "give `member` to say which of `a`, `b`"),
        ("n.json", br#"[{"id": 1}, 2]"#, "", "item 2 is not a JSON object"),
        ("n.json", br#"[{"id": 1}]"#, "header = false", "`header` is only for CSV and TSV files"),
    ];
    for (name, content, options, cause) in files {
        let message = read(name, content, options, "1");
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_example_of_the_manual_runs() {
    let (_, section) = include_str!("../../../../docs/tables.md").split_once("## Options of text files").unwrap();
    let example = section.split("```").nth(1).unwrap().trim_start_matches("toml");
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("graph.toml"), example).unwrap();
    fs::write(folder.path().join("airports.dat.gz"), gzip("1,\\N,12,900;1200\n")).unwrap();
    let graph = Graph::open(folder.path().join("graph.toml")).unwrap();
    let rows = graph.execute("MATCH (a:Airport) RETURN a.name, a.code, a.runways", &Parameters::new()).unwrap().rows();
    assert_eq!(itertools::join(&rows.unwrap()[0], ", "), "null, '12', [900, 1200]");
}

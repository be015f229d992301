//! Runs `dfcypher` as a user does.

mod init;
mod shell;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::tempdir;

const RAILWAY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/railway/graph.toml");
const FAILS_LATE: &str = "UNWIND range(-20000, 0) AS n RETURN 1 / n AS x";

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dfcypher"));
    command.args(arguments);
    command
}

/// Standard output and standard error, after a check of the exit status.
fn run(arguments: &[&str], status: i32) -> (String, String) {
    let assert = assert_cmd::Command::from_std(command(arguments)).assert().code(status);
    let output = assert.get_output();
    (String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&output.stderr).into())
}

fn query(text: &str, options: &[&str]) -> String {
    run(&[&["query", RAILWAY, text], options].concat(), 0).0
}

fn write_graph(folder: &Path, nodes: &str, more: &str) -> String {
    let manifest = folder.join("graph.toml");
    fs::write(&manifest, format!("[[nodes]]\nname = 'N'\npath = '{nodes}'\nkey = 'id'\n{more}")).unwrap();
    manifest.to_str().unwrap().to_owned()
}

#[test]
fn hops_give_the_same_rows_with_and_without_the_index() {
    let text = "MATCH (b:Beach)-[n:NEAR]->()-[:SERVES]->(t) WHERE n.minutes < $most RETURN b.name, t.name";
    for options in [&[][..], &["--no-index"]] {
        let rows = query(text, &[&["--param", "most=10", "--format", "csv"], options].concat());
        assert_eq!(rows, "b.name,t.name\nLong Strand,Fennwick\n");
    }
}

#[test]
fn sql_takes_the_options_of_query() {
    let text = "SELECT name FROM Town JOIN cypher('MATCH (t:Town {id: $id}) RETURN t.id AS id') USING (id)";
    assert_eq!(run(&["sql", RAILWAY, text, "--param", "id=5", "--format=csv"], 0).0, "name\nHighcairn\n");
    assert!(run(&["sql", RAILWAY, "DROP TABLE Town"], 1).1.starts_with("error[ReadOnly]"));
}

#[test]
fn sql_writes_all_digits_of_a_decimal() {
    let text = "SELECT CAST('-1234567890123456.78' AS DECIMAL(18, 2)) AS v, CAST(NULL AS DECIMAL(5, 1)) AS w";
    for (format, expected) in [
        ("table", " -1234567890123456.78 "),
        ("csv", "\n-1234567890123456.78,\n"),
        ("json", "[[-1234567890123456.78,null]]"),
        ("jsonl", r#"{"v":-1234567890123456.78,"w":null}"#),
    ] {
        let (written, _) = run(&["sql", RAILWAY, text, "--format", format], 0);
        assert!(written.contains(expected), "{written}");
    }
}

#[test]
fn text_formats() {
    let text = "RETURN 1.0 AS f, 'a,b' AS s, null AS n, [1, 'a'] AS l, date('2024-02-29') AS d";
    for (format, expected) in [
        ("json", r#"{"columns":["f","s","n","l","d"],"rows":[[1.0,"a,b",null,[1,"a"],"2024-02-29"]]}"#),
        ("jsonl", r#"{"f":1.0,"s":"a,b","n":null,"l":[1,"a"],"d":"2024-02-29"}"#),
        ("csv", "f,s,n,l,d\n1.0,\"a,b\",,\"[\"\"1\"\",\"\"a\"\"]\",2024-02-29"),
    ] {
        assert_eq!(query(text, &["--format", format]), format!("{expected}\n"));
    }
    assert_eq!(query("UNWIND [] AS x RETURN x", &["--format", "json"]), "{\"columns\":[\"x\"],\"rows\":[]}\n");
}

#[test]
fn the_table_escapes_control_characters() {
    let table = query("RETURN $text AS text, 7 AS number", &["--param", r#"text="a\nb\u001b""#]);
    let expected = r"
┌────────────┬────────┐
│ text       │ number │
├────────────┼────────┤
│ a\nb\u{1b} │      7 │
└────────────┴────────┘
1 row
";
    assert_eq!(table, expected.trim_start());
}

#[test]
fn csv_keeps_formulas_as_text() {
    let csv = query("RETURN '=1+1' AS `@a`, '-x' AS b, -2 AS c, 'a=b' AS d", &["--format", "csv"]);
    assert_eq!(csv, "'@a,b,c,d\n'=1+1,'-x,-2,a=b\n");
}

#[test]
fn written_files_can_be_read_as_tables() {
    for name in ["out.parquet", "out.arrow", "out.csv", "out.jsonl"] {
        let folder = tempdir().unwrap();
        let path = folder.path().join(name);
        query("UNWIND range(1, 20000) AS id RETURN id, id / 2.0 AS half", &["--output", path.to_str().unwrap()]);
        let graph = write_graph(folder.path(), name, "");
        let (sums, _) = run(&["query", &graph, "MATCH (n) RETURN sum(n.id) AS a, max(n.half) AS b", "--format=csv"], 0);
        assert_eq!(sums, "a,b\n200010000,10000.0\n", "{name}");
    }
}

#[test]
fn a_failed_run_leaves_the_output_as_it_was() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("out.csv");
    fs::write(&path, "before").unwrap();
    let (_, message) = run(&["query", RAILWAY, FAILS_LATE, "--output", path.to_str().unwrap()], 1);
    assert!(message.starts_with("error[ArithmeticError]"), "{message}");
    assert_eq!(fs::read_to_string(&path).unwrap(), "before");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_query_comes_from_a_file_or_standard_input() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("q.cypher");
    fs::write(&path, "\u{feff}RETURN 1 AS one\r\n").unwrap();
    assert_eq!(run(&["query", RAILWAY, "--format=csv", "--file", path.to_str().unwrap()], 0).0, "one\n1\n");
    let mut piped = assert_cmd::Command::from_std(command(&["query", RAILWAY, "--format=csv", "--file", "-"]));
    piped.write_stdin("RETURN 2 AS two").assert().success().stdout("two\n2\n");
}

#[test]
fn failures_have_a_status_and_a_message() {
    let endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)";
    let cases: [(&[&str], i32, &str); 10] = [
        (&["query", RAILWAY, "MATCH (n RETURN n"], 1, "line 1, column 10"),
        (&["query", RAILWAY, "CREATE (n)"], 1, "error[ReadOnly]"),
        (&["query", RAILWAY, endless, "--timeout", "0.2"], 1, "Query timeout exceeded"),
        (&["query", "absent.toml", "RETURN 1"], 1, "absent.toml"),
        (&["query", RAILWAY, "--file", "absent.cypher"], 1, "absent.cypher"),
        (&["query", RAILWAY], 2, "<QUERY>"),
        (&["query", RAILWAY, "RETURN $a", "--param", "a=Ada"], 2, r#"'a="Ada"'"#),
        (&["query", RAILWAY, "RETURN 1", "--timeout=-1"], 2, "seconds"),
        (&["query", RAILWAY, "RETURN 1", "--memory-limit", "lots"], 2, "--memory-limit"),
        (&["query", RAILWAY, "RETURN 1", "--output", "out.xlsx"], 2, "give --format"),
    ];
    for (arguments, status, expected) in cases {
        let (output, message) = run(arguments, status);
        assert!(output.is_empty() && message.contains(expected), "{arguments:?}: {message}");
    }
}

#[test]
fn warnings_go_to_standard_error() {
    let (rows, warning) = run(&["query", RAILWAY, "MATCH (s:Staton) RETURN count(s) AS n", "--format=csv"], 0);
    assert_eq!(rows, "n\n0\n");
    assert!(warning.starts_with("warning: ") && warning.contains("Station"), "{warning}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    for format in ["csv", "jsonl", "arrow"] {
        let text = "UNWIND range(1, 20000) AS n RETURN n, $padding AS padding";
        let padding = format!("padding=\"{}\"", "x".repeat(500));
        let mut command = command(&["query", RAILWAY, text, "--format", format, "--param", &padding]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr).as_ref()), (Some(0), ""), "{format}");
    }
}

#[test]
fn check_warns_of_unknown_endpoints_and_fails_on_duplicate_keys() {
    assert!(run(&["check", RAILWAY], 0).0.ends_with("graph.toml: no problems\n"));
    let folder = tempdir().unwrap();
    let ends = "source = { table = 'N', column = 'id' }\ntarget = { table = 'N', column = 'next' }";
    let graph = write_graph(folder.path(), "n.csv", &format!("[[relationships]]\nname = 'R'\npath = 'n.csv'\n{ends}"));
    fs::write(folder.path().join("n.csv"), "id,next\n1,2\n2,404\n").unwrap();
    assert!(run(&["check", &graph], 0).1.contains("404"));
    fs::write(folder.path().join("n.csv"), "id,next\n77,77\n77,77\n").unwrap();
    assert!(run(&["check", &graph], 1).1.contains("77"));
}

#[test]
fn help_has_examples_and_completions_have_options() {
    assert!(run(&["query", "--help"], 0).0.contains("Examples:"));
    assert!(run(&["completions", "bash"], 0).0.contains("--no-index"));
}

#[test]
fn html_is_a_page_with_a_picture_if_there_is_something_to_draw() {
    let drawn = query("MATCH (t:Town {id: 5}) RETURN t", &["--format=html"]);
    assert!(drawn.starts_with("<!doctype html>") && drawn.contains(r#""caption":"Highcairn""#));
    let plain = query("RETURN '<b>' AS tag", &["--format=html"]);
    assert!(plain.contains("<td>&lt;b&gt;</td>") && !plain.contains("<script"));
}

#[test]
fn the_examples_of_the_manual_run() {
    let folder = tempdir().unwrap();
    let examples = include_str!("../../../../docs/cli.md").lines().filter_map(|line| line.strip_prefix("dfcypher "));
    let railway = RAILWAY.trim_end_matches("/graph.toml");
    let ran = examples.map(|line| {
        let parts = line.split('\'').zip([false, true].into_iter().cycle());
        let words = parts.flat_map(|(part, is_quoted)| if is_quoted { vec![part] } else { part.split(' ').collect() });
        let words = words.filter(|word| !word.is_empty()).map(|word| word.replace("examples/railway", railway));
        let output = command(&[]).args(words).current_dir(folder.path()).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    });
    assert!(ran.count() > 0);
}

//! The runner passes what is right, and nothing else.

use std::fs;

use assert_cmd::Command;

const TCK: &str = "tests/suites/tck";

/// The exit status and the report.
fn conformance(arguments: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_conformance")).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn tck(filter: &str, known_failures: &str) -> (Option<i32>, String) {
    let list = tempfile::NamedTempFile::new().unwrap();
    fs::write(&list, known_failures).unwrap();
    conformance(&["tck", TCK, filter, "--known-failures", list.path().to_str().unwrap()])
}

#[track_caller]
fn assert_report((status, report): (Option<i32>, String), expected_status: i32, expected: &str) {
    assert!(status == Some(expected_status) && report.contains(expected), "status {status:?}\n{report}");
}

#[test]
fn right_scenarios_pass_and_writing_ones_are_counted() {
    assert_report(tck("Right", ""), 0, "5 of 5 passed; 0 unexpected\n1 more are out of scope");
}

#[test]
fn every_near_miss_fails_both_ways() {
    let (status, report) = tck("Wrong", "");
    let count = |fault: &str| report.matches(&format!("(indexed, joins): {fault}")).count();
    assert_eq!((count("wrong rows"), count("wrong order"), count("expected ")), (6, 1, 4), "{report}");
    assert_report((status, report), 1, "0 of 11 passed");
}

#[test]
fn the_list_of_known_failures_must_be_exact() {
    assert_report(tck("Wrong[2]", "Wrong[2]: it is wrong"), 0, "known Wrong[2]: it is wrong");
    assert_report(tck("Right[4]", "Right[4]: it was wrong"), 1, "PASSES Right[4]");
    assert_report(tck("Wrong[2]", "Wrong[2]"), 2, "gives no reason");
    assert_report(tck("Nothing", ""), 2, "nothing to run");
}

#[test]
fn cases_and_workloads_are_checked_against_their_answers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let write = |name: &str, text: &str| {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    };
    write("sf0.1/bays.csv", "no\n1\n2\n");
    write("sf0.1/graph.toml", "[[nodes]]\nname = 'Bay'\npath = 'bays.csv'\nkey = 'no'");
    write(
        "sf0.1/cases.json",
        r#"[{"name": "a", "kind": "k", "query": "MATCH (b) RETURN b.no", "params": {}, "ordered": false, "rows": [[2], [1]]},
            {"name": "b", "kind": "k", "query": "RETURN 1", "params": {}, "ordered": false, "error": true}]"#,
    );
    assert_report(conformance(&["cases", &format!("{path}/sf0.1"), "a"]), 0, "1 of 1 passed");
    assert_report(conformance(&["cases", &format!("{path}/sf0.1")]), 1, "FAIL b");

    write("queries/above.cypher", "MATCH (b:Bay) WHERE b.no > $no RETURN count(*)");
    write("cases.json", r#"{"above": [{"params": {"no": 0}, "rows": [[2]]}, {"params": {"no": 1}, "rows": [[2]]}]}"#);
    assert_report(conformance(&["snb", path]), 1, "FAIL above#1");
    assert_report(conformance(&["snb", path, "--time", "1"]), 1, "FAIL wrong rows");
    assert_report(conformance(&["snb", path, "--time", "1", "--set", "0"]), 0, "above");
}

//! The shell as a script runner. python/tests/test_shell.py types into it on a terminal.

use std::fs;

use assert_cmd::assert::Assert;
use tempfile::tempdir;

use crate::{RAILWAY, command};

fn script(text: &str) -> (Assert, String) {
    let assert = assert_cmd::Command::from_std(command(&["shell", RAILWAY])).write_stdin(text).assert();
    let output = String::from_utf8_lossy(&assert.get_output().stdout).into();
    (assert, output)
}

#[test]
fn statements_end_at_semicolons_outside_text_and_comments() {
    let (assert, output) = script("// no; query\nRETURN 'a;\\';' AS `b;`\n/* ; */;; RETURN 6 * 7\n");
    assert.success();
    assert!(output.contains("│ a;'; │") && output.contains(" 42 │"), "{output}");
    assert_eq!(output.matches("1 row in ").count(), 2);
}

#[test]
fn parameters_take_expressions_and_save_writes_the_last_query() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("old stations.csv");
    let query = "MATCH (s:Station) WHERE s.opened < $day RETURN s.code;";
    script(&format!(":param day = date('1885-01-01')\n{query}\n:save {}\n:quit\nnonsense", path.display())).0.success();
    assert_eq!(fs::read_to_string(path).unwrap(), "s.code\nSMC\n");
}

#[test]
fn a_script_stops_at_its_first_failure() {
    for failure in ["RETURN nobody;", ":nonsense", ":param x = 1, 2", ":save early.csv"] {
        let (assert, output) = script(&format!(":schema\n{failure}\nRETURN 'later';"));
        assert.code(1);
        assert!(output.contains("(:Station)-[:SERVES]->(:Town)") && !output.contains("later"), "{output}");
    }
}

#[test]
fn help_and_exit_are_commands_only_on_a_line_of_their_own() {
    let (assert, output) = script("HELP;\nWITH 42 AS exit RETURN\nexit\n;\nexit\nnonsense");
    assert.success();
    assert!(output.contains("show this list") && output.contains(" 42 │"), "{output}");
}

"""Types into `dfcypher shell` on a terminal. DFCYPHER names the program."""

import os
from pathlib import Path
from typing import Any

import pexpect
import pytest

# pexpect forks only to start the program, so the warning of pylance, which other tests load, does not apply.
pytestmark = pytest.mark.filterwarnings("ignore:lance is not fork-safe")


def start_shell(root: Path, history: Path) -> Any:
    program = os.environ.get("DFCYPHER", str(root / "target/debug/dfcypher"))
    environment = {"TERM": "xterm", "DFCYPHER_HISTORY": str(history)}
    shell = pexpect.spawn(
        program, ["shell", "examples/railway/graph.toml"], cwd=root, env=environment, encoding="utf-8"
    )
    shell.expect_exact("cypher> ")
    return shell


def type_in(shell: Any, keys: str, *expected: str) -> None:
    shell.send(keys)
    for text in expected:
        shell.expect_exact(text)


def test_completion_over_several_lines_and_history(root: Path, tmp_path: Path) -> None:
    for keys in ["MATCH (t:To\t {id: 5})\rRETURN t.pop\t;\r", "\x1b[A\r"]:
        shell = start_shell(root, tmp_path / "history")
        type_in(shell, keys, " 860 │", "1 row in ", "cypher> ")
        shell.sendeof()
        shell.expect(pexpect.EOF)
        assert shell.wait() == 0


def test_ctrl_c_cancels_only_the_query(root: Path, tmp_path: Path) -> None:
    shell = start_shell(root, tmp_path / "history")
    for _ in range(2):
        type_in(shell, "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b);\r", "Running")
        type_in(shell, "\x03", "cancelled")
        assert "Timeout" not in shell.before
        shell.expect_exact("cypher> ")
        type_in(shell, "RETURN 6 * 7\r\r", " 42 │", "cypher> ")
    shell.close()


def test_help_and_exit_need_no_colon_and_tables_fit_the_terminal(root: Path, tmp_path: Path) -> None:
    shell = start_shell(root, tmp_path / "history")
    type_in(shell, "help\r", "show this list", "cypher> ")
    type_in(shell, "MATCH (s:Station {code: 'SMC'}) RETURN s, range(1, 5000) AS many;\r", "┌", "1 row in ")
    assert "4997" in shell.before
    assert max(map(len, shell.before.splitlines())) <= shell.getwinsize()[1]
    type_in(shell, "", "cypher> ")
    shell.send("exit\r")
    shell.expect(pexpect.EOF)
    assert shell.wait() == 0

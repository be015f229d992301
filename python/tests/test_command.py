import os
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "datafusion_cypher"]
GRAPH = "examples/railway/graph.toml"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["query", GRAPH, "MATCH (s:Station) RETURN s.name, 'é' AS e ORDER BY s.name"], 0),
        (["query", GRAPH, "RETURN 1 AS one", "--format", "json"], 0),
        (["query", GRAPH, "RETURN nothing"], 1),
        (["query"], 2),
        (["--help"], 0),
    ],
)
def test_the_package_runs_the_command_as_the_program_does(arguments, status, root):
    runs = [
        subprocess.run([*command, *arguments], cwd=root, capture_output=True)
        for command in (COMMAND, [os.environ["DFCYPHER"]])
    ]
    of_package, of_program = [(run.returncode, run.stdout, run.stderr) for run in runs]
    assert of_package == of_program
    assert of_package[0] == status


def test_ctrl_c_ends_a_command_that_waits(tmp_path):
    manifest = tmp_path / "graph.toml"
    os.mkfifo(manifest)
    # Tests that run in the background would hand on that they ignore the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*COMMAND, "check", manifest])
    signal.signal(signal.SIGINT, previous)
    # Opening the pipe returns once the command has opened it too.
    with process, manifest.open("w"):
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == -signal.SIGINT

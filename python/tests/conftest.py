import os
import subprocess
from pathlib import Path

import pytest

from datafusion_cypher import Graph


@pytest.fixture(scope="session")
def root() -> Path:
    return Path(__file__).parents[2]


@pytest.fixture(scope="session", params=[True, False], ids=["indexed", "joins"])
def railway(request: pytest.FixtureRequest, root: Path) -> Graph:
    return Graph.open(root / "examples/railway/graph.toml", index=request.param)


@pytest.fixture(scope="session")
def empty() -> Graph:
    return Graph()


@pytest.fixture
def start_worker():
    """Starts a real worker on a free port, and gives its process, with its address as `url`."""
    processes = []

    def start(*arguments, **environment):
        command = [os.environ["DFCYPHER"], "worker", "--listen", "127.0.0.1:0", *arguments]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment)
        processes.append(process)
        process.url = process.stderr.readline().removeprefix("Listening on ").strip()
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()

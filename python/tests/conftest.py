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

import doctest
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from datafusion_cypher import Graph


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/algorithms.md",
        "docs/lance.md",
        "docs/python.md",
        "docs/schema.md",
        "docs/search.md",
        "docs/serve.md",
    ],
)
def test_the_python_examples(page: str, root: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(root)
    blocks = re.findall(r"```pycon\n(.*?)```", (root / page).read_text(encoding="utf-8"), re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("page", ["docs/algorithms.md", "docs/cypher.md", "docs/functions.md", "docs/paths.md"])
def test_the_cypher_examples_find_rows(page: str, root: Path) -> None:
    queries = re.findall(r"```cypher\n(.*?)```", (root / page).read_text(encoding="utf-8"), re.DOTALL)
    graph = Graph.open(root / "examples/railway/graph.toml", strict=True)
    assert queries
    for query in queries:
        assert len(graph.execute(query)) > 0, query


@pytest.mark.parametrize(
    "page",
    ["README.md", "crates/cli/README.md", "docs/cli.md", "docs/limits.md", "docs/stored-index.md", "docs/tables.md"],
)
def test_the_commands_run(page: str, root: Path, tmp_path: Path) -> None:
    shutil.copytree(root / "examples", tmp_path / "examples")
    text = (root / page).read_text(encoding="utf-8")
    commands = re.findall(r"^(?:cargo run --no-default-features --|dfcypher) (.*)", text, re.MULTILINE)
    assert commands
    for command in commands:
        subprocess.run([os.environ["DFCYPHER"], *shlex.split(command)], cwd=tmp_path, check=True)

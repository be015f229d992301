import doctest
import re
from pathlib import Path

import pytest

from datafusion_cypher import Graph


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples(page: str, root: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(root)
    blocks = re.findall(r"```pycon\n(.*?)```", (root / page).read_text(encoding="utf-8"), re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0
    assert failed == 0


def test_the_cypher_examples_find_rows(root: Path) -> None:
    queries = re.findall(r"```cypher\n(.*?)```", (root / "docs/cypher.md").read_text(encoding="utf-8"), re.DOTALL)
    graph = Graph.open(root / "examples/railway/graph.toml", strict=True)
    assert queries
    for query in queries:
        assert len(graph.execute(query)) > 0, query

import gzip
from pathlib import Path

from datafusion_cypher import Graph, NodeTable, RelationshipTable


def test_the_keywords_are_the_keys_of_graph_toml(tmp_path: Path) -> None:
    (tmp_path / "trees.dat.gz").write_bytes(gzip.compress("# trees\n1::érable::3|4\n2::-::\n".encode("latin1")))
    (tmp_path / "graph.json").write_text('{"near": [{"a": 1, "b": 0}], "far": [{"a": 0, "b": 0}]}')
    trees = NodeTable(
        "Tree",
        tmp_path / "trees.dat.gz",
        "row",
        format="csv",
        encoding="latin1",
        comment="#",
        header=False,
        columns=["id", "name", "rings"],
        nulls=["-"],
        types={"id": "string", "rings": "integer[]"},
        list_delimiter="|",
        position_column="row",
    )
    near = RelationshipTable("NEAR", tmp_path / "graph.json", ("Tree", "a"), ("Tree", "b"), member="near")
    result = Graph([trees], [near]).execute("MATCH (a)-->(b) RETURN a.id, a.name, b.name, b.rings")
    assert result.rows() == [("2", None, "érable", [3, 4])]

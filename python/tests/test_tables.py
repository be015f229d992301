import struct
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, RelationshipTable

PEOPLE = {"id": [1, 2, 3], "firstName": ["Ada", "Bo", None], "order": [0.5, 1.5, 2.5]}
KNOWS = {"src": [1, 2], "dst": [2, 3]}
HOPS = "MATCH (a)-[:KNOWS]->(b) RETURN a.firstName, b.firstName, b.order ORDER BY a.id"
ROWS = [("Ada", "Bo", 1.5), ("Bo", None, 2.5)]

NAMED_ITEM = pa.field("element", pa.float32(), metadata={"PARQUET:field_id": "3"})


def graph_of(people: Any, knows: Any, index: bool = True) -> Graph:
    relationships = RelationshipTable("KNOWS", knows, source=("Person", "src"), target=("Person", "dst"))
    return Graph(nodes=[NodeTable("Person", people, key="id")], relationships=[relationships], index=index)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pa.record_batch,
        pandas.DataFrame,
        polars.DataFrame,
        lambda columns: pa.table(columns).to_reader(max_chunksize=1),
        lambda columns: duckdb.connect().from_arrow(pa.table(columns)),
    ],
    ids=["table", "batch", "pandas", "polars", "reader", "duckdb"],
)
def test_sources(make: Callable[[Any], Any], index: bool) -> None:
    assert graph_of(make(PEOPLE), make(KNOWS), index).execute(HOPS).rows() == ROWS


def test_paths(tmp_path: Path) -> None:
    pq.write_table(pa.table(PEOPLE), tmp_path / "people.parquet")
    (tmp_path / "knows.csv").write_text("src,dst\n1,2\n2,3\n")
    assert graph_of(tmp_path / "people.parquet", str(tmp_path / "knows.csv")).execute(HOPS).rows() == ROWS


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize(
    ("keys", "key_type", "endpoint_type"),
    [
        ([1, 2], pa.uint8(), pa.int64()),
        ([1, 2], pa.int32(), pa.uint64()),
        (["a", "b"], pa.large_string(), pa.string_view()),
        (["a", "b"], pa.dictionary(pa.int8(), pa.string()), pa.string()),
        ([b"a", b"b"], pa.binary(), pa.large_binary()),
        ([uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes], pa.binary(16), pa.binary(16)),
    ],
    ids=str,
)
def test_key_types(keys: list[Any], key_type: Any, endpoint_type: Any, index: bool) -> None:
    people = pa.table({"id": pa.array(keys, key_type), "name": ["Ada", "Bo"]})
    knows = pa.table({"src": pa.array(keys[:1], endpoint_type), "dst": pa.array(keys[1:], endpoint_type)})
    assert graph_of(people, knows, index).execute("MATCH (a)-->(b) RETURN a.name, b.name").rows() == [("Ada", "Bo")]


def test_a_table_is_not_copied() -> None:
    people = pa.table({"id": range(1000)})
    result = Graph([NodeTable("Person", people, "id")], index=False).execute("MATCH (p) RETURN p.id").to_arrow()
    assert result.column(0).chunk(0).buffers()[1].address == people.column(0).chunk(0).buffers()[1].address


def test_keywords() -> None:
    people = NodeTable("P", pa.table(PEOPLE), "id", labels=["A"], label_column="firstName", properties={"n": "order"})
    knows = RelationshipTable("k", pa.table(KNOWS), ("P", "src"), ("P", "dst"), type="LIKES", properties=["src"])
    rows = Graph([people], [knows]).execute("MATCH (:A:Ada)-[r:LIKES]->(b) RETURN r.src, properties(b)").rows()
    assert rows == [(1, {"n": 1.5})]


@pytest.mark.parametrize(
    ("people", "message"),
    [(PEOPLE, "__arrow_c_stream__"), ("absent.csv", "absent.csv"), (pa.table({"ID": [1]}), "no column `id`")],
)
def test_bad_tables(people: Any, message: str) -> None:
    with pytest.raises(CypherError, match=message):
        graph_of(people, pa.table(KNOWS))


def test_refresh_and_check(tmp_path: Path) -> None:
    path = tmp_path / "people.csv"
    path.write_text("id\n1\n2\n")
    graph = graph_of(path, pa.table(KNOWS))
    graph.warm()
    assert len(graph.check()) == 1
    path.write_text("id\n1\n2\n3\n")
    graph.refresh()
    assert graph.check() == []
    assert graph.execute("MATCH ()-->() RETURN count(*)").rows() == [(2,)]


@pytest.mark.parametrize("index", [True, False], ids=["indexed", "joins"])
@pytest.mark.parametrize("layout", [pa.list_(NAMED_ITEM, 2), pa.large_list(NAMED_ITEM), pa.list_(pa.float16(), 2)])
def test_narrow_floats_answer_as_wide_ones(index, layout):
    def graph(vector_type):
        vectors = pa.array([[1.5, 0], None, [0, 2], [1.5, 0]], pa.list_(pa.float32())).cast(vector_type)
        nodes = [
            NodeTable("A", pa.table({"id": [1, 2, 3, 4], "v": vectors}), "id"),
            NodeTable("Without", pa.table({"id": [5]}), "id"),
            NodeTable("Wide", pa.table({"id": [6], "v": [[0.1, 0.0]]}), "id"),
        ]
        links = pa.table({"a": [1, 1, 3, 4], "b": [3, 2, 4, 1], "v": vectors})
        return Graph(nodes, [RelationshipTable("R", links, ("A", "a"), ("A", "b"))], index=index)

    narrow, wide = graph(layout), graph(pa.list_(pa.float64()))
    for query in [
        "MATCH (n) RETURN n, n.v ORDER BY n.id",
        "MATCH (n:A|Without) RETURN n.v, vector_distance(n.v, [0.1, 1], 'cosine'), n.v[0] ORDER BY n.id",
        "MATCH (n:A) RETURN n.v AS v, count(*) ORDER BY v",
        "MATCH (n:A {v: [1.5, 0.0]}) RETURN [x IN n.v | x + n.v[0]], 0 IN n.v ORDER BY n.id",
        "MATCH (a:A), (b:A) WHERE a.v = b.v RETURN count(*)",
        "MATCH (a:A) OPTIONAL MATCH (a)-[r]->(b) RETURN r.v, vector_distance(a.v, b.v, 'l2') ORDER BY a.id, b.id",
        "MATCH p = (:A {id: 1})-[r*2]->() WHERE all(x IN r WHERE size(x.v) = 2) RETURN [n IN nodes(p) | n.v]",
        "MATCH (n:A) WITH n.v AS v ORDER BY n.id UNWIND v AS x RETURN collect(x)",
    ]:
        assert narrow.execute(query).rows() == wide.execute(query).rows() != []
    assert "as_list<float>" not in narrow.explain("MATCH (n:A) RETURN vector_distance(n.v, [0, 1], 'l2')")


def test_long_vectors_keep_their_rows_and_their_nulls():
    vectors = [None if key % 7 == 0 else [float(key)] * 3000 for key in range(400)]
    vectors[200][5] = None
    rows = pa.table({"id": range(400), "v": pa.array(vectors, pa.list_(pa.float32()))})
    graph = Graph([NodeTable("N", pa.Table.from_batches(rows.to_batches(150)), "id")])
    for step in [1, 3, 4]:
        found = graph.execute(
            "MATCH (n) WHERE n.id % $step = 0 AND n.v[9] >= 0 RETURN n.v ORDER BY n.id", {"step": step}
        )
        assert [vector for (vector,) in found.rows()] == list(filter(None, vectors[::step]))


def test_a_big_endian_arrow_stream_is_refused(tmp_path):
    # The flatbuffer of a message that holds a schema, whose one field says "big-endian". No writer at hand makes one.
    message = struct.pack("<I5H2xiHBxI3H2xiH6x", 16, 10, 12, 4, 6, 8, 12, 4, 1, 12, 6, 8, 4, 8, 1)
    (tmp_path / "n.arrows").write_bytes(struct.pack("<iI", -1, len(message)) + message)
    with pytest.raises(CypherError, match=r"n\.arrows: its numbers are big-endian"):
        Graph([NodeTable("N", tmp_path / "n.arrows", "id")])

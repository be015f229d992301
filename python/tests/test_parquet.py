"""Parquet as its many writers leave it: with the index, with joins and across workers."""

import datetime as dt
import struct
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import CypherError, Graph, NamedTable, NodeTable, RelationshipTable

T = pa.table
VALUES = "MATCH (n) RETURN n.v ORDER BY n.id"


def write(folder, files, **options):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_text(content)
        else:
            pq.write_table(content, folder / name, **options)
    return folder


@pytest.fixture
def ask(every_way):
    return lambda path, query, **options: every_way(query, [NodeTable("N", path, "id", **options)])


def test_partitions_become_columns(tmp_path, ask):
    rows = T({"id": [1, 2, 3], "year": [2023, 2024, None], "city": ["São Paulo", "a/b=c", "007"]})
    rows = rows.append_column("day", pa.array([dt.date(2024, 2, 29)] * 3))
    pq.write_to_dataset(rows, tmp_path / "arrow", partition_cols=["year", "city", "day"])
    duckdb.from_arrow(rows).write_parquet(str(tmp_path / "duck"), partition_by=["year", "city", "day"])
    pl.from_arrow(rows).write_parquet(tmp_path / "polars", partition_by=["year", "city", "day"])
    expected = [tuple(row.values()) for row in rows.to_pylist()]
    for path in "arrow", "duck", "polars", "arrow/*/*/*/*.parquet":
        assert ask(tmp_path / path, "MATCH (n) RETURN n.id, n.year, n.city, n.day ORDER BY n.id") == expected
        assert ask(tmp_path / path, "MATCH (n) WHERE n.year > 2023 OR n.year IS NULL RETURN sum(n.id)") == [(5,)]
        assert ask(tmp_path / path, "MATCH (n {year: 1999}) RETURN count(*)") == [(0,)]
    assert ask(tmp_path / "arrow/year=2024", "MATCH (n) RETURN keys(n)") == [(["city", "day", "id"],)]


def test_a_filter_on_a_partition_reads_no_other_file(tmp_path):
    write(tmp_path, {f"month={month:02}/a.parquet": T({"id": [month]}) for month in (1, 2)})
    graph = Graph([NodeTable("N", tmp_path, "id", types={"month": "integer"})], index=False)
    (tmp_path / "month=01/a.parquet").unlink()
    query = "MATCH (n) WHERE n.month = 2 RETURN n.id"
    assert graph.execute(query).rows() == [(2,)]
    assert "month=01" not in graph.explain(query)


@pytest.mark.parametrize(("extension", "text"), [("csv", "v\nx\n"), ("jsonl", '{"v": "x"}')])
def test_text_files_have_partitions_too(tmp_path, extension, text):
    write(tmp_path, {f"id={key}/part.{extension}": text for key in (1, 2)})
    graph = Graph([NodeTable("N", tmp_path, "id")])
    assert graph.execute("MATCH (n) RETURN n.id, n.v ORDER BY n.id").rows() == [(1, "x"), (2, "x")]


@pytest.mark.parametrize("pattern", ["", "**/*.parquet", "*"])
def test_unfinished_and_hidden_files_are_skipped(tmp_path, ask, pattern):
    hidden = {name: T({"id": [9]}) for name in ("_temporary/0/b.parquet", ".staging/c.parquet", "x/.d.parquet")}
    write(tmp_path, hidden | {"a.parquet": T({"id": [1]}), "x/_b.parquet": T({"id": [2]}), "_SUCCESS": "", "done": ""})
    assert ask(tmp_path / pattern, "MATCH (n) RETURN sum(n.id)") == [(3,)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (None, ["b"], [None, "b"]),
        (pa.nulls(1), ["b"], [None, "b"]),
        (pa.array([None], pa.int32()), [["b"]], [None, ["b"]]),
        (pa.array([1], pa.int8()), [2**40], [1, 2**40]),
        ([1], [2.5], [1.0, 2.5]),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.large_string()), ["a", "b"]),
        (pa.array([[1]], pa.large_list(pa.int32())), [[2]], [[1], [2]]),
        ([{"x": 1}], [{"y": "b", "x": 2}], [{"x": 1, "y": None}, {"x": 2, "y": "b"}]),
        ([Decimal("1.5")], [Decimal("100.25")], [1.5, 100.25]),
        (pa.array([1000], pa.timestamp("ms")), pa.array([1], pa.timestamp("us")), None),
    ],
)
def test_files_merge_their_columns_by_name(tmp_path, ask, first, second, expected):
    expected = expected or [first[0].as_py(), second[0].as_py()]
    older = T({"id": [1]} | ({} if first is None else {"v": first}))
    write(tmp_path, {"a.parquet": older, "b.parquet": T({"v": second, "id": pa.array([2], pa.int32())})})
    assert ask(tmp_path, VALUES) == [(value,) for value in expected]
    assert ask(tmp_path, "MATCH (n) WHERE n.v IS NOT NULL AND n.id = 2 RETURN count(*)") == [(1,)]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (T({"id": [2], "v": ["b"]}), "`v` is Utf8 here, but Float64 in the files before it"),
        (T({"id": [2], "v": [2**53 + 1]}), "integers that a float would round"),
        (T({"a": [2]}), "no column in common"),
    ],
)
def test_files_that_cannot_be_merged_are_named(tmp_path, other, cause):
    write(tmp_path, {"a.parquet": T({"id": [1], "v": [1.5]}), "b.parquet": other})
    with pytest.raises(CypherError, match=f"b.parquet: .*{cause}"):
        Graph([NodeTable("N", tmp_path, "id")])


def test_int96_reaches_the_year_9999(tmp_path, ask):
    never = dt.datetime(9999, 12, 31, 1, 2, 3, 4)
    rows = T({"id": [1], "v": [never], "inner": [[{"at": never}]]})
    write(tmp_path, {"a.parquet": rows}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert ask(tmp_path, "MATCH (n) WHERE n.v.year > 3000 RETURN n.v, n.inner[0].at") == [(never, never)]


def test_seconds_keep_their_zone(tmp_path, ask):
    write(tmp_path, {"a.parquet": T({"id": [1], "v": pa.array([0], pa.timestamp("s", "Asia/Tokyo"))})})
    assert ask(tmp_path, "MATCH (n) RETURN n.v.hour, n.v.timezone") == [(9, "Asia/Tokyo")]


def test_intervals_keep_their_months(tmp_path, ask):
    query = "SELECT 1 AS id, INTERVAL '14 months 3 days 4.5 seconds' AS v, [v, NULL] AS vs"
    duckdb.sql(query).write_parquet(str(tmp_path / "a.parquet"))
    rows = ask(tmp_path, "MATCH (n) RETURN toString(n.v), [v IN n.vs | v.months]")
    assert rows == [("P1Y2M3DT4.5S", [14, None])]


def patch_footer(path, old, new):
    """Changes bytes of the footer, for what no writer at hand will write."""
    content = path.read_bytes()
    start = len(content) - 8 - struct.unpack("<I", content[-8:-4])[0]
    assert old in content[start:]
    path.write_bytes(content[:start] + content[start:].replace(old, new, 1))


def test_an_enum_is_text(tmp_path, ask):
    write(tmp_path, {"a.parquet": T({"id": [1], "v": ["oak"]})}, store_schema=False)
    # After the column's name come its converted and its logical type.
    patch_footer(tmp_path / "a.parquet", b"\x01v\x25\x00\x4c\x1c", b"\x01v\x25\x08\x4c\x4c")
    assert str(pq.read_metadata(tmp_path / "a.parquet").schema.column(1).logical_type) == "Enum"
    assert ask(tmp_path, "MATCH (n {v: 'oak'}) RETURN n.v") == [("oak",)]


def test_a_wrong_total_hides_no_rows(tmp_path, ask):
    write(tmp_path, {"a.parquet": T({"id": range(7)})})
    patch_footer(tmp_path / "a.parquet", b"\x16\x0e\x19\x1c", b"\x16\x00\x19\x1c")
    assert pq.read_metadata(tmp_path / "a.parquet").num_rows == 0
    assert ask(tmp_path, "MATCH (n) RETURN count(*), sum(n.id)") == [(7, 21)]


def test_views_and_mapped_endpoints_run_every_way(tmp_path, every_way):
    trees = T({"wood": [1, 1, 2], "n": [1, 2, 1], "name": ["oak", "elm", "ash"], "near": [["elm", "ash"], [], ["fir"]]})
    write(tmp_path, {"trees.parquet": trees})
    tables = [NamedTable("trees", tmp_path / "trees.parquet")]
    nodes = [
        NodeTable("Tree", sql="SELECT wood, n, name FROM trees", key=["wood", "n"]),
        NodeTable("Wood", key="id"),
    ]
    near = {"table": "Tree", "column": "near", "references": "name"}
    relationships = [
        RelationshipTable("NEAR", tmp_path / "trees.parquet", ("Tree", ["wood", "n"]), near),
        RelationshipTable("IN", tmp_path / "trees.parquet", ("Tree", ["wood", "n"]), ("Wood", "wood")),
    ]
    query = "MATCH (a)-[:NEAR]->(b)-[:IN]->(w) RETURN a.name, b.name, w.id ORDER BY b.name"
    assert every_way(query, nodes, relationships, tables=tables) == [("oak", "ash", 2), ("oak", "elm", 1)]


def test_datasets_and_lazy_frames(tmp_path):
    pq.write_to_dataset(T({"id": [1, 2, 3], "v": ["a", "b", "b"]}), tmp_path, partition_cols=["v"])
    dataset = ds.dataset(tmp_path, partitioning="hive")
    for data in (
        dataset.filter(ds.field("id") > 2),
        dataset.scanner(filter=ds.field("id") > 2),
        pl.scan_parquet(tmp_path).filter(pl.col("id") > 2),
    ):
        assert Graph([NodeTable("N", data, "id")]).execute(VALUES).rows() == [("b",)]

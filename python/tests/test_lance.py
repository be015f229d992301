import datetime
import os
import shutil
import subprocess
import uuid

import lance
import lance.arrow
import numpy as np
import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, RelationshipTable

BOTH_WAYS = pytest.mark.parametrize("index", [True, False], ids=["indexed", "joins"])
MANIFEST = """
[[nodes]]
name = "P"
path = "people.lance"
key = "id"
{}
[[relationships]]
name = "KNOWS"
path = "knows.lance"
source = {{ table = "P", column = "src" }}
target = {{ table = "P", column = "dst" }}
"""
PAIRS = "MATCH (a)-[:KNOWS]->(b) RETURN a.name, b.name ORDER BY a.name"


@pytest.fixture
def manifest(tmp_path):
    lance.write_dataset(pa.table({"id": [1, 2, 3], "name": ["Ada", "Bo", "Cy"]}), tmp_path / "people.lance")
    lance.write_dataset(pa.table({"src": [1, 2, 3], "dst": [2, 3, 4]}), tmp_path / "knows.lance")
    (tmp_path / "graph.toml").write_text(MANIFEST.format(""))
    return tmp_path / "graph.toml"


def add_person(manifest, key, name):
    return lance.write_dataset(pa.table({"id": [key], "name": [name]}), manifest.parent / "people.lance", mode="append")


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@BOTH_WAYS
def test_a_snapshot_keeps_its_version_until_a_refresh(manifest, index):
    graph = Graph.open(manifest, index=index)
    add_person(manifest, 4, "Di")
    assert (graph.versions(), graph.execute(PAIRS).rows()) == ({"P": 1, "KNOWS": 1}, [("Ada", "Bo"), ("Bo", "Cy")])
    running = graph.stream("MATCH (p) RETURN p.name AS name")
    graph.refresh()
    assert graph.versions() == {"P": 2, "KNOWS": 1}
    assert graph.execute(PAIRS).rows() == [("Ada", "Bo"), ("Bo", "Cy"), ("Cy", "Di")]
    assert sorted(running.read_all()["name"].to_pylist()) == ["Ada", "Bo", "Cy"]


def test_a_version_in_the_manifest_stays(manifest):
    add_person(manifest, 4, "Di")
    manifest.write_text(MANIFEST.format("version = 1"))
    graph = Graph.open(manifest)
    graph.refresh()
    assert (graph.versions()["P"], len(graph.execute(PAIRS))) == (1, 2)
    manifest.write_text(MANIFEST.format("version = 9"))
    with pytest.raises(CypherError, match=r"Table `P`: .*people\.lance: there is no Lance dataset with a version 9"):
        Graph.open(manifest)


def test_a_dataset_object_starts_at_its_own_version(manifest):
    people = lance.dataset(manifest.parent / "people.lance")
    add_person(manifest, 4, "Di")
    graph = Graph([NodeTable("P", people, key="id")])
    assert graph.versions() == {"P": 1}
    graph.refresh()
    assert graph.execute("MATCH (p) RETURN count(*)").rows() == [(4,)]


def test_a_failed_refresh_changes_nothing(manifest):
    graph = Graph.open(manifest)
    before = graph.execute(PAIRS).rows()
    lance.dataset(manifest.parent / "knows.lance").delete("src = 1")
    people = add_person(manifest, 2, "Twin")
    with pytest.raises(CypherError, match="duplicate key `2`"):
        graph.refresh()
    assert (graph.versions(), graph.execute(PAIRS).rows()) == ({"P": 1, "KNOWS": 1}, before)
    people.delete("name = 'Twin'")
    graph.refresh()
    assert graph.execute(PAIRS).rows() == [("Bo", "Cy")]


def test_a_refresh_reads_only_the_new_fragments(manifest):
    graph = Graph.open(manifest)
    graph.warm()
    old_files = list(manifest.parent.glob("*.lance/data/*"))
    add_person(manifest, 4, "Di").delete("id = 1")
    lance.write_dataset(pa.table({"src": [4], "dst": [2]}), manifest.parent / "knows.lance", mode="append")
    for file in old_files:
        file.unlink()
    graph.refresh()
    assert graph.execute(PAIRS).rows() == [("Bo", "Cy"), ("Cy", "Di"), ("Di", "Bo")]


def test_a_version_that_was_cleaned_up_is_an_error_until_a_refresh(manifest):
    graph = Graph.open(manifest)
    people = add_person(manifest, 4, "Di")
    people.optimize.compact_files()
    people.cleanup_old_versions(datetime.timedelta(0), delete_unverified=True)
    with pytest.raises(CypherError, match=r"people\.lance, version 1: .*cleaned up, refresh") as caught:
        graph.execute(PAIRS)
    assert caught.value.kind == "DataError"
    graph.refresh()
    assert len(graph.execute(PAIRS)) == 3


def test_a_dataset_that_is_written_anew_is_not_taken_for_the_old_one(manifest):
    graph = Graph.open(manifest)
    graph.warm()
    shutil.rmtree(manifest.parent / "people.lance")
    lance.write_dataset(pa.table({"id": [3, 2, 1], "name": ["X", "Y", "Z"]}), manifest.parent / "people.lance")
    graph.refresh()
    assert graph.execute(PAIRS).rows() == [("Y", "X"), ("Z", "Y")]


def test_columns_that_swap_their_names_are_read_anew(manifest):
    graph = Graph.open(manifest)
    graph.warm()
    for old, new in [("src", "spare"), ("dst", "src"), ("spare", "dst")]:
        lance.dataset(manifest.parent / "knows.lance").alter_columns({"path": old, "name": new})
    graph.refresh()
    assert graph.execute(PAIRS).rows() == [("Bo", "Ada"), ("Cy", "Bo")]


def test_nothing_is_written(manifest):
    before = files_of(manifest.parent)
    graph = Graph.open(manifest)
    graph.warm()
    graph.refresh()
    assert len(graph.execute(PAIRS)) == 2
    assert files_of(manifest.parent) == before


def test_joins_push_columns_and_filters_into_the_scan(manifest):
    plan = Graph.open(manifest, index=False).explain("MATCH (p:P) WHERE p.id > 2 RETURN p.id")
    assert "projection=[id], filter=id > Int64(2)" in plan


@BOTH_WAYS
@pytest.mark.parametrize("storage", ["2.0", "stable"])
def test_columns_read_as_they_do_from_memory(tmp_path, index, storage):
    rows = pa.table(
        {
            "key": pa.array([uuid.UUID(int=n).bytes for n in range(3)], pa.uuid()),
            "Two Words": pa.array(["a", None, "c"], pa.large_string()),
            "select": pa.array([1, None, 3], pa.uint8()),
            "ratio": [float("inf"), -0.0, None],
            "day": [datetime.date(2024, 2, 29), None, None],
            "at": pa.array([0, 1, None], pa.timestamp("us", "UTC")),
            "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
            "tags": [["a"], [], None],
            "place": [{"x": 1}, {"x": None}, {"x": 3}],
            "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float16(), 2)),
        }
    )
    stored = lance.write_dataset(rows, tmp_path / "rows", max_rows_per_file=2, data_storage_version=storage)
    graphs = [Graph([NodeTable("N", data, key="key")], index=index) for data in (stored, rows)]
    for query in [
        "MATCH (n) RETURN n ORDER BY n.key",
        "MATCH (n) WHERE n.ratio = 0.0 OR n.select > 2 RETURN n.key ORDER BY n.key",
        "MATCH (n {`Two Words`: 'c'}) RETURN n.place.x",
    ]:
        from_lance, from_memory = (graph.execute(query).to_json() for graph in graphs)
        assert from_lance == from_memory


@BOTH_WAYS
def test_json_is_text_and_bfloat16_is_numbers(tmp_path, index):
    vectors = pa.FixedSizeListArray.from_arrays(lance.arrow.bfloat16_array([1.5, -2.0, 0.0, 4.0]), 2)
    rows = pa.table({"id": [1, 2], "json": pa.array(['{"a":1}', None], pa.json_()), "vector": vectors})
    graph = Graph([NodeTable("N", lance.write_dataset(rows, tmp_path / "n"), key="id")], index=index)
    assert graph.execute("MATCH (n) RETURN n.vector ORDER BY n.id").rows() == [([1.5, -2.0],), ([0.0, 4.0],)]
    assert graph.execute("MATCH (n {json: $json}) RETURN n.json", {"json": '{"a":1}'}).rows() == [('{"a":1}',)]


@pytest.mark.parametrize("folder", ["data", "tree"])
def test_an_object_that_shows_other_rows_than_its_path_is_refused(tmp_path, folder):
    main = lance.write_dataset(pa.table({"id": [1, 2, 3]}), tmp_path / folder / "people.lance")
    draft = main.create_branch("draft")
    draft.delete("id = 1")
    main.insert(pa.table({"id": [4]}))
    for moved in main.checkout_version(("draft", None)), draft.checkout_version(("main", None)):
        with pytest.raises(CypherError, match=r"at another branch than its path, .*people\.lance"):
            NodeTable("P", moved, "id")
    with pytest.raises(CypherError, match="default filter"):
        NodeTable("P", lance.dataset(main.uri, default_scan_options={"filter": "id = 1"}), "id")
    for data, count in [(main, 4), (draft, 2), (f"{main.uri}/tree/draft", 2)]:
        assert Graph([NodeTable("P", data, "id")]).execute("MATCH (p) RETURN count(*)").rows() == [(count,)]


def test_blobs_and_embeddings_are_not_loaded_for_a_few_rows(tmp_path):
    count, random = 4000, np.random.default_rng(0)
    vectors, blobs = random.random((count, 2048), np.float32), [random.bytes(8192) for _ in range(count)]
    blob = pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    schema = pa.schema([("id", pa.int64()), ("vector", pa.list_(pa.float32(), 2048)), blob])
    rows = pa.table([np.arange(count), pa.FixedSizeListArray.from_arrays(vectors.ravel(), 2048), blobs], schema=schema)
    stored = lance.write_dataset(rows, tmp_path / "rows.lance", max_rows_per_file=1000)
    graph = Graph([NodeTable("N", stored, key="id")])
    assert graph.execute("MATCH (n {id: 0}) RETURN n.id").rows() == [(0,)]
    # Reading either column whole would now fail.
    (tmp_path / "rows.lance/data" / stored.get_fragments()[-1].data_files()[0].path).unlink()
    for key in range(0, 3000, 30):
        found = graph.execute("MATCH (n {id: $key}) RETURN n.vector, n.blob", {"key": key}).rows()
        assert found == [(vectors[key].tolist(), blobs[key])]


@pytest.mark.parametrize("kind", [pa.string(), pa.binary()])
def test_long_values_that_do_not_fit_are_compared_and_grouped(tmp_path, kind):
    values = [None] * 20 + [f"{key:08}" * 1000 for key in range(20, 8000)]
    rows = pa.table({"id": range(len(values)), "v": pa.array(values, kind)})
    stored, value = lance.write_dataset(rows, tmp_path / "n"), rows["v"][50].as_py()
    for query, expected in [
        ("MATCH (n {id: 50}) RETURN n.v, count(*)", [(value, 1)]),
        ("MATCH (n {v: $value}) RETURN n.id", [(50,)]),
        ("MATCH (n) RETURN count(n.v)", [(7980,)]),
    ]:
        graph = Graph([NodeTable("N", stored, key="id")], memory_limit="30MB")
        assert graph.execute("MATCH (n {id: 0}) RETURN n.v").rows() == [(None,)]
        assert graph.execute(query, {"value": value}).rows() == expected
        graph.warm()


def test_one_short_value_does_not_load_a_column_of_long_ones(tmp_path):
    rows = pa.table({"id": range(8000), "text": ["short"] + ["long" * 2000] * 7999})
    stored = lance.write_dataset(rows, tmp_path / "n", max_rows_per_file=4000)
    graph = Graph([NodeTable("N", stored, key="id")])
    for key in 0, 1:
        assert len(graph.execute("MATCH (n {id: $key}) RETURN n.text, count(*)", {"key": key})) == 1
    shutil.rmtree(tmp_path / "n/data")
    with pytest.raises(CypherError, match="refresh"):
        graph.execute("MATCH (n {id: 7000}) RETURN n.text")


def test_short_values_are_looked_up_by_an_index(tmp_path):
    names = [f"name {key}" for key in range(300_000)]
    rows = pa.table({"id": range(len(names)), "name": names, "coded": pa.array(names).dictionary_encode()})
    graph = Graph([NodeTable("N", lance.write_dataset(rows, tmp_path / "n"), key="id")])
    for column in "name", "coded":
        assert "Seek" in graph.explain(f"MATCH (n {{{column}: 'name 7'}}) RETURN n.id")


def test_a_column_that_is_hit_often_is_kept(tmp_path):
    count = 300_000
    stored = lance.write_dataset(pa.table({"id": np.arange(count), "twice": np.arange(count) * 2}), tmp_path / "n")
    graph = Graph([NodeTable("N", stored, key="id")])
    for key in range(20):
        if key == 10:
            shutil.rmtree(tmp_path / "n/data")
        assert graph.execute("MATCH (n {id: $key}) RETURN n.twice", {"key": key * 999}).rows() == [(key * 1998,)]


@BOTH_WAYS
def test_the_nearest_vectors_are_exact_when_they_do_not_fit_in_memory(tmp_path, index):
    vectors = np.random.default_rng(1).random((40_000, 512), np.float32)
    rows = pa.table({"id": np.arange(len(vectors)), "v": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 512)})
    graph = Graph(
        [NodeTable("N", lance.write_dataset(rows, tmp_path / "n"), key="id")], index=index, memory_limit="30MB"
    )
    graph.warm()
    query = "MATCH (n) RETURN n.id ORDER BY vector_distance(n.v, $v, 'l2') LIMIT 5"
    nearest = np.argsort(np.linalg.norm(vectors - vectors[7], axis=1))[:5]
    assert [key for (key,) in graph.execute(query, {"v": vectors[7]}).rows()] == nearest.tolist()


def test_a_dataset_may_hold_nodes_and_relationships(tmp_path):
    staff = lance.write_dataset(pa.table({"id": ["a", "b"], "boss": [None, "a"]}), tmp_path / "staff.lance")
    graph = Graph([NodeTable("S", staff, "id")], [RelationshipTable("BOSS", staff, ("S", "id"), ("S", "boss"))])
    assert graph.execute("MATCH (a)-[:BOSS]->(b) RETURN a.id, b.id").rows() == [("b", "a")]


def test_init_describes_datasets(manifest):
    manifest.unlink()
    add_person(manifest, 4, "Di")
    subprocess.run([os.environ["DFCYPHER"], "init", manifest.parent], check=True)
    assert Graph.open(manifest).execute(PAIRS).rows() == [("Ada", "Bo"), ("Bo", "Cy"), ("Cy", "Di")]

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, RelationshipTable

MANIFEST = """
[[nodes]]
name = "Town"
path = "towns.parquet"
key = "code"

[[relationships]]
name = "ROAD"
path = "roads.parquet"
source = { table = "Town", column = "a" }
target = { table = "Town", column = "b" }
"""
QUERY = "MATCH (a:Town {code: 't3'})-[r:ROAD]-(b) RETURN a.size, r.km, b.code, b.note ORDER BY r.km, b.code"
KINDS = ["Town_note.column", "Town_size.column", "Town_code.keys", "ROAD.adjacency"]


def write(folder, towns=50, shift=0):
    codes = [f"t{row}" for row in range(towns)]
    notes = [f"note {row}" if row % 3 else None for row in range(towns)]
    pq.write_table(pa.table({"code": codes, "size": range(towns), "note": notes}), folder / "towns.parquet")
    write_roads(folder, towns, shift)
    (folder / "graph.toml").write_text(MANIFEST)
    return folder / "graph.toml"


def write_roads(folder, towns, shift):
    ends = {"a": [f"t{road % towns}" for road in range(4 * towns)]}
    ends["b"] = [f"t{(road * 7 + road // towns + shift) % towns}" for road in range(4 * towns)]
    pq.write_table(pa.table(ends | {"km": range(4 * towns)}), folder / "roads.parquet")


def dfcypher(*arguments, **options):
    return subprocess.run([os.environ["DFCYPHER"], *map(str, arguments)], capture_output=True, text=True, **options)


def expected(manifest):
    return Graph.open(manifest, index=False).execute(QUERY).rows()


def piece(folder, kind):
    (path,) = folder.glob(f"{kind}.*")
    path.chmod(0o644)
    return path


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    manifest = write(tmp_path_factory.mktemp("stored"))
    assert "wrote 6 files and kept 0" in dfcypher("index", manifest, check=True).stdout
    return manifest


@pytest.fixture
def copy(stored, tmp_path):
    return shutil.copytree(stored.parent / ".index/graph", tmp_path / "index")


def test_nothing_is_written_unless_asked_for(tmp_path):
    graph = Graph.open(write(tmp_path), index_dir=tmp_path / "index")
    graph.warm()
    assert graph.check() == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["graph.toml", "roads.parquet", "towns.parquet"]


def test_a_later_process_finds_it_up_to_date(stored):
    assert Graph.open(stored).execute(QUERY).rows() == expected(stored)
    assert "wrote 0 files and kept 6" in dfcypher("index", "graph.toml", cwd=stored.parent).stdout
    assert dfcypher("query", stored, QUERY).stderr == ""
    assert "no problems" in dfcypher("check", stored).stdout


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("damage", ["cut", "empty", "flip", "swap", "version"])
def test_a_damaged_piece_is_named_ignored_and_mended(stored, copy, kind, damage):
    path = piece(copy, kind)
    data = path.read_bytes()
    damaged = {
        "cut": data[: len(data) // 2],
        "empty": b"",
        "flip": bytes([data[0] ^ 1]) + data[1:],
        "swap": piece(copy, "ROAD_km.column").read_bytes(),
        "version": data[:-12] + b"\2" + data[-11:],
    }
    path.write_bytes(damaged[damage])
    graph = Graph.open(stored, index_dir=copy)
    assert graph.execute(QUERY).rows() == expected(stored)
    with pytest.raises(CypherError, match=kind):
        graph.check()
    assert graph.store_index()["written"] == 1
    assert graph.check() == []


def test_the_command_line_tells_of_a_piece_that_it_ignored(stored, copy):
    piece(copy, "ROAD.adjacency").write_bytes(b"")
    run = dfcypher("query", stored, QUERY, "--index-dir", copy, check=True)
    assert "ROAD.adjacency" in run.stderr
    assert dfcypher("check", stored, "--index-dir", copy).returncode == 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("queries_before", [1, 300])
def test_a_piece_that_is_cut_while_in_use_is_an_error(stored, copy, kind, queries_before):
    graph, path = Graph.open(stored, index_dir=copy), piece(copy, kind)
    for _ in range(queries_before):
        graph.execute(QUERY)
    os.truncate(path, 0)
    with pytest.raises(CypherError, match=f"{kind}.*changed while in use"):
        graph.execute(QUERY)
    graph.refresh()
    assert graph.execute(QUERY).rows() == expected(stored)


def test_deleting_the_index_does_no_harm(stored, copy):
    graph = Graph.open(stored, index_dir=copy)
    graph.execute("MATCH (t:Town) RETURN max(t.note)")
    shutil.rmtree(copy)
    assert graph.execute(QUERY).rows() == expected(stored)


def test_only_what_changed_is_written_beside_readers_and_writers(tmp_path):
    manifest = write(tmp_path)
    reader = Graph.open(manifest)
    reader.store_index()
    before = reader.execute(QUERY).rows()
    write_roads(tmp_path, 50, shift=1)
    stale = Graph.open(manifest)
    assert stale.execute(QUERY).rows() == expected(manifest) != before
    assert "the tables have changed" in stale.check()[0]
    with ThreadPoolExecutor() as threads:
        reports = threads.map(lambda _: Graph.open(manifest).store_index()["written"], range(2))
        assert sorted(reports) == [0, 2]
    assert reader.execute(QUERY).rows() == before


def test_reordered_nodes_make_the_adjacency_stale(tmp_path):
    manifest = write(tmp_path)
    Graph.open(manifest).store_index()
    pq.write_table(pq.read_table(tmp_path / "towns.parquet").sort_by("code"), tmp_path / "towns.parquet")
    assert Graph.open(manifest).execute(QUERY).rows() == expected(manifest)


def test_a_killed_writer_and_a_full_disk_leave_a_usable_index(tmp_path):
    manifest = write(tmp_path, towns=30_000)
    folder, rows = tmp_path / ".index/graph", expected(manifest)
    for finished in [0, 3, 5]:
        with subprocess.Popen([os.environ["DFCYPHER"], "index", manifest]) as writer:
            while writer.poll() is None and not (
                len(list(folder.glob("*.dfcindex"))) >= finished and list(folder.glob("*-part"))
            ):
                time.sleep(0.001)
            writer.kill()
        graph = Graph.open(manifest)
        assert graph.check() == []
        assert graph.execute(QUERY).rows() == rows

    for path in folder.glob("ROAD.adjacency.*"):
        path.unlink()
    small_disk = ["sh", "-c", 'trap "" XFSZ; ulimit -f 200; exec "$@"', "sh"]
    run = subprocess.run([*small_disk, os.environ["DFCYPHER"], "index", manifest], capture_output=True, text=True)
    assert run.returncode == 1
    assert str(folder) in run.stderr
    assert not list(folder.glob("*-part"))
    assert Graph.open(manifest).check() == []


def test_objects_are_not_downloaded_again(bucket, tmp_path):
    write(tmp_path)
    for name in ["towns.parquet", "roads.parquet"]:
        bucket.put(name, pq.read_table(tmp_path / name))
    towns = NodeTable("Town", f"{bucket.url}/towns.parquet", "code", storage_options=bucket.options)
    ends = ("Town", "a"), ("Town", "b")
    roads = RelationshipTable("ROAD", f"{bucket.url}/roads.parquet", *ends, storage_options=bucket.options)
    Graph([towns], [roads], index_dir=tmp_path / "index").store_index()
    graph = Graph([towns], [roads], index_dir=tmp_path / "index")
    for name in ["towns.parquet", "roads.parquet"]:
        bucket.client.delete_object(Bucket=bucket.name, Key=name)
    assert graph.execute(QUERY).rows() == expected(tmp_path / "graph.toml")


def test_lance_and_implied_nodes_are_stored_and_a_data_frame_is_named(tmp_path):
    lance.write_dataset(pa.table({"a": [1, 2, 2], "b": [2, 3, 1], "at": [[1.0], None, []]}), tmp_path / "links.lance")
    nodes = [NodeTable("N", key="id"), NodeTable("Frame", pa.table({"id": [1]}), "id")]
    links = [RelationshipTable("LINK", tmp_path / "links.lance", ("N", "a"), ("N", "b"))]
    for written in [4, 0]:
        graph = Graph(nodes, links, index_dir=tmp_path / "index")
        with pytest.warns(UserWarning, match="the index of `Frame`\\."):
            assert graph.store_index()["written"] == written
    query = "MATCH (:N {id: 2})-[l]->(n) RETURN n.id, l.at ORDER BY n.id"
    assert graph.execute(query).rows() == [(1, []), (3, None)]
    with pytest.raises(CypherError, match="inside it"):
        Graph(nodes, links, index_dir=tmp_path / "links.lance/index").store_index()


@pytest.mark.parametrize(("keys", "message"), [([5, 10**12, 5], "key `5`, in rows 1 and 3"), ([1, None], "null key")])
def test_a_faulty_key_is_named(tmp_path, keys, message):
    lance.write_dataset(pa.table({"id": keys}), tmp_path / "n.lance")
    with pytest.raises(CypherError, match=message):
        Graph([NodeTable("N", tmp_path / "n.lance", "id")], index_dir=tmp_path / "index").store_index()


def test_whole_relationships_loops_and_values_need_no_memory_for_each_row(tmp_path):
    rows = 300_000
    lance.write_dataset(pa.table({"id": range(rows), "kind": ["a", "b", "c"] * (rows // 3)}), tmp_path / "n.lance")
    lance.write_dataset(pa.table({"a": [5, 5, *range(rows)], "b": [5, 6, *range(1, rows + 1)]}), tmp_path / "r.lance")
    links = RelationshipTable("R", tmp_path / "r.lance", ("N", "a"), ("N", "b"))
    tables = [NodeTable("N", tmp_path / "n.lance", "id")], [links]
    Graph(*tables, index_dir=tmp_path / "index").store_index()
    small, ample = Graph(*tables, index_dir=tmp_path / "index", memory_limit="2MB"), Graph(*tables)
    for query in [
        "MATCH (:N {id: 5})-[r]-() RETURN elementId(r) AS id, startNode(r).id, endNode(r).id ORDER BY id",
        "MATCH (n:N) WHERE n.kind IN ['a', 'b', 'z'] RETURN n.kind, count(*) ORDER BY n.kind",
    ]:
        assert small.execute(query).rows() == ample.execute(query).rows() != []
    lance.write_dataset(pa.table({"a": [1], "b": [1]}), tmp_path / "r.lance", mode="append")
    small.refresh()
    with pytest.raises(CypherError, match=r"R\.adjacency.*the tables have changed"):
        small.execute("MATCH (:N {id: 5})-->(b) RETURN b.id")


def test_an_unreadable_column_is_named_and_a_url_refused(tmp_path):
    lance.write_dataset(pa.table({"id": [1], "hash": pa.array([2**63 + 5], pa.uint64())}), tmp_path / "n.lance")
    nodes = [NodeTable("N", tmp_path / "n.lance", "id")]
    with pytest.warns(UserWarning, match=r"Could not store N\.hash"):
        assert Graph(nodes, index_dir=tmp_path / "index").store_index()["written"] == 2
    with pytest.raises(CypherError, match="not a URL"):
        Graph(nodes, index_dir="s3://bucket/index").store_index()


def test_a_sort_does_not_count_a_column_for_each_batch_of_it(tmp_path):
    rows = 200_000
    pq.write_table(pa.table({"id": range(rows), "rank": [row % 8192 for row in range(rows)]}), tmp_path / "n.parquet")
    graph = Graph([NodeTable("N", tmp_path / "n.parquet", "id")], memory_limit="16MB")
    top = graph.execute("MATCH (n:N) RETURN n.rank, n.id ORDER BY n.rank, n.id LIMIT 20").rows()
    assert top == [(0, 8192 * batch) for batch in range(20)]


def test_columns_give_way_to_each_other(tmp_path):
    rows = 50_000
    columns = {f"c{number}": pa.repeat(number, rows) for number in range(40)}
    pq.write_table(pa.table({"id": range(rows)} | columns), tmp_path / "wide.parquet")
    graph = Graph([NodeTable("N", tmp_path / "wide.parquet", "id")], memory_limit="10MB")
    for number in [*range(40), 0, 1]:
        assert graph.execute(f"MATCH (n:N) RETURN sum(n.c{number})").rows() == [(number * rows,)]
    assert graph.execute("UNWIND range(1, 100000) AS i RETURN size(collect(i))").rows() == [(100_000,)]


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_column_that_is_larger_than_memory_is_read(tmp_path, is_stored):
    texts = [f"{row:04}" * 2000 for row in range(3000)]
    pq.write_table(pa.table({"id": range(3000), "text": texts}), tmp_path / "long.parquet", write_batch_size=64)
    graph = Graph([NodeTable("N", tmp_path / "long.parquet", "id")], memory_limit="16MB", index_dir=tmp_path / "index")
    if is_stored:
        graph.store_index()
    assert graph.execute("MATCH (n:N {id: 2345}) RETURN n.text").rows() == [(texts[2345],)]
    assert graph.execute("MATCH (n:N) WHERE n.text = $text RETURN n.id", {"text": texts[7]}).rows() == [(7,)]


def test_a_text_file_counts_towards_the_limit(tmp_path):
    (tmp_path / "n.csv").write_text("id,text\n" + "".join(f"{row},{'x' * 1000}\n" for row in range(3000)))
    with pytest.raises(CypherError, match=r"reading .*n\.csv whole"):
        Graph([NodeTable("N", tmp_path / "n.csv", "id")], memory_limit="2MB")

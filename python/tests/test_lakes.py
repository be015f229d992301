"""Delta Lake and Iceberg tables, as their Python packages write them."""

import datetime as dt
import json
import shutil
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType

from datafusion_cypher import CypherError, Graph, NodeTable

T = pa.table
TREES = T({"id": [1, 2, 3], "name": ["oak", "elm", "ash"]})
NAMES = "MATCH (n) RETURN n.name ORDER BY n.id"


def names(graph):
    return [name for (name,) in graph.execute(NAMES).rows()]


class Delta:
    def __init__(self, location, rows, partition_by=None, options=None):
        self.location, self.options = str(location), options
        write_deltalake(location, rows, partition_by=partition_by, storage_options=options)

    @property
    def table(self):
        return DeltaTable(self.location, storage_options=self.options)

    def append(self, rows):
        write_deltalake(self.table, rows, mode="append", schema_mode="merge")

    def version(self):
        return self.table.version()


class Iceberg:
    def __init__(self, location, rows, partition_by=None, options=None):
        self.location = str(location)
        keys = {"endpoint": "endpoint", "region": "region"}
        keys |= {"access-key-id": "access_key_id", "secret-access-key": "secret_access_key"}
        properties = {f"s3.{theirs}": options[f"aws_{ours}"] for theirs, ours in keys.items()} if options else {}
        catalog = InMemoryCatalog("test", warehouse=self.location, **properties)
        catalog.create_namespace("test")
        self.table = catalog.create_table("test.rows", rows.schema, location=self.location)
        for column in partition_by or []:
            self.table.update_spec().add_identity(column).commit()
        if len(rows):
            self.table.append(rows)

    def append(self, rows):
        self.table.update_schema().union_by_name(rows.schema).commit()
        self.table.append(rows)

    def version(self):
        return self.table.current_snapshot().snapshot_id


both = pytest.mark.parametrize("lake", [Delta, Iceberg])


@both
@pytest.mark.parametrize("index", [True, False], ids=["indexed", "joins"])
def test_deletes_versions_and_refresh(tmp_path, lake, index):
    written = lake(tmp_path / "my trees", TREES)
    first = written.version()
    latest, fixed, of_object = (
        Graph([NodeTable("N", data, "id", version=version)], index=index)
        for data, version in [(written.location, None), (written.location, first), (written.table, None)]
    )
    written.table.delete("id = 2")
    written.append(T({"id": [4], "name": ["fir"], "height": [9]}))
    for graph in latest, fixed, of_object:
        assert (names(graph), graph.versions()) == (["oak", "elm", "ash"], {"N": first})
        graph.refresh()
    assert (names(fixed), fixed.versions()) == (["oak", "elm", "ash"], {"N": first})
    for graph in latest, of_object:
        assert (names(graph), graph.versions()) == (["oak", "ash", "fir"], {"N": written.version()})
        assert graph.execute("MATCH (n) RETURN count(n.height)").rows() == [(1,)]
    with pytest.raises(CypherError, match=r"my trees: .*77"):
        Graph([NodeTable("N", written.location, "id", version=77)])


@both
def test_partitions_and_nested_types(tmp_path, lake, every_way):
    rows = T(
        {
            "city": ["a b/c%20", None],
            "id": [1, 2],
            "day": [dt.date(2024, 2, 29)] * 2,
            "at": [dt.datetime(2024, 1, 1, tzinfo=dt.timezone.utc), None],
            "inner": [[{"x": 1}], []],
            "tags": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
        }
    )
    nodes = [NodeTable("N", lake(tmp_path, rows, partition_by=["city", "day"]).location, "id")]
    query = "MATCH (n) RETURN n.city, n.day.day, n.at.year, n.inner, n.tags.k ORDER BY n.id"
    assert every_way(query, nodes) == [("a b/c%20", 29, 2024, [{"x": 1}], 1), (None, 29, None, [], None)]
    assert every_way("MATCH (n) WHERE n.city IS NULL RETURN n.id", nodes) == [(2,)]


@both
def test_an_empty_table_has_its_columns(tmp_path, lake, every_way):
    assert every_way(NAMES, [NodeTable("N", lake(tmp_path, TREES[:0]).location, "id")]) == []


@both
@pytest.mark.parametrize("path", ["trees/**/*.parquet", "", "*"])
def test_the_files_of_a_table_are_not_read_past_its_log(tmp_path, lake, path):
    lake(tmp_path / "trees", TREES).table.delete("id = 2")
    with pytest.raises(CypherError, match=f"trees is an? {lake.__name__}.* deleted rows"):
        Graph([NodeTable("N", tmp_path / path, "id")])


@both
def test_a_copy_reads_its_own_files(tmp_path, lake):
    lake(tmp_path / "old", TREES)
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert names(Graph([NodeTable("N", tmp_path / "new", "id")])) == ["oak", "elm", "ash"]


@both
def test_in_an_object_store(bucket, lake):
    written = lake(f"{bucket.url}/trees", TREES, options=bucket.options)
    by_url = NodeTable("N", written.location, "id", storage_options=bucket.options)
    graphs = Graph([by_url]), Graph([by_url], index=False), Graph([NodeTable("N", written.table, "id")])
    assert [names(graph) for graph in graphs] == [["oak", "elm", "ash"]] * 3
    written.table.delete("id = 2")
    for graph in graphs:
        graph.refresh()
        assert (names(graph), graph.versions()) == (["oak", "ash"], {"N": written.version()})
    for path in "trees/**/*.parquet", "trees/data/*.parquet" if lake is Iceberg else "trees/part*":
        with pytest.raises(CypherError, match="deleted rows"):
            Graph([NodeTable("N", f"{bucket.url}/{path}", "id", storage_options=bucket.options)])


def commit(folder, version, *actions):
    (folder / "_delta_log").mkdir(exist_ok=True)
    (folder / f"_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def deletion_vector(folder, rows):
    """A Roaring bitmap of one container, as the protocol has it. The `deltalake` package rewrites files instead."""
    bitmap = struct.pack(f"<IQIIIHHI{len(rows)}H", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
    path = folder / f"deletion_vector_{uuid.uuid4()}.bin"
    path.write_bytes(b"\x01" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    place = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1}
    return place | {"sizeInBytes": len(bitmap), "cardinality": len(rows)}


def test_delta_deletion_vectors_and_renamed_columns(tmp_path, every_way):
    pq.write_table(T({"c1": range(10), "c2": list("abcdefghij")}), tmp_path / "a.parquet", row_group_size=3)
    column = "delta.columnMapping"
    fields = [
        {
            "name": name,
            "type": kind,
            "nullable": True,
            "metadata": {f"{column}.id": n, f"{column}.physicalName": f"c{n}"},
        }
        for n, name, kind in [(1, "id", "long"), (2, "name", "string")]
    ]
    features = ["deletionVectors", "columnMapping"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": "trees",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": [],
        "configuration": {f"{column}.mode": "name", f"{column}.maxColumnId": "2"},
    }
    file = {"path": "a.parquet", "partitionValues": {}, "size": 1, "modificationTime": 0, "dataChange": True}
    commit(tmp_path, 0, {"protocol": protocol}, {"metaData": metadata}, {"add": file})
    nodes = [NodeTable("N", tmp_path, "id")]
    earlier = Graph(nodes)
    assert "".join(names(earlier)) == "abcdefghij"
    commit(
        tmp_path, 1, {"remove": file}, {"add": file | {"deletionVector": deletion_vector(tmp_path, [0, 3, 4, 5, 8])}}
    )
    earlier.refresh()
    assert "".join(names(earlier)) == "bcghj"
    assert every_way(NAMES, nodes) == [(name,) for name in "bcghj"]
    assert every_way("MATCH (n) RETURN count(*)", nodes) == [(5,)]
    assert every_way("MATCH (n) WHERE n.id >= 8 RETURN n.name", nodes) == [("j",)]


def test_iceberg_columns_are_found_by_their_ids(tmp_path, every_way):
    rows = T({"id": pa.array([1], pa.int32()), "a": ["x"], "b": ["y"], "c": ["old"], "s": [{"p": 1}]})
    table = Iceberg(tmp_path, rows).table
    for old, new in ("a", "t"), ("b", "a"), ("t", "b"), ("s.p", "q"):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("c").update_column("id", LongType()).commit()
    table.update_schema().add_column("c", StringType()).commit()
    query = "MATCH (n {a: 'y'}) RETURN properties(n)"
    assert every_way(query, [NodeTable("N", tmp_path, "id")]) == [({"id": 1, "a": "y", "b": "x", "s": {"q": 1}},)]


def test_iceberg_files_that_were_added_without_ids(tmp_path):
    table = Iceberg(tmp_path / "trees", TREES[:0]).table
    pq.write_table(TREES, tmp_path / "outside.parquet")
    table.add_files([str(tmp_path / "outside.parquet")])
    table.update_schema().rename_column("name", "kind").commit()
    graph = Graph([NodeTable("N", tmp_path / "trees", "id")])
    assert graph.execute("MATCH (n) RETURN max(n.kind)").rows() == [("oak",)]


@pytest.mark.parametrize("content", [DataFileContent.POSITION_DELETES, DataFileContent.EQUALITY_DELETES])
def test_iceberg_delete_files(tmp_path, every_way, monkeypatch, content):
    def field(name, kind, number):
        return pa.field(name, kind, False, {"PARQUET:field_id": str(number)})

    table, path = Iceberg(tmp_path, TREES).table, tmp_path / "data/deletes.parquet"
    if content == DataFileContent.POSITION_DELETES:
        (task,) = table.scan().plan_files()
        schema = pa.schema([field("file_path", pa.string(), 2147483546), field("pos", pa.int64(), 2147483545)])
        pq.write_table(T([[task.file.file_path], [1]], schema=schema), path)
    else:
        pq.write_table(T([["elm"]], schema=pa.schema([field("name", pa.string(), 2)])), path)
    # PyIceberg rewrites files instead, so its writer of manifests is told that this one lists deletes.
    keys = ManifestWriterV2._meta.fget
    monkeypatch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
    monkeypatch.setattr(ManifestWriterV2, "_meta", property(lambda writer: keys(writer) | {"content": "deletes"}))
    deletes = DataFile.from_args(
        content=content,
        file_path=str(path),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
        equality_ids=[2] if content == DataFileContent.EQUALITY_DELETES else None,
    )
    deletes.spec_id = 0
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as update:
        update.append_data_file(deletes)
    assert every_way(NAMES, [NodeTable("N", tmp_path, "id")]) == [("oak",), ("ash",)]


def test_an_iceberg_folder_with_two_histories_is_ambiguous(tmp_path):
    Iceberg(tmp_path, TREES).append(TREES)
    table = Iceberg(tmp_path, TREES[:1]).table
    with pytest.raises(CypherError, match="only its catalog knows"):
        Graph([NodeTable("N", tmp_path, "id")])
    for data in table, table.metadata_location:
        assert names(Graph([NodeTable("N", data, "id")])) == ["oak"]

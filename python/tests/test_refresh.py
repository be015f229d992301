"""After any writes, a refreshed graph answers as a newly opened one. `REFRESH_SEEDS=200` runs more sequences."""

import datetime
import os
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import lance
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, RelationshipTable

STEPS = 20
KEYS = range(30)
QUERIES = [
    "MATCH (n) RETURN elementId(n) AS id, labels(n), properties(n) ORDER BY id",
    "MATCH (a)-[r]->(b) RETURN id(a) AS a, type(r) AS t, r.serial AS s, id(b) AS b, r.n ORDER BY s, t, a, b",
    "MATCH (a:Person)<-[r]-(b) RETURN a.id AS id, count(r), sum(b.n) ORDER BY id",
    "MATCH (a:Person)-[:LIKES|KNOWS]-(b)-[:KNOWS]-(c) RETURN a.id AS id, count(DISTINCT c), count(*) ORDER BY id",
    "MATCH (a:Person {id: 3})-[:KNOWS*1..3]->(b) OPTIONAL MATCH (b)-[:IN]->(t) RETURN count(*), count(t), max(t.n)",
    "MATCH (a:Person)-[r]->(a) RETURN elementId(r) AS id ORDER BY id",
]
SCHEMAS = {
    "people": pa.schema({"id": pa.int64(), "kind": pa.string(), "n": pa.int64()}),
    "links": pa.schema({"src": pa.int64(), "dst": pa.int64(), "kind": pa.string(), "n": pa.int64(), "serial": "int64"}),
    "homes": pa.schema({"src": pa.int64(), "dst": pa.string(), "n": pa.int64(), "serial": pa.int64()}),
}


class Writer:
    """Keys come from a small range, so that nodes vanish and return under relationships that stay."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.serial = folder, random.Random(seed), 0
        for name, schema in SCHEMAS.items():
            rows = pa.Table.from_pylist(self.rows(name, 20, KEYS), schema)
            lance.write_dataset(rows, folder / name, max_rows_per_file=7, enable_stable_row_ids=seed % 2 == 1)
        self.rewrite_towns()
        self.rewrite_roads()

    def open(self, index=True):
        at, person, town = self.folder, ("Person", "src"), ("Town", "dst")
        nodes = [
            NodeTable("Person", at / "people", "id", label_column="kind"),
            NodeTable("Town", at / "t.parquet", "id"),
        ]
        relationships = [
            RelationshipTable("links", at / "links", person, ("Person", "dst"), type_column="kind"),
            RelationshipTable("IN", at / "homes", person, town),
            RelationshipTable("ROAD", at / "roads.csv", ("Town", "src"), town),
        ]
        return Graph(nodes, relationships, index=index)

    def rows(self, name, count, keys):
        pick = self.random.choice
        if name == "people":
            keys = self.random.sample(list(keys), min(count, len(keys)))
            return [{"id": key, "kind": pick(["Adult", "Child", None]), "n": pick([None, *KEYS])} for key in keys]
        self.serial += count
        ends = [f"t{key}" for key in range(8)] if name == "homes" else KEYS
        return [
            {"src": pick(KEYS), "dst": pick([None, *ends]), "kind": pick(["KNOWS", "KNOWS", "LIKES"])}
            | {"n": pick(KEYS), "serial": serial}
            for serial in range(self.serial - count, self.serial)
        ]

    def new_rows(self, name, dataset):
        taken = dataset.to_table(["id"])["id"].to_pylist() if name == "people" else []
        rows = self.rows(name, self.random.randint(1, 6), [key for key in KEYS if key not in taken])
        return pa.Table.from_pylist(rows, dataset.schema)

    def rewrite_towns(self):
        keys = self.random.sample(range(8), 6)
        pq.write_table(pa.table({"id": [f"t{key}" for key in keys], "n": sorted(keys)}), self.folder / "next")
        (self.folder / "next").replace(self.folder / "t.parquet")

    def rewrite_roads(self):
        ends = {end: [f"t{self.random.randrange(8)}" for _ in range(5)] for end in ["src", "dst"]}
        pyarrow.csv.write_csv(pa.table(ends), self.folder / "roads.csv")

    def swap_ends(self):
        for old, new in [("src", "spare"), ("dst", "src"), ("spare", "dst")]:
            lance.dataset(self.folder / "links").alter_columns({"path": old, "name": new})

    def restore(self, dataset):
        versions = [dataset.checkout_version(entry["version"]) for entry in dataset.versions()]
        # Halfway through a swap the table lacks an end, and is no graph.
        self.random.choice([version for version in versions if "spare" not in version.schema.names]).restore()

    def write(self):
        name = self.random.choice(list(SCHEMAS))
        data, some = lance.dataset(self.folder / name), f"n % 5 = {self.random.randrange(5)}"
        upserts = pa.Table.from_pylist(self.rows("people", 4, KEYS), SCHEMAS["people"])
        writes = {
            "append": lambda: data.insert(self.new_rows(name, data)),
            "append again": lambda: data.insert(self.new_rows(name, data)),
            "delete": lambda: data.delete(some),
            "update": lambda: data.update({"n": "n + 1"}, some),
            "update an end": lambda: data.update({"n" if name == "people" else "src": "n"}, some),
            "upsert": lambda: (
                lance.dataset(self.folder / "people")
                .merge_insert("id")
                .when_matched_update_all()
                .when_not_matched_insert_all()
                .execute(upserts)
            ),
            "update one column in place": lambda: (
                lance.dataset(self.folder / "people")
                .merge_insert("id")
                .when_matched_update_all()
                .execute(upserts.select(["id", "n"]))
            ),
            "swap the ends' names": self.swap_ends,
            "compact": lambda: data.optimize.compact_files(target_rows_per_fragment=self.random.choice([10, 100])),
            "add or drop a column": lambda: (
                data.drop_columns(["extra"]) if "extra" in data.schema.names else data.add_columns({"extra": "n * 2"})
            ),
            "restore": lambda: self.restore(data),
            "overwrite": lambda: lance.write_dataset(data.to_table()[::-1], data.uri, mode="overwrite"),
            "clean up": lambda: data.cleanup_old_versions(datetime.timedelta(0), delete_unverified=True),
            "rewrite the Parquet file": self.rewrite_towns,
            "rewrite the CSV file": self.rewrite_roads,
        }
        choice = self.random.choice(list(writes))
        print(choice, name)
        writes[choice]()


def describe(graph):
    # Which of the unknown keys are given as examples depends on the order in which they were read.
    return graph.versions(), graph.schema(), [re.sub(r"\(such as .*?\)", "", warning) for warning in graph.check()]


def read_throughout(graph, answers, stop):
    """Each answer must be that of one snapshot that was current while the query ran."""
    seen = []
    while not stop.is_set():
        query, first = QUERIES[len(seen) % len(QUERIES)], max(len(answers) - 2, 0)
        try:
            rows = graph.execute(query).rows()
            seen.append(any(rows == snapshot[query] for snapshot in answers[first:]))
        except CypherError as error:
            # What a snapshot has not read yet may be gone.
            if "refresh" not in str(error):
                raise
            seen.append(True)
    return seen


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("REFRESH_SEEDS", 4))))
def test_a_refreshed_graph_answers_as_a_new_one(tmp_path, seed):
    writer, stop = Writer(tmp_path, seed), threading.Event()
    graph = writer.open(index=seed % 4 != 3)
    answers = [{query: graph.execute(query).rows() for query in QUERIES}]
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read_throughout, graph, answers, stop)
        try:
            for _ in range(STEPS):
                for _ in range(writer.random.choice([1, 1, 3])):
                    writer.write()
                new = writer.open()
                answers.append({query: new.execute(query).rows() for query in QUERIES})
                graph.refresh()
                assert {query: graph.execute(query).rows() for query in QUERIES} == answers[-1]
                assert describe(graph) == describe(new)
        finally:
            stop.set()
    assert len(reader.result()) >= len(QUERIES)
    assert all(reader.result())


@pytest.mark.parametrize("spread", [1, 7], ids=["one to one", "many to one"])
def test_large_foreign_keys_keep_their_ends_through_appends(spread, tmp_path):
    """Tables of this size and order share the arrays of their adjacency lists."""

    def append(ids):
        rows = pa.table({"id": ids, "parent": [at // spread for at in ids]})
        lance.write_dataset(rows, tmp_path / "n", mode="append" if ids.start else "create")

    append(range(20_000))
    graph = Graph(
        [NodeTable("N", tmp_path / "n", key="id")],
        [
            RelationshipTable("UP", tmp_path / "n", source=("N", "id"), target=("N", "parent"), properties=["id"]),
            RelationshipTable("DOWN", tmp_path / "n", source=("N", "parent"), target=("N", "id"), properties=["id"]),
        ],
    )
    for count in (20_000, 20_100, 20_200):
        for pattern in ("(a)-[r:UP]->(b)", "(a)<-[r:DOWN]-(b)"):
            for start in "ab":
                query = f"MATCH ({start}:N) WITH {start} SKIP 0 MATCH {pattern} RETURN a.id, r.id, b.id ORDER BY a.id"
                assert graph.execute(query).rows() == [(at, at, at // spread) for at in range(count)]
        append(range(count, count + 100))
        graph.refresh()

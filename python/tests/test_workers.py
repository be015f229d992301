import json
import os
import re
import signal
import subprocess
import time

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import CypherError, Graph

NODES, LINKS = 2000, 40_000
ENDLESS = "MATCH (a)-->()-->()-->()-->()-->()-->()-->(b) WHERE a.id + b.id <> 7 RETURN count(*)"


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("shared"), np.random.default_rng(0)
    vectors = pa.FixedSizeListArray.from_arrays(random.random(NODES * 2, np.float32), 2)
    nodes = pa.table({"id": range(NODES), "n": random.integers(50, size=NODES), "v": vectors})
    pq.write_table(nodes, folder / "nodes.parquet")
    pq.write_table(pa.table({end: random.integers(NODES, size=LINKS) for end in "ab"}), folder / "links.parquet")
    (folder / "graph.toml").write_text("""
        nodes = [{ name = "N", path = "nodes.parquet", key = "id" }]
        [[relationships]]
        name = "TO"
        path = "links.parquet"
        source = { table = "N", column = "a" }
        target = { table = "N", column = "b" }
    """)
    return folder / "graph.toml"


@pytest.fixture
def workers(start_worker):
    return [start_worker(), start_worker()]


def start_query(manifest, workers, text, *options, **environment):
    urls = ",".join(worker.url for worker in workers)
    command = [os.environ["DFCYPHER"], "query", manifest, text, "--format=json", "--workers", urls, *options]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=os.environ | environment)


def rows(query):
    output, errors = query.communicate(timeout=120)
    assert query.returncode == 0, errors
    return json.loads(output)["rows"]


def failure(query):
    output, errors = query.communicate(timeout=60)
    assert (query.returncode, output) == (1, "")
    return errors


def wait_until(workers, are_busy):
    processes = [psutil.Process(worker.pid) for worker in workers]
    deadline = time.monotonic() + 30
    while not all((process.cpu_percent(0.5) > 5) == are_busy for process in processes):
        assert time.monotonic() < deadline


def test_answers_are_those_of_one_process(manifest, workers):
    local = Graph.open(manifest)
    for text in [
        "MATCH (a {n: 3})-->(b)-->(c) RETURN c.n AS n, count(*), count(DISTINCT a) ORDER BY n",
        "MATCH (a {id: 1})-[*1..2]-(b) WHERE NOT (b)-->(a) RETURN b.id AS id, count(*) ORDER BY id",
        "MATCH (a {n: 4}) OPTIONAL MATCH (a)-->(b {n: 5}) RETURN a.id AS a, b.id AS b ORDER BY a, b",
        "MATCH (a {id: 1}) CALL algo.distances(a) YIELD node, cost RETURN cost, sum(node.n) ORDER BY cost",
        "MATCH (a {id: 2})-->(b) WITH b ORDER BY b.id RETURN [n IN collect(b.n) WHERE n > 9 | n * 2]",
        "MATCH (a {n: 6})-->(b) RETURN b.v ORDER BY vector_distance(a.v, b.v, 'l2') LIMIT 3",
        "MATCH (a {n: 3})-->(b) WITH point({x: b.n, y: a.n}) AS p, count(*) AS n RETURN p, n ORDER BY p",
        "MATCH (a)-->(b) WHERE point.distance(point({x: a.n, y: b.n}), point({x: 1, y: 1})) < 2 RETURN count(*)",
        "MATCH (a {n: 3})-->(b) RETURN apoc.text.lpad(toString(b.n), 3, '0') AS s, count(*) ORDER BY s",
        "MATCH ({id: 3})-->() RETURN [x IN [1, rand()] WHERE x = 1]",
        "MATCH (a) WITH a LIMIT 50 MATCH (a)-->(b) WITH b LIMIT 7 RETURN count(*)",
        "MATCH (a)-->(b) WHERE a.n < b.n WITH a LIMIT 4294967297 RETURN count(*)",
        "MATCH (a) WITH a SKIP 4294967297 LIMIT 5 RETURN count(*)",
        "MATCH p = shortestPath(({id: 1})-[*]->({id: 2})) RETURN length(p)",
    ]:
        assert rows(start_query(manifest, workers, text)) == json.loads(local.execute(text).to_json())["rows"]


@pytest.mark.parametrize("first", ["MATCH (b)", "MATCH (a)-->(b)", "MATCH (a)-->(b) WITH b.id AS b"])
def test_all_workers_keep_the_same_rows_of_a_limit(manifest, workers, first):
    text = f"{first} WITH b LIMIT 5 MATCH (c) RETURN b, count(*)"
    counts = [count for _, count in rows(start_query(manifest, workers, text))]
    assert (sum(counts), {count % NODES for count in counts}) == (5 * NODES, {0})
    plan = str(rows(start_query(manifest, workers, f"EXPLAIN {text}")))
    assert not re.search(r"fetch=5[^A-Z]*(\[Stage \d+\] => )?NetworkBroadcastExec", plan)


def test_a_sort_of_more_than_a_connection_buffers_ends(workers, tmp_path):
    count, random = 40_000, np.random.default_rng(0)
    pq.write_table(pa.table({"id": range(count), "b": [random.bytes(8192) for _ in range(count)]}), tmp_path / "n.pq")
    (tmp_path / "graph.toml").write_text('nodes = [{ name = "N", path = "n.pq", key = "id" }]')
    text = "MATCH (n) WITH n.id AS id, n.b AS b ORDER BY id SKIP 39999 LIMIT 1 RETURN id, b IS NULL"
    query = start_query(tmp_path / "graph.toml", workers, text, "--threads=2", "--timeout=60")
    assert rows(query) == [[count - 1, False]]


def test_each_worker_scans_a_share_of_one_row_group(manifest, workers):
    profile = str(rows(start_query(manifest, workers, "PROFILE MATCH (a)-->(b) RETURN a.n, count(b.n)")))
    shares = dict(re.findall(r"Worker (\S+): tasks=\d+, scanned_rows=(\d+)", profile))
    assert sorted(shares) == sorted(worker.url for worker in workers)
    assert all(LINKS / 3 < int(share) < LINKS for share in shares.values())


def test_explain_shows_what_stays_on_the_coordinator(manifest, workers):
    def plan(hops):
        return str(rows(start_query(manifest, workers, f"EXPLAIN MATCH ({{n: 1}})-[{hops}]->(b) RETURN count(*)")))

    assert "on 2 workers" in plan("*")
    assert "Paths" in plan("*").split("WorkersExec")[0].split("Physical")[-1]
    assert "Paths" not in plan("*1..2").split("Physical")[-1]


def test_a_worker_that_dies_fails_the_query_and_the_other_stops(manifest, workers):
    query = start_query(manifest, workers, ENDLESS)
    wait_until(workers, are_busy=True)
    workers[1].kill()
    assert f"Worker {workers[1].url} failed" in failure(query)
    wait_until(workers[:1], are_busy=False)
    assert rows(start_query(manifest, workers[:1], "MATCH ()-->() RETURN count(*)")) == [[LINKS]]


def test_a_missing_worker_fails_even_a_query_without_tables(manifest, workers):
    workers[0].kill()
    workers[0].wait()
    assert f"Worker {workers[0].url} failed" in failure(start_query(manifest, workers, "RETURN 1"))


def test_the_deadline_reaches_workers_whose_coordinator_is_frozen(manifest, workers):
    query = start_query(manifest, workers, ENDLESS, "--timeout", "10")
    wait_until(workers, are_busy=True)
    query.send_signal(signal.SIGSTOP)
    try:
        wait_until(workers, are_busy=False)
    finally:
        query.send_signal(signal.SIGCONT)
    assert "Query timeout exceeded" in failure(query)


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_workers_stop_with_their_query(manifest, workers, end):
    query = start_query(manifest, workers, ENDLESS)
    wait_until(workers, are_busy=True)
    query.send_signal(end)
    query.communicate(timeout=60)
    wait_until(workers, are_busy=False)


def test_an_error_on_a_worker_keeps_its_kind(manifest, workers):
    assert "ArithmeticError" in failure(start_query(manifest, workers, "MATCH (a)-->(b) RETURN sum(a.id / b.n)"))


def test_a_token_must_match(manifest, start_worker):
    workers, text = [start_worker(DFCYPHER_TOKEN="right") for _ in range(2)], "MATCH ()-->(b) RETURN count(b.n)"
    assert rows(start_query(manifest, workers, text, DFCYPHER_TOKEN="right")) == [[LINKS]]
    for token in ["wrong", ""]:
        assert "token" in failure(start_query(manifest, workers, text, DFCYPHER_TOKEN=token))


def test_only_loopback_goes_without_a_token():
    command = [os.environ["DFCYPHER"], "worker", "--listen", "0.0.0.0:0"]
    done = subprocess.run(command, env=os.environ | {"DFCYPHER_TOKEN": ""}, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "DFCYPHER_TOKEN" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "graph.toml", "--workers=127.0.0.1:1"], "leave out --workers"),
        (["query", "graph.toml", "RETURN 1", "--workers=http://me:secret@127.0.0.1:1"], "no user, password or query"),
    ],
)
def test_workers_that_would_not_be_used_as_given_are_refused(arguments, cause):
    done = subprocess.run([os.environ["DFCYPHER"], *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_table_that_workers_cannot_read_is_refused(root, workers):
    query = start_query(root / "examples/railway/graph.toml", workers, "MATCH (n) RETURN count(*)")
    assert "workers read only Parquet files" in failure(query)


def test_workers_speak_tls_to_the_coordinator_and_to_each_other(manifest, start_worker, tls, monkeypatch):
    query = "MATCH (a)-->()-->(b) WHERE a.n = 1 RETURN b.n, count(*) ORDER BY b.n"
    workers = [start_worker(*tls.options).url for _ in range(2)]
    assert workers[0].startswith("https://")
    with pytest.raises(CypherError, match="DFCYPHER_TLS_CA"):
        Graph.open(manifest, workers=workers).execute(query)
    monkeypatch.setenv("DFCYPHER_TLS_CA", str(tls.authority))
    assert Graph.open(manifest, workers=workers).execute(query).rows() == Graph.open(manifest).execute(query).rows()
    for unfit in [workers[0].replace("https", "http"), workers[0].replace("127.0.0.1", "localhost")]:
        with pytest.raises(CypherError, match=f"Worker {unfit} failed"):
            Graph.open(manifest, workers=[unfit]).execute(query)

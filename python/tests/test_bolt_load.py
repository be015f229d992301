"""64 connections at once. DFCYPHER_LOAD_SECONDS sets for how long; `pytest -s` shows the figures."""

import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
from bolt import BEGIN, COMMIT, DISCARD, ENDLESS, PULL, RESET, RUN, Client, eventually, is_idle, message, query, serving

SECONDS = float(os.environ.get("DFCYPHER_LOAD_SECONDS", "4"))
CONNECTIONS, NODES = 64, 1000
NEXT = [sorted({(7 * node + 1) % NODES, (13 * node + 5) % NODES, (node + 1) % NODES}) for node in range(NODES)]


def seek(client, node):
    assert client.run("MATCH (n:N {id: $id}) RETURN n.name", id=node) == [[f"node {node}"]]


def hop(client, node):
    rows = client.run(f"MATCH (:N {{id: {node}}})-->(b) RETURN b ORDER BY b.id")
    assert [found[3]["id"] for [found] in rows] == NEXT[node]


def aggregate(client, node):
    ends = [end for middle in NEXT[node] for end in NEXT[middle]]
    text = "MATCH (:N {id: $id})-->(m) MATCH (m)-->(e) RETURN count(*), sum(e.id)"
    assert client.run(text, id=node) == [[len(ends), sum(ends)]]


def page_in_a_transaction(client, node):
    client.ask(BEGIN, {})
    client.ask(RUN, "MATCH (n:N) WHERE n.id >= $id RETURN n.id ORDER BY n.id", {"id": node // 2}, {})
    assert client.ask(PULL, {"n": 20})[0] == [[node // 2 + step] for step in range(20)]
    seek(client, node)
    client.ask(DISCARD, {"n": -1, "qid": 0})
    client.ask(COMMIT)


def fail(client, node):
    client.send(query("MATCH (n:N {id: $id}) RETURN 1 / (n.id - $id)", id=node))
    client.rows()
    assert client.failure()[0] == "ArithmeticError"
    client.ask(RESET)


def reset(client, node):
    client.send(query(ENDLESS))
    time.sleep(node / NODES / 50)
    client.send(message(RESET))
    answers = [client.receive()[0] for _ in range(3)]
    assert answers[1:] in (["failure", "success"], ["ignored", "success"])


def vanish(client, node):
    client.send(
        [query(ENDLESS), query("MATCH (a)-->(b) RETURN a, b"), query("RETURN 1")[:9], b"\0\1\xff\0\0"][node % 4]
    )
    client.__exit__()


WEIGHTS = {seek: 80, hop: 60, aggregate: 30, page_in_a_transaction: 10, fail: 5, reset: 1, vanish: 2}


def work(url, seed, deadline):
    chance, done = random.Random(seed), 0
    while time.monotonic() < deadline:
        with ExitStack() as stack:
            client, action = stack.enter_context(Client(url)), None
            while action is not vanish and time.monotonic() < deadline:
                [action] = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
                action(client, chance.randrange(NODES))
                done += 1
    return done


def test_every_answer_is_right_and_nothing_is_left_behind(tmp_path):
    nodes = pa.table({"id": range(NODES), "name": [f"node {node}" for node in range(NODES)]})
    pq.write_table(nodes, tmp_path / "nodes.parquet")
    links = [{"a": node, "b": other} for node in range(NODES) for other in NEXT[node]]
    pq.write_table(pa.Table.from_pylist(links), tmp_path / "links.parquet")
    (tmp_path / "graph.toml").write_text("""
        nodes = [{ name = "N", path = "nodes.parquet", key = "id" }]
        [[relationships]]
        name = "TO"
        path = "links.parquet"
        source = { table = "N", column = "a" }
        target = { table = "N", column = "b" }
    """)
    with serving(tmp_path / "graph.toml") as server, ThreadPoolExecutor(CONNECTIONS) as pool:
        with Client(server.url) as client:
            for action in WEIGHTS:
                action(client, 1)
        deadline, memory = time.monotonic() + SECONDS, []
        workers = [pool.submit(work, server.url, seed, deadline) for seed in range(CONNECTIONS)]
        while time.monotonic() < deadline:
            time.sleep(SECONDS / 100)
            memory.append(server.memory_info().rss / 1e6)
        done = [worker.result() for worker in workers]
        quarter = len(memory) // 4
        early, late = statistics.median(memory[quarter : 2 * quarter]), statistics.median(memory[-quarter:])
        print(
            f"{sum(done) / SECONDS:.0f} requests a second; {early:.0f} MB in the second quarter, {late:.0f} in the last"
        )
        assert min(done) > 0
        # In a short run the allocator and the pools of plans are still filling.
        assert late < early * (1.2 if SECONDS >= 60 else 3)
        eventually(lambda: [each.status for each in server.net_connections()] == ["LISTEN"] and is_idle(server))

"""How procedures run: threads, limits and warnings, and those that are written in Python."""

import itertools
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, Procedure, RelationshipTable, Subgraph

NODES = 9000
UNCONVERGED = "CALL algo.pageRank({maxIterations: 2}) YIELD score RETURN count(*)"


def edges() -> pa.Table:
    """Enough for several tasks, with hubs, a giant component and many small ones."""
    rng = np.random.default_rng(1)
    source, target = (NODES * rng.random((2, 2 * NODES)) ** 2).astype(int)
    return pa.table({"s": source, "t": target, "w": rng.random(len(source)) ** 4 + 0.001})


def large(**options: Any) -> Graph:
    nodes = NodeTable("N", pa.table({"id": np.arange(NODES)}), key="id")
    return Graph([nodes], [RelationshipTable("R", edges(), ("N", "s"), ("N", "t"))], **options)


def railway(root: Path, *procedures: Procedure, index: bool = True) -> Graph:
    return Graph.open(root / "examples/railway/graph.toml", index, procedures=procedures)


def values(graph: Graph, call: str, column: str) -> list[Any]:
    text = f"MATCH (s {{id: 0}}) CALL algo.{call} YIELD node, {column} RETURN {column} ORDER BY node.id, {column}"
    return [value for (value,) in graph.execute(text).rows()]


@pytest.mark.parametrize(
    ("call", "column"),
    [
        ("pageRank({weight: 'w', tolerance: 0.001})", "score"),
        ("leiden({weight: 'w', seed: 7})", "levels"),
        ("betweenness({samples: 8, seed: 7})", "score"),
    ],
)
def test_threads_do_not_change_a_result(call: str, column: str) -> None:
    for index in True, False:
        one, many = (values(large(threads=threads, index=index), call, column) for threads in (1, 5))
        assert one == many


def test_the_parallel_parts_agree_with_networkx() -> None:
    graph, expected = large(threads=3), nx.MultiDiGraph()
    expected.add_nodes_from(range(NODES))
    expected.add_weighted_edges_from(zip(*edges().to_pydict().values(), strict=True))
    simple = nx.Graph((a, b) for a, b in expected.edges() if a != b)
    simple.add_nodes_from(expected)
    for call, column, right in [
        ("kCore()", "core", nx.core_number(simple)),
        ("triangles()", "triangles", nx.triangles(simple)),
        ("distances(s, {weight: 'w'})", "cost", nx.single_source_dijkstra_path_length(expected, 0)),
    ]:
        assert values(graph, call, column) == [right[node] for node in sorted(right)]
    text = """MATCH (s) WHERE s.id % 90 = 0 CALL algo.distances(s, {weight: 'w', maxCost: 0.05}) YIELD node, cost
        RETURN s.id, node.id, cost"""
    near = {s: nx.single_source_dijkstra_path_length(expected, s, 0.05) for s in range(0, NODES, 90)}
    assert sorted(graph.execute(text).rows()) == sorted((s, *pair) for s in near for pair in near[s].items())
    for call, components in [("wcc()", nx.weakly_connected_components), ("scc()", nx.strongly_connected_components)]:
        numbers = {node: at for at, nodes in enumerate(sorted(components(expected), key=min)) for node in nodes}
        assert values(graph, call, "component") == [numbers[node] for node in range(NODES)]


@pytest.mark.parametrize(
    "call", ["betweenness({direction: 'both'})", "pageRank({damping: 1, tolerance: 0, maxIterations: 1000000000})"]
)
def test_the_deadline_stops_the_threads(call: str) -> None:
    graph = large()
    graph.warm()
    with pytest.raises(CypherError) as raised:
        graph.execute(f"UNWIND range(1, 1000) AS again CALL algo.{call} YIELD score RETURN max(score)", timeout=0.3)
    assert raised.value.kind == "Timeout"
    time.sleep(0.3)
    start = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - start < 0.05


def test_memory_is_reserved_and_given_back() -> None:
    graph = large(memory_limit="1400KB", threads=1)
    for _ in range(3):
        with pytest.raises(CypherError, match=r"algo\.leiden") as raised:
            graph.execute("CALL algo.leiden() YIELD community RETURN max(community)")
        assert raised.value.kind == "MemoryLimit"
        assert graph.execute("CALL algo.wcc() YIELD node RETURN count(*)").rows() == [(NODES,)]


def test_not_converging_is_a_warning(root: Path) -> None:
    graph = railway(root)
    for run in [
        lambda: graph.execute(UNCONVERGED),
        lambda: graph.execute(UNCONVERGED),
        lambda: graph.stream(UNCONVERGED).read_all(),
        lambda: graph.sql(f"SELECT * FROM cypher('{UNCONVERGED}')"),
    ]:
        with pytest.warns(UserWarning, match="did not converge") as warned:
            run()
        assert len(warned) == 1
    text = "CALL algo.pageRank({maxIterations: $most})"
    with pytest.warns(UserWarning, match="`maxIterations` 2"):
        assert len(graph.execute(text, {"most": 2}).warnings) == 1
    assert graph.execute(text, {"most": 500}).warnings == []
    command = [os.environ["DFCYPHER"], "query", str(root / "examples/railway/graph.toml"), UNCONVERGED]
    assert "did not converge" in subprocess.run(command, capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("bad", [None, -1.0, float("nan"), float("inf")])
def test_a_bad_weight_counts_only_inside_the_graph(index: bool, bad: float | None) -> None:
    rows = pa.table({"s": [1, 2, 1], "t": [2, 3, 9], "km": [1.5, bad, bad]})
    nodes = NodeTable("N", pa.table({"id": [1, 2, 3]}), key="id")
    graph = Graph([nodes], [RelationshipTable("R", rows, ("N", "s"), ("N", "t"))], index=index)
    text = """MATCH (n) WHERE n.id <= $last WITH collect(n) AS some MATCH (s {id: 1})
        CALL algo.distances(s, {nodes: some, weight: 'km'}) YIELD cost RETURN max(cost)"""
    assert graph.execute(text, {"last": 2}).rows() == [(1.5,)]
    with pytest.raises(CypherError, match=r"weight `km` .* of `R`"):
        graph.execute(text, {"last": 3})


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("CALL gds.pageRank.stream('g') YIELD nodeId RETURN nodeId", "CALL algo.pageRank("),
        ("CALL gds.louvain.write('g', {writeProperty: 'c'})", "CALL algo.leiden("),
        ("CALL gds.shortestPath.yens.stream('g', {})", "CALL algo.cheapestPaths("),
        ("CALL gds.graph.project('g', '*', '*')", "No graph is projected"),
        ("CALL gds.fastRP.stream('g')", "no equivalent"),
        ("RETURN gds.util.asNode(1)", "yield the nodes themselves"),
        ("CALL algo.pageRank({dampingFactor: 0.5})", "Did you mean `damping`"),
        ("CALL algo.pageRank({relationships: 'TRACK', weight: 'line'})", "a number for the weight `line` of `TRACK`"),
        ("CALL algo.pagerank()", "Did you mean `algo.pageRank`"),
    ],
)
def test_a_mistake_shows_what_to_write(root: Path, query: str, advice: str) -> None:
    with pytest.raises(CypherError) as raised:
        railway(root).execute(query)
    assert advice in str(raised.value)


@pytest.mark.parametrize("index", [True, False])
def test_a_procedure_takes_and_yields_nodes(root: Path, index: bool) -> None:
    def onward(graph: Subgraph, node: int | None, factor: float) -> Iterator[tuple[int, float]]:
        assert isinstance(factor, float)
        assert sorted(graph.relationships()["weight"].to_pylist())[:2] == [3, 4]
        if node is None:
            graph.warn("not a station")
        else:
            yield from ((other, factor * weight) for other, weight in graph.neighbours(node))

    inputs, outputs = {"from": "node", "factor": "float"}, {"to": "node", "cost": "float"}
    graph = railway(root, Procedure("my.onward", onward, inputs=inputs, outputs=outputs), index=index)
    with pytest.warns(UserWarning, match="not a station"):
        result = graph.execute("""MATCH (a) WHERE a.code = 'ORH' OR a:Town
            CALL my.onward(a, 2, {nodes: 'Station', weight: 'minutes'}) YIELD to, cost
            MATCH (to)-[:SERVES]->(town) RETURN town.name, cost ORDER BY cost""")
    assert result.rows() == [("Fennwick", 26.0), ("Highcairn", 48.0)]


@pytest.mark.parametrize("index", [True, False])
def test_rows_are_read_only_as_far_as_needed(root: Path, index: bool) -> None:
    count = Procedure("my.count", lambda: zip(itertools.count()), outputs={"n": "integer"}, reads_graph=False)
    graph = railway(root, count, index=index)
    assert graph.execute("CALL my.count() YIELD n WHERE n % 2 = 1 RETURN n LIMIT 3", timeout=20).rows() == [
        (1,),
        (3,),
        (5,),
    ]
    with pytest.raises(CypherError, match="timeout"):
        graph.execute("CALL my.count() YIELD n RETURN max(n)", timeout=0.2)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda graph: [(0, 1 // 0)], "my.bad failed: ZeroDivisionError"),
        (lambda graph: ((0, 1 // n) for n in (1, 0)), "my.bad failed: ZeroDivisionError"),
        (lambda graph: None, "not iterable"),
        (lambda graph: [5], "must be a tuple"),
        (lambda graph: [(0,)], "1 values for 2 outputs"),
        (lambda graph: [(0, "x")], "wrong value for `n`"),
        (lambda graph: [(-1, 1)], "-1 is not the number of a node"),
        (lambda graph: [(len(graph), 1)], "not one of the 22"),
        (lambda graph: graph.neighbours(22), "IndexError"),
    ],
)
def test_a_faulty_procedure_is_an_error(root: Path, function: Any, message: str) -> None:
    graph = railway(root, Procedure("my.bad", function, outputs={"node": "node", "n": "integer"}))
    with pytest.raises(CypherError, match=message):
        graph.execute("CALL my.bad()")

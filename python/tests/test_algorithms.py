"""Each algorithm against NetworkX, on seeded graphs with loops, parallel relationships and several tables."""

import itertools
import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import networkx as nx
import pyarrow as pa
import pytest

from datafusion_cypher import Graph, NodeTable, RelationshipTable

# The tables at each end. `ONE` has at most one relationship for a node, which the index stores in another way.
TYPES = {"AA": "AA", "AB": "AB", "BA": "BA", "BB": "BB", "ONE": "BA"}
CHOICES = [
    "",
    "direction: 'in'",
    "direction: 'both'",
    "nodes: 'A'",
    "nodes: ['A', 'Red'], direction: 'both'",
    "relationships: ['AB', 'BB', 'ONE']",
    "nodes: listed",
]


@dataclass
class Case:
    graph: Graph
    options: str
    expected: Any
    """A MultiDiGraph, or a MultiGraph for both directions. An edge's key is its `id`."""

    def rows(self, call: str, more: str, rest: str, before: str = "") -> list[tuple[Any, ...]]:
        options = ", ".join(filter(None, [self.options, more]))
        listed = "MATCH (n) WHERE n.id % 4 > 0 WITH collect(n) AS listed" if "listed" in options else ""
        return self.graph.execute(f"{listed} {before} CALL algo.{call}{{{options}}}) {rest}").rows()

    def by_node(self, name: str, column: str, more: str = "") -> dict[int, Any]:
        rows = self.rows(f"{name}(", more, f"YIELD node, {column} RETURN node.id, {column}")
        assert sorted(node for node, _ in rows) == sorted(self.expected)
        return {node: value for node, value in rows}

    def simple(self) -> Any:
        graph = nx.Graph(self.expected.to_undirected())
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        return graph

    def undirected(self) -> Any:
        graph = nx.MultiGraph()
        graph.add_nodes_from(self.expected)
        graph.add_edges_from(self.expected.edges(keys=True, data=True))
        return graph


@pytest.fixture(scope="module", params=list(itertools.product(range(len(CHOICES)), [True, False])), ids=str)
def case(request: pytest.FixtureRequest) -> Case:
    seed, index = request.param
    rng, options = random.Random(seed), CHOICES[seed]
    ids = {"A": rng.sample(range(9), 9), "B": rng.sample(range(9, 16), 7)}
    colours = {node: rng.choice(["Red", "Blue"]) for node in ids["B"]}
    nodes = [
        NodeTable("A", pa.table({"id": [*ids["A"], 17]}), key="id"),
        NodeTable("B", pa.table({"id": ids["B"], "colour": list(colours.values())}), key="id", label_column="colour"),
    ]
    chosen = {*ids["A"], 17, *ids["B"]}
    if "listed" in options:
        chosen = {node for node in chosen if node % 4}
    elif "nodes" in options:
        chosen = {node for node in chosen if node not in colours or ("Red" in options and colours[node] == "Red")}
    expected = nx.MultiGraph() if "both" in options else nx.MultiDiGraph()
    expected.add_nodes_from(chosen)
    tables, numbers = [], itertools.count()
    for name, (source, target) in TYPES.items():
        pairs = [(rng.choice(ids[source]), rng.choice(ids[target])) for _ in range(11 if name == "AA" else 5)]
        pairs += [pairs[0], (pairs[1][0], pairs[1][0] if source == target else 99)]
        if name == "ONE":
            pairs = [(node, rng.choice(ids[target])) for node in ids[source][:4]]
        scale = 0.5 if name == "AB" else 1
        rows = [{"s": s, "t": t, "id": next(numbers), "w": rng.randint(1, 4) * scale} for s, t in pairs]
        tables.append(RelationshipTable(name, pa.Table.from_pylist(rows), (source, "s"), (target, "t")))
        for row in rows:
            if {row["s"], row["t"]} <= chosen and ("relationships" not in options or f"'{name}'" in options):
                ends = (row["t"], row["s"]) if "'in'" in options else (row["s"], row["t"])
                expected.add_edge(*ends, key=row["id"], w=row["w"])
    return Case(Graph(nodes, tables, index=index, threads=1 + seed % 3), options, expected)


weights = pytest.mark.parametrize("weight", ["w", None])


def option(weight: str | None) -> str:
    return "weight: 'w'" if weight else "weight: null"


def groups(labels: dict[int, int]) -> set[frozenset[int]]:
    assert set(labels.values()) == set(range(len(set(labels.values()))))
    return {frozenset(node for node in labels if labels[node] == label) for label in labels.values()}


def paths_between(graph: Any, source: int, target: int, weight: str | None) -> list[tuple[float, list[Any]]]:
    paths = nx.all_simple_edge_paths(graph, source, target)
    return sorted((sum(graph.edges[edge].get(weight, 1) for edge in path), path) for path in paths)


@weights
def test_page_rank(case: Case, weight: str | None) -> None:
    exactly = {"weight": weight, "tol": 1e-13, "max_iter": 1000}
    assert case.by_node("pageRank", "score", option(weight)) == pytest.approx(nx.pagerank(case.expected, **exactly))
    before = "CALL { MATCH (s:A) WHERE s.id IN [1, 2] RETURN collect(s) AS sources }"
    more = f"{option(weight)}, sources: sources + sources[0], damping: 0.7"
    rows = case.rows("pageRank(", more, "YIELD node, score RETURN node.id, score", before)
    personal = nx.pagerank(case.expected, 0.7, personalization={1: 1, 2: 1}, **exactly)
    assert {node: score for node, score in rows} == pytest.approx(personal, abs=1e-8)


def test_components(case: Case) -> None:
    weak = set(map(frozenset, nx.connected_components(case.simple())))
    strong = set(map(frozenset, nx.strongly_connected_components(case.expected.to_directed())))
    assert groups(case.by_node("wcc", "component")) == weak
    assert groups(case.by_node("scc", "component")) == strong


def test_triangles_and_cores(case: Case) -> None:
    assert case.by_node("triangles", "triangles") == nx.triangles(case.simple())
    assert case.by_node("triangles", "coefficient") == pytest.approx(nx.clustering(case.simple()))
    assert case.by_node("kCore", "core") == nx.core_number(case.simple())


@weights
def test_leiden(case: Case, weight: str | None) -> None:
    graph = case.undirected()
    rows = case.rows("leiden(", option(weight), "YIELD node, community, levels RETURN node.id, community, levels")
    assert all(community == levels[-1] for _, community, levels in rows)
    levels = [groups({node: levels[at] for node, _, levels in rows}) for at in range(len(rows[0][2]))]
    assert all(nx.is_connected(graph.subgraph(part)) for level in levels for part in level)
    for fine, coarse in itertools.pairwise(levels):
        assert all(any(part <= whole for whole in coarse) for part in fine)
    louvain = nx.community.louvain_communities(graph, weight=weight, seed=1)
    modularity = [nx.community.modularity(graph, parts, weight=weight) for parts in (levels[-1], louvain)]
    assert modularity[0] >= 0.95 * modularity[1]


@weights
def test_betweenness(case: Case, weight: str | None) -> None:
    # NetworkX takes parallel relationships for one, so each becomes a node between two halves.
    graph = nx.DiGraph()
    graph.add_nodes_from(case.expected)
    for source, target, key, data in case.expected.to_directed().edges(keys=True, data=True):
        nx.add_path(graph, [source, (source, key), target], w=data["w"] if weight else 1)
    expected = dict.fromkeys(case.expected, 0.0)
    for source, target in itertools.permutations(case.expected, 2):
        paths = list(nx.all_shortest_paths(graph, source, target, "w")) if nx.has_path(graph, source, target) else []
        for node in (node for path in paths for node in path[2:-1:2]):
            expected[node] += (1 if case.expected.is_directed() else 0.5) / len(paths)
    assert case.by_node("betweenness", "score", option(weight)) == pytest.approx(expected)


@weights
@pytest.mark.parametrize("metric", ["jaccard", "overlap", "cosine"])
def test_similarity(case: Case, metric: str, weight: str | None) -> None:
    bags = {
        node: Counter({other: sum(e["w"] for e in edges.values()) if weight else 1 for other, edges in lists.items()})
        for node, lists in case.expected.adjacency()
    }

    def score(a: Counter[int], b: Counter[int]) -> float:
        if metric == "cosine":
            return sum(a[key] * b[key] for key in a) / math.hypot(*a.values()) / math.hypot(*b.values())
        return (a & b).total() / ((a | b).total() if metric == "jaccard" else min(a.total(), b.total()))

    more, found = f"{option(weight)}, metric: '{metric}', topK: 3", defaultdict(list)
    for node, other, value in case.rows(
        "similarity(", more, "YIELD node, other, score RETURN node.id, other.id, score"
    ):
        assert node != other
        assert value == pytest.approx(score(bags[node], bags[other]))
        found[node].append(value)
    for node, bag in bags.items():
        scores = [score(bag, theirs) for other, theirs in bags.items() if other != node and bag & theirs]
        assert sorted(found[node]) == pytest.approx(sorted(scores)[-3:])


@weights
@pytest.mark.parametrize("most", [None, 3])
def test_distances(case: Case, weight: str | None, most: int | None) -> None:
    more = f"{option(weight)}, maxCost: {most or 'null'}"
    rows = case.rows("distances(s, ", more, "YIELD node, cost RETURN s.id, node.id, cost", "MATCH (s)")
    expected = nx.all_pairs_dijkstra_path_length(case.expected, most, weight or "none")
    assert sorted(rows) == sorted((source, *pair) for source, costs in expected for pair in costs.items())


@weights
def test_cheapest_paths(case: Case, weight: str | None) -> None:
    before = "MATCH (s), (t) WHERE s.id < 4 AND t.id % 3 = 1"
    rest = "YIELD path, cost RETURN s.id, t.id, cost, [n IN nodes(path) | n.id], [r IN relationships(path) | r.id]"
    rows, found = case.rows("cheapestPaths(s, t, ", f"{option(weight)}, k: 6", rest, before), defaultdict(list)
    for source, target, cost, nodes, keys in rows:
        found[source, target].append((cost, list(zip(nodes, nodes[1:], keys, strict=False))))
    pairs = [(s, t) for s in case.expected for t in case.expected if s < 4 and t % 3 == 1]
    assert set(found) <= set(pairs)
    for source, target in pairs:
        every, ours = paths_between(case.expected, source, target, weight), found[source, target]
        assert [cost for cost, _ in ours] == [cost for cost, _ in every[:6]]
        assert all(path in every and ours.count(path) == 1 for path in ours)

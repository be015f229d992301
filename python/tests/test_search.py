import subprocess
import sys

import lance
import numpy as np
import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, RelationshipTable

COUNT = 600
VECTORS = np.random.default_rng(0).normal(size=(COUNT, 8)).astype(np.float32)
TEXTS = {1: "a red fox", 2: "red red red", 3: "the blue fox"}


def documents(keys):
    vectors = pa.FixedSizeListArray.from_arrays(VECTORS[keys].ravel(), 8)
    return pa.table({"id": keys, "text": [TEXTS.get(key, "nothing") for key in keys], "v": vectors})


def open_graph(folder, metric="l2", kind="IVF_FLAT", index=True, **options):
    data = lance.write_dataset(documents(list(range(COUNT - 1))), folder / "documents.lance")
    data.create_index("v", kind, name="nearby", metric=metric, num_partitions=2, **options)
    data.create_scalar_index("text", "INVERTED")
    links = pa.table({"src": range(COUNT), "dst": [key // 100 for key in range(COUNT)]})
    shelves = NodeTable("Shelf", pa.table({"id": range(6)}), "id")
    on = RelationshipTable("ON", links, ("Doc", "src"), ("Shelf", "dst"))
    return Graph([NodeTable("Doc", data, "id"), shelves], [on], index=index)


@pytest.fixture(scope="module", params=[True, False], ids=["indexed", "joins"])
def graph(request, tmp_path_factory):
    return open_graph(tmp_path_factory.mktemp("search"), index=request.param)


def nearest(key, count, among=range(COUNT - 1)):
    return sorted(among, key=lambda other: np.linalg.norm(VECTORS[other] - VECTORS[key]))[:count]


def test_a_query_expands_from_the_nearest_nodes(graph):
    query = """CALL db.index.vector.queryNodes('nearby', $k, $v, {probes: 2}) YIELD node, score
               MATCH (node)-[:ON]->(shelf) RETURN node.id, shelf.id ORDER BY score DESC"""
    for key, count in [(5, 3), (300, 7)]:
        rows = graph.execute(query, {"k": count, "v": VECTORS[key]}).rows()
        assert rows == [(found, found // 100) for found in nearest(key, count)]


def test_a_search_is_limited_to_matched_nodes_before_it_counts(graph):
    query = """MATCH (d)-[:ON]->(s:Shelf) WITH s, collect(d) AS docs
               CALL db.index.vector.queryNodes('Doc.v', 2, $v, {among: docs}) YIELD node, score
               RETURN node.id ORDER BY s.id, score DESC"""
    shelves = [range(start, min(start + 100, COUNT - 1)) for start in range(0, COUNT, 100)]
    assert graph.execute(query, {"v": VECTORS[0]}).rows() == [(k,) for shelf in shelves for k in nearest(0, 2, shelf)]


def test_each_row_may_search_for_its_own_vector(graph):
    query = """MATCH (d:Doc) WHERE d.id < 3 CALL db.index.vector.queryNodes('v', 2, d.v, {probes: 2}) YIELD node
               WHERE node <> d RETURN node.id ORDER BY d.id"""
    assert graph.execute(query).rows() == [(nearest(key, 2)[1],) for key in range(3)]


def test_words_are_ranked(graph):
    def found(arguments):
        query = f"""CALL db.index.fulltext.queryNodes('text', {arguments}) YIELD node, score
                    RETURN node.id ORDER BY score DESC"""
        return [key for (key,) in graph.execute(query).rows()]

    assert found("'Red'") == [2, 1]
    assert found("'red', {limit: 1}") == [2]
    assert found("'red', {skip: 1}") == [1]
    assert found("'red', {limit: 1, among: [(d:Doc {id: 1})-->() | d]}") == [1]
    assert found("'\"blue* (OR'") == [3]
    assert found("''") == found("'red', {among: []}") == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("vector.queryNodes('nerby', 1, [1.0])", "There is no vector index `nerby`. The graph has 'Doc.nearby'"),
        ("vector.queryNodes('v', 1, [1.0])", "`v` holds vectors of 8 numbers, not 1"),
        ("vector.queryNodes('v', -1, [1.0])", "-1"),
        ("vector.queryNodes('v', 1, [n IN range(1, 8) | 1e300])", "32-bit floats, which cannot hold 1e300"),
        ("fulltext.queryNodes('text', null)", "An index cannot be searched for null"),
        ("fulltext.queryNodes('text', 'a', {analyzer: 'x'})", "There is no option `analyzer`"),
    ],
)
def test_mistakes_are_named(graph, call, message):
    with pytest.raises(CypherError, match=message):
        graph.execute(f"CALL db.index.{call} YIELD node RETURN node")


@pytest.mark.parametrize(("metric", "name"), [("cosine", "cosine"), ("l2", "euclidean")])
def test_scores_of_a_compressed_index_are_exact_similarities(tmp_path, metric, name):
    graph = open_graph(tmp_path, metric, "IVF_PQ", num_sub_vectors=2)
    query = f"""CALL db.index.vector.queryNodes('v', 4, $v) YIELD node, score
                RETURN score, vector.similarity.{name}(node.v, $v)"""
    scores, similarities = zip(*graph.execute(query, {"v": VECTORS[9]}).rows(), strict=True)
    assert scores == pytest.approx(similarities, abs=1e-5)
    assert (len(scores), max(scores)) == (4, pytest.approx(1))


def test_a_search_follows_writes_that_its_index_does_not_cover(tmp_path):
    graph, last = open_graph(tmp_path), COUNT - 1
    data = lance.write_dataset(documents([last]), tmp_path / "documents.lance", mode="append")
    data.delete("id = 2")
    query = """CALL db.index.vector.queryNodes('v', 1, $v) YIELD node AS near
               CALL db.index.fulltext.queryNodes('text', 'red') YIELD node RETURN near.id, count(node)"""
    assert graph.execute(query, {"v": VECTORS[last]}).rows() == [(nearest(last, 1)[0], 2)]
    graph.refresh()
    assert graph.execute(query, {"v": VECTORS[last]}).rows() == [(last, 1)]


@pytest.mark.parametrize(
    ("arguments", "first", "fact"),
    [
        (["Who casts the turbines?"], "The turbines of the tide works", "Fennwick Foundry SUPPLIES Orham Tide Works"),
        (["Who measures rainfall?"], "The observatory on Highcairn", "Tomas Reed WORKS_ON Highcairn"),
        (["Who measures rainfall?", "--about", "Orham Tide Works"], "Ilse Varga studied", "Ilse Varga FOUNDED"),
        (["Who casts the turbines?", "--walk"], "The turbines of the tide works", "Ilse Varga founded"),
        (["--themes"], "Fennwick Ferry", "Tomas Reed\n  Tomas Reed keeps bees"),
    ],
)
def test_the_graphrag_example(root, arguments, first, fact):
    context = subprocess.check_output([sys.executable, root / "examples/graphrag/graphrag.py", *arguments], text=True)
    assert context.startswith(first)
    assert fact in context


@pytest.mark.parametrize("column", ["my vector", "v-2", "größe", "Order"])
def test_an_index_goes_by_its_column_or_property_whatever_the_name(tmp_path, column):
    rows = documents(list(range(COUNT))).rename_columns(["the id", "the text", column])
    data = lance.write_dataset(rows, tmp_path / "documents.lance")
    data.create_index(f"`{column}`", "IVF_FLAT", name="nearby", num_partitions=1)
    data.create_scalar_index("`the text`", "INVERTED", name="words")
    graph = Graph([NodeTable("Doc", data, "the id", properties={"id": "the id", "embedding": column})])
    query = "CALL db.index.vector.queryNodes($name, 1, $v) YIELD node RETURN node.id"
    for name in column, f"Doc.{column}", "embedding":
        assert graph.execute(query, {"name": name, "v": VECTORS[5]}).rows() == [(5,)]
    query = "CALL db.index.fulltext.queryNodes('the text', 'blue') YIELD node RETURN node.id"
    assert graph.execute(query).rows() == [(3,)]

"""Searches of columns that have no Lance index."""

import math
import uuid

import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable

VECTORS = np.random.default_rng(1).normal(size=(300, 8)).astype(np.float32)
TEXTS = ["a red fox", "red red red", "The blue FOX jumps", "fix the e-mail", "Größe 東京都", None, "foxes and a hen"]
BOTH_WAYS = pytest.mark.parametrize("index", [True, False], ids=["indexed", "joins"])


def documents():
    texts = TEXTS + [None] * (len(VECTORS) - len(TEXTS))
    vectors = pa.array(list(VECTORS), pa.list_(pa.float32()))
    return pa.table({"id": range(len(VECTORS)), "text": texts, "v": vectors})


@pytest.fixture(scope="module", params=[True, False], ids=["indexed", "joins"])
def graph(request):
    return Graph([NodeTable("docs", documents(), "id", labels=["Doc"])], index=request.param)


def nearest(key, count, among=None):
    cosines = VECTORS @ VECTORS[key] / np.linalg.norm(VECTORS, axis=1)
    return sorted(among or range(len(VECTORS)), key=lambda other: -cosines[other])[:count]


def column(graph, query, **parameters):
    return [row[0] for row in graph.execute(query, parameters).rows()]


def found(graph, text, options="{}", name="text"):
    query = f"CALL db.index.fulltext.queryNodes($name, $text, {options}) YIELD node RETURN node.id"
    return column(graph, query, name=name, text=text)


def test_the_nearest_vectors_are_exact_and_in_order(graph):
    query = """CALL db.index.vector.queryNodes($name, $k * 2, $v) YIELD node, score WITH node, score LIMIT $k
               RETURN node.id, score, vector.similarity.cosine(node.v, $v)"""
    for name, key, count in [("v", 3, 5), ("docs.v", 4, 5), ("Doc.v", 5, 400)]:
        rows = graph.execute(query, {"name": name, "k": count, "v": VECTORS[key]}).rows()
        keys, scores, similarities = zip(*rows, strict=True)
        assert (list(keys), scores) == (nearest(key, count), similarities)
        assert scores[0] <= 1


def test_each_row_has_its_own_vector_count_and_candidates(graph):
    query = """MATCH (d:Doc) WHERE d.id < 4 CALL db.index.vector.queryNodes('v', d.id, d.v) YIELD node, score
               RETURN node.id ORDER BY d.id, score DESC"""
    assert column(graph, query) == [other for key in range(4) for other in nearest(key, key)]
    query = """MATCH (d:Doc) WITH d.id % 2 AS half, collect(d) AS docs
               CALL db.index.vector.queryNodes('v', 2, $v, {among: docs + docs + [null]}) YIELD node, score
               RETURN node.id ORDER BY half, score DESC"""
    assert column(graph, query, v=VECTORS[0]) == nearest(0, 2, range(0, 300, 2)) + nearest(0, 2, range(1, 300, 2))


@BOTH_WAYS
def test_vectors_without_a_cosine_are_left_out(index):
    rows = pa.table({"id": range(5), "v": [None, [0.0, 0.0], [math.nan, 1.0], [-1.0, 0.0], [3.0, 0.0]]})
    graph = Graph([NodeTable("N", rows, "id")], index=index)
    query = "CALL db.index.vector.queryNodes('v', 9, [1, 0]) YIELD node, score RETURN node.id, score"
    assert graph.execute(query).rows() == [(4, 1.0), (3, 0.0)]
    assert column(graph, "SHOW VECTOR INDEXES YIELD options RETURN options.indexConfig.`vector.dimensions`") == [2]


def test_scores_are_bm25_however_the_rows_are_split():
    lengths = [3, 3, 4, 4, 4, 4]

    def bm25(repeats, length):
        rarity = math.log(1 + (len(lengths) - 2 + 0.5) / (2 + 0.5))
        return rarity * repeats * 2.2 / (repeats + 1.2 * (0.25 + 0.75 * length * len(lengths) / sum(lengths)))

    query = "CALL db.index.fulltext.queryNodes('words', 'red') YIELD score RETURN score"
    words = [{"name": "words", "properties": "text"}]
    for parts in [documents()], [documents()[:1], documents()[1:3], documents()[3:]]:
        graph = Graph([NodeTable(f"T{number}", part, "id", indexes=words) for number, part in enumerate(parts)])
        assert column(graph, query) == pytest.approx([bm25(3, 3), bm25(1, 3)])


def test_plain_words(graph):
    assert found(graph, "Red fox") == [0, 1, 2]
    assert found(graph, "red fox", "{skip: 1, limit: 1}") == [1]
    assert found(graph, "red fox", "{limit: 1, among: COLLECT { MATCH (d) WHERE d.id > 1 RETURN d }}") == [2]
    assert found(graph, '"blue* (OR') == [2]
    assert found(graph, "GRÖßE") == found(graph, "京") == [4]
    assert found(graph, "") == found(graph, "?!") == found(graph, "red", "{limit: 0}") == []


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("red AND fox", [0]),
        ("red && !fox", [1]),
        ("hen OR blue AND fox", [2, 6]),
        ("(hen || blue) AND fox", [2]),
        ("+fox red -blue", [0]),
        ("fox NOT red", [2]),
        ("NOT red", []),
        ("fox NOT red AND NOT hen", [2]),
        ('red NOT "red fox"', [1]),
        ('"red fox"', [0]),
        ('"fox red"', []),
        ('"the fox"~1', [2]),
        ("e-mail", [3]),
        ("東京", [4]),
        ("FOX*", [0, 2, 6]),
        ("f?x", [0, 2, 3]),
        (r"fox\*", [0, 2]),
        ("jmups~1 & ", [2]),
        ("foxs~1", [0, 2, 6]),
        ("text:(hen jumps)", [2, 6]),
        ("ANDROID", []),
    ],
)
def test_operators(graph, text, keys):
    assert sorted(found(graph, text, "{operators: true}")) == keys


def test_closer_and_boosted_words_come_first(graph):
    assert found(graph, "fix~", "{operators: true, limit: 1}") == [3]
    assert found(graph, "red hen^9", "{operators: true, limit: 1}") == [6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("vector.queryNodes('w', 1, [1.0])", "There is no vector index `w`. The graph has 'docs.v'"),
        ("vector.queryNodes('v', 1, [1.0])", "different lengths, 8 and 1"),
        ("vector.queryNodes('v', 1, [n IN range(1, 8) | 0])", "zero vector"),
        ("vector.queryNodes('v', 1, null)", "cannot be searched for null"),
        ("vector.queryNodes('v', -1, [1.0])", "at least 0, not -1"),
        ("vector.queryNodes('v', minus, [n IN range(1, 8) | 1])", "at least 0, not -1"),
        ("fulltext.queryNodes('text', 'a', {operators: 1})", "true or false"),
        ("fulltext.queryNodes('text', 'a AND', {operators: true})", "lacks an operand"),
        ("fulltext.queryNodes('text', '/f.x/', {operators: true})", "regular expressions"),
        ("fulltext.queryNodes('text', 'text:-a', {operators: true})", "before the property"),
        ("fulltext.queryNodes('text', '\"a a\"~1', {operators: true})", "repeat a word"),
        ("vector.queryNodes('v', 1, [0.0 / 0.0, 1, 1, 1, 1, 1, 1, 1])", "not finite"),
        ("fulltext.queryNodes('text', '(a', {operators: true})", r"has no `\)`"),
        ("fulltext.queryNodes('text', '\"a', {operators: true})", "is not closed"),
        ("fulltext.queryNodes('text', 'title:a', {operators: true})", "no property `title`"),
        ("fulltext.queryNodes('text', '[a TO b]', {operators: true})", "Ranges are not supported"),
        ("fulltext.queryNodes('text', 'a~3', {operators: true})", "not 3"),
        ("fulltext.queryNodes('text', '*a????????', {operators: true})", "more than 8 wildcards"),
        (f"fulltext.queryNodes('text', '{'(' * 99}', {{operators: true}})", "more than 32 levels"),
        (f"fulltext.queryNodes('text', '{'a* ' * 65}', {{operators: true}})", "more than 64 words"),
    ],
)
def test_mistakes_are_named(graph, call, message):
    with pytest.raises(CypherError, match=message):
        graph.execute(f"WITH -1 AS minus CALL db.index.{call} YIELD node RETURN node")


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ({"properties": "txt"}, "no property `txt`. Did you mean `text`"),
        ({"properties": "id"}, "`id` holds Integer"),
        ({"properties": ["text", "v"]}, "one property of vectors"),
        ({"properties": []}, "one property of vectors"),
        ({"properties": "v", "metric": "dot"}, "`cosine` or `euclidean`"),
        ({"properties": "text", "metric": "cosine"}, "is for vectors"),
    ],
)
def test_wrong_declarations(index, message):
    with pytest.raises(CypherError, match=message):
        Graph([NodeTable("Doc", documents(), "id", indexes=[{"name": "i", **index}])])


@BOTH_WAYS
def test_named_indexes_over_files_of_two_formats(tmp_path, index):
    pq.write_table(
        pa.table({"id": [1, 2], "name": ["Ada King", "Bo"], "v": [[1.0, 0], [9.0, 9]]}), tmp_path / "a.parquet"
    )
    (tmp_path / "b.csv").write_text('id,name,v\nx,King Street,"[2, 0]"\n')
    shared = """key = "id"
        indexes = [{ name = "entity", properties = "v", metric = "euclidean" },
                   { name = "names", properties = "name" }]"""
    (tmp_path / "graph.toml").write_text(
        f"""[[nodes]]\nname = "A"\npath = "a.parquet"\nlabels = ["A", "Entity"]\n{shared}
            [[nodes]]\nname = "B"\npath = "b.csv"\nlabels = ["B", "Entity"]\ntypes = {{ v = "float[]" }}\n{shared}"""
    )
    graph = Graph.open(tmp_path / "graph.toml", index=index)
    query = "CALL db.index.vector.queryNodes('entity', 2, [2, 0]) YIELD node, score RETURN node.id, score"
    assert graph.execute(query).rows() == [("x", 1.0), (1, 0.5)]
    assert found(graph, "king street", name="names") == ["x", 1]
    assert found(graph, "king street", name="A.name") == [1]
    assert column(graph, "SHOW INDEXES YIELD name, labelsOrTypes WHERE name = 'entity' RETURN labelsOrTypes") == [
        ["Entity"]
    ]
    assert "queryNodes('B.names', $text)" in str(graph.schema())


@BOTH_WAYS
@pytest.mark.parametrize(
    "key", [pa.array([b"\0", b"\xff"]), pa.array([uuid.uuid4().bytes for _ in "ab"], pa.uuid()), pa.array(["a:b", ""])]
)
def test_any_key_serves_even_if_it_is_no_property(index, key):
    rows = pa.table({"key": key, "id": [1, 2], "text": pa.array(["red", "blue"]).dictionary_encode()})
    for columns in "key", ["key", "id"]:
        graph = Graph([NodeTable("N", rows, columns, properties=["id", "text"])], index=index)
        assert found(graph, "blue") == [2]


def test_hybrid_search_and_descriptions_across_workers(tmp_path, every_way):
    pq.write_table(documents(), tmp_path / "docs.parquet")
    tables = [NodeTable("Doc", tmp_path / "docs.parquet", "id")]
    vector = VECTORS[9].tolist()
    query = f"""CALL () {{ CALL db.index.vector.queryNodes('v', 1, {vector}) YIELD node RETURN node
                UNION CALL db.index.fulltext.queryNodes('text', 'hen') YIELD node RETURN node }}
                RETURN node.id ORDER BY node.id"""
    assert every_way(query, tables) == [(6,), (9,)]
    assert every_way("CALL apoc.meta.graph() YIELD nodes RETURN nodes[0].count", tables) == [(300,)]


def test_a_text_index_counts_towards_the_memory_limit_and_follows_a_refresh(tmp_path):
    path = tmp_path / "docs.parquet"
    texts = [" ".join(f"w{row}x{word}" for word in range(20)) for row in range(4000)]
    pq.write_table(pa.table({"id": range(4000), "text": texts}), path)
    small = Graph([NodeTable("Doc", path, "id")], memory_limit=2 << 20)
    with pytest.raises(CypherError, match=r"the full-text index of Doc\.text needs"):
        found(small, "w7x7")
    assert column(small, "MATCH (d) RETURN count(*)") == [4000]
    graph = Graph([NodeTable("Doc", path, "id")], memory_limit=32 << 20)
    assert found(graph, "w7x7 w3999x0") == [3999, 7]
    pq.write_table(pa.table({"id": [5], "text": ["w7x7"]}), path)
    graph.refresh()
    assert found(graph, "w7x7") == [5]


def test_lance_indexes_are_listed_renamed_and_given_operators(tmp_path):
    rows = documents().set_column(2, "v", pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 8))
    data = lance.write_dataset(rows, tmp_path / "docs.lance")
    data.create_index("v", "IVF_FLAT", name="nearby", metric="cosine", num_partitions=1)
    data.create_scalar_index("text", "INVERTED", name="words")
    graph = Graph([NodeTable("Doc", data, "id", indexes=[{"name": "entity", "properties": "v"}])])
    listed = "SHOW INDEXES YIELD name, options WHERE name <> 'Doc_key' RETURN name, options.indexConfig"
    cosine = {"vector.dimensions": 8, "vector.similarity_function": "COSINE"}
    assert graph.execute(listed).rows() == [("entity", cosine), ("nearby", cosine), ("words", {})]
    query = (
        """MATCH (d:Doc) WHERE d.id < 40 CALL db.index.vector.queryNodes('v', 1, d.v) YIELD score RETURN max(score)"""
    )
    assert column(graph, query) == [1]
    assert found(graph, "red AND fox", "{operators: true}", "words") == [0]

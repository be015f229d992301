"""What a result becomes: dicts, a NetworkX graph, pickles and printed text."""

import copy
import json
import pickle
from decimal import Decimal

import networkx
import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Duration, Graph, NodeTable, Point, RelationshipTable

MIXED = """MATCH p = (s:Station {code: 'SMC'})-[t:TRACK]->() RETURN s, t, p, [1, 'a', {n: s}] AS mixed, s.opened AS day,
           duration('P1M') AS month, 0.0 / 0.0 AS nan, null AS nothing ORDER BY t.km"""


@pytest.fixture(scope="module")
def documents():
    vectors = pa.array([[0.25] * 4096] * 2, pa.list_(pa.float32(), 4096))
    seen = pa.array([1, 2], pa.timestamp("ns", "Europe/Berlin"))
    nodes = pa.table({"id": [1, 2], "v": vectors, "seen": seen, "labels": ["own", None], "text": ["word " * 999, ""]})
    links = pa.table({"a": [1, 1], "b": [2, 2], "type": ["x", "y"], "key": [7, 7]})
    cites = RelationshipTable("CITES", links, ("Doc", "a"), ("Doc", "b"))
    return Graph([NodeTable("Doc", nodes, "id")], [cites])


def test_dicts_are_what_json_takes(railway):
    dicts = railway.execute(MIXED).to_dicts()
    assert json.loads(json.dumps(dicts, allow_nan=False)) == dicts
    assert [dicts[0][key] for key in ("day", "month", "nan", "nothing")] == ["1884-05-12", "P1M", "NaN", None]
    assert dicts[0]["mixed"] == [1, "a", {"n": dicts[0]["s"]}]
    assert dicts[0]["s"]["properties"]["platforms"] == 6
    assert railway.execute("UNWIND [] AS n RETURN n").to_dicts() == []


def test_a_node_reads_as_a_mapping(railway):
    [(town, serves)] = railway.execute("MATCH (t:Town {id: 5})<-[s]-() RETURN t, s LIMIT 1").rows()
    assert dict(town) == {**town} == dict(town.items()) == {"id": 5, "name": "Highcairn", "population": 860}
    assert ("name" in town, "fee" in town, town.get("id"), town.get("fee"), town.get("fee", 0)) == (1, 0, 5, None, 0)
    assert (dict(serves), list(serves.values()), bool(serves)) == ({}, [], True)


def test_networkx_gets_each_element_once(railway, documents):
    graph = railway.execute("MATCH p = ()-[t:TRACK]->() RETURN {paths: [p]}, t").to_networkx()
    assert [(graph.number_of_edges(),)] == railway.execute("MATCH ()-[:TRACK]->() RETURN count(*)").rows()
    assert networkx.shortest_path_length(graph, "Station:SMH", "Station:FEN", weight="km") == 1.8 + 21.5
    assert graph.nodes["Station:SMC"]["labels"] == ["Station"]

    graph = documents.execute("MATCH (a)-[c]->() RETURN c, a").to_networkx()
    assert sorted((data["type"], data["type_"], data["key"]) for *_, data in graph.edges(data=True)) == [
        ("CITES", "x", 7),
        ("CITES", "y", 7),
    ]
    assert (graph.nodes["Doc:1"]["labels_"], graph.nodes["Doc:2"]) == ("own", {})


def test_values_and_results_pickle(railway, documents):
    def again(value):
        return pickle.loads(pickle.dumps(value))

    [(node,)] = documents.execute("MATCH (d {id: 1}) RETURN d").rows()
    for value in [node, *railway.execute(MIXED).rows()[0][:6], Duration(1, -2, 3, 4), Point(7203, [1, 2])]:
        assert again(value) == copy.deepcopy(value) == value
    with pytest.warns(UserWarning, match="Twon"):
        warned = railway.execute("MATCH (t:Twon) RETURN t")
    decimals = railway.sql("SELECT CAST('12345678901234567.89' AS DECIMAL(19, 2)) AS d, name FROM Town")
    many = railway.execute("WITH range(1, 3) AS shared UNWIND range(1, 20000) AS n RETURN n, shared")
    for result in [railway.execute(MIXED), documents.execute("MATCH (d) RETURN d, d.v"), warned, decimals, many]:
        loaded = again(result)
        assert (loaded.to_json(), loaded.warnings) == (result.to_json(), result.warnings)
        assert loaded.to_arrow().schema == result.to_arrow().schema
    assert again(decimals).rows()[0][0] == Decimal("12345678901234567.89")


def test_what_could_not_be_loaded_is_not_pickled(empty):
    with pytest.raises(CypherError, match="nested too deeply"):
        pickle.dumps(empty.execute("RETURN " + "{k: " * 95 + "1" + "}" * 95))
    load, (data,) = empty.execute("RETURN 1").__reduce__()
    with pytest.raises(CypherError, match="another release"):
        load(data.replace(b"datafusion-cypher ", b"datafusion-cypher 9"))


@pytest.mark.parametrize("width", [40, 100])
def test_printing_shortens_lists_and_fits_the_terminal(documents, width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    result = documents.execute("MATCH p = (d {id: 2})<--() RETURN d, p, d.v LIMIT 1")
    node, path, _ = result.rows()[0]
    assert "v: [0.25, 0.25, 0.25, … 4093 more]" in repr(node)
    assert repr(path).count("… 4093 more") == 2
    wide = documents.execute("RETURN " + ", ".join(f"{n * 1000} AS c{n}" for n in range(50)))
    for lines in (repr(result).splitlines(), repr(wide).splitlines()):
        assert max(map(len, lines)) <= width
        assert len(lines) < 20
    assert "of 50 columns" in repr(wide)

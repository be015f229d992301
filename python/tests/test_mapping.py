"""Tables that do not have one key and two endpoint columns."""

import datetime as dt
import uuid

import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Graph, NamedTable, NodeTable, RelationshipTable

T = pa.table
TREES = T({"id": [1, 2, 3], "name": ["oak", "elm", "ash"]})
PAIRS = "MATCH (a)-->(b) RETURN a.name, b.name ORDER BY a.name, b.name"
DAYS = [dt.date(2024, 2, 28), dt.date(2024, 2, 29)]


def answer(query, nodes, relationships=(), tables=()):
    """The rows, which must be the same with the index and with joins."""
    graphs = [Graph(nodes, relationships, tables=tables, index=index) for index in (True, False)]
    indexed, joined = (graph.execute(query).rows() for graph in graphs)
    assert indexed == joined
    return indexed


def links(data, source="a", target="b", table="N", **more):
    ends = ({"table": table, "column": column, **more} for column in (source, target))
    return [RelationshipTable("R", data, *ends)]


def csv(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def test_views_read_named_tables_other_views_and_node_tables():
    tables = [
        NamedTable("tall", sql="SELECT * FROM heights WHERE metres > 10"),
        NamedTable("heights", T({"tree": [1, 2, 3], "metres": [30, 5, 20], "v": [[1.0], [2.0], [3.0]]})),
    ]
    nodes = [
        NodeTable("Tree", TREES, "id"),
        NodeTable("Tall", sql="SELECT id, upper(name) AS name, v FROM Tree JOIN tall ON id = tree", key="id"),
    ]
    same = [RelationshipTable("IS", sql="SELECT tree FROM tall", source=("Tall", "tree"), target=("Tree", "tree"))]
    query = "MATCH (a)-->(b) RETURN a.name, a.v, b.name ORDER BY a.name"
    assert answer(query, nodes, same, tables) == [("ASH", [3.0], "ash"), ("OAK", [1.0], "oak")]
    assert Graph(nodes, tables=tables).sql("SELECT sum(metres) FROM tall").rows() == [(50,)]


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("SELECT uuid() AS id FROM t", 3),
        ("SELECT row_number() OVER () AS id FROM t", 3),
        ("SELECT DISTINCT ON (id % 2) id FROM t ORDER BY id % 2, id", 2),
        ("SELECT id FROM t WHERE id > (SELECT min(id) FROM t)", 2),
        ("SELECT id FROM t WHERE id IN (SELECT id + 1 FROM t)", 2),
        ("SELECT id FROM t UNION SELECT 7", 4),
        ("SELECT unnest([id, id + 10]) AS id FROM t", 6),
        ("SELECT value AS id FROM generate_series(1, 5)", 5),
        ("WITH RECURSIVE c AS (SELECT 1 AS id UNION ALL SELECT id + 1 FROM c WHERE id < 4) SELECT id FROM c", 4),
    ],
)
def test_all_scans_of_a_view_agree(sql, count):
    query = "MATCH (a) WHERE EXISTS { MATCH (b) WHERE b.id = a.id } RETURN count(*)"
    assert answer(query, [NodeTable("N", sql=sql, key="id")], tables=[NamedTable("t", TREES)]) == [(count,)]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT * FROM nowhere", "reads `nowhere`, which is not among the other tables: `t`"),
        ("SELECT * FROM loop", "read each other"),
        ("SELECT height FROM t", "No field named height"),
        ("SELEC 1", "its `sql` is wrong"),
        ("DROP TABLE t", "must be a query"),
        ("COPY t TO 'copy.csv'", "must be a query"),
        ("SELECT * FROM t a, t b", "two columns that are named `id`"),
    ],
)
def test_a_wrong_view_is_named(sql, cause):
    tables = [NamedTable("t", TREES), NamedTable("loop", sql="SELECT * FROM N")]
    with pytest.raises(CypherError, match=f"Table `(N|loop)`: .*{cause}"):
        Graph([NodeTable("N", sql=sql, key="id")], tables=tables)


def test_a_view_follows_a_refresh(tmp_path):
    table = NamedTable("t", csv(tmp_path, "t.csv", "id\n1\n2\n"))
    graph = Graph([NodeTable("N", sql="SELECT id * 10 AS id FROM t", key="id")], tables=[table])
    assert graph.execute("MATCH (n) RETURN sum(n.id)").rows() == [(30,)]
    csv(tmp_path, "t.csv", "id\n3\n4\n")
    graph.refresh()
    assert graph.execute("MATCH (n) RETURN sum(n.id)").rows() == [(70,)]


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        ("a,b\n1,2\n10,2\n,3\n", [1, 2, 3, 10]),
        ("a,b\n1,x\n007,1\n", ["007", "1", "x"]),
        ("a,b\n", []),
        (T({"a": [1, 2], "b": [2.0, None]}), [1, 2]),
        (T({"a": [1, 2], "b": [[2, 3], []]}), [1, 2, 3]),
        (T({"a": [1], "b": ["x"]}), ["1", "x"]),
        (T({"a": DAYS[:1], "b": DAYS[1:]}), DAYS),
    ],
)
def test_implied_nodes_are_the_distinct_endpoints(tmp_path, rows, keys):
    data = csv(tmp_path, "l.csv", rows) if isinstance(rows, str) else rows
    graph = [NodeTable("N", key="id")], links(data)
    assert answer("MATCH (n:N) RETURN n.id ORDER BY n.id", *graph) == [(key,) for key in keys]
    assert (answer("MATCH ()-->() RETURN count(*)", *graph) > [(0,)]) == bool(keys)


def test_implied_nodes_of_several_tables():
    rows = T({"a": [1, 1, 2], "b": [1, 2, 2], "kind": ["tree", "BIRD", "bird"]})
    target = {"table": ["Tree", "Bird"], "column": "b", "table_column": "kind"}
    graph = (
        [NodeTable(name, key="id") for name in ("Tree", "Bird")],
        [RelationshipTable("R", rows, ("Tree", "a"), target)],
    )
    query = "MATCH (a)-->(b) RETURN elementId(a) AS x, elementId(b) AS y ORDER BY x, y"
    assert answer(query, *graph) == [("Tree:1", "Bird:2"), ("Tree:1", "Tree:1"), ("Tree:2", "Bird:2")]
    with pytest.raises(CypherError, match="no relationship names it"):
        Graph([NodeTable("N", key="id")])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, 11], [11, 1]),
        (["a,b", "a"], ["c", "b,c"]),
        (["a\\", "a,\\"], [",b", "b"]),
        (DAYS, ["x", "x"]),
        ([b"\xff", b"\xfe"], pa.array([uuid.UUID(int=1).bytes] * 2, pa.binary(16))),
    ],
)
def test_a_key_of_several_columns(first, second):
    nodes = T({"p": first, "q": second, "name": ["one", "two"]})
    rows = T({"a": nodes["p"][:1], "s": nodes["q"][:1], "b": nodes["p"][1:], "t": nodes["q"][1:], "w": [5]})
    graph = [NodeTable("N", nodes, ["p", "q"])], links(rows, ["a", "s"], ["b", "t"])
    assert answer(PAIRS, *graph) == [("one", "two")]
    assert answer("MATCH (a)-[r]->() RETURN keys(a), properties(r)", *graph) == [(["name", "p", "q"], {"w": 5})]


def test_the_parts_of_a_key_in_csv_get_their_own_types(tmp_path):
    nodes = csv(tmp_path, "n.csv", "trip,stop,name\n007,1,x\n7,1,y\n7,2,z\n")
    rows = csv(tmp_path, "l.csv", "trip,a,b\n7,1,2.0\n7,,2\n")
    graph = [NodeTable("N", nodes, ["trip", "stop"])], links(rows, ["trip", "a"], ["trip", "b"])
    assert answer("MATCH (a)-->(b) RETURN elementId(a), b.stop", *graph) == [("N:7,1", 2)]
    with pytest.raises(CypherError, match="needs one for each of `trip`, `stop` of `N`"):
        Graph(graph[0], links(rows))


def test_keys_that_are_dates_and_times(tmp_path):
    days = [NodeTable("N", T({"day": DAYS, "name": ["one", "two"]}), "day")]
    midnights = [dt.datetime(2024, 2, 29), dt.datetime(2024, 2, 29, 1)]
    assert answer(PAIRS, days, links(T({"a": DAYS[:1] * 2, "b": midnights}))) == [("one", "two")]
    assert answer(PAIRS, days, links(csv(tmp_path, "l.csv", "a,b\n28.02.2024,29.02.2024\n"))) == [("one", "two")]
    assert answer("MATCH (n {day: date('2024-02-29')}) RETURN elementId(n)", days) == [("N:2024-02-29",)]
    with pytest.raises(CypherError, match="`a`, of type Int64, cannot match `day`"):
        Graph(days, links(T({"a": [1], "b": [2]})))


def test_unsigned_keys_are_text_only_if_one_is_too_large(tmp_path):
    def graph(key, rows=None):
        keys = pa.array([1, key], pa.uint64())
        return [NodeTable("N", T({"id": keys}), "id")], links(rows or T({"a": keys[:1], "b": keys[1:]}))

    query, large = "MATCH (a)-->(b) RETURN a.id, b.id", 2**64 - 1
    assert answer(query, *graph(2)) == [(1, 2)]
    for rows in None, csv(tmp_path, "l.csv", f"a,b\n1,{large}\n1,-1\n"):
        with pytest.warns(UserWarning, match=f"`id` is read as text, because {large} is too large"):
            assert answer(query, *graph(large, rows)) == [("1", str(large))]


def test_endpoints_that_reference_another_column():
    rows = T({"a": ["oak", "oak", "fir", None], "b": ["ash", "ash", "oak", "oak"], "w": [1, 2, 3, 4]})
    graph = [NodeTable("N", TREES, "id")], links(rows, references="name")
    query = "MATCH (a)-[r]->(b) RETURN a.id, properties(r), b.id ORDER BY r.w"
    assert answer(query, *graph) == [(1, {"w": 1}, 3), (1, {"w": 2}, 3)]
    assert "2 rows" in "".join(Graph(*graph).check())
    with pytest.raises(CypherError, match='references `name` of `N`, but several nodes there have "oak"'):
        Graph([NodeTable("N", T({"id": [1, 2], "name": ["oak", "oak"]}), "id")], graph[1])


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list])
def test_a_list_gives_a_relationship_for_each_item(kind):
    rows = T({"a": [1, 2, 3, 3], "b": pa.array([[2, 3, 3], [None, 9], [], None], kind(pa.int32()))})
    nodes = [NodeTable("N", TREES, "id")]
    assert answer(PAIRS, nodes, links(rows)) == [("oak", "ash"), ("oak", "ash"), ("oak", "elm")]
    assert answer("MATCH ()-[r]->() RETURN count(DISTINCT r)", nodes, links(rows)) == [(3,)]
    names = T({"a": [["oak", "elm"]], "b": [["ash"]]})
    assert answer(PAIRS, nodes, links(names, references="name")) == [("elm", "ash"), ("oak", "ash")]


def test_floats_are_endpoints_only_while_they_are_exact():
    nodes = [NodeTable("N", TREES, "id")]
    assert answer(PAIRS, nodes, links(T({"a": [1, 2, 3], "b": [None, 1.0, float("nan")]}))) == [("elm", "oak")]
    for odd in pa.array([1.5]), pa.array([2.0**53]), pa.array([2.0**24], pa.float32()):
        with pytest.raises(CypherError, match=r"column `b` holds floats such as .* store the keys as integers"):
            Graph(nodes, links(T({"a": [1], "b": odd})))


def test_endpoints_in_several_tables(tmp_path):
    nodes = [NodeTable("Tree", TREES, "id"), NodeTable("Bird", T({"id": ["b1", "01"], "name": ["wren", "jay"]}), "id")]
    rows = csv(tmp_path, "l.csv", "a,b,w\n1,2,1\nb1,1,2\n01,b1,3\n")
    graph = nodes, links(rows, table=["Tree", "Bird"])
    assert answer(PAIRS, *graph) == [("jay", "wren"), ("oak", "elm"), ("wren", "oak")]
    query = "MATCH p = ({name: 'jay'})-[:R*3]->(b) RETURN b.name, [r IN relationships(p) | r.w]"
    assert answer(query, *graph) == [("elm", [3, 2, 1])]
    assert Graph(*graph).sql("SELECT count(*) FROM R").rows() == [(3,)]
    with pytest.warns(UserWarning, match="the target is in none of `Tree`, `Bird` in 1 of its rows"):
        assert answer(PAIRS, nodes, links(T({"a": [1], "b": [9]}), table=["Tree", "Bird"])) == []


def test_a_column_names_the_table_where_keys_overlap():
    nodes = [NodeTable("Tree", TREES, "id"), NodeTable("Bird", T({"id": [1], "name": ["wren"]}), "id")]
    rows = T({"a": [1, 1], "kind": ["BIRD", "tree"], "b": [3, 2], "type": ["NESTS", "NEAR"]})
    source = {"table": ["Tree", "Bird"], "column": "a", "table_column": "kind"}
    graph = nodes, [RelationshipTable("R", rows, source, ("Tree", "b"), type_column="type")]
    query = "MATCH (a)-[r]->(b) RETURN a.name, type(r), b.name ORDER BY a.name"
    assert answer(query, *graph) == [("oak", "NEAR", "elm"), ("wren", "NESTS", "ash")]
    with pytest.raises(CypherError, match=r'several nodes there have the key "1"; .*`table_column`'):
        Graph(nodes, links(rows, table=["Tree", "Bird"]))


def test_several_labels_in_a_cell(tmp_path):
    lists = T({"id": [1, 2, 3, 4], "kind": [["Old", "N", "Tall", "Old"], ["Tall", None], [], None]})
    text = csv(tmp_path, "n.csv", "id,kind\n1,Old;N;Tall\n2,Tall\n3,\n4,\n")
    for table in (
        NodeTable("N", lists, "id", label_column="kind"),
        NodeTable("N", text, "id", label_column="kind", types={"kind": "string[]"}),
        NodeTable("N", sql="SELECT * FROM t", key="id", label_column="kind"),
    ):
        rows = answer("MATCH (n) RETURN labels(n), n:Tall ORDER BY n.id", [table], tables=[NamedTable("t", lists)])
        assert rows == [(["N", "Old", "Tall"], True), (["N", "Tall"], True), (["N"], False), (["N"], False)]
    own = [NodeTable("N", lists, "id", label_column="kind", labels=[])]
    assert answer("MATCH (n:Tall&!Old) RETURN n.id, labels(n)", own) == [(2, ["Tall"])]
    assert answer("MATCH (n:!%) RETURN count(*)", own) == [(2,)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: NodeTable("N", TREES),
        lambda: NodeTable("N", TREES, "id", sql="SELECT 1"),
        lambda: NodeTable("N", TREES, "id", heder=False),
        lambda: NamedTable("t"),
        lambda: RelationshipTable("R", TREES, {"table": "N", "column": "id", "refers": "name"}, ("N", "id")),
    ],
)
def test_wrong_arguments_are_type_errors(make):
    with pytest.raises(TypeError):
        make()


def test_graph_toml_has_the_same_keys(tmp_path):
    csv(tmp_path, "bins.csv", "aisle,shelf,name\n1,1,x\n1,2,y\n")
    csv(tmp_path, "moves.csv", "item,kind,to\nnut,BIN,y\nbolt,bin,x\n")
    manifest = """
        tables = [{ name = "bins", path = "bins.csv" }]
        nodes = [
            { name = "Bin", sql = "SELECT * FROM bins", key = ["aisle", "shelf"] },
            { name = "Item", key = "name" },
        ]
        [[relationships]]
        name = "IN"
        path = "moves.csv"
        source = { table = "Item", column = "item" }
        target = { table = ["Bin"], column = "to", references = "name", table_column = "kind" }
    """
    assert Graph.open(csv(tmp_path, "graph.toml", manifest)).execute(PAIRS).rows() == [("bolt", "x"), ("nut", "y")]
    for wrong, cause in [
        (manifest.replace('path = "moves.csv"', ""), "needs a `path` or `sql`"),
        (manifest.replace('path = "bins.csv"', 'path = "bins.csv", sql = "SELECT 1"'), "not both"),
        (manifest.replace('key = "name"', "key = 7"), "a name, or a list of names"),
        (manifest.replace('key = "name"', "key = []"), "Item"),
    ]:
        with pytest.raises(CypherError, match=cause):
            Graph.open(csv(tmp_path, "graph.toml", wrong))


def test_a_view_of_digits_refers_to_keys_that_are_text(tmp_path):
    stops = NodeTable("Stop", csv(tmp_path, "stops.csv", "id,name\n1,x\n2,y\nS,s\nT,t\nU,u\n"), "id")
    times = NamedTable("times", csv(tmp_path, "times.csv", "trip,stop,place\nt,1,1\nt,2,2\n"))
    sql = "SELECT stop, lead(stop) OVER (PARTITION BY trip ORDER BY place) AS next FROM times"
    following = RelationshipTable("NEXT", sql=sql, source=("Stop", "stop"), target=("Stop", "next"))
    assert answer(PAIRS, [stops], [following], [times]) == [("x", "y")]


def test_a_relationship_may_have_a_hash_as_its_key():
    rows = T({"a": [1], "hash": pa.array([2**63], pa.uint64())})
    graph = [NodeTable("N", TREES, "id")], [RelationshipTable("R", rows, ("N", "a"), ("N", "a"), key="hash")]
    with pytest.warns(UserWarning, match="`hash` is read as text"):
        assert answer("MATCH ()-[r]->() RETURN elementId(r)", *graph) == [(f"R:{2**63}",)]


def test_nodes_and_links_of_one_json_object_need_no_member(tmp_path):
    text = '{"nodes": [{"id": 1, "name": "oak"}, {"id": 2, "name": "elm"}], "links": [{"a": 1, "b": 2}]}'
    path = csv(tmp_path, "graph.json", text)
    assert answer(PAIRS, [NodeTable("N", path, "id")], links(path)) == [("oak", "elm")]

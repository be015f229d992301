"""Neo4j's own drivers, for Python and for Node.js. NODE_PATH names the folder that has the second."""

import json
import os
import socket
import subprocess
from pathlib import Path

import neo4j
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import pytz
from bolt import ENDLESS, Client, connect, serving
from neo4j.exceptions import AuthError, ClientError, CypherSyntaxError, ServiceUnavailable
from neo4j.spatial import CartesianPoint, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time

from datafusion_cypher import CypherError, Graph, NodeTable

BERLIN = pytz.timezone("Europe/Berlin")
VALUES = {
    "[true, 0.1, -1.0 / 0.0, '', 'ü€😀', {a: [1, 'b']}]": [True, 0.1, -1e999, "", "ü€😀", {"a": [1, "b"]}],
    "date('1815-12-10')": Date(1815, 12, 10),
    "localtime('23:59:59.999999999')": Time(23, 59, 59, 999_999_999),
    "time('01:02:03-05:30')": Time(1, 2, 3, tzinfo=pytz.FixedOffset(-330)),
    "localdatetime('1969-12-31T23:59:59.000000001')": DateTime(1969, 12, 31, 23, 59, 59, 1),
    "datetime('2024-03-01T00:30+02:00')": DateTime(2024, 3, 1, 0, 30, tzinfo=pytz.FixedOffset(120)),
    "datetime('2024-07-01T12:00[Europe/Berlin]')": BERLIN.localize(DateTime(2024, 7, 1, 12)),
    "datetime('2024-10-27T02:30+01:00[Europe/Berlin]')": BERLIN.localize(DateTime(2024, 10, 27, 2, 30), is_dst=False),
    "duration('P1Y2M3DT4.000000005S')": Duration(months=14, days=3, seconds=4, nanoseconds=5),
    "duration('PT-1.5S')": Duration(seconds=-1.5),
    "point({x: 1, y: 2, z: 3})": CartesianPoint((1.0, 2.0, 3.0)),
    "point({longitude: 12.5, latitude: 56})": WGS84Point((12.5, 56.0)),
}


@pytest.fixture(scope="module")
def url(root):
    with Graph.open(root / "examples/railway/graph.toml").serve(token="secret") as server:
        yield server.url


@pytest.fixture(scope="module")
def driver(url):
    with neo4j.GraphDatabase.driver(url, auth=("anyone", "secret"), telemetry_disabled=True) as driver:
        yield driver


def one(driver, text, /, **parameters):
    [record] = driver.execute_query(text, parameters).records
    return record


def test_every_type_arrives_and_returns(driver):
    for literal, value in VALUES.items():
        assert one(driver, f"RETURN {literal}, $value = {literal}", value=value).values() == [value, True]
    numbers = [sign * 2**bits + step for bits in (4, 7, 15, 31) for sign in (1, -1) for step in (-1, 0)]
    sizes = (0, 15, 16, 255, 256, 65_535, 65_536)
    sized = [item * size for size in sizes for item in (b"x", "x", [0])]
    for value in [None, [*numbers, 2**63 - 1, -(2**63)], *sized, {str(key): key for key in range(300)}]:
        assert one(driver, "RETURN $value", value=value)[0] == value


def test_nodes_relationships_and_paths(driver):
    text = "MATCH p = (b {name: 'Long Strand'})-[r]->(s)<-[:TRACK]-({code: 'FEN'}) RETURN b, r, s, p, elementId(b)"
    beach, near, station, path, element_id = one(driver, text)
    assert (beach.labels, beach["name"], beach.element_id) == ({"Sight", "Beach"}, "Long Strand", element_id)
    assert (near.type, near.start_node, near.end_node, list(near)) == ("NEAR", beach, station, ["minutes"])
    assert [node.get("code") for node in path.nodes] == [None, "FES", "FEN"]
    assert (path.relationships[1].start_node["code"], path.relationships[1]["km"]) == ("FEN", 3.2)
    assert one(driver, "MATCH p = (:Town {id: 5}) RETURN p")[0].start_node["name"] == "Highcairn"


def test_routing_and_managed_transactions(url):
    def towns(transaction):
        return transaction.run("MATCH (t:Town) WHERE t.id < 3 RETURN t.name ORDER BY t.id").value()

    routed, auth = url.replace("bolt://", "neo4j://"), neo4j.bearer_auth("secret")
    with neo4j.GraphDatabase.driver(routed, auth=auth, telemetry_disabled=True) as driver:
        assert "datafusion-cypher" in driver.get_server_info().agent
        for database in [None, "railway"]:
            with driver.session(database=database, fetch_size=1) as session:
                assert session.execute_read(towns) == session.execute_write(towns) == ["Saltmere", "Orrinholt"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("RETURN 1 / 0", "Statement.ArithmeticError"),
        ("RETURN $missing", "Statement.ParameterMissing"),
        ("CREATE (:Town)", "Statement.AccessMode"),
        ("CALL no.such()", "Procedure.ProcedureNotFound"),
        (neo4j.Query(ENDLESS, timeout=0.2), "Transaction.TransactionTimedOutClientConfiguration"),
    ],
)
def test_errors_have_neo4js_codes(driver, text, code):
    with pytest.raises(ClientError) as raised:
        driver.execute_query(text)
    assert raised.value.code == f"Neo.ClientError.{code}"
    assert one(driver, "RETURN 1")[0] == 1


def test_a_syntax_error_points_into_the_query_and_a_wrong_password_is_refused(driver, url):
    with pytest.raises(CypherSyntaxError, match="line 1, column 8"):
        driver.execute_query("RETURN nobody")
    with neo4j.GraphDatabase.driver(url, auth=("neo4j", "wrong")) as other, pytest.raises(AuthError):
        other.verify_connectivity()


def test_summaries_have_plans_and_warnings(driver):
    text = "MATCH (t:Town {id: 5}) RETURN t.name AS name"
    records, summary, keys = driver.execute_query(f"EXPLAIN {text}")
    assert (records, keys, summary.query_type, summary.counters.contains_updates) == ([], ["name"], "r", False)
    assert "Physical plan" in summary.plan["args"]["string-representation"]
    records, summary, _ = driver.execute_query(f"PROFILE {text}")
    assert (records[0]["name"], summary.profile["rows"]) == ("Highcairn", 1)
    assert "Total: rows=1" in summary.profile["args"]["string-representation"]

    def warnings(**options):
        with driver.session(**options) as session:
            return session.run("MATCH (t:Twon) RETURN t").consume().metadata.get("notifications", [])

    [warning] = warnings()
    assert warning["code"] == "Neo.ClientNotification.Statement.UnknownLabelWarning"
    assert "Did you mean `Town`?" in warning["description"]
    assert warnings(notifications_min_severity="OFF") == []


def test_a_transaction_stays_on_its_snapshot(tmp_path):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "1.parquet")
    graph, count = Graph([NodeTable("N", tmp_path, "id")]), "MATCH (n) RETURN sum(n.id)"
    with graph.serve() as server, neo4j.GraphDatabase.driver(server.url, telemetry_disabled=True) as driver:
        session = driver.session()
        transaction = session.begin_transaction()
        pq.write_table(pa.table({"id": [2]}), tmp_path / "2.parquet")
        graph.refresh()
        assert (transaction.run(count).single()[0], one(driver, count)[0]) == (1, 3)
        session.close()
    with pytest.raises(ConnectionRefusedError):
        connect(server.url)
    server.close()


def test_serve_checks_its_address(empty, monkeypatch):
    monkeypatch.delenv("DFCYPHER_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        in_use = f"127.0.0.1:{taken.getsockname()[1]}"
        for listen, cause in [("0.0.0.0:0", "needs a token"), ("7687", "HOST:PORT"), (in_use, "Cannot listen")]:
            with pytest.raises(CypherError, match=cause):
                empty.serve(listen)


def test_tls(root, tls):
    with serving(root / "examples/railway/graph.toml", *tls.options) as server:
        assert server.url.startswith("bolt+s://")
        plain, trusted = server.url.replace("+s", ""), neo4j.TrustCustomCAs(str(tls.authority))
        with neo4j.GraphDatabase.driver(plain, encrypted=True, trusted_certificates=trusted) as driver:
            assert one(driver, "RETURN $text", text="x" * 300_000)[0] == "x" * 300_000
            with pytest.raises(ClientError, match="TimedOut"):
                driver.execute_query(neo4j.Query(ENDLESS, timeout=0.3))
            assert len(driver.execute_query("UNWIND range(1, 5000) AS n RETURN n").records) == 5000
        with neo4j.GraphDatabase.driver(server.url) as distrustful, pytest.raises(ServiceUnavailable):
            distrustful.verify_connectivity()
        with pytest.raises((AssertionError, ConnectionResetError)):
            Client(plain)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_the_driver_for_node(url, root, scheme):
    environment = {"NODE_PATH": str(root / "target/node/node_modules")} | os.environ
    command = ["node", Path(__file__).with_name("driver.cjs"), url.replace("bolt", scheme), ENDLESS]
    assert json.loads(subprocess.check_output(command, env=environment, timeout=120)) == {
        "path": ["FEN", "TRACK", "SMC", "backwards"],
        "values": ["9223372036854775807", "1884-05-12", "2024-07-01T12:00:00+02:00[Europe/Berlin]", "P1Y2M3DT4S", 0.5],
        "rows": 2500,
        "warning": "Neo.ClientNotification.Statement.UnknownLabelWarning",
        "error": "Neo.ClientError.Statement.SyntaxError",
        "cancelled": "Neo.ClientError.Transaction.Terminated",
    }

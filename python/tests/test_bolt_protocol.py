"""Bolt's states and the server's limits, through a client that sends whatever it is told to."""

import os
import signal
import struct
import subprocess
import time
from contextlib import ExitStack

import pytest
from bolt import (
    BEGIN,
    COMMIT,
    DISCARD,
    ENDLESS,
    ENDLESS_ROWS,
    GOODBYE,
    HELLO,
    LOGOFF,
    LOGON,
    MAGIC,
    PULL,
    RESET,
    ROLLBACK,
    RUN,
    Client,
    Raw,
    connect,
    eventually,
    is_idle,
    message,
    query,
    serving,
)


@pytest.fixture(scope="module")
def manifest(root):
    return root / "examples/railway/graph.toml"


@pytest.fixture(scope="module")
def server(manifest):
    with serving(manifest, "--memory-limit", "300MB") as process:
        yield process


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.mark.parametrize(
    ("offers", "chosen"),
    [("000001ff 00080805 00020404", "00000405"), ("00000006 00000205", "00000205"), ("00010805 00020404", "00000000")],
)
def test_the_first_version_that_both_speak_is_chosen(server, offers, chosen):
    with connect(server.url) as connection:
        connection.sendall(MAGIC + bytes.fromhex(offers).ljust(16, b"\0"))
        assert connection.recv(4).hex() == chosen


def test_rows_are_pulled_and_discarded_by_count(client):
    assert client.ask(RUN, "UNWIND range(1, 20000) AS n RETURN n", {}, {})[1]["fields"] == ["n"]
    assert client.ask(PULL, {"n": 2}) == ([[1], [2]], {"has_more": True})
    assert client.ask(DISCARD, {"n": 19_000}) == ([], {"has_more": True})
    rows, summary = client.ask(PULL, {"n": 5000})
    assert rows == [[n] for n in range(19_003, 20_001)]
    assert (summary["type"], summary["db"], "has_more" in summary) == ("r", "neo4j", False)
    client.ask(RUN, ENDLESS, {}, {})
    assert client.ask(DISCARD, {"n": -1})[1]["type"] == "r"


def test_a_transaction_interleaves_its_results_up_to_a_limit(client):
    client.ask(BEGIN, {})
    for number in range(256):
        assert client.ask(RUN, "UNWIND [$n, -1] AS n RETURN n", {"n": number}, {})[1]["qid"] == number
    assert [client.ask(PULL, {"n": 1, "qid": qid})[0] for qid in (7, -1, 7, 0)] == [[[7]], [[255]], [[-1]], [[0]]]
    client.send(message(RUN, "RETURN 1", {}, {}))
    assert "256 unread results" in client.failure()[1]


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (message(RUN, "RETURN nobody", {}, {}), "SyntaxError"),
        (message(PULL, {"n": -1}), "Invalid"),
        (message(PULL, {"n": 0}), "Invalid"),
        (message(COMMIT), "Invalid"),
        (message(HELLO, {}), "Invalid"),
        (message(BEGIN, {"tx_timeout": -5}), "Invalid"),
        (message(RUN, "RETURN $x", {"x": Raw(b"\x91" * 65 + b"\x01")}, {}), "Invalid"),
        (message(RUN, "RETURN $x", {"x": Raw(b"\xb1t\xff")}, {}), "ArgumentError"),
        (message(RUN, "RETURN $x", {"x": Raw(b"\xb3i\x00\x00\x84Moon")}, {}), "ArgumentError"),
        (message(RUN, "RETURN $x", {"x": Raw(b"\xb4N\x01\x90\xa0\x80")}, {}), "TypeError"),
    ],
    ids=range(10),
)
def test_after_a_failure_all_is_ignored_until_a_reset(client, request_, code):
    client.send(request_ + query("RETURN 1"))
    assert client.failure()[0] == code
    assert [client.receive()[0] for _ in range(2)] == ["ignored", "ignored"]
    client.ask(RESET)
    assert client.run("RETURN 1") == [[1]]


def test_large_messages_pass_up_to_the_limits_of_size_and_memory(client):
    assert client.run("RETURN $text", text="é" * 200_000) == [["é" * 200_000]]
    ten_million = Raw(struct.pack(">BI", 0xD6, 10**7) + bytes(10**7))
    for value, cause in [("x" * (64 << 20), "larger than 67108864 bytes"), (ten_million, "a client's parameters")]:
        client.send(message(RUN, "RETURN size($x)", {"x": value}, {}))
        assert cause in client.failure()[1]
        client.ask(RESET)
    assert client.run("RETURN size($x)", x=Raw(b"\x91" * 64 + b"\x01")) == [[1]]


@pytest.mark.parametrize(
    "body", [b"\x01", b"\xb0\x99", b"\xb1\x10\x81\xff", b"\xb1\x3f\xd6\xff\xff\xff\xff", b"\xb0\x0f\0"]
)
def test_garbage_ends_only_its_own_connection(server, client, body):
    with Client(server.url) as other:
        other.send(struct.pack(">H", len(body)) + body + b"\0\0")
        assert other.failure()[0] == "InvalidFormat"
        assert other.receive()[0] == "closed"
    assert client.run("RETURN 1") == [[1]]


def test_a_message_may_arrive_byte_by_byte_between_empty_chunks(client):
    for byte in b"\0\0" + query("RETURN $n", n=7) + b"\0\0":
        client.send(bytes([byte]))
    client.rows()
    assert client.rows()[0] == [[7]]


@pytest.mark.parametrize(
    "text",
    [ENDLESS, ENDLESS_ROWS, "RETURN reduce(s = 0, a IN range(1, 99999) | s + size([b IN range(a, 99999) | -b]))"],
)
def test_a_reset_cancels_the_query_and_what_waits_behind_it(server, client, text):
    client.send(query(text) + query("RETURN 1"))
    time.sleep(0.2)
    client.send(message(RESET))
    while (response := client.receive())[0] in ("record", "success"):
        pass
    assert response[1]["code"] == "Neo.ClientError.Transaction.Terminated"
    while (response := client.receive())[0] == "ignored":
        pass
    assert response == ("success", {})
    assert client.run("RETURN 2") == [[2]]
    eventually(lambda: is_idle(server))


@pytest.mark.parametrize("farewell", [b"", message(GOODBYE), b"\x00\x10\xb3"], ids=["nothing", "goodbye", "half"])
def test_the_query_of_a_client_that_leaves_stops(server, farewell):
    with Client(server.url) as client:
        client.send(query(ENDLESS))
        client.rows()
        eventually(lambda: not is_idle(server))
        client.send(farewell)
    eventually(lambda: is_idle(server))


def test_a_client_that_does_not_read_holds_up_only_its_own_query(server, client):
    with Client(server.url) as stalled:
        stalled.send(query(ENDLESS_ROWS + ", $padding", padding="x" * 200))
        stalled.rows()
        eventually(lambda: is_idle(server))
        assert client.run("RETURN 1") == [[1]]


def test_a_transaction_times_out_also_between_its_queries(client):
    for request_, ends_quietly in [(message(COMMIT), False), (message(ROLLBACK), True)]:
        client.ask(BEGIN, {"tx_timeout": 20})
        time.sleep(0.1)
        client.send(request_)
        assert client.rows() if ends_quietly else client.failure()[0] == "TransactionTimedOutClientConfiguration"
        client.ask(RESET)


def test_the_servers_timeout_cannot_be_lengthened(manifest):
    with serving(manifest, "--timeout", "0.2") as server, Client(server.url) as client:
        client.send(message(RUN, ENDLESS, {}, {"tx_timeout": 10**9}) + message(PULL, {"n": -1}))
        while (response := client.receive())[0] == "success":
            pass
        assert response[1]["code"] == "Neo.ClientError.Transaction.TransactionTimedOut"


def test_silent_and_stalled_clients_are_closed(manifest):
    with serving(manifest, "--idle-timeout", "1") as server, ExitStack() as stack:
        idle, midway, unread = (stack.enter_context(Client(server.url)) for _ in range(3))
        anonymous = stack.enter_context(Client(server.url, log_in=False))
        midway.send(b"\x00\x10\xb3")
        unread.send(query(ENDLESS_ROWS + ", $padding", padding="x" * 200))
        assert [client.receive()[0] for client in (idle, midway, anonymous)] == ["closed"] * 3
        eventually(lambda: [each.status for each in server.net_connections()] == ["LISTEN"])


def test_connections_are_limited_and_silent_ones_keep_nobody_out(manifest):
    with serving(manifest, "--max-connections", "1") as server, ExitStack() as stack:
        silent = [stack.enter_context(connect(server.url)) for _ in range(260)]
        with Client(server.url) as first, Client(server.url, log_in=False) as second:
            assert silent[0].recv(1) == b""
            second.ask(HELLO, {})
            second.send(message(LOGON, {}))
            assert second.failure()[0] == "NoThreadsAvailable"
            first.send(message(GOODBYE))
            assert first.receive()[0] == "closed"
        with Client(server.url) as third:
            assert third.run("RETURN 1") == [[1]]


def test_nothing_is_answered_without_the_token(manifest):
    hello, password = message(HELLO, {}), {"scheme": "basic", "principal": "anyone", "credentials": "secret"}
    attempts = [
        (0, hello),
        (4, query("RETURN 1")),
        (4, hello + query("RETURN 1")),
        (4, hello + message(RESET)),
        (4, hello + message(LOGON, password | {"credentials": "secre"})),
        (4, hello + message(LOGON, password | {"padding": "x" * 70_000})),
        (4, hello + message(LOGON, password) + message(LOGOFF) + query("RETURN 1")),
    ]
    with serving(manifest, DFCYPHER_TOKEN="secret") as server:
        for minor, requests in attempts:
            with Client(server.url, minor, log_in=False) as client:
                client.send(requests)
                while (response := client.receive())[0] == "success":
                    assert "fields" not in response[1]
                assert (response[0], client.receive()[0]) == ("failure", "closed")
        with Client(server.url, minor=0, log_in=False) as client:
            assert client.ask(HELLO, password)[1]["server"].startswith("Neo4j/5.26.")
            assert client.run("RETURN 1") == [[1]]


def test_another_address_than_loopback_needs_the_token(manifest):
    command = [os.environ["DFCYPHER"], "serve", manifest, "--listen", "0.0.0.0:0"]
    refused = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"DFCYPHER_TOKEN": ""}, timeout=60
    )
    assert refused.returncode == 2
    assert "needs a token" in refused.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_server_cleanly(manifest, number):
    with serving(manifest) as server, Client(server.url) as client:
        client.send(query(ENDLESS))
        client.rows()
        server.send_signal(number)
        assert server.wait(30) == 0
        assert server.stderr.read() == ""

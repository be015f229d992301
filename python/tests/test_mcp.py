"""`dfcypher mcp`, through the official client."""

import asyncio
import json
import os
import signal
import subprocess

import psutil
import pytest
from bolt import ENDLESS, ENDLESS_ROWS, eventually, is_idle
from mcp import Client, StdioServerParameters


def arguments(root, *options):
    return ["mcp", str(root / "examples/railway/graph.toml"), *options]


def converse(root, talk, *options):
    async def main():
        server = StdioServerParameters(command=os.environ["DFCYPHER"], args=arguments(root, *options))
        async with Client(server) as client:
            await talk(client)

    asyncio.run(main())


async def ask(client, query, **params):
    result = await client.call_tool("query", {"query": query, "params": params})
    [content] = result.content
    assert len(content.text.encode()) <= 2000
    return content.text if result.is_error else json.loads(content.text)


def test_a_model_reads_the_schema_and_queries(root):
    async def talk(client):
        schema, query = (await client.list_tools()).tools
        assert (schema.name, query.name, query.annotations.read_only_hint) == ("schema", "query", True)
        assert "after 30 seconds" in query.description
        assert "2000 bytes" in query.description
        assert "(:Station)-[:SERVES]->(:Town)" in (await client.call_tool("schema", {})).content[0].text

        answer = await ask(client, "MATCH (t:Town {id: $id}) RETURN t.name AS name", id=5)
        assert answer == {"columns": ["name"], "rows": [["Highcairn"]]}
        assert "Did you mean `Town`?" in (await ask(client, "MATCH (t:Twon) RETURN t"))["warnings"][0]
        assert (
            "converge"
            in (await ask(client, "CALL algo.pageRank({maxIterations: 1}) YIELD score RETURN 1"))["warnings"][0]
        )
        wide = await ask(client, "RETURN " + ", ".join(f"0.5 AS c{column}" for column in range(64)))
        assert wide["rows"] == [[0.5] * 64]
        assert (await ask(client, "RETURN nobody")).startswith("SyntaxError: ")
        assert (await ask(client, "CREATE ()")).startswith("ReadOnly: ")
        assert (await ask(client, "RETURN date($text)", text="x" * 5000)).startswith("ArgumentError: ")
        for wrong in [{}, {"query": "RETURN 1", "params": [1]}]:
            assert (await client.call_tool("query", wrong)).is_error

        answer = await ask(client, ENDLESS_ROWS)
        assert f"first {len(answer['rows'])} rows" in answer["truncated"]
        assert len(answer["rows"]) > 100
        answer = await ask(client, "RETURN $text, range(1, 5000), 7", text="é" * 5000)
        [(text, items, seven)] = answer["rows"]
        assert (text.endswith("more characters>"), items[-1].endswith("more items>"), seven) == (True, True, 7)
        assert "long values cut" in answer["truncated"]
        [(document,)] = (await ask(client, "RETURN {v: $v, few: $v[..2]}", v=[0.5] * 1536))["rows"]
        assert (document["v"].startswith("<1536 floats"), document["few"]) == (True, [0.5, 0.5])

    converse(root, talk, "--max-result-size", "2000")


def test_a_query_times_out(root):
    async def talk(client):
        assert (await ask(client, ENDLESS)).startswith("Timeout: ")

    converse(root, talk, "--timeout", "0.3")


@pytest.mark.parametrize("end", [None, signal.SIGTERM])
def test_a_cancelled_query_stops_and_the_server_ends_cleanly(root, end):
    def send(method, params, **more):
        print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}), file=server.stdin, flush=True)

    command = [os.environ["DFCYPHER"], *arguments(root, "--timeout", "600")]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "datafusion-cypher"
        send("notifications/initialized", {})
        send("tools/call", {"name": "query", "arguments": {"query": ENDLESS}}, id=2)
        eventually(lambda: not is_idle(server))
        send("notifications/cancelled", {"requestId": 2})
        eventually(lambda: is_idle(server))
        server.send_signal(end) if end else server.stdin.close()
        assert server.wait(30) == 0

import pickle
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, RelationshipTable

ENDLESS = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)"
RUNNERS: list[Callable[..., object]] = [Graph.execute, lambda *args, **kw: Graph.stream(*args, **kw).read_all()]
each_runner = pytest.mark.parametrize("run", RUNNERS, ids=["execute", "stream"])


def test_an_error_says_what_and_where(railway: Graph) -> None:
    query = "RETURN 'é' + nobody"
    with pytest.raises(CypherError, match="nobody") as raised:
        railway.execute(query)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.kind, error.code, query[slice(*error.span)]) == ("SyntaxError", "UndefinedVariable", "nobody")
    assert railway.execute("MATCH (t:Town) RETURN count(t)").rows() == [(5,)]


@pytest.mark.parametrize("options", [{"threads": 0}, {"threads": -1}, {"memory_limit": "lots"}, {"memory_limit": -1}])
def test_bad_options(options: dict[str, Any]) -> None:
    with pytest.raises(CypherError, match=next(iter(options))):
        Graph(**options)


def test_an_unknown_label_warns(railway: Graph) -> None:
    with pytest.warns(UserWarning, match="Station"):
        assert railway.execute("MATCH (s:Staton) RETURN s").rows() == []


def test_a_repeat_hits_the_plan_cache() -> None:
    graph = Graph(memory_limit="1GB", threads=1)
    assert [graph.execute("RETURN $n + 1", {"n": n}).rows() for n in (1, 2)] == [[(2,)], [(3,)]]
    assert graph.cache_stats() == {"hits": 1, "misses": 1, "entries": 1}


def test_stream(empty: Graph) -> None:
    reader = empty.stream("UNWIND range(1, $last) AS n RETURN n", {"last": 20000})
    assert isinstance(reader, pa.RecordBatchReader)
    assert sorted(reader.read_all()["n"].to_pylist()) == list(range(1, 20001))


@each_runner
def test_timeout(empty: Graph, run: Callable[..., object]) -> None:
    with pytest.raises(CypherError, match="Query timeout exceeded") as raised:
        run(empty, ENDLESS, timeout=0.2)
    assert raised.value.kind == "Timeout"


@each_runner
def test_ctrl_c_stops_the_work(empty: Graph, run: Callable[..., object]) -> None:
    # A shell's background job starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        run(empty, ENDLESS, timeout=20)
    assert time.monotonic() - start < 2
    time.sleep(0.3)
    used = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - used < 0.05


def test_short_queries_get_through_beside_a_long_one(railway: Graph) -> None:
    def platforms(code: str) -> Any:
        return railway.execute("MATCH (s:Station {code: $code}) RETURN s.platforms", {"code": code}).rows()[0][0]

    with ThreadPoolExecutor(4) as pool:
        long = pool.submit(railway.execute, ENDLESS, timeout=4)
        time.sleep(0.1)
        assert list(pool.map(platforms, ["SMC", "ORH", "FEN"] * 2)) == [6, 4, 3] * 2
        assert not long.done()
        assert isinstance(long.exception(), CypherError)


@pytest.mark.parametrize("pattern", ["(:Staton)", "({nme: 'x'})", "()-[:TRAK]->()", "(:Town)-[:SERVES]->(:Station)"])
def test_strict_makes_a_warning_an_error(root: Path, pattern: str) -> None:
    graph = Graph.open(root / "examples/railway/graph.toml", strict=True)
    with pytest.raises(CypherError):
        graph.execute(f"MATCH {pattern} RETURN 1")
    assert graph.execute("MATCH (:Town)<-[:SERVES]-(:Station) RETURN count(*)").rows() == [(10,)]


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("guarded", ["coalesce(n.id, {})", "CASE WHEN n.id >= 0 THEN n.id ELSE {} END"])
def test_countless_paths_are_not_searched_for_a_row_that_does_not_reach_them(guarded, index):
    pairs = pa.table({"a": [at // 9 for at in range(81)], "b": [at % 9 for at in range(81)]})
    nodes = NodeTable("N", pa.table({"id": range(9)}), key="id")
    graph = Graph([nodes], [RelationshipTable("R", pairs, source=("N", "a"), target=("N", "b"))], index=index)
    value = guarded.format("COUNT { (n)-[:R*]->() }")
    assert graph.execute(f"MATCH (n) RETURN sum({value})", timeout=30).rows() == [(36,)]

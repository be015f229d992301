"""What must not end the process, or reach Python as anything but a CypherError."""

import datetime
import decimal
import hashlib
import subprocess
import sys
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable


def run(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "work",
    [
        "graph.execute('RETURN $x', {'x': 1}).rows()",
        "graph.execute('UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)')",
        "graph.execute('RETURN $x', {'x': Slow()})",
        "graph.warm()",
    ],
)
def test_exit_while_daemon_threads_query(work):
    run(f"""
import threading, time
from datafusion_cypher import Graph
graph = Graph()
class Slow:
    def tolist(self):
        time.sleep(0.01)
class Lingers:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
import sys
sys.lingers = Lingers()
def work():
    while True:
        {work}
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
""")


def test_exit_while_a_daemon_thread_reads_an_endless_table():
    run("""
import threading, time, pyarrow as pa
from datafusion_cypher import NodeTable
batch, started = pa.record_batch({'id': [1]}), threading.Event()
def batches():
    while True:
        started.set()
        time.sleep(0.01)
        yield batch
reader = pa.RecordBatchReader.from_batches(batch.schema, batches())
threading.Thread(target=NodeTable, args=('N', reader, 'id'), daemon=True).start()
started.wait()
""")


def test_an_earlier_exit_handler_can_wait_for_a_thread_that_queries():
    script = """
import atexit, threading
go = threading.Event()
atexit.register(lambda: (go.set(), thread.join()))
from datafusion_cypher import Graph
thread = threading.Thread(target=lambda: go.wait() and print(Graph().execute('RETURN 1').rows()), daemon=True)
thread.start()
"""
    assert run(script) == "[(1,)]\n"


def test_deep_values_on_a_small_stack():
    script = """
import threading, pyarrow as pa
from datafusion_cypher import Graph, NodeTable
def nested(depth, wrap):
    return wrap(nested(depth - 1, wrap)) if depth else 1
values = [nested(60, lambda v: [v]), nested(60, lambda v: {'k': v})]
tables = [pa.table({'id': [1], 'x': [nested(40, wrap)]}) for wrap in (lambda v: [v], lambda v: {'k': v})]
def work():
    for value in values:
        result = Graph().execute('RETURN $x', {'x': value})
        assert result.rows() == [(value,)] and result.to_json() and repr(result) and result.to_html()
        assert len(pa.table(result)) == 1
    for text in ['[' * 95 + '1' + ']' * 95, '{k: ' * 95 + '1' + '}' * 95]:
        assert Graph().execute('RETURN ' + text).rows()
    for table in tables:
        graph = Graph([NodeTable('N', table, 'id')])
        [(node,)] = graph.execute('MATCH (n) RETURN n').rows()
        assert node['x'] and repr(node) and hash(node) and node == node and repr(graph.schema())
        assert len(graph.execute('MATCH (n) RETURN n').to_arrow()) == len(graph.stream('MATCH (n) RETURN n').read_all())
    print('done')
threading.stack_size(128 << 10)
threading.Thread(target=work).start()
"""
    assert run(script) == "done\n"


def test_open_streams_count_the_files_that_they_read(tmp_path):
    texts = [hashlib.sha256(b"%d" % number).hexdigest() for number in range(50_000)]
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), tmp_path / "n.parquet", compression="none")
    graph = Graph([NodeTable("N", tmp_path / "n.parquet", "id")], index=False, memory_limit="100MB")
    assert len(graph.stream("MATCH (n) RETURN n.text").read_all()) == len(texts)
    with pytest.raises(CypherError, match="open stream"):
        [graph.stream("MATCH (n) RETURN n.text") for _ in range(30)]


def column_x(data):
    return [x for (x,) in Graph([NodeTable("N", data, "id")]).execute("MATCH (n) RETURN n.x ORDER BY n.id").rows()]


@pytest.mark.parametrize("padding", [0, 8])
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([decimal.Decimal("1.5"), None]), [1.5, None]),
        (pa.array([[decimal.Decimal("1.5")], None]), [[1.5], None]),
        (pa.array(["a", "longer than twelve bytes"], pa.string_view()), ["a", "longer than twelve bytes"]),
    ],
)
def test_buffers_that_are_not_aligned(column, expected, padding):
    table, sink = pa.table({"id": [1, 2], "x": column}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    shifted = pa.py_buffer(bytes(padding) + sink.getvalue().to_pybytes()).slice(padding)
    assert column_x(pa.ipc.open_stream(shifted).read_all()) == expected


def test_slices_of_nested_structs():
    structs = pa.array([{"a": {"b": {"c": n}}} if n != 3 else None for n in range(9)])
    pairs = pa.FixedSizeListArray.from_arrays(structs.slice(1), 2)
    lists = pa.ListArray.from_arrays([0, 1, 3, 6], structs.slice(2))
    for column in (structs, pairs, lists, pa.StructArray.from_arrays([structs.slice(4)], ["s"])):
        table = pa.table({"id": range(len(column)), "x": column}).slice(1)
        assert column_x(table) == table["x"].to_pylist()


def test_polars_columns_of_type_null():
    assert column_x(pl.DataFrame({"id": [1, 2], "x": [None, None]})) == [None, None]
    assert column_x(pl.DataFrame({"id": [1, 2], "x": [[None], []]})) == [[None], []]


def test_a_stream_that_fails_is_a_cypher_error():
    def batches():
        yield pa.record_batch({"id": [1]})
        raise ValueError("the source is gone")

    with pytest.raises(CypherError, match="the source is gone"):
        NodeTable("N", pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()), "id")


@pytest.mark.parametrize("zone", ["UTC", "Etc/UTC", "Europe/Oslo", "+02:00"])
def test_a_datetime_equals_the_column_that_it_came_from(zone):
    moment = datetime.datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("UTC"))
    table = pa.table({"id": [1], "x": pa.array([moment], pa.timestamp("us", zone))})
    graph = Graph([NodeTable("N", table, "id")])
    for value in (table["x"][0].as_py(), *column_x(table)):
        assert graph.execute("MATCH (n) RETURN n.x = $x", {"x": value}).rows() == [(True,)]


@pytest.mark.parametrize(
    "text", ["2150-07-01T12:00", "1850-07-01T12:00", "2024-10-27T02:30+01:00", "2024-10-27T02:30+02:00"]
)
def test_rows_keep_an_instant(empty, text):
    [(moment, seconds)] = empty.execute(f"WITH datetime('{text}[Europe/Oslo]') AS t RETURN t, t.epochSeconds").rows()
    assert moment.timestamp() == seconds

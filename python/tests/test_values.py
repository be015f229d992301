import json
import math
import subprocess
import sys
import uuid
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas
import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Duration, Graph, Node, NodeTable, Path, Point, Relationship


def echo(graph: Graph, value: object) -> Any:
    return graph.execute("RETURN $value", {"value": value}).rows()[0][0]


@pytest.mark.parametrize(
    "value",
    [
        *[None, True, -(2**63), 1.0, -math.inf, "é\0", b"\xff"],
        *[[], [1, None], [1, "a", [2.5]], {}, {"a": {"b": [1]}}],
        *[date(2024, 2, 29), time(1, 2, 3, 4), time(1, tzinfo=timezone(timedelta(hours=2)))],
        *[datetime(2024, 2, 29, 1, 2, 3, 4), datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=-3)))],
        datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo")),
        *[timedelta(days=2, microseconds=5), timedelta(seconds=-1.5), Duration(months=14, nanoseconds=1)],
        *[Point(4326, (10.75, 59.91)), Point(9157, [1, 2, 3]), [Point(7203, (0, 0)), "mixed"]],
    ],
    ids=repr,
)
def test_a_parameter_comes_back_as_it_was(empty: Graph, value: object) -> None:
    assert repr(echo(empty, value)) == repr(value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (math.nan, math.nan),
        ((1, 2), [1, 2]),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (np.array([[1, 2]], dtype="int32"), [[1, 2]]),
        (np.array([0.5], dtype="float32"), [0.5]),
        (np.int64(3), 3),
        (np.bool_(True), True),
        (np.datetime64("2024-01-02T03:04:05", "ns"), datetime(2024, 1, 2, 3, 4, 5)),
        (pandas.Series([1, 2]), [1, 2]),
        (pandas.NaT, None),
    ],
    ids=repr,
)
def test_converted_parameters(empty: Graph, value: object, expected: object) -> None:
    assert repr(echo(empty, value)) == repr(expected)


def test_rejected_parameters(empty: Graph) -> None:
    cyclic: list[object] = []
    cyclic.append(cyclic)
    cases = [(2**63, "ArgumentError"), (object(), "TypeError"), ({1: 2}, "TypeError"), (cyclic, "LimitExceeded")]
    for value, kind in cases:
        with pytest.raises(CypherError, match=r"Parameter \$value") as raised:
            echo(empty, value)
        assert raised.value.kind == kind


def test_graph_values(railway: Graph) -> None:
    [(path, station, track)] = railway.execute("MATCH p = (s {code: 'KES'})-[t:TRACK]->() RETURN p, s, t").rows()
    assert (type(path), type(station), type(track)) == (Path, Node, Relationship)
    assert (station.labels, station["opened"]) == (["Station"], date(1897, 8, 30))
    assert (track.type, track.start, track.end) == ("TRACK", station.id, path.nodes[1].id)
    assert track.properties == {"line": "Coast", "km": 6.4, "minutes": 9}
    assert {path.nodes[0], *path.relationships} == {station, track}
    with pytest.raises(KeyError):
        station["absent"]


def test_result_forms(empty: Graph) -> None:
    result = empty.execute("UNWIND [[9007199254740993, 1], [null, 'a']] AS r RETURN toInteger(r[0]) AS n, r[1] AS x")
    assert (result.columns, len(result)) == (["n", "x"], 2)
    assert json.loads(result.to_json()) == {"columns": ["n", "x"], "rows": [[2**53 + 1, 1], [None, "a"]]}
    columns = {"n": [2**53 + 1, None], "x": ["1", "a"]}
    assert result.to_arrow().to_pydict() == pa.table(result).to_pydict() == columns
    assert result.to_pandas().to_dict("list") == result.to_polars().to_dict(as_series=False) == columns


def test_display(empty: Graph) -> None:
    result = empty.execute("UNWIND range(1, 30) AS n RETURN n, '<b>' AS tag")
    assert repr(result).endswith("20 of 30 rows")
    assert result._repr_html_().count("<td>&lt;b&gt;</td>") == 20


@pytest.mark.parametrize("stored", ["UTC", "Etc/UTC", "Zulu", "+00:00"])
@pytest.mark.parametrize("given", ["UTC", "Etc/UTC", "Universal"])
def test_utc_is_one_zone_by_any_name(stored: str, given: str) -> None:
    moment = datetime(2024, 1, 1, tzinfo=ZoneInfo(given))
    table = pa.table({"id": [1], "at": pa.array([moment], pa.timestamp("us", stored))})
    graph = Graph(nodes=[NodeTable("N", table, key="id")])
    assert graph.execute("MATCH (n) RETURN n.at = $at", {"at": moment}).rows() == [(True,)]


def test_an_instant_after_2099_comes_back_as_it_was(empty: Graph) -> None:
    moment = datetime(2150, 7, 1, 12, tzinfo=ZoneInfo("Europe/Oslo"))
    assert repr(echo(empty, moment)) == repr(moment)
    assert empty.execute("RETURN datetime('2150-07-01T12:00[Europe/Oslo]')").rows() == [(moment,)]


def test_forked_children_draw_their_own_random_values() -> None:
    script = """
import os
from datafusion_cypher import Graph

def draw():
    print(*Graph().execute("RETURN rand(), randomUUID()").rows()[0], flush=True)

draw()
for _ in range(2):
    if os.fork() == 0:
        draw()
        os._exit(0)
    os.wait()
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=60)
    assert len(set(output.stdout.split())) == 6


def test_points_are_objects_in_rows_and_structs_in_arrow(empty: Graph) -> None:
    result = empty.execute("RETURN point({latitude: 1, longitude: $p.x}) AS p", {"p": Point(7203, (2, 0))})
    [(point,)] = result.rows()
    assert (point.srid, point.coordinates, point.x, point.y, point.z) == (4326, (2.0, 1.0), 2.0, 1.0, None)
    assert {point} == {Point(4326, (2, 1))}
    assert str(point) == "point({x: 2.0, y: 1.0, crs: 'wgs-84'})"
    assert result.to_arrow().to_pylist() == [{"p": {"srid": 4326, "x": 2.0, "y": 1.0, "z": None}}]
    with pytest.raises(CypherError, match="latitude"):
        Point(4326, (0, 91))

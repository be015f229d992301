import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
from datafusion_cypher import Graph

from bench import chart, generate
from bench.answers import Measurement, digest, judge

RIGHT, WRONG = Measurement(1.0, "right"), Measurement(2.0, "wrong")


def run_bench(output: Path, *arguments: str) -> tuple[int, dict[str, dict[str, float | str]]]:
    command = [sys.executable, "-m", "bench", "--output", str(output), *arguments]
    status = subprocess.run(command, cwd=Path(__file__).parents[2], check=False).returncode
    return status, json.loads((output / "results.json").read_text())


def test_both_ways_agree_with_duckdb_on_our_workload(tmp_path: Path) -> None:
    status, table = run_bench(tmp_path, "--scale", "0.002", "--engines", "ours,ours-joins,duckdb")
    assert {query: row for query, row in table.items() if not all(isinstance(c, float) for c in row.values())} == {}
    assert sorted(table) == sorted(path.stem for path in generate.QUERIES.glob("*.cypher"))
    assert status == 0


def test_lance_datasets_and_workers_give_the_known_answers(tmp_path: Path) -> None:
    workload = tmp_path / "workload"
    generate.write_workload(workload, 0.002, seed=1)
    graph, cases = Graph.open(workload / "graph.toml"), json.loads((workload / "cases.json").read_text())
    for name, sets in cases.items():
        del sets[1:]
        sets[0]["rows"] = graph.execute((workload / f"queries/{name}.cypher").read_text(), sets[0]["params"]).rows()
    (workload / "cases.json").write_text(json.dumps(cases))
    status, table = run_bench(tmp_path, str(workload), "--lance", "--engines", "ours-lazy,ours-joins")
    assert (status, len(table)) == (0, len(cases))
    assert run_bench(tmp_path, str(workload), "--workers", "2", "--dfcypher", os.environ["DFCYPHER"])[0] == 0


def test_a_wrong_answer_of_ours_fails_the_run(tmp_path: Path) -> None:
    workload = tmp_path / "workload"
    generate.write_workload(workload, 0.001, seed=1)
    (workload / "cases.json").write_text(json.dumps({"count1": [{"params": {}, "rows": [[-1]]}]}))
    assert run_bench(tmp_path, str(workload), "--engines", "ours") == (1, {"count1": {"ours": "wrong"}})


def test_the_seed_fixes_a_skewed_graph(tmp_path: Path) -> None:
    for name, seed in [("first", 1), ("again", 1), ("other", 2)]:
        generate.write_workload(tmp_path / name, 0.01, seed)
    first, again, other = (pq.read_table(tmp_path / name / "stars.parquet") for name in ["first", "again", "other"])
    assert first == again
    assert first != other
    degrees = sorted(first["dst"].value_counts().field("counts").to_pylist())
    assert degrees[-1] > 50 * degrees[len(degrees) // 2]


@pytest.mark.parametrize(
    ("replies", "known", "expected"),
    [
        ({"ours": RIGHT, "a": WRONG, "b": WRONG}, "right", [1.0, "wrong", "wrong"]),
        ({"ours": WRONG, "a": RIGHT, "b": RIGHT, "c": "crash"}, None, ["wrong", 1.0, 1.0, "crash"]),
        ({"ours": RIGHT, "ours-joins": RIGHT, "a": WRONG}, None, ["unconfirmed"] * 3),
        ({"ours": RIGHT, "a": RIGHT, "b": WRONG, "c": WRONG}, None, ["unconfirmed"] * 4),
    ],
)
def test_only_right_answers_get_a_time(
    replies: dict[str, Measurement | str], known: str | None, expected: list[float | str]
) -> None:
    assert list(judge(replies, known).values()) == expected


def test_the_order_of_rows_counts_and_that_of_collected_lists_does_not() -> None:
    assert digest("q", [[[1], [2]]]) != digest("q", [[[2], [1]]])
    assert digest("q", [[[["a", "b"]]]]) == digest("q", [[[["b", "a"]]]])


def test_names_stay_text_in_the_chart() -> None:
    svg = ElementTree.fromstring(chart.draw({"<q&>": {"ours": 0.5, "peer": "timeout"}}, ["ours", "peer"]))
    assert {"<q&>", "failed: peer"} <= set(svg.itertext())

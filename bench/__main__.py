"""Times datafusion-cypher beside its peers, checks every answer, prints a table and draws a chart."""

import argparse
import importlib.util
import json
import multiprocessing
import re
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from . import chart, datasets, exchange, generate, report
from .answers import Cell, is_ours, judge
from .engines import ENGINES
from .worker import EngineError, Worker
from .workload import Workload

DEFAULT_ENGINES = ["ours", "lance-csr", "ladybug", "neug", "duckdb"]
LANCE_ENGINES = ["ours", "ours-lazy", "lance-csr"]
T = TypeVar("T")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench", description=__doc__)
    add = parser.add_argument
    add("workload", nargs="?", type=Path, help="a folder laid out as bench/README.md says; by default our own")
    add("--graph", type=Path, help="run the workload on the graph in this folder instead of its own")
    add("--scale", type=float, default=1.0, help="the size of our own graph; 1 has 300,000 nodes")
    add("--seed", type=int, default=1, help="the seed of our own graph")
    add("--engines", type=lambda text: text.split(","), help=f"some of {','.join(ENGINES)}")
    add("--lance", action="store_true", help="copy the graph into Lance datasets, and also time a refresh")
    add("--workers", type=lambda text: [int(n) for n in text.split(",")], help="such as 1,2,4: measure their traffic")
    installed = Path(sys.executable).with_name("dfcypher")
    add("--dfcypher", type=Path, default=installed, help="the program that --workers runs")
    add("--only", type=re.compile, default=".*", help="a regular expression for the names of queries")
    add("--timeout", type=float, default=120, help="seconds for all runs of one query")
    add("--output", type=Path, default=Path("target/bench"), help="the folder for results.json and chart.svg")
    arguments = parser.parse_args()
    if unknown := set(arguments.engines or ()) - set(ENGINES):
        parser.error(f"unknown engine {min(unknown)}; there are {', '.join(ENGINES)}")
    if arguments.graph and not arguments.workload:
        parser.error("--graph needs a workload")
    if arguments.workers and (arguments.lance or arguments.engines):
        parser.error("--workers runs only our engine, over Parquet")
    if not arguments.scale >= generate.SMALLEST_SCALE:
        parser.error(f"--scale must be at least {generate.SMALLEST_SCALE}")
    return arguments


def installed(engines: list[str]) -> list[str]:
    missing = [name for name in engines if not is_ours(name) and not importlib.util.find_spec(ENGINES[name].module)]
    if missing:
        print(f"not installed, and left out: {', '.join(missing)}", file=sys.stderr)
    return [name for name in engines if name not in missing]


def in_another_process(work: Callable[..., T], *arguments: object) -> T:
    """The engines' processes would inherit this one's peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def compare(workload: Workload, workers: dict[str, Worker], timeout: float) -> dict[str, dict[str, Cell]]:
    """The engines take turns, query by query, so that a noisy minute hits them alike."""
    report.print_header(workers)
    table = {}
    for query in workload.queries:
        texts = {name: workload.text(query, ENGINES[name].texts) for name in workers}
        replies = {name: workers[name].ask(query, text, timeout) for name, text in texts.items() if text}
        table[query.name] = judge(replies, query.answer)
        report.print_row(query.name, table[query.name], list(workers))
    return table


def run(arguments: argparse.Namespace, cleanup: ExitStack) -> bool:
    scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    folder = arguments.workload or scratch / "workload"
    if not arguments.workload:
        in_another_process(generate.write_workload, folder, arguments.scale, arguments.seed)
    workload = Workload.read(folder, arguments.graph, arguments.only)
    if arguments.workers:
        return exchange.report(workload, arguments.dfcypher, arguments.workers, arguments.timeout)
    if arguments.lance:
        workload = replace(workload, graph=in_another_process(datasets.copy_graph, workload.graph, scratch / "lance"))
    arguments.output.mkdir(parents=True, exist_ok=True)
    names = arguments.engines or installed(LANCE_ENGINES if arguments.lance else DEFAULT_ENGINES)
    workers = {name: cleanup.enter_context(closing(Worker(name, workload.graph, scratch))) for name in names}
    table = compare(workload, workers, arguments.timeout)
    for own in filter(is_ours, names):
        report.print_speedups(table, own)
    if arguments.lance:
        print(in_another_process(datasets.time_refresh, workload.graph))
    (arguments.output / "results.json").write_text(json.dumps(table, indent=1), encoding="utf-8")
    (arguments.output / "chart.svg").write_text(chart.draw(table, names), encoding="utf-8")
    print(f"results.json and chart.svg are in {arguments.output}")
    return report.print_our_faults(table)


def main() -> None:
    arguments = parse_arguments()
    try:
        with ExitStack() as cleanup:
            sys.exit(0 if run(arguments, cleanup) else 1)
    except (EngineError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

"""Times datafusion-cypher beside its peers, checks every answer, prints a table and draws a chart."""

import argparse
import importlib.util
import json
import multiprocessing
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from . import chart, generate, report
from .answers import Cell, judge
from .engines import ENGINES
from .worker import EngineError, Worker
from .workload import Workload

DEFAULT_ENGINES = ["ours", "lance-csr", "ladybug", "neug", "duckdb"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench", description=__doc__)
    add = parser.add_argument
    add("workload", nargs="?", type=Path, help="a folder laid out as bench/README.md says; by default our own")
    add("--graph", type=Path, help="run the workload on the graph in this folder instead of its own")
    add("--scale", type=float, default=1.0, help="the size of our own graph; 1 has 300,000 nodes")
    add("--seed", type=int, default=1, help="the seed of our own graph")
    add("--engines", type=lambda text: text.split(","), help=f"some of {','.join(ENGINES)}")
    add("--only", type=re.compile, default=".*", help="a regular expression for the names of queries")
    add("--timeout", type=float, default=120, help="seconds for all runs of one query")
    add("--output", type=Path, default=Path("target/bench"), help="the folder for results.json and chart.svg")
    arguments = parser.parse_args()
    if unknown := set(arguments.engines or ()) - set(ENGINES):
        parser.error(f"unknown engine {min(unknown)}; there are {', '.join(ENGINES)}")
    if arguments.graph and not arguments.workload:
        parser.error("--graph needs a workload")
    if not arguments.scale >= generate.SMALLEST_SCALE:
        parser.error(f"--scale must be at least {generate.SMALLEST_SCALE}")
    return arguments


def installed_engines() -> list[str]:
    missing = [
        name for name in DEFAULT_ENGINES if name != "ours" and not importlib.util.find_spec(ENGINES[name].module)
    ]
    if missing:
        print(f"not installed, and left out: {', '.join(missing)}", file=sys.stderr)
    return [name for name in DEFAULT_ENGINES if name not in missing]


def own_workload(folder: Path, scale: float, seed: int) -> Path:
    # The engines' processes would inherit this one's peak memory, so another one generates the graph.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(generate.write_workload, folder, scale, seed).result()
    return folder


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
    folder = arguments.workload or own_workload(scratch / "workload", arguments.scale, arguments.seed)
    workload = Workload.read(folder, arguments.graph, arguments.only)
    arguments.output.mkdir(parents=True, exist_ok=True)
    names = arguments.engines or installed_engines()
    workers = {name: cleanup.enter_context(closing(Worker(name, workload.graph, scratch))) for name in names}
    table = compare(workload, workers, arguments.timeout)
    report.print_speedups(table)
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

"""Prints the table, and sums it up."""

import statistics
import string
from collections import defaultdict

from .answers import Cell, is_ours
from .worker import Worker

Table = dict[str, dict[str, Cell]]


def print_header(workers: dict[str, Worker]) -> None:
    _print_line("ms", list(workers))
    _print_line("load s", [f"{worker.load_seconds:.2f}" for worker in workers.values()])
    _print_line("load MiB", [f"{worker.load_mib:.0f}" for worker in workers.values()])


def print_row(query: str, row: dict[str, Cell], engines: list[str]) -> None:
    cells = (row.get(engine, "-") for engine in engines)
    _print_line(query, [cell.partition(":")[0] if isinstance(cell, str) else f"{cell:.3f}" for cell in cells])


def _print_line(heading: str, cells: list[str]) -> None:
    print(f"{heading:10}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def print_speedups(table: Table, own: str) -> None:
    """For each group of queries, the time of the fastest peer on each query over ours."""
    groups: dict[str, dict[str, float]] = defaultdict(dict)
    for query, row in table.items():
        peers = [cell for engine, cell in row.items() if not is_ours(engine) and isinstance(cell, float)]
        if peers and (ours := row.get(own)) is not None:
            groups[query.rstrip(string.digits)][query] = min(peers) / ours if isinstance(ours, float) else 0
    for group, ratios in groups.items():
        worst = min(ratios, key=ratios.__getitem__)
        if ratios[worst] == 0:
            print(f"{own}, {group}: no comparison, since we have no right answer to {worst}")
            continue
        mean = statistics.geometric_mean(ratios.values())
        speed = f"{mean:.2f}x the speed of the fastest peer (geometric mean)"
        print(f"{own}, {group}: {speed}; worst {worst}, {ratios[worst]:.2f}x")


def print_our_faults(table: Table) -> bool:
    """True if every answer of ours is right."""
    cells = [(query, engine, cell) for query, row in table.items() for engine, cell in row.items()]
    faults = [
        f"{engine} on {query}: {cell}" for query, engine, cell in cells if is_ours(engine) and isinstance(cell, str)
    ]
    for fault in faults:
        print(fault)
    return not faults

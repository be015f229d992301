"""Runs a workload across worker processes on loopback, and prints what they exchange."""

import itertools
import json
import os
import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from .answers import Rows, digest
from .worker import peak_mib
from .workload import Parameters, Query, Workload


class Cluster:
    def __init__(self, program: Path, graph: Path, size: int, timeout: float, cleanup: ExitStack) -> None:
        urls, self.workers = [], []
        for _ in range(size):
            start = [str(program), "worker", "--listen", "127.0.0.1:0"]
            worker = cleanup.enter_context(subprocess.Popen(start, stderr=subprocess.PIPE, text=True))
            cleanup.callback(worker.kill)
            assert worker.stderr
            urls.append(worker.stderr.readline().removeprefix("Listening on ").strip())
            self.workers.append(worker)
        options = ["--format=json", f"--timeout={timeout}", f"--workers={','.join(urls)}"]
        self.command = [str(program), "query", str(graph / "graph.toml"), *options]

    def run(self, text: str, parameters: Parameters) -> Rows:
        values = [f"--param={name}={json.dumps(value)}" for name, value in parameters.items()]
        done = subprocess.run([*self.command, *values, "--", text], capture_output=True, text=True, check=False)
        if done.returncode:
            raise ValueError(done.stderr.strip())
        rows: Rows = json.loads(done.stdout)["rows"]
        return rows

    def stop(self) -> float:
        """Gives the peak memory of the largest worker, in MiB."""
        for worker in self.workers:
            worker.kill()
        return max(peak_mib(os.wait4(worker.pid, 0)[2]) for worker in self.workers)


def report(workload: Workload, program: Path, sizes: list[int], timeout: float) -> bool:
    """True if every query ran, and gave the answer if one is known."""
    measures = f"{'seconds':>9}{'rows sent':>14}{'bytes sent':>16}{'peak MiB':>10}  rows scanned by each"
    print(f"{'query':10}{'workers':>8}{measures}")
    outcomes = []
    for size, query in itertools.product(sizes, workload.queries):
        with ExitStack() as cleanup:
            cluster = Cluster(program, workload.graph, size, timeout, cleanup)
            try:
                line, is_right = _measure(cluster, query, workload.text(query, ("{}.cypher",)) or ""), True
            except ValueError as error:
                line, is_right = f"  {error}", False
        print(f"{query.name:10}{size:8}{line}", flush=True)
        outcomes.append(is_right)
    return all(outcomes)


def _measure(cluster: Cluster, query: Query, text: str) -> str:
    """The time is the mean over the parameter sets. The counts are those of the first."""
    start = time.perf_counter()
    results = [cluster.run(text, parameters) for parameters in query.parameter_sets]
    seconds = (time.perf_counter() - start) / len(results)
    if query.answer not in (None, digest(query.name, results)):
        raise ValueError("wrong")
    lines = "\n".join(str(cell) for [cell] in cluster.run(f"PROFILE {text}", query.parameter_sets[0])).splitlines()
    totals = "\n".join(line for line in lines if line.lstrip().startswith(("Worker ", "Coordinator:")))
    rows, size, scanned = (
        [int(count) for count in re.findall(rf"{name}=(\d+)", totals)]
        for name in ("received_rows", "received_bytes", "scanned_rows")
    )
    shares = " ".join(f"{count:,}" for count in scanned)
    return f"{seconds:9.2f}{sum(rows):14,}{sum(size):16,}{cluster.stop():10.0f}  {shares}"

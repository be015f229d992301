"""Keeps an engine in a process of its own, so that a crash or a hang costs one cell of the table."""

import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

from .answers import Measurement, digest
from .engines import ENGINES, Engine
from .workload import Query

MOST_ROUNDS = 7
# No further round starts after this long.
SECONDS_PER_QUERY = 3
SECONDS_TO_LOAD = 1800


class EngineError(Exception):
    """An engine could not load the graph."""


class Worker:
    def __init__(self, name: str, graph: Path, scratch: Path) -> None:
        self.name, self.graph, self.scratch = name, graph, scratch
        self.load_seconds, self.load_mib = self._start()

    def ask(self, query: Query, text: str, timeout: float) -> Measurement | str:
        if not self.process.is_alive():
            self._start()
        self.pipe.send((query, text))
        reply = self._receive(timeout)
        assert isinstance(reply, Measurement | str)
        return reply

    def close(self) -> None:
        self.process.kill()
        self.process.join()

    def _start(self) -> tuple[float, float]:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        arguments = (self.name, self.graph, Path(tempfile.mkdtemp(dir=self.scratch)), theirs)
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()
        reply = self._receive(SECONDS_TO_LOAD)
        if not isinstance(reply, tuple):
            self.close()
            raise EngineError(f"{self.name} cannot load {self.graph} ({reply}). Choose other --engines")
        return reply

    def _receive(self, timeout: float) -> object:
        try:
            if self.pipe.poll(timeout):
                return self.pipe.recv()
            fault = "timeout"
        except EOFError:
            fault = "crash"
        self.close()
        return fault


def peak_mib(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _serve(name: str, graph: Path, scratch: Path, pipe: Connection) -> None:
    # NeuG's log would bury the table.
    os.environ.setdefault("GLOG_minloglevel", "3")
    try:
        __import__(ENGINES[name].module)
        start = time.perf_counter()
        engine = ENGINES[name](graph, scratch)
    except Exception as error:
        pipe.send(f"error: {error}")
        return
    pipe.send((time.perf_counter() - start, peak_mib(resource.getrusage(resource.RUSAGE_SELF))))
    while True:
        query, text = pipe.recv()
        try:
            pipe.send(_measure(engine, query, text))
        except Exception as error:
            pipe.send(f"error: {error}")


def _measure(engine: Engine, query: Query, text: str) -> Measurement:
    """The mean, over the parameter sets, of the median of the timed rounds. An untimed round gives the answer."""
    answer = digest(query.name, [engine.rows(engine.run(text, parameters)) for parameters in query.parameter_sets])
    times: list[list[float]] = [[] for _ in query.parameter_sets]
    began = time.perf_counter()
    while len(times[0]) < MOST_ROUNDS and time.perf_counter() - began < SECONDS_PER_QUERY:
        for parameters, seen in zip(query.parameter_sets, times, strict=True):
            start = time.perf_counter()
            engine.run(text, parameters)
            seen.append(time.perf_counter() - start)
    return Measurement(1e3 * statistics.mean(map(statistics.median, times)), answer)

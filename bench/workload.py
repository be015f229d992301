"""Reads a workload's folder."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .answers import digest

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Query:
    name: str
    parameter_sets: list[Parameters]
    answer: str | None


@dataclass(frozen=True)
class Workload:
    folder: Path
    graph: Path
    queries: list[Query]

    @staticmethod
    def read(folder: Path, graph: Path | None, only: re.Pattern[str]) -> "Workload":
        cases = json.loads((folder / "cases.json").read_text(encoding="utf-8"))
        own_graph = _find_graph(folder)
        graph = _find_graph(graph) if graph else own_graph
        if graph == own_graph:
            answered = {name: sets for name, sets in cases.items() if all("rows" in one for one in sets)}
            answers = {name: digest(name, [one["rows"] for one in sets]) for name, sets in answered.items()}
        else:
            path = graph / "answers.json"
            answers = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        names = [name for name in cases if only.fullmatch(name)]
        if not names:
            raise ValueError(f"no query is named `{only.pattern}`; there are {', '.join(cases)}")
        for name in names:
            if not (path := folder / "queries" / f"{name}.cypher").exists():
                raise ValueError(f"cases.json names {name}, but there is no {path}")
        queries = [Query(name, [one["params"] for one in cases[name]], answers.get(name)) for name in names]
        return Workload(folder, graph, queries)

    def text(self, query: Query, patterns: tuple[str, ...]) -> str | None:
        """The first of an engine's files that exists."""
        paths = (self.folder / "queries" / pattern.format(query.name) for pattern in patterns)
        return next((path.read_text(encoding="utf-8") for path in paths if path.exists()), None)


def _find_graph(folder: Path) -> Path:
    manifests = list(folder.glob("graph.toml")) or list(folder.glob("*/graph.toml"))
    if len(manifests) != 1:
        raise ValueError(f"{folder}, or one folder in it, must hold a graph.toml; found {len(manifests)}")
    return manifests[0].parent.resolve()

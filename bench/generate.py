"""Writes our own workload: a seeded package registry in which a few packages and developers draw most links."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

QUERIES = Path(__file__).parent / "queries"
SMALLEST_SCALE = 0.001
PARAMETER_SETS = 8
DAYS = 3650
TOPICS = 400
ENDS = {
    "follows": ("Developer", "Developer"),
    "stars": ("Developer", "Package"),
    "maintains": ("Developer", "Package"),
    "requires": ("Package", "Package"),
    "covers": ("Package", "Topic"),
}


class Registry:
    """Makes the tables. A node's rank is its age, and older nodes are the more popular ones."""

    def __init__(self, scale: float, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.sizes = {"Developer": int(100_000 * scale), "Package": int(200_000 * scale), "Topic": TOPICS}
        # Keys are sparse, and say nothing of a node's rank.
        self.keys = {label: self.random.permutation(size) * 7919 + 13 for label, size in self.sizes.items()}

    def nodes(self, label: str) -> Any:
        keys = np.sort(self.keys[label])
        names = [f"{label.lower()}-{key:x}" for key in keys]
        return pa.table({"id": keys, "name": names, "since": self.random.integers(DAYS, size=len(keys))})

    def relationships(self, name: str) -> Any:
        source, target = ENDS[name]
        ranks = np.stack(self._ranks(name), axis=1)
        ranks = np.unique(ranks[ranks[:, 0] != ranks[:, 1]] if source == target else ranks, axis=0)
        ranks = self.random.permutation(ranks)
        ends = {"src": self.keys[source][ranks[:, 0]], "dst": self.keys[target][ranks[:, 1]]}
        return pa.table({**ends, "since": self.random.integers(DAYS, size=len(ranks))})

    def parameters(self) -> dict[str, int]:
        developer, other = self._popular(self.sizes["Developer"], 2, skew=1.5)
        package = self._popular(self.sizes["Package"], 1, skew=3)[0]
        return {
            "developer": int(self.keys["Developer"][developer]),
            "other": int(self.keys["Developer"][other]),
            "package": int(self.keys["Package"][package]),
            "before": int(self.random.integers(DAYS // 2, DAYS)),
        }

    def _ranks(self, name: str) -> tuple[Any, Any]:
        developers, packages = self.sizes["Developer"], self.sizes["Package"]
        if name == "follows":
            sources = self._popular(developers, 10 * developers, skew=1.5)
            # Half of them stay among contemporaries, which closes triangles.
            near = (sources + self.random.integers(-20, 21, len(sources))) % developers
            far = self._popular(developers, len(sources), skew=3)
            return sources, np.where(self.random.random(len(sources)) < 0.5, near, far)
        if name == "stars":
            return self._popular(developers, 15 * developers, skew=1.5), self._popular(
                packages, 15 * developers, skew=3
            )
        if name == "maintains":
            return self._popular(developers, 2 * packages, skew=2), np.arange(2 * packages) % packages
        if name == "requires":
            # A package requires only older ones, so there is no cycle.
            sources = self.random.integers(packages, size=5 * packages)
            return sources, self._popular(sources, len(sources), skew=3)
        return self.random.integers(packages, size=2 * packages), self._popular(TOPICS, 2 * packages, skew=2)

    def _popular(self, below: Any, count: int, skew: float) -> Any:
        """Ranks that follow a power law."""
        return (below * self.random.random(count) ** skew).astype(np.int64)


def write_workload(folder: Path, scale: float, seed: int) -> None:
    registry = Registry(scale, seed)
    shutil.copytree(QUERIES, folder / "queries")
    manifest = []
    for label in registry.sizes:
        pq.write_table(registry.nodes(label), folder / f"{label}.parquet")
        manifest += ["[[nodes]]", f'name = "{label}"', f'path = "{label}.parquet"', 'key = "id"']
    for name, (source, target) in ENDS.items():
        pq.write_table(registry.relationships(name), folder / f"{name}.parquet")
        manifest += ["[[relationships]]", f'name = "{name}"', f'path = "{name}.parquet"']
        manifest += [f'source = {{ table = "{source}", column = "src" }}']
        manifest += [f'target = {{ table = "{target}", column = "dst" }}']
    (folder / "graph.toml").write_text("\n".join(manifest), encoding="utf-8")
    drawn = [registry.parameters() for _ in range(PARAMETER_SETS)]
    cases = {}
    for path in sorted(QUERIES.glob("*.cypher")):
        used = [name for name in drawn[0] if f"${name}" in path.read_text(encoding="utf-8")]
        cases[path.stem] = [{"params": {name: one[name] for name in used}} for one in drawn[: None if used else 1]]
    (folder / "cases.json").write_text(json.dumps(cases), encoding="utf-8")

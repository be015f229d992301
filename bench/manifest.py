"""Reads and writes a graph.toml."""

import json
import tomllib
from pathlib import Path
from typing import Any

Table = dict[str, Any]


def read_tables(graph: Path) -> tuple[list[Table], list[Table]]:
    """The node tables and the relationship tables, with whole paths."""
    manifest = tomllib.loads((graph / "graph.toml").read_text(encoding="utf-8"))
    for table in manifest["nodes"] + manifest["relationships"]:
        table["path"] = str(graph / table["path"])
    return manifest["nodes"], manifest["relationships"]


def write_tables(path: Path, nodes: list[Table], relationships: list[Table]) -> Path:
    path.write_text(f"nodes = {_toml(nodes)}\nrelationships = {_toml(relationships)}\n", encoding="utf-8")
    return path


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)

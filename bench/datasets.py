"""Copies a graph into Lance datasets, and times a refresh of them. Only the process that does so imports Lance."""

import statistics
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from .manifest import Table, read_tables, write_tables

APPENDS = 7


def copy_graph(graph: Path, folder: Path) -> Path:
    """lance-csr needs columns in lower case. Our properties keep their names, so both read the same datasets."""
    import lance

    folder.mkdir()
    nodes, relationships = read_tables(graph)
    for number, table in enumerate(nodes + relationships):
        rows = pq.read_table(table["path"])
        ends = [table[end] for end in ("source", "target") if end in table]
        listed = table.get("properties", [c for c in rows.column_names if c not in [end["column"] for end in ends]])
        named = listed if isinstance(listed, dict) else {column: column for column in listed}
        table["properties"] = {name: column.lower() for name, column in named.items()}
        for holder in [table, *ends]:
            holder |= {key: holder[key].lower() for key in {"key", "column", "label_column", "type_column"} & {*holder}}
        table["path"] = f"{number}.lance"
        lance.write_dataset(rows.rename_columns([name.lower() for name in rows.column_names]), folder / table["path"])
    write_tables(folder / "graph.toml", nodes, relationships)
    return folder


def time_refresh(folder: Path) -> str:
    """Appends 1% to the largest relationship table, again and again. Each time includes one hop over that table."""
    import lance
    from datafusion_cypher import Graph

    nodes, relationships = read_tables(folder)
    table = max(relationships, key=lambda table: lance.dataset(table["path"]).count_rows())
    source, target = (next(n for n in nodes if n["name"] == table[end]["table"]) for end in ("source", "target"))
    alone = write_tables(folder / "alone.toml", [source] if source is target else [source, target], [table])
    pattern = f"(a:`{_label(source)}`)-[:`{table.get('type', table['name'])}`]->(:`{_label(target)}`)"
    rows, random = lance.dataset(table["path"]).to_table(), np.random.default_rng(0)
    hop = f"MATCH {pattern} WHERE a.`{source['key']}` = $key RETURN count(*)"
    key = {"key": rows[table["source"]["column"]][0].as_py()}
    graph = Graph.open(folder / "graph.toml")
    graph.warm()
    times = []
    for _ in range(APPENDS):
        lance.write_dataset(rows.take(random.integers(len(rows), size=len(rows) // 100)), table["path"], mode="append")
        start = time.perf_counter()
        graph.refresh()
        graph.execute(hop, key)
        refreshed = time.perf_counter()
        new = Graph.open(alone)
        for end in (source, target):
            new.execute(f"MATCH (n:`{_label(end)}`) WHERE n.`{end['key']}` = $key RETURN count(*)", key)
        keyed = time.perf_counter()
        new.execute(hop, key)
        times.append((refreshed - start, time.perf_counter() - keyed, time.perf_counter() - refreshed))
        count = f"MATCH {pattern} RETURN count(*)"
        if graph.execute(count).rows() != new.execute(count).rows():
            raise ValueError(f"after a refresh, the answer to `{count}` is wrong")
        del new
    refresh, adjacency, anew = (1e3 * statistics.median(column) for column in zip(*times, strict=True))
    return (
        f"refresh after appending 1% to {table['name']} ({len(rows):,} rows): {refresh:.1f} ms. "
        f"Indexing it anew: {adjacency:.1f} ms ({adjacency / refresh:.1f}x); "
        f"with opening and its nodes' keys: {anew:.1f} ms ({anew / refresh:.1f}x)"
    )


def _label(table: Table) -> str:
    return str(table.get("labels", [table["name"]])[0])

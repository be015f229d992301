"""Each engine behind one interface. Only the process that runs an engine imports it."""

import functools
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import pyarrow.csv
import pyarrow.parquet as pq

from .answers import Rows
from .manifest import Table, read_tables
from .workload import Parameters

# The SQL texts of the workload derived from SNB read these unions, which LSQB also builds at load time.
SQL_UNIONS = {
    "messageHasTag": ("postHasTag", "commentHasTag"),
    "messageHasCreator": ("postHasCreator", "commentHasCreator"),
    "messageLikes": ("likePost", "likeComment"),
    "replyOf": ("replyOfPost", "replyOfComment"),
}


class Engine(ABC):
    module: ClassVar[str]
    # Where its text of a query may be, in the order of preference.
    texts: ClassVar[tuple[str, ...]] = ("{}.cypher",)

    @abstractmethod
    def __init__(self, graph: Path, scratch: Path) -> None:
        """Loads the graph."""

    @abstractmethod
    def run(self, text: str, parameters: Parameters) -> Any:
        """Returns once the whole result exists."""

    def rows(self, result: Any) -> Rows:
        """Converts a result, outside the timing."""
        return [list(row) for row in zip(*(column.to_pylist() for column in result.columns), strict=True)]


class Ours(Engine):
    module = "datafusion_cypher"
    index = True
    warm = True

    def __init__(self, graph: Path, scratch: Path) -> None:
        from datafusion_cypher import Graph

        self.graph = Graph.open(graph / "graph.toml", index=self.index)
        if self.warm:
            self.graph.warm()

    def run(self, text: str, parameters: Parameters) -> Any:
        return self.graph.execute(text, parameters)

    def rows(self, result: Any) -> Rows:
        return [list(row) for row in result.rows()]


class OursWithJoins(Ours):
    index = False


class OursLazily(Ours):
    warm = False


class LanceCsr(Engine):
    module = "lance_csr"
    texts = ("lance-csr/{}.cypher", "{}.cypher")

    def __init__(self, graph: Path, scratch: Path) -> None:
        from lance_csr import CypherEngine, GraphConfig  # type: ignore[import-not-found]

        nodes, relationships = read_tables(graph)
        config = GraphConfig.builder()
        for table in nodes:
            config = config.node_table(table["name"], table["key"].lower())
        for table in relationships:
            ends = (table["source"], table["target"])
            config = config.rel_table(table["name"], *(e["table"] for e in ends), *(e["column"].lower() for e in ends))
        data = {table["name"]: _for_lance_csr(table["path"]) for table in nodes + relationships}
        self.engine = CypherEngine(config.build(), data, use_csr=True)

    def run(self, text: str, parameters: Parameters) -> Any:
        return self.engine.execute(text, parameters)


class Ladybug(Engine):
    module = "ladybug"
    texts = ("ladybug/{}.cypher", "{}.cypher")

    def __init__(self, graph: Path, scratch: Path) -> None:
        import ladybug  # type: ignore[import-not-found]

        types = {"int64": "INT64", "string": "STRING", "date32[day]": "DATE", "list<element: string>": "STRING[]"}
        self.database = ladybug.Database(str(scratch / "db"), buffer_pool_size=6 << 30)
        self.connection = ladybug.Connection(self.database)
        nodes, relationships = read_tables(graph)
        for table in nodes + relationships:
            self.connection.execute(_create_table(table, pq.read_schema(table["path"]), types))
            self.connection.execute(f"COPY {_name(table['name'])} FROM {_string(table['path'])}")

    def run(self, text: str, parameters: Parameters) -> Any:
        return self.connection.execute(text, parameters).get_as_arrow()


class NeuG(Engine):
    module = "neug"
    texts = Ladybug.texts

    def __init__(self, graph: Path, scratch: Path) -> None:
        import neug  # type: ignore[import-not-found]

        types = {"int64": "INT64", "string": "VARCHAR(2100)", "date32[day]": "DATE"}
        self.database = neug.Database(str(scratch / "db"), checkpoint_on_close=False)
        self.connection = self.database.connect()
        nodes, relationships = read_tables(graph)
        for table in nodes + relationships:
            rows = pq.read_table(table["path"])
            rows = rows.select([field.name for field in rows.schema if str(field.type) in types])
            pyarrow.csv.write_csv(rows, path := str(scratch / "table.csv"))
            self.connection.execute(_create_table(table, rows.schema, types))
            self.connection.execute(f"COPY {_name(table['name'])} FROM {_string(path)} (header=true, delim=',')")

    def run(self, text: str, parameters: Parameters) -> Any:
        return self.connection.execute(_without_coalesce(text), "read", parameters)

    def rows(self, result: Any) -> Rows:
        return [list(row) for row in result]


class DuckDb(Engine):
    module = "duckdb"
    texts = ("sql/{}.sql",)

    def __init__(self, graph: Path, scratch: Path) -> None:
        import duckdb

        self.connection = duckdb.connect(config={"memory_limit": "6GB", "temp_directory": str(scratch)})
        self.connection.execute("SET enable_progress_bar = false")
        nodes, relationships = read_tables(graph)
        for table in nodes + relationships:
            self.connection.read_parquet(table["path"]).create('"' + table["name"].replace('"', '""') + '"')
        names = {table["name"] for table in relationships}
        if "knows" in names:
            self.connection.execute(
                "CREATE TABLE friends AS SELECT src, dst FROM knows UNION ALL SELECT dst, src FROM knows"
            )
        for name, (first, second) in SQL_UNIONS.items():
            if {first, second} <= names:
                self.connection.execute(f"CREATE TABLE {name} AS FROM {first} UNION ALL FROM {second}")

    def run(self, text: str, parameters: Parameters) -> Any:
        return self.connection.sql(text, params=parameters).to_arrow_table()


ENGINES: dict[str, type[Engine]] = {
    "ours": Ours,
    "ours-joins": OursWithJoins,
    "ours-lazy": OursLazily,
    "lance-csr": LanceCsr,
    "ladybug": Ladybug,
    "neug": NeuG,
    "duckdb": DuckDb,
}


def _for_lance_csr(path: str) -> Any:
    if path.endswith(".lance"):
        import lance

        return lance.dataset(path)
    rows = pq.read_table(path)
    return rows.rename_columns([name.lower() for name in rows.column_names])


def _create_table(table: Table, schema: Any, types: dict[str, str]) -> str:
    """The statement that Ladybug and NeuG share. A relationship's first two columns are its ends."""
    columns = [f"{_name(field.name)} {types[str(field.type)]}" for field in schema]
    if "source" not in table:
        return f"CREATE NODE TABLE {_name(table['name'])}({', '.join(columns)}, PRIMARY KEY({_name(table['key'])}))"
    ends = f"FROM {_name(table['source']['table'])} TO {_name(table['target']['table'])}"
    return f"CREATE REL TABLE {_name(table['name'])}({', '.join([ends, *columns[2:]])})"


def _name(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


@functools.cache
def _without_coalesce(text: str) -> str:
    """NeuG has no coalesce, and loads a null string as an empty one."""
    return re.sub(r"coalesce\(([\w.]+), ([\w.]+)\)", r"CASE WHEN \1 IS NULL OR \1 = '' THEN \2 ELSE \1 END", text)

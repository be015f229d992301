import os
from collections.abc import Callable, ItemsView, Iterable, Mapping, Sequence, ValuesView
from typing import Any, Protocol, TypeAlias, TypedDict, final, type_check_only

import networkx
import pandas
import polars
import pyarrow
from typing_extensions import NotRequired, Unpack

__all__ = [
    "CypherError",
    "Duration",
    "Graph",
    "NamedTable",
    "Node",
    "NodeTable",
    "Path",
    "Point",
    "Procedure",
    "QueryResult",
    "Relationship",
    "RelationshipTable",
    "ScalarFunction",
    "Schema",
    "Server",
    "Subgraph",
    "__version__",
    "scalar_functions",
]
__version__: str

@type_check_only
class _ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None, /) -> object: ...

@type_check_only
class _LanceDataset(Protocol):
    @property
    def uri(self) -> str: ...
    @property
    def version(self) -> int: ...

@type_check_only
class _DeltaTable(Protocol):
    @property
    def table_uri(self) -> str: ...
    def version(self) -> int: ...

@type_check_only
class _IcebergTable(Protocol):
    @property
    def metadata_location(self) -> str: ...

@type_check_only
class _ArrowDataset(Protocol):
    def to_table(self) -> _ArrowStream: ...

@type_check_only
class _EndpointKeys(TypedDict):
    table: _Names
    column: _Names
    references: NotRequired[_Names | None]
    table_column: NotRequired[str | None]

@type_check_only
class _ReadOptions(TypedDict, total=False):
    sql: str | None
    format: str | None
    version: int | None
    storage_options: dict[str, str] | None
    delimiter: str | None
    quote: str | None
    comment: str | None
    encoding: str | None
    header: bool | None
    columns: Sequence[str] | None
    null_padding: bool | None
    nulls: Sequence[str] | None
    column_nulls: dict[str, list[str]] | None
    types: dict[str, str] | None
    list_delimiter: str | None
    member: str | None
    position_column: str | None

_Versioned: TypeAlias = _LanceDataset | _DeltaTable | _IcebergTable
_TableData: TypeAlias = str | os.PathLike[str] | _Versioned | _ArrowStream | _ArrowDataset | polars.LazyFrame
_Names: TypeAlias = str | Sequence[str]
_Endpoint: TypeAlias = tuple[_Names, _Names] | _EndpointKeys
_Properties: TypeAlias = Sequence[str] | dict[str, str]
_Params: TypeAlias = Mapping[str, object]

class CypherError(Exception):
    """A query or a table is at fault."""

    kind: str
    """The class of the error, such as "SyntaxError" or "Timeout"."""
    code: str
    """The detail, such as "UndefinedVariable"."""
    span: tuple[int, int] | None
    """The start and the end of the characters of the query that are at fault."""

@final
class Graph:
    """A graph over tables, which answers Cypher queries. Several threads may query it at once."""

    def __new__(
        cls,
        nodes: Sequence[NodeTable] = ...,
        relationships: Sequence[RelationshipTable] = ...,
        *,
        tables: Sequence[NamedTable] = ...,
        index: bool = True,
        memory_limit: int | str | None = None,
        threads: int | None = None,
        strict: bool = False,
        workers: _Names | None = None,
        index_dir: str | os.PathLike[str] | None = None,
        procedures: Sequence[Procedure] = ...,
    ) -> Graph: ...
    @staticmethod
    def open(
        path: str | os.PathLike[str],
        index: bool = True,
        memory_limit: int | str | None = None,
        threads: int | None = None,
        *,
        strict: bool = False,
        workers: _Names | None = None,
        index_dir: str | os.PathLike[str] | None = None,
        procedures: Sequence[Procedure] = ...,
    ) -> Graph:
        """Open the graph that a graph.toml describes. `memory_limit` is in bytes, or a size such as "2GB"."""

    def execute(self, query: str, params: _Params | None = None, timeout: float | None = None) -> QueryResult:
        """Run a query to its end. `timeout` is in seconds."""

    def stream(
        self, query: str, params: _Params | None = None, timeout: float | None = None
    ) -> pyarrow.RecordBatchReader:
        """Compute rows as they are read. `timeout` covers every batch."""

    def explain(self, query: str, params: _Params | None = None, analyze: bool = False) -> str:
        """Return the plan. With `analyze` the query runs, and each operator shows its rows and time."""

    def sql(self, query: str, params: _Params | None = None, timeout: float | None = None) -> QueryResult:
        """Run read-only SQL over the tables. `cypher('...')` in a FROM clause is a Cypher query's result."""

    def serve(self, listen: str = "127.0.0.1:0", *, token: str | None = None, timeout: float | None = None) -> Server:
        """Start a read-only Bolt server in the background. The password is `token`, or else $DFCYPHER_TOKEN."""

    def warm(self) -> None:
        """Build every index and load every column now, instead of on first use."""

    def store_index(self) -> dict[str, int]:
        """Move to the latest data, and store its index. Return the files "written" and "kept", and their "bytes"."""

    def check(self) -> list[str]:
        """Read all keys and endpoints, and return warnings. A null or duplicate key raises CypherError."""

    def refresh(self) -> None:
        """Move to the latest data, for the queries that start afterwards. If this fails, nothing changes."""

    def versions(self) -> dict[str, int]:
        """Return the version that each Lance, Delta or Iceberg table is at, by the table's name."""

    def schema(self) -> Schema:
        """Describe the labels, relationship types and properties."""

    def cache_stats(self) -> dict[str, int]:
        """Return the plan cache's "hits", "misses" and "entries"."""

@final
class Server:
    """A Bolt server that runs in the background until it is closed or garbage-collected."""

    @property
    def url(self) -> str:
        """What a Neo4j driver connects to."""

    def close(self) -> None:
        """Close every connection, and stop their queries."""

    def __enter__(self) -> Server: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class NodeTable:
    """A table whose rows are nodes. The keywords are those of graph.toml.

    Without `data` or `sql`, the nodes are the distinct values of the endpoints that name the table.
    """

    def __new__(
        cls,
        name: str,
        data: _TableData | None = None,
        key: _Names | None = None,
        *,
        labels: Sequence[str] | None = None,
        label_column: str | None = None,
        properties: _Properties | None = None,
        indexes: Sequence[dict[str, _Names | bool]] | None = None,
        **options: Unpack[_ReadOptions],
    ) -> NodeTable: ...

@final
class RelationshipTable:
    """A table whose rows are relationships. `source` and `target` each name a node table, then a column of `data`."""

    def __new__(
        cls,
        name: str,
        data: _TableData | None = None,
        source: _Endpoint | None = None,
        target: _Endpoint | None = None,
        *,
        type: str | None = None,
        type_column: str | None = None,
        key: str | None = None,
        properties: _Properties | None = None,
        **options: Unpack[_ReadOptions],
    ) -> RelationshipTable: ...

@final
class NamedTable:
    """A table that views and SQL queries read by its name."""

    def __new__(cls, name: str, data: _TableData | None = None, **options: Unpack[_ReadOptions]) -> NamedTable: ...

@final
class QueryResult:
    """The rows of a finished query."""

    @property
    def columns(self) -> list[str]: ...
    @property
    def warnings(self) -> list[str]:
        """What looks mistaken in the query, such as a label that the graph does not have."""

    def rows(self) -> list[tuple[Any, ...]]:
        """Return Python values. Each keeps its own type, even in a column of mixed types."""

    def to_json(self) -> str:
        """Return the text `{"columns": [...], "rows": [[...], ...]}`."""

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return a dict for each row, with the values of `to_json()`, which `json.dumps` takes."""

    def to_networkx(self) -> networkx.MultiDiGraph:
        """Return the nodes, relationships and paths anywhere in the rows. Nodes and edges are keyed by their ids."""

    def to_html(self) -> str:
        """Return an offline page that draws the nodes, relationships and paths beside the table."""

    def to_arrow(self) -> pyarrow.Table:
        """Return an Arrow table. Values of mixed types become strings."""

    def to_pandas(self) -> pandas.DataFrame: ...
    def to_polars(self) -> polars.DataFrame: ...
    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...
    def __len__(self) -> int: ...
    def _repr_html_(self) -> str: ...

@type_check_only
class _Nodes(TypedDict):
    table: str
    labels: list[str]
    column_labels: list[str]
    key: str
    properties: dict[str, str]
    rows: int

@type_check_only
class _Relationships(TypedDict):
    table: str
    type: str
    source: str
    target: str
    properties: dict[str, str]
    rows: int

@final
class Schema:
    """A graph's labels, relationship types and properties. `str()` gives compact text for a prompt."""

    @property
    def nodes(self) -> list[_Nodes]: ...
    @property
    def relationships(self) -> list[_Relationships]: ...
    def to_html(self) -> str:
        """Return an offline page that draws the schema."""

    def __eq__(self, other: object, /) -> bool: ...
    def _repr_html_(self) -> str: ...

@final
class Node:
    """A node. `node["name"]` is one of its properties."""

    @property
    def id(self) -> str: ...
    @property
    def labels(self) -> list[str]: ...
    @property
    def properties(self) -> dict[str, Any]: ...
    def keys(self) -> list[str]: ...
    def values(self) -> ValuesView[Any]: ...
    def items(self) -> ItemsView[str, Any]: ...
    def get(self, name: str, default: Any = None) -> Any: ...
    def __getitem__(self, name: str, /) -> Any: ...
    def __contains__(self, name: str, /) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Relationship:
    """A relationship. `start` and `end` are the ids of its nodes."""

    @property
    def id(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def start(self) -> str: ...
    @property
    def end(self) -> str: ...
    @property
    def properties(self) -> dict[str, Any]: ...
    def keys(self) -> list[str]: ...
    def values(self) -> ValuesView[Any]: ...
    def items(self) -> ItemsView[str, Any]: ...
    def get(self, name: str, default: Any = None) -> Any: ...
    def __getitem__(self, name: str, /) -> Any: ...
    def __contains__(self, name: str, /) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Path:
    """Nodes, and the relationships between them."""

    @property
    def nodes(self) -> list[Node]: ...
    @property
    def relationships(self) -> list[Relationship]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Duration:
    """An amount of time that a `timedelta` cannot hold, such as one with months or nanoseconds."""

    def __new__(cls, months: int = 0, days: int = 0, seconds: int = 0, nanoseconds: int = 0) -> Duration: ...
    @property
    def months(self) -> int: ...
    @property
    def days(self) -> int: ...
    @property
    def seconds(self) -> int: ...
    @property
    def nanoseconds(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Point:
    """A place: x, y and maybe z (SRID 7203, 9157), or longitude, latitude and maybe height (SRID 4326, 4979)."""

    def __new__(cls, srid: int, coordinates: Sequence[float]) -> Point: ...
    @property
    def srid(self) -> int: ...
    @property
    def coordinates(self) -> tuple[float, ...]: ...
    @property
    def x(self) -> float: ...
    @property
    def y(self) -> float: ...
    @property
    def z(self) -> float | None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class ScalarFunction:
    """A function that `datafusion.udf()` takes."""

    @property
    def name(self) -> str: ...
    def __datafusion_scalar_udf__(self) -> object: ...

def _run_command(arguments: Sequence[str]) -> int: ...
def scalar_functions() -> list[ScalarFunction]:
    """Returns Cypher's scalar functions, sorted by their SQL names, for datafusion-python 54."""

@final
class Procedure:
    """A Python function for `CALL`, whose rows are asked for only as the query needs them.

    It gets a Subgraph, unless `reads_graph` is false, and then the inputs. It gives a tuple for each row.
    """

    def __new__(
        cls,
        name: str,
        function: Callable[..., Iterable[Sequence[object]]],
        *,
        outputs: dict[str, str],
        inputs: dict[str, str] | None = None,
        reads_graph: bool = True,
    ) -> Procedure: ...

@final
class Subgraph:
    """The nodes and relationships that a call has chosen. Nodes are the integers from 0 up to `len(graph)`."""

    def __len__(self) -> int: ...
    def neighbours(self, node: int) -> list[tuple[int, float]]:
        """Return the other end and the weight of each relationship that leads from a node."""

    def relationships(self) -> pyarrow.RecordBatch:
        """Return all of those, as `source`, `target` and `weight`."""

    def warn(self, message: str) -> None:
        """Add a warning to the query's result."""

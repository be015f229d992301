"""Cypher graph queries over Arrow, Parquet, CSV and data frames."""

from ._native import (
    CypherError,
    Duration,
    Graph,
    NamedTable,
    Node,
    NodeTable,
    Path,
    Point,
    QueryResult,
    Relationship,
    RelationshipTable,
    ScalarFunction,
    Schema,
    Server,
    __version__,
    scalar_functions,
)

__all__ = [
    "CypherError",
    "Duration",
    "Graph",
    "NamedTable",
    "Node",
    "NodeTable",
    "Path",
    "Point",
    "QueryResult",
    "Relationship",
    "RelationshipTable",
    "ScalarFunction",
    "Schema",
    "Server",
    "__version__",
    "scalar_functions",
]

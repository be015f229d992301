"""Cypher graph queries over Arrow, Parquet, CSV and data frames."""

from ._native import (
    CypherError,
    Duration,
    Graph,
    Node,
    NodeTable,
    Path,
    QueryResult,
    Relationship,
    RelationshipTable,
    Schema,
    __version__,
)

__all__ = [
    "CypherError",
    "Duration",
    "Graph",
    "Node",
    "NodeTable",
    "Path",
    "QueryResult",
    "Relationship",
    "RelationshipTable",
    "Schema",
    "__version__",
]

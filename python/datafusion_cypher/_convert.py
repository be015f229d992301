"""The conversions of a result that are simpler in Python."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ._native import Node, Path, QueryResult, Relationship


def to_dicts(result: QueryResult) -> list[dict[str, Any]]:
    document = json.loads(result.to_json())
    return [dict(zip(document["columns"], row, strict=True)) for row in document["rows"]]


def to_networkx(result: QueryResult) -> Any:
    import networkx

    graph = networkx.MultiDiGraph()
    for element in _elements(result.rows()):
        if isinstance(element, Node):
            graph.add_nodes_from([(element.id, _attributes(element, "labels", element.labels))])
        else:
            # Given apart, since a property may be called `key`.
            graph.add_edge(element.start, element.end, element.id)
            graph.edges[element.start, element.end, element.id].update(_attributes(element, "type", element.type))
    return graph


def _elements(values: Iterable[Any]) -> Iterator[Node | Relationship]:
    for value in values:
        if isinstance(value, Node | Relationship):
            yield value
        elif isinstance(value, Path):
            yield from value.nodes
            yield from value.relationships
        elif isinstance(value, list | tuple):
            yield from _elements(value)
        elif isinstance(value, dict):
            yield from _elements(value.values())


def _attributes(element: Node | Relationship, name: str, value: object) -> dict[str, Any]:
    """The properties and one more attribute. A property that has its name gets an underscore."""
    attributes = element.properties
    if name in attributes:
        free = name
        while free in attributes:
            free += "_"
        attributes[free] = attributes[name]
    return attributes | {name: value}

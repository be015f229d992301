"""Reduces results to digests, and decides which engines are right."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

Rows = list[list[Any]]
# Milliseconds for a right answer, or else what went wrong.
Cell = float | str

# Its lists are paths, and its sort key has ties. In other queries it is the order of collected lists that is open.
QUERY_WITH_TIED_PATHS = "ic14"


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    answer: str


def digest(query: str, results: list[Rows]) -> str:
    """One digest for the results of all of a query's parameter sets."""
    has_ties = query == QUERY_WITH_TIED_PATHS
    hashed = hashlib.sha256()
    for rows in results:
        cells = [[_as_text(cell, any_order=not has_ties) for cell in row] for row in rows]
        hashed.update(json.dumps(sorted(cells, key=str) if has_ties else cells).encode())
    return hashed.hexdigest()[:16]


def _as_text(value: Any, any_order: bool) -> Any:
    """Engines give the items of a mixed list different types, so values are compared as text."""
    if isinstance(value, list):
        items = [_as_text(item, any_order=False) for item in value]
        return sorted(items, key=str) if any_order else items
    return None if value is None else str(value)


def is_ours(engine: str) -> bool:
    return engine.startswith("ours")


def judge(replies: dict[str, Measurement | str], known: str | None) -> dict[str, Cell]:
    """Only a right answer gets its time."""
    right = known or _agreed(replies)
    wrong = "wrong" if right else "unconfirmed"
    return {
        engine: reply if isinstance(reply, str) else reply.milliseconds if reply.answer == right else wrong
        for engine, reply in replies.items()
    }


def _agreed(replies: dict[str, Measurement | str]) -> str | None:
    """The answer of more independent engines than any other, and of two at least. Our two ways count as one."""
    voters = defaultdict(set)
    for engine, reply in replies.items():
        if isinstance(reply, Measurement):
            voters[reply.answer].add("ours" if is_ours(engine) else engine)
    most = max(map(len, voters.values()), default=0)
    leaders = [answer for answer, engines in voters.items() if len(engines) == most]
    return leaders[0] if most >= 2 and len(leaders) == 1 else None

"""Finds the passages that fit a question, then the facts around them: the context for a language model's prompt.

python examples/graphrag/graphrag.py "Who casts the turbines?" --about "Orham Tide Works"
python examples/graphrag/graphrag.py "Who casts the turbines?" --walk
python examples/graphrag/graphrag.py --themes
"""

import argparse
import re
import tempfile
import zlib
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.csv

from datafusion_cypher import Graph, NodeTable, RelationshipTable

DIMENSIONS = 256

# Vectors find what is alike and words find what is named. Each search ranks its hits, and the ranks are added up.
HYBRID = """
CALL {
    CALL db.index.vector.queryNodes('embedding', 4, $vector) YIELD node, score
    WITH node ORDER BY score DESC RETURN collect(node) AS hits
    UNION ALL
    CALL db.index.fulltext.queryNodes('text', $question, {limit: 4}) YIELD node, score
    WITH node ORDER BY score DESC RETURN collect(node) AS hits
}
UNWIND range(0, size(hits) - 1) AS rank
WITH hits[rank] AS passage, sum(1.0 / (60 + rank)) AS score ORDER BY score DESC, passage.id LIMIT 2
"""

# Only the passages within one fact of an entity are searched.
AROUND_AN_ENTITY = """
MATCH (:Entity {name: $about})-[]-{0,1}(:Entity)<-[:MENTIONS]-(near:Passage)
WITH collect(DISTINCT near) AS candidates
CALL db.index.vector.queryNodes('embedding', 2, $vector, {among: candidates}) YIELD node AS passage, score
"""

# A random walk that restarts at the best hits also finds the passages that only share entities with them.
BY_A_WALK = """
CALL db.index.vector.queryNodes('embedding', 1, $vector) YIELD node
WITH collect(node) AS hits
CALL algo.pageRank({sources: hits, direction: 'both'}) YIELD node AS passage, score WHERE passage:Passage
WITH passage, score ORDER BY score DESC, passage.id LIMIT 3
"""

# A question about the whole corpus is answered from a summary of each community, which a model would write from these.
THEMES = """
CALL algo.leiden({seed: 1}) YIELD node, community
WITH node, community ORDER BY node.name, node.id
WITH community, collect(node.name) AS entities, collect(node.text) AS passages
RETURN entities, passages ORDER BY entities
"""

WITH_FACTS = """
RETURN passage.text AS text, COLLECT {
    MATCH (passage)-[:MENTIONS]->(:Entity)-[fact]-(:Entity)
    RETURN DISTINCT startNode(fact).name + ' ' + type(fact) + ' ' + endNode(fact).name AS line ORDER BY line
} AS facts
ORDER BY score DESC, text
"""


def embed(text: str) -> list[float]:
    """Counts runs of four letters, which needs no download. Put your embedding model here."""
    letters, vector = " ".join(re.findall(r"\w+", text.lower())), [0.0] * DIMENSIONS
    for start in range(len(letters) - 3):
        vector[zlib.crc32(letters[start : start + 4].encode()) % DIMENSIONS] += 1
    return vector


def build(folder: Path) -> Graph:
    """Writes the Lance datasets, as an extraction pipeline would, and opens them in place."""
    source, facts = (pyarrow.csv.read_csv(Path(__file__).with_name(name)) for name in ["passages.csv", "facts.csv"])
    vectors = pa.array(map(embed, source["text"].to_pylist()), pa.list_(pa.float32(), DIMENSIONS))
    mentions = [{"passage": row["id"], "name": n} for row in source.to_pylist() for n in row["entities"].split(";")]
    tables = {
        "passages": source.select(["id", "text"]).append_column("embedding", vectors),
        "entities": pa.table({"name": sorted({mention["name"] for mention in mentions})}),
        "mentions": pa.Table.from_pylist(mentions),
        "facts": facts,
    }
    data = {name: lance.write_dataset(rows, folder / f"{name}.lance") for name, rows in tables.items()}
    data["passages"].create_index("embedding", "IVF_FLAT", metric="cosine", num_partitions=1)
    data["passages"].create_scalar_index("text", "INVERTED")
    return Graph(
        [NodeTable("Passage", data["passages"], key="id"), NodeTable("Entity", data["entities"], key="name")],
        [
            RelationshipTable("MENTIONS", data["mentions"], ("Passage", "passage"), ("Entity", "name")),
            RelationshipTable("facts", data["facts"], ("Entity", "subject"), ("Entity", "object"), type_column="verb"),
        ],
    )


def context(graph: Graph, question: str, about: str | None, walk: bool = False) -> str:
    query = (AROUND_AN_ENTITY if about else BY_A_WALK if walk else HYBRID) + WITH_FACTS
    rows = graph.execute(query, {"question": question, "vector": embed(question), "about": about}).rows()
    return "\n".join("\n  ".join([text, *facts]) for text, facts in rows)


def themes(graph: Graph) -> str:
    rows = graph.execute(THEMES).rows()
    return "\n".join("\n  ".join([", ".join(entities), *passages]) for entities, passages in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("question", nargs="?")
    task.add_argument("--themes", action="store_true", help="list the communities of entities, with their passages")
    search = parser.add_mutually_exclusive_group()
    search.add_argument("--about", help="search only around this entity")
    search.add_argument("--walk", action="store_true", help="rank passages by personalised PageRank from the best hit")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        graph = build(Path(scratch))
        print(
            themes(graph) if arguments.themes else context(graph, arguments.question, arguments.about, arguments.walk)
        )

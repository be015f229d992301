"""LangChain, LlamaIndex and neo4j-graphrag, unchanged, against a served graph. Models and embedders are scripted."""

import os

import neo4j
import pyarrow as pa
import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListLLM
from langchain_neo4j import GraphCypherQAChain, Neo4jGraph, Neo4jVector
from llama_index.core.vector_stores.types import VectorStoreQuery
from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore
from neo4j_graphrag.exceptions import Text2CypherRetrievalError
from neo4j_graphrag.llm import LLMResponse
from neo4j_graphrag.retrievers import HybridRetriever, Text2CypherRetriever, VectorCypherRetriever, VectorRetriever

from datafusion_cypher import Graph, NodeTable, RelationshipTable

# LangChain sends traces to its service if the developer's environment says so.
os.environ.update({f"{tool}_TRACING{end}": "false" for tool in ("LANGCHAIN", "LANGSMITH") for end in ("", "_V2")})

pytestmark = pytest.mark.filterwarnings("ignore:The default returned .id. field:DeprecationWarning")

TEXTS = ["Ada wrote the first program", "Charles designed an engine", "Looms weave by punched cards"]
EMBEDDINGS = pa.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]], pa.list_(pa.float32(), 3))
MENTIONED = "MATCH (c:Chunk)-[:MENTIONS]->(p:Person) WHERE c.id = 'c1' RETURN p.name AS name"
WITH_PEOPLE = "MATCH (node)-[:MENTIONS]->(p) RETURN node.text AS text, score, {person: p.name} AS metadata"


class NearTheEngine(Embeddings):
    def embed_query(self, text):
        return [0.2, 0.9, 0.1]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


class ScriptedModel:
    def __init__(self, answer):
        self.answer = answer

    def invoke(self, prompt):
        self.prompt = prompt
        return LLMResponse(content=self.answer)


@pytest.fixture(scope="module", params=[True, False], ids=["indexed", "joins"])
def url(request):
    chunks = pa.table({"id": ["c0", "c1", "c2"], "text": TEXTS, "embedding": EMBEDDINGS})
    names = ["Ada", "Charles", "Joseph"]
    people = pa.table({"id": names, "name": names, "born": [1815, 1791, 1752], "embedding": EMBEDDINGS})
    by_vector, by_words = {"name": "vector", "properties": "embedding"}, {"name": "keyword", "properties": "text"}
    entities = by_vector | {"name": "entity"}
    nodes = [
        NodeTable("Chunk", chunks, "id", labels=["Chunk", "__Node__"], indexes=[by_vector, by_words]),
        NodeTable("Person", people, "id", labels=["Person", "__Entity__", "__Node__"], indexes=[entities]),
    ]
    knows = pa.table({"a": ["Ada"], "b": ["Charles"], "since": [1833]})
    relationships = [
        RelationshipTable("MENTIONS", pa.table({"c": chunks["id"], "p": names}), ("Chunk", "c"), ("Person", "p")),
        RelationshipTable("KNOWS", knows, ("Person", "a"), ("Person", "b")),
    ]
    with Graph(nodes, relationships, index=request.param).serve(token="secret") as server:
        yield server.url


@pytest.fixture(scope="module")
def driver(url):
    with neo4j.GraphDatabase.driver(url, auth=("neo4j", "secret"), telemetry_disabled=True) as driver:
        yield driver


@pytest.fixture(scope="module")
def langchain(url):
    with Neo4jGraph(url, "neo4j", "secret", enhanced_schema=True, driver_config={"telemetry_disabled": True}) as graph:
        yield graph


def test_langchain_reads_the_enhanced_schema(langchain):
    assert "(:Chunk)-[:MENTIONS]->(:Person)" in langchain.schema
    assert "`born`: INTEGER Min: 1752, Max: 1815" in langchain.schema
    assert "`since`: INTEGER Min: 1833, Max: 1833" in langchain.schema


def test_langchain_answers_a_question(langchain):
    model = FakeListLLM(responses=[MENTIONED, "It is Charles."])
    options = {"allow_dangerous_requests": True, "return_intermediate_steps": True, "validate_cypher": True}
    answer = GraphCypherQAChain.from_llm(model, graph=langchain, **options).invoke({"query": "Who is mentioned?"})
    assert answer["intermediate_steps"][1] == {"context": [{"name": "Charles"}]}
    assert answer["result"] == "It is Charles."


def test_langchain_searches_vectors(langchain):
    def store(**options):
        return Neo4jVector.from_existing_index(NearTheEngine(), "vector", graph=langchain, **options)

    assert [found.page_content for found in store().similarity_search("?", k=2)] == [TEXTS[1], TEXTS[0]]
    assert [found.page_content for found in store().similarity_search("?", filter={"id": "c2"})] == [TEXTS[2]]
    assert store(retrieval_query=WITH_PEOPLE).similarity_search("?", k=1)[0].metadata == {"person": "Charles"}
    hybrid = store(search_type="hybrid", keyword_index_name="keyword")
    assert {found.page_content for found in hybrid.similarity_search("looms", k=2)} == {TEXTS[1], TEXTS[2]}


def test_llamaindex_reads_a_property_graph(url):
    def names(triplets):
        return {(source.name, relation.label, target.name) for source, relation, target in triplets}

    options = {"create_indexes": False, "enhanced_schema": True, "telemetry_disabled": True}
    store = Neo4jPropertyGraphStore("neo4j", "secret", url, **options)
    assert "(:Person)-[:KNOWS]->(:Person)" in store.get_schema_str()
    [ada] = store.get(ids=["Ada"])
    assert ada.properties["born"] == 1815
    assert names(store.get_triplets(["Ada"])) == names(store.get_rel_map([ada])) == {("Ada", "KNOWS", "Charles")}
    found, scores = store.vector_query(VectorStoreQuery(query_embedding=[0.2, 0.9, 0.1], similarity_top_k=2))
    assert [node.name for node in found] == ["Charles", "Ada"]
    assert scores[0] > scores[1]
    store.close()


def test_graphrag_retrieves_by_vector_and_by_words(driver):
    def texts(retriever, **options):
        return [record["node"]["text"] for record in retriever.get_search_results(**options).records]

    near = {"query_vector": [0.2, 0.9, 0.1], "top_k": 2}
    assert texts(VectorRetriever(driver, "vector"), **near) == [TEXTS[1], TEXTS[0]]
    assert texts(VectorRetriever(driver, "vector"), **near, filters={"id": "c2"}) == [TEXTS[2]]
    assert set(texts(HybridRetriever(driver, "vector", "keyword"), **near, query_text="looms")) == {TEXTS[1], TEXTS[2]}
    records = VectorCypherRetriever(driver, "vector", WITH_PEOPLE).get_search_results(**near).records
    assert {record["metadata"]["person"] for record in records} == {"Charles", "Ada"}


def test_graphrag_turns_text_into_cypher(driver):
    model = ScriptedModel(MENTIONED)
    [item] = Text2CypherRetriever(driver, model).search(query_text="Who is mentioned?").items
    assert "name='Charles'" in item.content
    assert "(:Chunk)-[:MENTIONS]->(:Person)" in model.prompt
    with pytest.raises(Text2CypherRetrievalError, match="nobody"):
        Text2CypherRetriever(driver, ScriptedModel("RETURN nobody"), neo4j_schema="none").search(query_text="?")

"""Every call names the loopback server and its keys, so that nothing looks for credentials elsewhere."""

import json
import os
import subprocess

import lance
import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, Graph, NodeTable, RelationshipTable

PAIRS = "MATCH (a)-[:KNOWS]->(b) RETURN a.name, b.name ORDER BY a.name"
PEOPLE = pa.table({"id": [1, 2, 3], "name": ["Ada", "Bo", "Cy"]})


def open_graph(bucket, people, knows, index=True):
    nodes = NodeTable("P", f"{bucket.url}/{people}", "id", storage_options=bucket.options)
    links = RelationshipTable("KNOWS", f"{bucket.url}/{knows}", ("P", "a"), ("P", "b"), storage_options=bucket.options)
    return Graph([nodes], [links], index=index)


@pytest.fixture
def bucket(bucket):
    bucket.put("all people.parquet", PEOPLE)
    bucket.put("knows/part-0.parquet", pa.table({"a": [1], "b": [2]}))
    bucket.put("knows/part-1.parquet", pa.table({"a": [2], "b": [3]}))
    return bucket


@pytest.mark.parametrize("index", [True, False], ids=["indexed", "joins"])
@pytest.mark.parametrize("knows", ["knows", "knows/", "knows/part-?.parquet"])
def test_parquet_objects_folders_and_globs(bucket, knows, index):
    graph = open_graph(bucket, "all people.parquet", knows, index)
    assert graph.execute(PAIRS).rows() == [("Ada", "Bo"), ("Bo", "Cy")]
    bucket.put("knows/part-2.parquet", pa.table({"a": [3], "b": [1]}))
    graph.refresh()
    assert graph.execute(PAIRS).rows() == [("Ada", "Bo"), ("Bo", "Cy"), ("Cy", "Ada")]


@pytest.mark.parametrize("index", [True, False], ids=["indexed", "joins"])
def test_a_replaced_object_is_an_error_until_a_refresh(bucket, index):
    graph = open_graph(bucket, "all people.parquet", "knows", index)
    bucket.put("all people.parquet", pa.table({"id": [1, 2, 3], "name": ["Eve", "Fy", "Gu"]}))
    with pytest.raises(CypherError, match=r"people\.parquet.*refresh"):
        graph.execute(PAIRS)
    graph.refresh()
    assert graph.execute(PAIRS).rows() == [("Eve", "Fy"), ("Fy", "Gu")]


def test_a_lance_dataset_by_url_and_as_an_object(bucket):
    tuned = bucket.options | {"client_max_retries": "2"}
    people = lance.write_dataset(PEOPLE, f"{bucket.url}/people.lance", storage_options=tuned)
    graphs = open_graph(bucket, "people.lance", "knows"), Graph([NodeTable("P", people, "id")])
    assert graphs[0].execute(PAIRS).rows() == [("Ada", "Bo"), ("Bo", "Cy")]
    people.delete("id = 1")
    for graph in graphs:
        graph.refresh()
        assert (graph.versions(), graph.execute("MATCH (p) RETURN min(p.name)").rows()) == ({"P": 2}, [("Bo",)])


def test_a_bucket_has_the_partitions_and_hidden_files_of_a_folder(bucket):
    for key in "year=2024/_a.parquet", "_temporary/0/b.parquet", "year=2024/.c.parquet":
        bucket.put(f"parts/{key}", pa.table({"a": [1], "b": [2]}))
    bucket.client.put_object(Bucket=bucket.name, Key="parts/year=2024/", Body=b"")
    for knows in "parts", "parts/**/*.parquet":
        graph = open_graph(bucket, "all people.parquet", knows)
        assert graph.execute("MATCH ()-[r]->() RETURN r.year").rows() == [(2024,)]


def test_a_lance_branch_by_url_and_as_an_object(bucket):
    main = lance.write_dataset(PEOPLE, f"{bucket.url}/people.lance", storage_options=bucket.options)
    draft = main.create_branch("draft", storage_options=bucket.options)
    draft.delete("id = 1")
    for data in f"{bucket.url}/people.lance/tree/draft", draft:
        graph = Graph([NodeTable("P", data, "id", storage_options=bucket.options)])
        assert graph.execute("MATCH (p) RETURN min(p.name)").rows() == [("Bo",)]


@pytest.mark.parametrize("missing", ["nobody.parquet", "nobody.lance"])
def test_a_missing_table_is_named_and_the_keys_are_not(bucket, missing):
    with pytest.raises(CypherError, match=f"{bucket.url}/{missing}") as caught:
        open_graph(bucket, missing, "knows")
    assert caught.value.kind == "DataError"
    assert "a-secret" not in str(caught.value)


def test_a_misspelt_option_is_an_error(bucket):
    bucket.options["aws_endpont"] = "x"
    with pytest.raises(CypherError, match="`aws_endpont` is not a storage option of s3://"):
        open_graph(bucket, "all people.parquet", "knows")


@pytest.mark.parametrize("people", ["all people.parquet", "people.lance"])
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("aws_endpoint", lambda url: url.removeprefix("http://")),
        ("aws_endpoint", lambda url: f"{url} "),
        ("aws_access_key_id", lambda key: f"{key}\n"),
    ],
)
def test_a_value_that_cannot_be_sent_is_an_error(bucket, people, name, spoil):
    bucket.options[name] = spoil(bucket.options[name])
    with pytest.raises(CypherError, match=f"the storage option `{name}`"):
        open_graph(bucket, people, "knows")


def test_a_table_does_not_borrow_the_options_of_another(bucket, tmp_path):
    options = ", ".join(f"{name} = '{value}'" for name, value in bucket.options.items())
    (tmp_path / "graph.toml").write_text(f"""nodes = [
        {{ name = "P", path = "{bucket.url}/all people.parquet", key = "id", storage_options = {{ {options} }} }},
        {{ name = "Q", path = "{bucket.url}/knows", key = "a" }},
    ]""")
    variables = {name.upper(): value for name, value in (bucket.options | {"aws_endpoint": "no URL"}).items()}
    command = [os.environ["DFCYPHER"], "check", tmp_path / "graph.toml"]
    run = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert "Table `Q`: the storage option `aws_endpoint`" in run.stdout + run.stderr


def test_workers_read_a_bucket_with_their_own_keys(bucket, start_worker, tmp_path):
    options = "\n".join(f"{name} = '{value}'" for name, value in bucket.options.items())
    (tmp_path / "graph.toml").write_text(f"""
        nodes = [{{ name = "P", path = "{bucket.url}/all people.parquet", key = "id" }}]
        [[relationships]]
        name = "KNOWS"
        path = "{bucket.url}/knows"
        source = {{ table = "P", column = "a" }}
        target = {{ table = "P", column = "b" }}
        [storage_options]
        {options}
    """)
    workers = ",".join(start_worker(**{k.upper(): v for k, v in bucket.options.items()}).url for _ in range(2))
    command = [os.environ["DFCYPHER"], "query", tmp_path / "graph.toml", PAIRS, "--format=json", "--workers", workers]
    assert json.loads(subprocess.check_output(command))["rows"] == [["Ada", "Bo"], ["Bo", "Cy"]]

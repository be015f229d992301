import datafusion
import pyarrow as pa
import pytest

from datafusion_cypher import CypherError, scalar_functions


@pytest.fixture
def context():
    context = datafusion.SessionContext()
    for function in scalar_functions():
        context.register_udf(datafusion.udf(function))
    context.from_arrow(pa.table({"n": [1, 2], "s": [{"Name": "a"}, None], "v": [[3.0, 4.0], None]}), name="t")
    return context


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("cypher_field(s, 'name')", ["a", None]),
        ("vector_distance(v, [0.0, 0.0], 'l2')", [5.0, None]),
        ("cypher_substring('graph', n, 2)", ["ra", "ap"]),
        ("cypher_range(1, n)", [[1], [1, 2]]),
        ("cypher_sign(cypher_pi())", [1, 1]),
    ],
)
def test_functions_run_in_datafusion_python(context, call, expected):
    assert context.sql(f"SELECT {call} AS x FROM t").to_pydict() == {"x": expected}


def test_an_overflow_is_an_error(context):
    with pytest.raises(Exception, match=r"(?i)overflow"):
        context.sql("SELECT cypher_add(n, 9223372036854775807) FROM t").collect()


def test_another_major_version_is_refused(monkeypatch):
    monkeypatch.setattr(datafusion, "__version__", "99.0.0")
    with pytest.raises(CypherError, match=r"need datafusion 54, but 99\.0\.0"):
        datafusion.udf(scalar_functions()[0])

"""Decimal columns are floats in a query's result, but are computed with exactly."""

import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datafusion_cypher import Graph, NodeTable

LONG = ["1234567890123456.78", "1234567890123456.79", "-0.01", "1234567890123456.78"]


def nodes(folder, kind, name="N", **columns):
    columns = {column: pa.array([text and Decimal(text) for text in texts], kind) for column, texts in columns.items()}
    rows = pa.table(columns)
    pq.write_table(rows.append_column("id", pa.array(range(len(rows)))), folder / f"{name}.parquet")
    return [NodeTable(name, folder / f"{name}.parquet", "id")]


@pytest.mark.parametrize(
    "kind", [pa.decimal128(9, 2), pa.decimal128(18, 2), pa.decimal128(30, 18), pa.decimal256(30, 6)]
)
def test_sums_and_arithmetic_are_rounded_once(tmp_path, every_way, kind):
    graph = nodes(tmp_path, kind, v=["0.10", "0.20", None, "0.10"], w=["0.20", "47843.51", "1", "0.20"])
    for query, expected in [
        (
            "MATCH (n) RETURN sum(n.v), sum(DISTINCT n.v), avg(DISTINCT n.v), min(n.v), max(n.w)",
            (0.4, 0.3, 0.15, 0.1, 47843.51),
        ),
        ("MATCH (n) WHERE n.id > 9 RETURN sum(n.v), avg(n.v), max(n.v)", (0.0, None, None)),
        ("MATCH (n) RETURN sum(CASE WHEN n.id < 2 THEN n.v ELSE 0 END), avg(coalesce(n.v, 1))", (0.3, 0.35)),
        ("MATCH (n) WHERE n.v + n.w = 0.3 RETURN count(*)", (2,)),
        (
            "MATCH (n {id: 0}) RETURN n.v * 3, -n.v - n.w, n.v * 1.1, n.v + n.id + 0.2, n.v / 4",
            (0.3, -0.3, 0.11, 0.3, 0.025),
        ),
        ("MATCH (n) WITH n.v AS v, count(*) AS rows WITH v * 3 AS v RETURN sum(v)", (0.9,)),
        ("MATCH (n) WITH n.id % 2 AS odd, sum(n.v) AS part RETURN sum(part), max(part) - min(part)", (0.4, 0.2)),
        ("MATCH (n) RETURN sum(coalesce(n.v, 0.7) * CASE WHEN n.id = 0 THEN n.w ELSE 3.0 END)", (3.02,)),
        ("MATCH (n {id: 1}) CALL (n) { MATCH (m) WHERE m.w < n.w RETURN sum(m.v + n.v) AS s } RETURN s", (0.6,)),
    ]:
        assert every_way(query, graph) == [expected], query


@pytest.mark.parametrize("index", [True, False])
def test_a_number_stays_exact_in_texts_that_differ_only_by_it(tmp_path, index):
    graph = Graph(nodes(tmp_path, pa.decimal128(9, 2), v=["0.10", None]), index=index)
    for number in ["0.7", "1.1", "0.2", "1.1", "0.125", "0.7"]:
        query = f"MATCH (n) RETURN max(n.v * {number}), max(n.v + {number}), sum(coalesce(n.v, {number}))"
        product, total = (
            float(exact) for exact in (Decimal("0.1") * Decimal(number), Decimal("0.1") + Decimal(number))
        )
        assert graph.execute(query).rows() == [(product, total, total)], query


def test_a_sum_over_tables_of_different_scales(tmp_path, every_way):
    graph = nodes(tmp_path, pa.decimal128(5, 1), "A", v=["0.1"]) + nodes(tmp_path, pa.decimal128(20, 4), "B", v=["0.2"])
    assert every_way("MATCH (n) RETURN sum(n.v)", graph) == [(0.3,)]


def test_many_terms_add_up_to_the_cent(tmp_path, every_way):
    draw = random.Random(0).randrange
    prices, discounts = ([Decimal(draw(most)) / 100 for _ in range(20_000)] for most in (10**9, 11))
    graph = nodes(tmp_path, pa.decimal128(15, 2), price=list(map(str, prices)), discount=list(map(str, discounts)))
    total = sum(price * (1 - discount) for price, discount in zip(prices, discounts, strict=True))
    assert every_way("MATCH (n) RETURN sum(n.price * (1 - n.discount))", graph) == [(float(total),)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MATCH (n) RETURN count(DISTINCT n.v), max(n.v) - min(n.v) - max(n.v)", [(3, 0.01)]),
        ("MATCH (n) WITH n.v AS v, count(*) AS rows RETURN rows ORDER BY v DESC", [(1,), (2,), (1,)]),
        ("MATCH (n) RETURN n.id ORDER BY n.v DESC, n.id", [(1,), (0,), (3,), (2,)]),
        ("MATCH (a {id: 0}), (b) WHERE a.v = b.v RETURN b.id ORDER BY b.id", [(0,), (3,)]),
        ("MATCH (a {id: 0}), (b) WHERE b.v > a.v RETURN b.v - a.v", [(0.01,)]),
    ],
)
def test_values_that_share_a_float_stay_apart(tmp_path, every_way, query, expected):
    with pytest.warns(UserWarning, match=r"decimal column `v` has values such as 1234567890123456\.7"):
        assert every_way(query, nodes(tmp_path, pa.decimal128(18, 2), v=LONG)) == expected


def test_a_long_decimal_differs_from_the_constant_that_it_rounds_to(tmp_path, every_way):
    graph = nodes(tmp_path, pa.decimal128(38, 18), v=["0.999999999999999999", "1", "1.000000000000000001", None])
    for condition, ids in [("> 1", [2]), ("= 1.0", [1]), ("<= 1", [0, 1]), ("<> 1", [0, 2]), ("< 1.5", [0, 1, 2])]:
        with pytest.warns(UserWarning, match="more digits than a float"):
            assert every_way(f"MATCH (n) WHERE n.v {condition} RETURN n.id ORDER BY n.id", graph) == [(n,) for n in ids]


def test_sql_keeps_the_type(tmp_path):
    graph = Graph(nodes(tmp_path, pa.decimal128(15, 2), v=["1234567890123.45", "0.10", None]))
    result = graph.sql("SELECT v * v AS square, id FROM N ORDER BY id")
    assert pa.types.is_decimal(result.to_arrow().schema.field("square").type)
    assert result.rows() == [(Decimal("1524157875323866912056239.9025"), 0), (Decimal("0.01"), 1), (None, 2)]
    assert graph.sql("SELECT sum(v) AS total FROM N").to_json() == '{"columns":["total"],"rows":[[1234567890123.55]]}'

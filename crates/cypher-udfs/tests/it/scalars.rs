//! Scalar functions, called from SQL.

use std::sync::Arc;
use std::time::Instant;

use datafusion::execution::memory_pool::GreedyMemoryPool;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type, Value, register_all};

fn session(slot: &ExecutionSlot) -> SessionContext {
    let mut config = SessionConfig::new();
    slot.install(config.options_mut());
    let mut context = SessionContext::new_with_config(config);
    register_all(&mut context).unwrap();
    context
}

async fn select(context: &SessionContext, expression: &str) -> Result<String, CypherError> {
    let batches = context.sql(&format!("SELECT {expression}")).await?.collect().await?;
    let ty = Type::of_column(batches[0].schema().field(0))?;
    Ok(Value::from_array(batches[0].column(0), &ty, 0)?.to_string())
}

#[tokio::test]
async fn functions_mean_what_they_do_in_cypher() {
    let context = session(&ExecutionSlot::new(None));
    for (expression, expected) in [
        ("cypher_list()", "[]"),
        ("cypher_list(1, NULL, arrow_cast(3, 'UInt8'))", "[1, null, 3]"),
        ("cypher_list(1, 'a', NULL, true)", "['1', 'a', null, 'true']"),
        ("cypher_field(named_struct('Name', 1, 'name', 2), 'name')", "2"),
        ("cypher_field(named_struct('Name', 1), 'NAME')", "1"),
        ("cypher_add('a', 1.5)", "'a1.5'"),
        ("cypher_add([1], 2)", "[1, 2]"),
        ("cypher_divide(-7, 2)", "-3"),
        ("cypher_modulo(-7, 2)", "-1"),
        ("cypher_power(2, 3)", "8.0"),
        ("cypher_equal(cypher_sqrt(-1), cypher_sqrt(-1))", "false"),
        ("cypher_equal(9007199254740993, 9007199254740992.0)", "false"),
        ("cypher_less([1, 2], [1, NULL])", "null"),
        ("cypher_in(2, [1, NULL])", "null"),
        ("cypher_index([1, 2, 3], -1)", "3"),
        ("cypher_slice([1, 2, 3], -2, 9)", "[2, 3]"),
        ("cypher_matches('Abc', '(?i)a.')", "false"),
        (r"cypher_matches('a.c', '\Qa.\E.')", "true"),
        ("cypher_round(-2.5)", "-2.0"),
        ("cypher_round(1.005, 2)", "1.01"),
        ("cypher_round(-1.55, 1)", "-1.6"),
        ("cypher_round(0.25, 1, 'HALF_EVEN')", "0.2"),
        ("cypher_round(0.001, 1, 'UP')", "0.1"),
        ("cypher_tointeger('9007199254740993.5')", "9007199254740993"),
        ("cypher_tointeger('1e3')", "1000"),
        ("cypher_tointeger('one')", "null"),
        ("cypher_tointegerornull(1e30)", "null"),
        ("cypher_tofloat('inf')", "null"),
        ("cypher_toboolean(' TRUE ')", "true"),
        ("cypher_tostring(1e7)", "'1.0E7'"),
        ("cypher_tostringlist([1, NULL])", "['1', null]"),
        ("cypher_range(5, 0, -2)", "[5, 3, 1]"),
        ("cypher_range(0, -1, 2)", "[]"),
        ("cypher_substring('神戸港', 1, 1)", "'戸'"),
        ("cypher_right('abc', 5)", "'abc'"),
        ("cypher_btrim('xxaxx', 'x')", "'a'"),
        ("cypher_split('a,,b,', ',')", "['a', '', 'b', '']"),
        ("cypher_split('abc', '')", "['a', 'b', 'c']"),
        ("cypher_split('a,b;c', [',', ';'])", "['a', 'b', 'c']"),
        ("cypher_toupper('Gießen')", "'GIESSEN'"),
        ("cypher_nullif(1, 1.0)", "null"),
        ("cypher_valuetype([1, NULL])", "'LIST<INTEGER> NOT NULL'"),
    ] {
        assert_eq!(select(&context, expression).await.as_deref(), Ok(expected), "{expression}");
    }
}

#[tokio::test]
async fn failures_name_their_cause() {
    let context = session(&ExecutionSlot::new(Some(Arc::new(GreedyMemoryPool::new(1 << 20)))));
    for (expression, expected) in [
        ("cypher_add(9223372036854775807, 1)", "Integer overflow"),
        ("cypher_divide(1, 0)", "Division by zero"),
        ("cypher_tointeger(1e30)", "too large"),
        ("cypher_left('a', -1)", "cannot be negative"),
        ("cypher_matches('a', 'a)(b')", "Invalid regular expression"),
        ("cypher_field(named_struct('Ab', 1, 'aB', 2), 'ab')", "ambiguous"),
        ("cypher_range(0, 9223372036854775807)", "too large"),
        ("cypher_range(0, 1000000)", "Memory limit exceeded"),
    ] {
        let error = select(&context, expression).await.unwrap_err();
        assert!(error.message().contains(expected), "{expression}: {error}");
    }
}

#[tokio::test]
async fn work_on_one_huge_value_meets_the_deadline() {
    let slot = ExecutionSlot::new(None);
    slot.set_deadline(Some(Instant::now()));
    let context = session(&slot);
    for expression in [
        "cypher_range(0, 1000000)",
        "cypher_matches(repeat('ac', 200000), '(.*a.{200}){5}b')",
        r"cypher_matches(repeat('é ', 200000), '(.*\b.{200}){5}b')",
        "cypher_trim(repeat('a', 100000), repeat('b', 100000) || 'a')",
        "cypher_split(repeat('a', 1000000), repeat('a', 1000) || 'b')",
        "cypher_split(repeat('a', 100000), [repeat('a', 1000) || 'b'])",
        "cypher_replace(repeat('a', 1000000), 'aa', 'b')",
        "cypher_toupper(repeat('é', 1000000))",
        "cypher_reverse(repeat('a', 100000))",
        "cypher_reverse(range(100000))",
        "cypher_tostringlist(range(100000))",
        "cypher_equal(range(100000), range(100000))",
    ] {
        let outcome = select(&context, expression).await.map(|text| text.len());
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::Timeout), "{expression}");
    }
}

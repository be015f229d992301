//! Runs typed expressions through a whole DataFusion session, with tiny batches in several partitions.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use datafusion::datasource::MemTable;
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext, col};
use datafusion_cypher_udfs::{CypherError, Function, Type, Typed, Value, register_all, values_to_array};

pub fn config() -> SessionConfig {
    SessionConfig::new().with_target_partitions(3).with_batch_size(2)
}

/// A value written as JSON.
pub fn json(text: &str) -> Value {
    Value::from_json(&serde_json::from_str(text).unwrap()).unwrap()
}

pub fn constant(value: impl Into<Value>) -> Typed {
    let value = value.into();
    Typed::literal(&value, &Type::of(&value)).unwrap()
}

pub fn apply<const N: usize>(function: Function, arguments: [Typed; N]) -> Typed {
    function.call(arguments.into()).unwrap()
}

pub fn named<const N: usize>(name: &str, arguments: [Typed; N]) -> Typed {
    apply(Function::named(name).unwrap(), arguments)
}

/// A table of these lists as columns, and of `row`, which numbers the rows.
pub fn table<const N: usize>(config: SessionConfig, columns: [Value; N]) -> (DataFrame, [Typed; N]) {
    let mut arrays = Vec::new();
    let typed = columns.map(|column| {
        let (Type::List(ty), Value::List(values)) = (Type::of(&column), column) else { panic!("a column is a list") };
        let name = format!("c{}", arrays.len());
        arrays.push((name.clone(), values_to_array(&values, &ty).unwrap()));
        Typed::new(col(name), Type::clone(&ty))
    });
    let (rows, step) = (arrays[0].1.len(), config.batch_size());
    arrays.push(("row".to_owned(), Arc::new(UInt64Array::from_iter_values(0..rows as u64)) as ArrayRef));
    let batch = RecordBatch::try_from_iter(arrays).unwrap();
    let mut partitions = vec![Vec::new(); 3];
    for (index, start) in (0..rows).step_by(step).enumerate() {
        partitions[index % 3].push(batch.slice(start, step.min(rows - start)));
    }
    let table = MemTable::try_new(batch.schema(), partitions).unwrap();
    (SessionContext::new_with_config(config).read_table(Arc::new(table)).unwrap(), typed)
}

/// The first column, as a list.
pub async fn collect(frame: DataFrame, ty: &Type) -> Result<Value, CypherError> {
    let batches = frame.collect().await?;
    let values =
        batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|row| Value::from_array(batch.column(0), ty, row)));
    values.collect::<Result<_, _>>().map(Value::List)
}

/// The value for each row of a [`table`], as a list.
pub async fn select(frame: &DataFrame, typed: Typed) -> Result<Value, CypherError> {
    collect(frame.clone().select([typed.expr.alias("value"), col("row")])?.sort_by(vec![col("row")])?, &typed.ty).await
}

/// The value of an SQL expression, as Arrow prints it.
pub async fn sql(expression: &str) -> Result<String, CypherError> {
    let mut context = SessionContext::new_with_config(config().set_str("datafusion.sql_parser.dialect", "duckdb"));
    register_all(&mut context)?;
    let batches = context.sql(&format!("SELECT {expression}")).await?.collect().await?;
    Ok(arrow::util::display::array_value_to_string(batches[0].column(0), 0)?)
}

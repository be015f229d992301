//! Times a million distances between 384-float vectors and one query vector, on all cores.
//!
//! `cargo run --release -p datafusion-cypher-udfs --example vector_bench`

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, FixedSizeListArray, Float32Array, RecordBatch};
use arrow::datatypes::{DataType, Field};
use arrow::error::ArrowError;
use datafusion::datasource::MemTable;
use datafusion::execution::FunctionRegistry;
use datafusion::prelude::{SessionContext, col, lit};
use datafusion::scalar::ScalarValue;

const ROWS: usize = 1_000_000;
const DIMENSIONS: usize = 384;
const BATCH_ROWS: usize = 8192;
const RUNS: usize = 7;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut context = SessionContext::new();
    datafusion_cypher_udfs::register_all(&mut context)?;
    let cores = context.state().config().target_partitions();

    let table = RecordBatch::try_from_iter([("embedding", random_vectors(ROWS)?)])?;
    let mut partitions = vec![Vec::new(); cores];
    for (index, start) in (0..ROWS).step_by(BATCH_ROWS).enumerate() {
        partitions[index % cores].push(table.slice(start, BATCH_ROWS.min(ROWS - start)));
    }
    let vectors = context.read_table(Arc::new(MemTable::try_new(table.schema(), partitions)?))?;
    let query = lit(ScalarValue::try_from_array(&random_vectors(1)?, 0)?);

    println!("{ROWS} vectors of {DIMENSIONS} floats on {cores} cores, best of {RUNS} runs");
    for metric in ["l2", "cosine", "dot"] {
        let distance = context.udf("vector_distance")?.call(vec![col("embedding"), query.clone(), lit(metric)]);
        let distances = vectors.clone().select([distance.alias("distance")])?;
        let mut best = Duration::MAX;
        for _ in 0..RUNS {
            let start = Instant::now();
            let batches = distances.clone().collect().await?;
            best = best.min(start.elapsed());
            assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), ROWS);
        }
        println!("{metric:>6}: {best:.1?}");
    }
    Ok(())
}

fn random_vectors(rows: usize) -> Result<ArrayRef, ArrowError> {
    let numbers = Float32Array::from_iter_values((0..rows * DIMENSIONS).map(|_| rand::random::<f32>()));
    let item = Arc::new(Field::new_list_field(DataType::Float32, true));
    Ok(Arc::new(FixedSizeListArray::try_new(item, DIMENSIONS as i32, Arc::new(numbers), None)?))
}

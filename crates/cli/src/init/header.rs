//! Finds one column of a file. The engine needs to be told a key before it reads the rest.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use datafusion_cypher::Type;
use datafusion_cypher::arrow::datatypes::SchemaRef;
use datafusion_cypher::arrow::ipc::reader::{FileReader, StreamReader};
use datafusion_cypher::datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use encoding_rs_io::DecodeReaderBytes;
use itertools::Itertools;

use super::files::Format;

const SEARCHED_ROWS: usize = 60;
const SEARCHED_BYTES: u64 = 1 << 20;

/// A column whose type is one that a key can have.
pub fn first_column(path: &Path, format: Format) -> Result<String> {
    let file = || File::open(path);
    let column = match format {
        Format::Csv => in_csv(file()?)?,
        Format::JsonLines => in_json_lines(file()?)?,
        Format::Parquet => in_schema(ParquetRecordBatchReaderBuilder::try_new(file()?)?.schema()),
        Format::Arrow => match FileReader::try_new(file()?, None) {
            Ok(reader) => in_schema(&reader.schema()),
            Err(_) => in_schema(&StreamReader::try_new(file()?, None)?.schema()),
        },
        Format::Lance => in_schema(&lance_schema(path)?),
    };
    column.context("it has no column of integers or text")
}

#[cfg(feature = "lance")]
fn lance_schema(path: &Path) -> Result<SchemaRef> {
    use datafusion_cypher::datafusion::catalog::TableProvider;
    let options = datafusion_cypher::datafusion_cypher_lance::LanceOptions::new(path.to_string_lossy());
    Ok(tokio::runtime::Runtime::new()?.block_on(options.open())?.schema())
}

#[cfg(not(feature = "lance"))]
fn lance_schema(_path: &Path) -> Result<SchemaRef> {
    anyhow::bail!("Lance datasets need a build with the `lance` feature")
}

fn in_schema(schema: &SchemaRef) -> Option<String> {
    let mut fields = schema.fields().iter();
    let field =
        fields.find(|field| matches!(Type::of_column(field), Ok(Type::Integer | Type::String | Type::Bytes)))?;
    Some(field.name().clone())
}

fn in_json_lines(file: File) -> Result<Option<String>> {
    let mut lines = BufReader::new(DecodeReaderBytes::new(file)).lines();
    let Some(line) = lines.find(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty())) else {
        return Ok(None);
    };
    let members: serde_json::Map<_, _> = serde_json::from_str(&line?).context("its first line is no JSON object")?;
    Ok(members.into_iter().find(|(_, value)| value.is_string() || value.is_i64()).map(|(name, _)| name))
}

/// The delimiter is the one that gives the most rows of one width. Titles above the header leave most cells empty.
fn in_csv(file: File) -> Result<Option<String>> {
    let mut start = Vec::new();
    DecodeReaderBytes::new(file).take(SEARCHED_BYTES).read_to_end(&mut start)?;
    let readings = b",;\t|".iter().filter_map(|&delimiter| {
        let mut options = csv::ReaderBuilder::new();
        let reader = options.delimiter(delimiter).has_headers(false).flexible(true).from_reader(start.as_slice());
        let rows = reader.into_byte_records().map_while(Result::ok).take(SEARCHED_ROWS).collect_vec();
        let widths = rows.iter().map(csv::ByteRecord::len).counts();
        let (width, count) = widths.into_iter().max_by_key(|&(width, count)| (count, width))?;
        Some((width, count, rows))
    });
    let best = readings.min_by_key(|&(width, count, _)| Reverse((width > 1, count, width)));
    let Some((width, _, rows)) = best else { return Ok(None) };
    let names = |row: &csv::ByteRecord| {
        let cells = row.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
        cells.filter(|cell| !cell.is_empty()).collect_vec()
    };
    let header = rows.iter().filter(|row| row.len() > width / 2).map(names).find(|names| names.len() > width / 2);
    Ok(header.and_then(|names| names.into_iter().next()))
}

//! A graph's properties have no decimal type, so this tells where a float cannot stand for one.

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{ident, lit};

use super::{Mapper, Result};
use crate::OpenTable;

/// Opening must stay quick. Only values that are large enough to have too many digits count towards this.
const EXAMINED_VALUES: usize = 100_000;

impl Mapper<'_> {
    /// `properties` are the names and columns of the properties, unless every column is one.
    pub(super) async fn warn_of_long_decimals(
        &mut self,
        name: &str,
        data: &OpenTable,
        properties: Option<&[(String, String)]>,
    ) -> Result<()> {
        let schema = data.provider.schema();
        for field in schema.fields() {
            let (column, data_type) = (field.name(), field.data_type());
            let (DataType::Decimal64(precision, 1..)
            | DataType::Decimal128(precision, 1..)
            | DataType::Decimal256(precision, 1..)) = *data_type
            else {
                continue;
            };
            if u32::from(precision) <= f64::DIGITS
                || properties.is_some_and(|all| all.iter().all(|(_, own)| own != column))
            {
                continue;
            }
            let mut values = data.scan()?.project([ident(column)])?;
            if let DataType::Decimal128(precision, scale) = *data_type {
                // The statistics of a Parquet file mostly show that it has no such value.
                let [least, most] = [-1, 1]
                    .map(|sign| lit(ScalarValue::Decimal128(Some(sign * 10_i128.pow(f64::DIGITS)), precision, scale)));
                values = values.filter(ident(column).lt(least).or(ident(column).gt(most)))?;
            }
            for batch in self.collect(values.limit(0, Some(EXAMINED_VALUES))?).await? {
                let texts = cast(batch.column(0), &DataType::Utf8)?;
                if let Some(example) = texts.as_string::<i32>().iter().flatten().find(|text| !fits_a_float(text)) {
                    let cause = format!(
                        "the decimal column `{column}` has values such as {example}, with more digits than a float"
                    );
                    self.warn(name, format!("{cause}; queries return the nearest float, and SQL all digits"));
                    break;
                }
            }
        }
        Ok(())
    }
}

/// `decimal` has a point.
fn fits_a_float(decimal: &str) -> bool {
    decimal.parse::<f64>().is_ok_and(|float| float.to_string() == decimal.trim_end_matches('0').trim_end_matches('.'))
}

//! The id that users see: `Person:7`, or for a relationship without a key `KNOWS:7->9#1`, its ends and its place among
//! the relationships between them.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, AsArray, StringBuilder};
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

/// Null where `table`, a name, is. Of `parts`, those that are not null are a key, or else two keys and a place.
pub(super) fn element_id(table: Expr, parts: impl IntoIterator<Item = Expr>) -> Expr {
    ElementId::udf().call(std::iter::once(table).chain(parts).collect())
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ElementId(Signature);

impl ElementId {
    pub fn udf() -> ScalarUDF {
        Self(Signature::variadic_any(Volatility::Immutable)).into()
    }
}

impl ScalarUDFImpl for ElementId {
    fn name(&self) -> &str {
        "element_id"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = args.args.iter().map(|value| value.to_array(args.number_rows)).collect::<Result<Vec<_>>>()?;
        let options = FormatOptions::new();
        let parts = arrays[1..].iter().map(|part| Ok((part, ArrayFormatter::try_new(part, &options)?)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let mut ids = StringBuilder::new();
        for (row, table) in arrays[0].as_string::<i32>().iter().enumerate() {
            let Some(table) = table else {
                ids.append_null();
                continue;
            };
            let mut present = parts.iter().filter(|(part, _)| part.is_valid(row)).map(|(_, text)| text.value(row));
            match (present.next(), present.next(), present.next()) {
                (Some(key), None, _) => write!(ids, "{table}:{key}")?,
                (Some(source), Some(target), Some(place)) => {
                    // With each `>` of a key doubled, the arrow is the first that stands alone.
                    write!(ids, "{table}:{}->{target}#{place}", source.to_string().replace('>', ">>"))?;
                }
                _ => return exec_err!("table `{table}` has a null key"),
            }
            ids.append_value("");
        }
        Ok(ColumnarValue::Array(Arc::new(ids.finish())))
    }
}

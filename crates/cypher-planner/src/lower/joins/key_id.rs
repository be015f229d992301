//! Ids as bytes: the table's number, then the parts of a key.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder};
use arrow::datatypes::{DataType, Int64Type, UInt64Type};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion_cypher_udfs::{CypherError, ErrorKind};

use crate::lower::stored::ElementTable;

/// The id of a row of `table`. A null key is an error.
pub(super) fn own_id(table: ElementTable, key: Vec<Expr>) -> Expr {
    KeyId::udf(table.number(), Some(table.common().name.clone())).call(key)
}

/// The id of the node with this key, or null.
pub(super) fn end_id(table: u32, key: Expr) -> Expr {
    KeyId::udf(table, None).call(vec![key])
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct KeyId {
    pub table: u32,
    /// The table to blame for a null.
    pub owner: Option<String>,
    name: String,
    signature: Signature,
}

impl KeyId {
    pub fn udf(table: u32, owner: Option<String>) -> ScalarUDF {
        let (name, signature) = (format!("id<{table}>"), Signature::variadic_any(Volatility::Immutable));
        Self { table, owner, name, signature }.into()
    }
}

impl ScalarUDFImpl for KeyId {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let parts = args.args.iter().map(|part| part.to_array(args.number_rows)).collect::<Result<Vec<_>>>()?;
        let mut ids = BinaryBuilder::with_capacity(args.number_rows, args.number_rows * (4 + 8 * parts.len()));
        let mut id = Vec::new();
        for row in 0..args.number_rows {
            if parts.iter().all(|part| part.is_valid(row)) {
                id.clear();
                id.extend(self.table.to_be_bytes());
                parts.iter().try_for_each(|part| write_part(part, row, &mut id))?;
                ids.append_value(&id);
            } else if let Some(owner) = &self.owner {
                return Err(CypherError::new(
                    ErrorKind::DataError,
                    "NullKey",
                    format!("table `{owner}` has a null key"),
                )
                .into());
            } else {
                ids.append_null();
            }
        }
        Ok(ColumnarValue::Array(Arc::new(ids.finish())))
    }
}

fn write_part(part: &ArrayRef, row: usize, id: &mut Vec<u8>) -> Result<()> {
    let mut write_bytes = |bytes: &[u8]| {
        id.extend(bytes);
        id.extend((bytes.len() as u32).to_be_bytes());
    };
    match part.data_type() {
        DataType::Utf8 => write_bytes(part.as_string::<i32>().value(row).as_bytes()),
        DataType::Binary => write_bytes(part.as_binary::<i32>().value(row)),
        DataType::Int64 => id.extend(part.as_primitive::<Int64Type>().value(row).to_be_bytes()),
        DataType::UInt64 => id.extend(part.as_primitive::<UInt64Type>().value(row).to_be_bytes()),
        other => return internal_err!("{other} is not a type of key"),
    }
    Ok(())
}

//! The TCK's test procedures: a signature, and a table of arguments with the outputs for them.

use anyhow::{Context, Result, bail};
use datafusion_cypher::{Procedure, Type, Value};

use super::notation;

/// `signature` is like `test.proc(in :: INTEGER?) :: (out :: STRING?):`. The table starts with a header.
pub fn declare(signature: &str, table: &[Vec<String>]) -> Result<Procedure> {
    let parts = || {
        let (name, rest) = signature.split_once('(')?;
        let (inputs, rest) = rest.split_once(')')?;
        Some((name, inputs, rest.split_once('(')?.1.split_once(')')?.0))
    };
    let (name, inputs, outputs) = parts().with_context(|| format!("cannot read the signature `{signature}`"))?;
    let (inputs, outputs) = (fields(inputs)?, fields(outputs)?);
    let rows = notation::parse_rows(table.get(1..).unwrap_or_default())?;
    Ok(Procedure::new(name, inputs, outputs, move |arguments: &[Value]| {
        Ok(rows.iter().filter_map(|row| row.strip_prefix(arguments)).map(<[Value]>::to_vec).collect())
    }))
}

fn fields(list: &str) -> Result<Vec<(String, Type)>> {
    let field = |text: &str| {
        let (name, ty) = text.split_once("::").with_context(|| format!("`{text}` has no type"))?;
        let ty = match ty.trim().trim_end_matches('?') {
            "BOOLEAN" => Type::Boolean,
            "INTEGER" => Type::Integer,
            "FLOAT" => Type::Float,
            "STRING" => Type::String,
            "NUMBER" | "ANY" => Type::Any,
            other => bail!("unknown type {other}"),
        };
        Ok((name.trim().to_owned(), ty))
    };
    list.split(',').filter(|text| !text.trim().is_empty()).map(field).collect()
}

use std::io::{self, Write};

use serde::Serializer;

use super::OutputError;
use crate::{QueryStream, Value};

pub(super) fn write_document(mut stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    write!(out, r#"{{"columns":{},"rows":["#, serde_json::json!(stream.columns()))?;
    let mut separator = "";
    while let Some(batch) = stream.next_result() {
        for row in batch?.rows()? {
            out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
            serde_json::Serializer::new(&mut *out)
                .collect_seq(row.iter().map(Value::to_json))
                .map_err(io::Error::from)?;
        }
    }
    Ok(out.write_all(b"]}\n")?)
}

pub(super) fn write_lines(mut stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    while let Some(batch) = stream.next_result() {
        for row in batch?.rows()? {
            let members = stream.columns().iter().zip(row.iter().map(Value::to_json));
            serde_json::Serializer::new(&mut *out).collect_map(members).map_err(io::Error::from)?;
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

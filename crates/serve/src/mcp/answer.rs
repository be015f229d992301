//! A result as JSON that fits a language model's context.

use datafusion_cypher::{CypherError, ErrorKind, QueryStream, Result, Value};
use serde_json::{Value as Json, json};

/// A list of at least this many floats, and nothing else, is taken for an embedding.
const EMBEDDING_LENGTH: usize = 64;
/// What is kept free for the note about a cut.
const NOTE_BYTES: usize = 250;
/// With long names, the warnings alone could fill an answer.
const LIMIT_PER_BYTE_OF_WARNINGS: usize = 4;

/// Reads rows only until `max_bytes` are full, and then stops the query.
pub fn write(mut stream: QueryStream, max_bytes: usize) -> Result<String> {
    // A procedure warns only once it has run.
    let mut first = Some(stream.next_result());
    let mut answer = json!({ "columns": stream.columns(), "rows": [] });
    if !stream.warnings().is_empty() {
        let cell = fitted(json!([stream.warnings()]), max_bytes / LIMIT_PER_BYTE_OF_WARNINGS);
        answer["warnings"] = cell.unwrap_or_default()[0].clone();
    }
    let mut room = max_bytes.saturating_sub(answer.to_string().len() + NOTE_BYTES);
    let (mut rows, mut cut) = (Vec::new(), None);
    'rows: while let Some(batch) = first.take().unwrap_or_else(|| stream.next_result()).transpose()? {
        for position in 0..batch.num_rows() {
            let mut row: Json = batch.slice(position, 1).rows()?.iter().flatten().map(Value::to_json).collect();
            row.as_array_mut().into_iter().flatten().for_each(summarise_embeddings);
            if let Some(left) = room.checked_sub(row.to_string().len() + 1) {
                room = left;
                rows.push(row);
            } else if rows.is_empty() {
                rows.push(fitted(row, room).ok_or_else(|| too_wide(max_bytes))?);
                cut = Some("Only the first row is shown, with its long values cut".to_owned());
                break 'rows;
            } else {
                cut = Some(format!("Only the first {} rows are shown", rows.len()));
                break 'rows;
            }
        }
    }
    answer["rows"] = rows.into();
    if let Some(cut) = cut {
        let advice = "Aggregate, return fewer properties, or page with ORDER BY, SKIP and LIMIT.";
        answer["truncated"] = format!("{cut}, as a result is limited to {max_bytes} bytes. {advice}").into();
    }
    Ok(answer.to_string())
}

/// A message can quote a value of any size.
pub fn of_error(error: &CypherError, max_bytes: usize) -> String {
    let mut text = format!("{}: {error}", error.kind());
    cut_text(&mut text, max_bytes - NOTE_BYTES);
    text
}

fn too_wide(max_bytes: usize) -> CypherError {
    let message = format!("Not even one row fits into {max_bytes} bytes; return fewer columns or properties");
    CypherError::new(ErrorKind::LimitExceeded, "ValueTooLarge", message)
}

fn summarise_embeddings(value: &mut Json) {
    match value {
        Json::Array(items) if items.len() >= EMBEDDING_LENGTH && items.iter().all(Json::is_f64) => {
            *value =
                format!("<{} floats, such as an embedding; UNWIND or slice the list to read them>", items.len()).into();
        }
        Json::Array(items) => items.iter_mut().for_each(summarise_embeddings),
        Json::Object(entries) => entries.values_mut().for_each(summarise_embeddings),
        _ => {}
    }
}

/// Cuts the strings and lists in `cells` ever shorter, until all fit into `room` bytes. The cells themselves all stay.
fn fitted(cells: Json, room: usize) -> Option<Json> {
    let lengths = std::iter::successors(Some(room), |&length| (length > 0).then_some(length / 2));
    let cut_to = |length| {
        let cells = cells.as_array().into_iter().flatten();
        cells.map(|cell| shortened(cell, length)).collect::<Json>()
    };
    lengths.map(cut_to).find(|cells| cells.to_string().len() <= room)
}

fn shortened(value: &Json, length: usize) -> Json {
    /// Cutting a name or an id would save little, and make it wrong.
    const SHORT_TEXT: usize = 64;
    match value {
        Json::String(text) => {
            let mut text = text.clone();
            cut_text(&mut text, length.max(SHORT_TEXT));
            text.into()
        }
        Json::Array(items) => {
            let note = (items.len() > length).then(|| format!("<{} more items>", items.len() - length).into());
            items.iter().take(length).map(|item| shortened(item, length)).chain(note).collect()
        }
        Json::Object(entries) => entries.iter().map(|(key, item)| (key.as_str(), shortened(item, length))).collect(),
        _ => value.clone(),
    }
}

fn cut_text(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        let rest = text.split_off(text.floor_char_boundary(bytes));
        *text += &format!("<{} more characters>", rest.chars().count());
    }
}

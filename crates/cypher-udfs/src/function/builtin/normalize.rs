//! Unicode's normal forms.

use arrow::array::ArrayRef;
use unicode_normalization::UnicodeNormalization;

use crate::CypherError;
use crate::budget::Budget;
use crate::error::Result;
use crate::kernel::{Input, text};

/// The form of a call that names none.
pub(super) const DEFAULT_FORM: &str = "NFC";
/// A compatibility form can be eleven times as long as its text, so a long result is accounted for as it grows.
const BYTES_BETWEEN_RESERVATIONS: usize = 1 << 20;

pub(super) fn normalize_column(input: &Input) -> Result<ArrayRef> {
    let (texts, forms) = (input.args[0].texts(), input.args.get(1).map(|forms| forms.texts()));
    text::build(input, input.nulls(), |row, out| {
        normalize(texts(row), forms.as_ref().map_or(DEFAULT_FORM, |forms| forms(row)), out, input.budget)
    })
}

/// Appends `text` in a normal form.
pub(super) fn normalize(text: &str, form: &str, out: &mut Vec<u8>, budget: &Budget) -> Result<()> {
    match form {
        "NFC" | "NFD" | "NFKC" | "NFKD" if text.is_ascii() => {
            out.extend_from_slice(text.as_bytes());
            budget.scan(text.len())
        }
        "NFC" => append(text.nfc(), out, budget),
        "NFD" => append(text.nfd(), out, budget),
        "NFKC" => append(text.nfkc(), out, budget),
        "NFKD" => append(text.nfkd(), out, budget),
        _ => Err(CypherError::wrong_value(format!("Unknown normal form '{form}': expected NFC, NFD, NFKC or NFKD"))),
    }
}

fn append(characters: impl Iterator<Item = char>, out: &mut Vec<u8>, budget: &Budget) -> Result<()> {
    let mut accounted = out.len();
    for character in characters {
        budget.tick()?;
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        if out.len() - accounted >= BYTES_BETWEEN_RESERVATIONS {
            budget.reserve(out.len() - accounted)?;
            accounted = out.len();
        }
    }
    Ok(())
}

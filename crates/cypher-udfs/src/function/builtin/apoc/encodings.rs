//! Strings as Base64, as parts of URLs and as digests. Their bytes are UTF-8.

use base64::Engine;
use base64::alphabet::{Alphabet, STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::super::definition::{Definition as D, LIST, STRING, body};
use super::results::{TO_INTEGER, TO_STRING, java_text};
use crate::Value::{List, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, Value};

/// What an HTML form escapes. It writes a space as `+`.
const ESCAPED_IN_FORMS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'*').remove(b'-').remove(b'.').remove(b'_').remove(b' ');

/// A function from a string to one of at most three times its bytes.
macro_rules! recoding {
    ($name:literal, |$text:ident| $result:expr) => {
        D::new(
            $name,
            &[STRING],
            TO_STRING,
            body! { budget; [Text($text)] => {
                budget.reserve(3 * $text.len())?;
                $result
            } },
        )
    };
}

const fn digest<H: Digest>(name: &'static str) -> D {
    D::new(name, &[LIST], TO_STRING, body! { budget; [List(items)] => digest_of::<H>(items, budget)? })
}

pub(super) const FUNCTIONS: &[D] = &[
    recoding!("apoc.text.base64Encode", |text| base64(&STANDARD).encode(text)),
    recoding!("apoc.text.base64UrlEncode", |text| base64(&URL_SAFE).encode(text)),
    recoding!("apoc.text.base64Decode", |text| from_base64(text, &STANDARD)?),
    recoding!("apoc.text.base64UrlDecode", |text| from_base64(text, &URL_SAFE)?),
    recoding!("apoc.text.urlencode", |text| utf8_percent_encode(text, ESCAPED_IN_FORMS).to_string().replace(' ', "+")),
    recoding!("apoc.text.urldecode", |text| percent_decode_str(&text.replace('+', " "))
        .decode_utf8_lossy()
        .into_owned()),
    D::new("apoc.text.byteCount", &[STRING], TO_INTEGER, body! { [Text(text)] => text.len() as i64 }),
    digest::<Md5>("apoc.util.md5"),
    digest::<Sha256>("apoc.util.sha256"),
    digest::<Sha384>("apoc.util.sha384"),
    digest::<Sha512>("apoc.util.sha512"),
];

fn base64(alphabet: &Alphabet) -> GeneralPurpose {
    GeneralPurpose::new(alphabet, GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent))
}

fn from_base64(text: &str, alphabet: &Alphabet) -> Result<String> {
    let bytes = base64(alphabet).decode(text);
    let bytes = bytes.map_err(|error| CypherError::wrong_value(format!("The text is not Base64: {error}")))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Of the texts of the items, one after the other. A null has none.
fn digest_of<H: Digest>(items: &[Value], budget: &Budget) -> Result<String> {
    let mut hasher = H::new();
    for item in items.iter().filter(|item| !item.is_null()) {
        for chunk in java_text(item, budget)?.as_bytes().chunks(1 << 16) {
            budget.spend(chunk.len())?;
            hasher.update(chunk);
        }
    }
    Ok(hex::encode(hasher.finalize()))
}

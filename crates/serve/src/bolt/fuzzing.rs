//! What must hold for any bytes that a client sends.

use datafusion_cypher::Value;

use super::inbox::Inbox;
use super::packstream::{Decoder, Encoder};
use super::request::Request;

/// Reads `bytes` as one message, and as a stream of chunks. Returns whether the first gave values.
///
/// # Panics
/// If values change when they are written and read again, or messages depend on how their bytes arrive.
pub fn fuzz(bytes: &[u8]) -> bool {
    let messages = |step: usize| {
        let mut inbox = Inbox::new();
        bytes.chunks(step).for_each(|part| inbox.push(part));
        Vec::from_iter(std::iter::from_fn(|| inbox.pop()).map(Result::ok))
    };
    let whole = messages(usize::MAX);
    assert_eq!(whole, messages(1));
    for message in whole.iter().flatten() {
        round_trip(message);
    }
    round_trip(bytes)
}

fn round_trip(message: &[u8]) -> bool {
    let Some((tag, fields)) = decode(message) else { return false };
    let mut written = Vec::new();
    let mut encoder = Encoder(&mut written);
    encoder.structure(tag, fields.len() as u8);
    fields.iter().for_each(|field| encoder.value(field).expect("what was read can be written"));
    assert_eq!(decode(&written), Some((tag, fields.clone())));
    drop(Request::new(tag, fields));
    true
}

fn decode(message: &[u8]) -> Option<(u8, Vec<Value>)> {
    Decoder::new(message, &mut |_| Ok(())).message().ok()
}

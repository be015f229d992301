//! Work on one string, for definitions and kernels alike. It takes linear time, and stops at the deadline.

use memchr::memmem::{self, Finder};

use crate::CypherError;
use crate::budget::Budget;
use crate::error::Result;

/// How much of a string is gone through between two looks at the deadline.
const WINDOW_BYTES: usize = 1 << 20;

/// Text to search for.
pub(crate) struct Needle<'a>(Finder<'a>);

impl<'a> Needle<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(Finder::new(text))
    }

    pub fn len(&self) -> usize {
        self.0.needle().len()
    }

    /// Where it first starts, at `from` or later.
    #[inline]
    pub fn find(&self, text: &[u8], mut from: usize, budget: &Budget) -> Result<Option<usize>> {
        let stride = WINDOW_BYTES.max(self.len());
        while from + self.len() <= text.len() {
            let window = &text[from..text.len().min(from + stride + self.len())];
            let found = self.0.find(window);
            budget.scan(found.unwrap_or(window.len()))?;
            if let Some(at) = found {
                return Ok(Some(from + at));
            }
            from += stride;
        }
        Ok(None)
    }
}

pub(crate) fn contains(text: &str, part: &str, budget: &Budget) -> Result<bool> {
    if text.len() > WINDOW_BYTES {
        return Ok(Needle::new(part).find(text.as_bytes(), 0, budget)?.is_some());
    }
    budget.scan(text.len())?;
    Ok(part.len() <= text.len() && memmem::find(text.as_bytes(), part.as_bytes()).is_some())
}

/// What `write` appends.
pub(crate) fn written(write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    String::from_utf8(bytes).map_err(|error| CypherError::internal(error.to_string()))
}

pub(crate) fn lower(text: &str, out: &mut Vec<u8>, budget: &Budget) -> Result<()> {
    if text.is_ascii() || !text.contains('Σ') {
        return map_case(text, out, budget, u8::to_ascii_lowercase, char::to_lowercase);
    }
    // A sigma has another form at the end of a word.
    text.split_inclusive(' ').try_for_each(|word| {
        out.extend_from_slice(word.to_lowercase().as_bytes());
        budget.spend(word.len())
    })
}

pub(crate) fn upper(text: &str, out: &mut Vec<u8>, budget: &Budget) -> Result<()> {
    map_case(text, out, budget, u8::to_ascii_uppercase, char::to_uppercase)
}

#[inline]
fn map_case<I: Iterator<Item = char>>(
    mut text: &str,
    out: &mut Vec<u8>,
    budget: &Budget,
    ascii: impl Fn(&u8) -> u8,
    other: impl Fn(char) -> I,
) -> Result<()> {
    make_room(out, text.len(), budget)?;
    while !text.is_empty() {
        let window;
        (window, text) = text.split_at(text.floor_char_boundary(WINDOW_BYTES));
        budget.scan(window.len())?;
        if window.is_ascii() {
            out.extend(window.as_bytes().iter().map(&ascii));
            continue;
        }
        for c in window.chars() {
            match u8::try_from(c) {
                Ok(byte) if byte.is_ascii() => out.push(ascii(&byte)),
                _ => other(c).for_each(|c| push(c, out)),
            }
        }
    }
    Ok(())
}

/// The caller accounts for what `out` grew by once a value is written, which is too late for a huge one.
#[inline]
fn make_room(out: &mut Vec<u8>, bytes: usize, budget: &Budget) -> Result<()> {
    if bytes > WINDOW_BYTES {
        budget.reserve_nested(bytes)?;
    }
    out.reserve(bytes);
    Ok(())
}

fn push(c: char, out: &mut Vec<u8>) {
    out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
}

pub(crate) fn reverse(text: &str, out: &mut Vec<u8>, budget: &Budget) -> Result<()> {
    make_room(out, text.len(), budget)?;
    text.chars().rev().try_for_each(|c| {
        push(c, out);
        budget.tick()
    })
}

fn count(number: i64, parameter: &str, function: &str) -> Result<usize> {
    let negative =
        |_| CypherError::out_of_range(format!("The {parameter} in {function}() cannot be negative, but is {number}"));
    usize::try_from(number).map_err(negative)
}

#[inline]
fn split_at(text: &str, mut characters: usize) -> (&str, &str) {
    // No character is shorter than a byte, so each round may skip as many bytes as characters are left.
    let mut at = 0;
    while characters > 0 && at < text.len() {
        let end = text.ceil_char_boundary(at.saturating_add(characters));
        if end == text.len() && text.len() - at <= characters {
            return (text, "");
        }
        (characters, at) = (characters - text[at..end].chars().count(), end);
    }
    text.split_at(at)
}

pub(crate) fn left(text: &str, length: i64) -> Result<&str> {
    Ok(split_at(text, count(length, "length", "left")?).0)
}

pub(crate) fn right(text: &str, length: i64) -> Result<&str> {
    Ok(split_at(text, text.chars().count().saturating_sub(count(length, "length", "right")?)).1)
}

pub(crate) fn substring(text: &str, start: i64, length: i64) -> Result<&str> {
    let rest = split_at(text, count(start, "start", "substring")?).1;
    Ok(split_at(rest, count(length, "length", "substring")?).0)
}

/// Without any of `characters` at its start, its end, or both.
pub(crate) fn trim<'a>(
    mut text: &'a str,
    characters: &str,
    [start, end]: [bool; 2],
    budget: &Budget,
) -> Result<&'a str> {
    // Up to here, a search is as fast as a hash look-up.
    const FEW_CHARACTERS: usize = 64;
    let mut set = foldhash::HashSet::default();
    if characters.len() > FEW_CHARACTERS {
        for c in characters.chars() {
            budget.tick()?;
            set.insert(c);
        }
    }
    let is_trimmed = |c: char| if set.is_empty() { characters.contains(c) } else { set.contains(&c) };
    while let Some(rest) = text.strip_prefix(is_trimmed).filter(|_| start) {
        budget.tick()?;
        text = rest;
    }
    while let Some(rest) = text.strip_suffix(is_trimmed).filter(|_| end) {
        budget.tick()?;
        text = rest;
    }
    Ok(text)
}

pub(crate) fn replace(
    text: &str,
    old: &Needle,
    new: &str,
    limit: i64,
    out: &mut Vec<u8>,
    budget: &Budget,
) -> Result<()> {
    let (limit, bytes) = (count(limit, "limit", "replace")?, text.as_bytes());
    if let (&[old], ..=1) = (old.0.needle(), new.len())
        && limit >= bytes.len()
    {
        make_room(out, bytes.len(), budget)?;
        return bytes.chunks(WINDOW_BYTES).try_for_each(|window| {
            replace_byte(window, old, new.bytes().next(), out);
            budget.scan(window.len())
        });
    }
    let (mut copied, mut from) = (0, 0);
    for _ in 0..limit {
        let Some(at) = old.find(bytes, from, budget)? else { break };
        budget.reserve(at - copied + new.len())?;
        out.extend_from_slice(&bytes[copied..at]);
        out.extend_from_slice(new.as_bytes());
        copied = at + old.len();
        // The empty string is found before each character, and at the end.
        from = if old.len() > 0 { copied } else { at + text[at..].chars().next().map_or(1, char::len_utf8) };
    }
    make_room(out, bytes.len() - copied, budget)?;
    out.extend_from_slice(&bytes[copied..]);
    Ok(())
}

/// Has no branch for each match, since a byte such as the space matches too often to be predicted.
fn replace_byte(text: &[u8], old: u8, new: Option<u8>, out: &mut Vec<u8>) {
    if let Some(new) = new {
        return out.extend(text.iter().map(|byte| if *byte == old { new } else { *byte }));
    }
    let start = out.len();
    out.resize(start + text.len(), 0);
    let (room, mut kept) = (&mut out[start..], 0);
    for byte in text {
        room[kept] = *byte;
        kept += usize::from(*byte != old);
    }
    out.truncate(start + kept);
}

/// Gives `part` what lies between the delimiters. An empty delimiter lies between characters only.
#[inline]
pub(crate) fn split<'a>(
    text: &'a str,
    delimiter: &Needle,
    budget: &Budget,
    mut part: impl FnMut(&'a str) -> Result<()>,
) -> Result<()> {
    if delimiter.len() == 0 && !text.is_empty() {
        return text.split_inclusive(|_| true).try_for_each(part);
    }
    let mut start = 0;
    // Between short parts, starting a search costs more than looking at each byte.
    if let (&[separator], ..=WINDOW_BYTES) = (delimiter.0.needle(), text.len()) {
        budget.scan(text.len())?;
        for (at, _) in text.bytes().enumerate().filter(|(_, byte)| *byte == separator) {
            part(&text[std::mem::replace(&mut start, at + 1)..at])?;
        }
        return part(&text[start..]);
    }
    while let Some(at) = delimiter.find(text.as_bytes(), start, budget)?.filter(|_| !text.is_empty()) {
        part(&text[start..at])?;
        start = at + delimiter.len();
    }
    part(&text[start..])
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    const TEXTS: [&str; 10] = ["", "a", " ", "aa", "a b  c", "aaa", "ßİé aΣ", "ΟΔΟΣ ΟΔΟΣ.Α", "é", "😀a😀"];

    #[test]
    fn it_agrees_with_the_standard_library() {
        let budget = &Budget::default();
        for text in TEXTS {
            assert_eq!(written(|out| lower(text, out, budget)).unwrap(), text.to_lowercase());
            assert_eq!(written(|out| upper(text, out, budget)).unwrap(), text.to_uppercase());
            for (start, length) in iproduct!(0..8, 0..8) {
                let expected: String = text.chars().skip(start).take(length).collect();
                assert_eq!(substring(text, start as i64, length as i64).unwrap(), expected);
            }
        }
        for (text, old, new, limit) in iproduct!(TEXTS, TEXTS, ["", "-", "é"], [0, 1, 99]) {
            let replaced = written(|out| replace(text, &Needle::new(old), new, limit, out, budget));
            assert_eq!(replaced.unwrap(), text.replacen(old, new, limit as usize), "{text:?} {old:?} {new:?}");
            assert_eq!(contains(text, old, budget).unwrap(), text.contains(old));
            let trimmed = trim(text, &old.repeat(limit as usize + 1), [true, true], budget).unwrap();
            assert_eq!(trimmed, text.trim_matches(|c| old.contains(c)));
        }
    }

    #[test]
    fn a_match_may_cross_two_windows() {
        for before in WINDOW_BYTES - 4..WINDOW_BYTES + 2 {
            let text = ".".repeat(before) + "abc.";
            assert_eq!(Needle::new("abc").find(text.as_bytes(), 0, &Budget::default()), Ok(Some(before)));
        }
    }
}

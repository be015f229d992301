//! Cuts text into records and fields.

use std::io::{self, BufRead};

use csv_core::ReadRecordResult;

use crate::TextOptions;

/// The `delimiter` that stands for any run of spaces and tabs.
pub(super) const WHITESPACE: &str = "whitespace";

pub(super) struct Records<R> {
    text: R,
    splitter: Splitter,
    comment: Option<Vec<u8>>,
    /// The line that was read last, with its line break.
    line: Vec<u8>,
    lines_read: usize,
    /// The record's fields, one after the other. These two buffers may be longer than the record.
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

enum Splitter {
    Csv(Box<csv_core::Reader>),
    /// A delimiter of several bytes. Such files do not quote.
    Text(Vec<u8>),
    Whitespace {
        quote: Option<u8>,
    },
}

pub(super) struct Record<'a> {
    /// The line on which it starts.
    pub line: usize,
    pub bytes: &'a [u8],
    ends: &'a [usize],
}

impl Record<'_> {
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> + Clone {
        (0..self.ends.len()).map(|field| if field == 0 { 0 } else { self.ends[field - 1] }..self.ends[field])
    }
}

impl<R: BufRead> Records<R> {
    pub fn new(text: R, delimiter: &str, options: &TextOptions) -> Result<Self, String> {
        let quote = match options.quote.as_deref().unwrap_or("\"").as_bytes() {
            [] => None,
            [quote] => Some(*quote),
            _ => return Err("`quote` must be one ASCII character, or empty for none".into()),
        };
        let splitter = match delimiter.as_bytes() {
            bytes if bytes.is_empty() || bytes.iter().any(|byte| b"\r\n\0".contains(byte) || Some(*byte) == quote) => {
                return Err(format!("{delimiter:?} cannot be a delimiter"));
            }
            [byte] => {
                let mut reader = csv_core::ReaderBuilder::new();
                reader.delimiter(*byte).quoting(quote.is_some()).quote(quote.unwrap_or_default());
                Splitter::Csv(Box::new(reader.build()))
            }
            _ if delimiter == WHITESPACE => Splitter::Whitespace { quote },
            bytes => Splitter::Text(bytes.to_vec()),
        };
        let comment = options.comment.clone().filter(|start| !start.is_empty()).map(String::into_bytes);
        Ok(Self { text, splitter, comment, line: Vec::new(), lines_read: 0, bytes: Vec::new(), ends: Vec::new() })
    }

    /// Skips empty lines and comments.
    pub fn next(&mut self) -> Result<Option<Record<'_>>, String> {
        loop {
            if !self.read_line()? {
                return Ok(None);
            }
            let is_comment = self.comment.as_ref().is_some_and(|start| self.line.starts_with(start));
            if !is_comment && !self.line.trim_ascii().is_empty() {
                break;
            }
        }
        let line = self.lines_read;
        let (bytes, fields) = self.split()?.ok_or_else(|| format!("a quote on line {line} is never closed"))?;
        Ok(Some(Record { line, bytes: &self.bytes[..bytes], ends: &self.ends[..fields] }))
    }

    /// Fills the buffers with the record that starts on the current line, and says how much of each it takes.
    fn split(&mut self) -> Result<Option<(usize, usize)>, String> {
        let (mut bytes, mut fields) = (0, 0);
        loop {
            // A line gives no more bytes, and no more fields, than it has bytes.
            self.bytes.resize(self.bytes.len().max(bytes + self.line.len() + 1), 0);
            self.ends.resize(self.ends.len().max(fields + self.line.len() + 1), 0);
            let mut add = |field: &[u8]| {
                self.bytes[bytes..bytes + field.len()].copy_from_slice(field);
                bytes += field.len();
                self.ends[fields] = bytes;
                fields += 1;
            };
            match &mut self.splitter {
                Splitter::Text(delimiter) => split_at_text(&self.line, delimiter, &mut add),
                Splitter::Whitespace { quote } => split_at_whitespace(&self.line, *quote, &mut add),
                Splitter::Csv(reader) => {
                    let (result, _, more_bytes, more_fields) =
                        reader.read_record(&self.line, &mut self.bytes[bytes..], &mut self.ends[fields..]);
                    (bytes, fields) = (bytes + more_bytes, fields + more_fields);
                    if result != ReadRecordResult::Record {
                        // The line break is inside quotes.
                        if self.read_line()? {
                            continue;
                        }
                        return Ok(None);
                    }
                }
            }
            return Ok(Some((bytes, fields)));
        }
    }

    fn read_line(&mut self) -> Result<bool, String> {
        self.line.clear();
        self.lines_read += 1;
        read_line(&mut self.text, &mut self.line).map_err(|error| format!("line {}: {error}", self.lines_read))?;
        Ok(!self.line.is_empty())
    }
}

/// Reads up to and including LF, CRLF or CR. A last line that has no break gets one.
fn read_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<()> {
    loop {
        let buffer = text.fill_buf()?;
        if buffer.is_empty() {
            line.extend((!line.is_empty()).then_some(b'\n'));
            return Ok(());
        }
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let taken = end.map_or(buffer.len(), |end| end + 1);
        line.extend_from_slice(&buffer[..taken]);
        text.consume(taken);
        if end.is_some() {
            if line.ends_with(b"\r") && text.fill_buf()?.starts_with(b"\n") {
                line.push(b'\n');
                text.consume(1);
            }
            return Ok(());
        }
    }
}

fn split_at_text(line: &[u8], delimiter: &[u8], add: &mut impl FnMut(&[u8])) {
    let mut start = 0;
    for end in memchr::memmem::find_iter(line, delimiter) {
        add(&line[start..end]);
        start = end + delimiter.len();
    }
    let last = &line[start..];
    add(&last[..memchr::memchr2(b'\n', b'\r', last).unwrap_or(last.len())]);
}

fn split_at_whitespace(line: &[u8], quote: Option<u8>, add: &mut impl FnMut(&[u8])) {
    let mut rest = line.trim_ascii_start();
    while let Some(&first) = rest.first() {
        let closes = |pair: &[u8]| pair[0] == first && pair[1].is_ascii_whitespace();
        let quoted = (Some(first) == quote).then(|| rest[1..].windows(2).position(closes)).flatten();
        let (field, end) = match quoted {
            Some(length) => (&rest[1..=length], length + 2),
            None => {
                let end = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
                (&rest[..end], end)
            }
        };
        add(field);
        rest = rest[end..].trim_ascii_start();
    }
}

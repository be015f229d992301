//! Puts messages together from the bytes that arrive. A message is a run of chunks, each after its size in two bytes,
//! and ends with an empty one.

use std::collections::VecDeque;

use super::failure::Failure;
use super::limits;
use super::request::{GOODBYE, RESET};

/// A message, or why it was not kept.
pub type Incoming = Result<Vec<u8>, Failure>;

/// What a message in the queue is taken to need besides its bytes.
const BYTES_OF_AN_ENTRY: usize = 128;

pub struct Inbox {
    /// The size of the largest message that is kept.
    pub limit: usize,
    queue: VecDeque<Incoming>,
    queued_bytes: usize,
    interruptions: usize,
    /// The message that is arriving.
    partial: Incoming,
    position: Position,
}

#[derive(PartialEq)]
enum Position {
    BeforeChunk,
    InSize { high: u8 },
    InChunk { left: usize },
}

impl Inbox {
    pub fn new() -> Self {
        Self {
            limit: limits::LOGIN_MESSAGE_BYTES,
            queue: VecDeque::new(),
            queued_bytes: 0,
            interruptions: 0,
            partial: Ok(Vec::new()),
            position: Position::BeforeChunk,
        }
    }

    pub fn push(&mut self, mut bytes: &[u8]) {
        while let Some((&first, rest)) = bytes.split_first() {
            (self.position, bytes) = match self.position {
                Position::BeforeChunk => (Position::InSize { high: first }, rest),
                Position::InSize { high: 0 } if first == 0 => {
                    self.end_message();
                    (Position::BeforeChunk, rest)
                }
                Position::InSize { high } => {
                    (Position::InChunk { left: u16::from_be_bytes([high, first]).into() }, rest)
                }
                Position::InChunk { left } => {
                    let (part, rest) = bytes.split_at(left.min(bytes.len()));
                    self.extend_message(part);
                    let left = left - part.len();
                    (if left == 0 { Position::BeforeChunk } else { Position::InChunk { left } }, rest)
                }
            };
        }
    }

    pub fn pop(&mut self) -> Option<Incoming> {
        let message = self.queue.pop_front()?;
        self.queued_bytes -= weight(&message);
        self.interruptions -= usize::from(interrupts(&message));
        Some(message)
    }

    /// Whether a message has arrived that cancels those before it.
    pub fn is_interrupted(&self) -> bool {
        self.interruptions > 0
    }

    pub fn is_within_message(&self) -> bool {
        self.position != Position::BeforeChunk || !self.partial.as_ref().is_ok_and(Vec::is_empty)
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.queued_bytes + weight(&self.partial)
    }

    /// Skips the rest of the message that is arriving, if there is one. The client then hears why, and can go on.
    pub fn refuse(&mut self, reason: Failure) {
        if self.partial.as_ref().is_ok_and(|bytes| !bytes.is_empty()) {
            self.partial = Err(reason);
        }
    }

    fn extend_message(&mut self, part: &[u8]) {
        match &mut self.partial {
            Ok(bytes) if bytes.len() + part.len() <= self.limit => bytes.extend_from_slice(part),
            Ok(_) => self.partial = Err(Failure::invalid(format!("A message is larger than {} bytes", self.limit))),
            Err(_) => {}
        }
    }

    fn end_message(&mut self) {
        let message = std::mem::replace(&mut self.partial, Ok(Vec::new()));
        // An empty chunk on its own only keeps the connection alive.
        if !message.as_ref().is_ok_and(Vec::is_empty) {
            self.queued_bytes += weight(&message);
            self.interruptions += usize::from(interrupts(&message));
            self.queue.push_back(message);
        }
    }
}

/// Whether it is a `RESET` or a `GOODBYE`, each a structure of no fields.
pub fn interrupts(message: &Incoming) -> bool {
    matches!(message.as_deref(), Ok([0xB0, RESET | GOODBYE]))
}

fn weight(message: &Incoming) -> usize {
    BYTES_OF_AN_ENTRY + message.as_ref().map_or(0, Vec::len)
}

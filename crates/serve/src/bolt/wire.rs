//! A connection's messages in both directions.

use std::io;
use std::time::{Duration, Instant};

use datafusion_cypher::{Reservation, Value};

use super::failure::Failure;
use super::inbox::{Inbox, Incoming};
use super::packstream::Encoder;
use super::socket::{Socket, is_timeout};
use super::{Map, limits, map};

const MAGIC: [u8; 4] = [0x60, 0x60, 0xB0, 0x17];
const MAJOR_VERSION: u8 = 5;
/// Later versions only put warnings and errors into GQL's terms, which drivers also do for themselves.
const LAST_MINOR_VERSION: u8 = 4;

const SUCCESS: u8 = 0x70;
const RECORD: u8 = 0x71;
const IGNORED: u8 = 0x7E;
const FAILURE: u8 = 0x7F;

const READ_BYTES: usize = 16 << 10;
/// Answers are held back until there are this many bytes, or nothing more to do. Less is not reserved either.
const BUFFER_BYTES: usize = 64 << 10;
/// Ends a look at the socket even if the client never stops sending.
const READS_IN_A_POLL: usize = 256;

pub enum Response {
    Success(Map),
    Record(Vec<Value>),
    Ignored,
    Failure(Failure),
}

pub struct Wire {
    socket: Socket,
    pub inbox: Inbox,
    /// That of the open transaction, whose memory a client that stops reading must not hold for longer.
    pub deadline: Option<Instant>,
    read_buffer: Vec<u8>,
    /// The memory of the inbox, while that is large.
    reservation: Reservation,
    is_reserving: bool,
    outbox: Vec<u8>,
    /// How long a client may leave its answers unread.
    patience: Duration,
    is_broken: bool,
}

impl Wire {
    pub fn new(socket: Socket, reservation: Reservation, patience: Duration) -> Self {
        let (inbox, read_buffer, outbox) = (Inbox::new(), vec![0; READ_BYTES], Vec::new());
        Self {
            socket,
            inbox,
            deadline: None,
            read_buffer,
            reservation,
            is_reserving: false,
            outbox,
            patience,
            is_broken: false,
        }
    }

    /// Agrees on a version of Bolt 5, and returns its minor number.
    pub fn handshake(&mut self, deadline: Instant) -> io::Result<u8> {
        let (socket, mut magic, mut offers) = (self.socket.until(Some(deadline))?, [0; 4], [[0; 4]; 4]);
        socket.read_exact(&mut magic)?;
        if magic != MAGIC {
            return Err(io::ErrorKind::InvalidData.into());
        }
        socket.read_exact(offers.as_flattened_mut())?;
        // An offer stands for `range` earlier minor versions too.
        let minor = offers.iter().find_map(|&[_, range, minor, major]| {
            let fits = major == MAJOR_VERSION && minor.saturating_sub(range) <= LAST_MINOR_VERSION;
            fits.then_some(minor.min(LAST_MINOR_VERSION))
        });
        socket.write_all(&minor.map_or([0; 4], |minor| [0, 0, minor, MAJOR_VERSION]))?;
        socket.flush()?;
        minor.ok_or(io::ErrorKind::Unsupported.into())
    }

    /// The next message, or `None` if there is none by `deadline`.
    pub fn receive(&mut self, deadline: Instant) -> io::Result<Option<Incoming>> {
        let mut message_deadline = None;
        while !self.is_broken {
            if let Some(message) = self.inbox.pop() {
                self.count_inbox()?;
                return Ok(Some(message));
            }
            self.flush()?;
            if self.inbox.is_within_message() {
                message_deadline.get_or_insert_with(|| Instant::now() + limits::MESSAGE_TIME);
            } else {
                message_deadline = None;
            }
            let stalls_at = message_deadline.filter(|&end| end < deadline);
            match self.read(stalls_at.or(Some(deadline))) {
                Err(error) if is_timeout(&error) && stalls_at.is_none() => return Ok(None),
                outcome => outcome?,
            }
        }
        Err(io::ErrorKind::ConnectionAborted.into())
    }

    /// Sends and receives what it can without waiting. True if the running query is no longer wanted.
    pub fn poll(&mut self) -> bool {
        let written = self.write(None);
        let read = (0..READS_IN_A_POLL).try_for_each(|_| self.read(None));
        self.is_broken |= [written, read].iter().any(|outcome| outcome.as_ref().is_err_and(|error| !is_timeout(error)));
        self.is_broken || self.inbox.is_interrupted()
    }

    /// Waits once the buffer is full, and so holds the query to the pace of its reader.
    pub fn send(&mut self, response: Response) -> Result<(), Failure> {
        let (tag, field) = match response {
            Response::Success(metadata) => (SUCCESS, Some(metadata.into())),
            Response::Record(row) => (RECORD, Some(Value::List(row))),
            Response::Ignored => (IGNORED, None),
            Response::Failure(Failure { code, message }) => {
                (FAILURE, Some(map([("code", code.into()), ("message", message.into())]).into()))
            }
        };
        let start = self.outbox.len();
        self.outbox.extend([0, 0]);
        let mut encoder = Encoder(&mut self.outbox);
        encoder.structure(tag, field.is_some().into());
        field.iter().try_for_each(|field| encoder.value(field)).inspect_err(|_| self.outbox.truncate(start))?;
        into_chunks(&mut self.outbox, start);
        if self.outbox.len() >= BUFFER_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if self.is_broken {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        /// For the failure that tells of the deadline.
        const GRACE: Duration = Duration::from_secs(1);
        let now = Instant::now();
        let left = self.deadline.map_or(self.patience, |deadline| deadline.saturating_duration_since(now).max(GRACE));
        let written = self.write(Some(now + left.min(self.patience)));
        self.is_broken = written.is_err();
        self.outbox.shrink_to(2 * BUFFER_BYTES);
        written
    }

    fn write(&mut self, deadline: Option<Instant>) -> io::Result<()> {
        let (socket, mut sent) = (self.socket.until(deadline)?, 0);
        let outcome = loop {
            if sent == self.outbox.len() {
                break socket.flush();
            }
            match socket.write(&self.outbox[sent..]) {
                Ok(0) => break Err(io::ErrorKind::WriteZero.into()),
                Ok(bytes) => sent += bytes,
                Err(error) => break Err(error),
            }
        };
        self.outbox.drain(..sent);
        outcome
    }

    fn read(&mut self, deadline: Option<Instant>) -> io::Result<()> {
        match self.socket.until(deadline)?.read(&mut self.read_buffer)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            bytes => self.inbox.push(&self.read_buffer[..bytes]),
        }
        self.count_inbox()
    }

    fn count_inbox(&mut self) -> io::Result<()> {
        if self.inbox.bytes() > limits::QUEUED_BYTES {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let counted = |inbox: &Inbox| inbox.bytes().saturating_sub(BUFFER_BYTES);
        let bytes = counted(&self.inbox);
        if (std::mem::replace(&mut self.is_reserving, bytes > 0) || bytes > 0)
            && let Err(error) = self.reservation.resize(bytes)
        {
            self.inbox.refuse(error.into());
            self.reservation.resize(counted(&self.inbox)).map_err(io::Error::other)?;
        }
        Ok(())
    }
}

/// Frames the message that follows the two spare bytes at `start`.
fn into_chunks(buffer: &mut Vec<u8>, start: usize) {
    if let Ok(size) = u16::try_from(buffer.len() - start - 2) {
        buffer[start..start + 2].copy_from_slice(&size.to_be_bytes());
    } else {
        let message = buffer.split_off(start);
        for chunk in message[2..].chunks(u16::MAX.into()) {
            buffer.extend((chunk.len() as u16).to_be_bytes());
            buffer.extend_from_slice(chunk);
        }
    }
    buffer.extend([0, 0]);
}

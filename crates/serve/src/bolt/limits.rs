//! What one client may take. The manual states these.

use std::time::Duration;

/// Room for the longest query text, or for a few thousand embeddings.
pub const MESSAGE_BYTES: usize = 64 << 20;
/// A client that has not logged in gets no more memory than this.
pub const LOGIN_MESSAGE_BYTES: usize = 64 << 10;
/// The requests that wait behind a running query.
pub const QUEUED_BYTES: usize = 2 * MESSAGE_BYTES;
/// Lists and maps inside each other, in one parameter.
pub const NESTING: usize = 64;
/// The results of one transaction that have not been read to their end.
pub const OPEN_RESULTS: usize = 256;

/// With those that are logging in, this stays below the 1,024 files that a process may commonly have open.
pub const CONNECTIONS: usize = 500;
/// One more closes the oldest, so silent connections cannot keep a real client out.
pub const CONNECTIONS_LOGGING_IN: usize = 250;

/// From connecting, through TLS and the handshake, to having logged in.
pub const LOGIN_TIME: Duration = Duration::from_secs(10);
/// From a message's first byte to its last.
pub const MESSAGE_TIME: Duration = Duration::from_secs(60);
/// Drivers replace a pooled connection after an hour, and so never find one closed.
pub const IDLE_TIME: Duration = Duration::from_secs(2 * 60 * 60);
/// An open transaction or an unread result holds memory, but its client may be waiting for a language model.
pub const IDLE_TIME_IN_TRANSACTION: Duration = Duration::from_secs(15 * 60);
/// The silence after which TCP asks whether the client's machine is still there, and the time between such probes.
pub const KEEPALIVE: Duration = Duration::from_secs(15);

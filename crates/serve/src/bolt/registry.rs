//! The open connections, so that they can be counted and closed.

use std::collections::BTreeMap;
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::failure::Failure;
use super::limits;

#[derive(Default)]
pub struct Registry {
    /// By their numbers, and so the oldest first.
    open: Mutex<BTreeMap<u64, Entry>>,
    has_shrunk: Condvar,
}

struct Entry {
    socket: Arc<TcpStream>,
    is_logged_in: bool,
}

impl Drop for Entry {
    fn drop(&mut self) {
        close(&self.socket);
    }
}

/// A connection's place in the registry. Dropping it closes the socket.
pub struct Ticket {
    pub number: u64,
    registry: Arc<Registry>,
}

impl Registry {
    pub fn admit(self: &Arc<Self>, number: u64, socket: Arc<TcpStream>) -> Ticket {
        let mut open = self.open.lock();
        let logging_in = || open.iter().filter(|(_, entry)| !entry.is_logged_in).map(|(&number, _)| number);
        if let Some(oldest) = logging_in().next().filter(|_| logging_in().count() >= limits::CONNECTIONS_LOGGING_IN) {
            open.remove(&oldest);
        }
        open.insert(number, Entry { socket, is_logged_in: false });
        Ticket { number, registry: Arc::clone(self) }
    }

    /// Each connection's thread then finds its socket closed, and stops its query.
    pub fn close_all(&self) {
        self.open.lock().values().for_each(|entry| close(&entry.socket));
    }

    pub fn wait_until_empty(&self, patience: Duration) {
        self.has_shrunk.wait_while_for(&mut self.open.lock(), |open| !open.is_empty(), patience);
    }
}

impl Ticket {
    /// Fails if `most` others have logged in.
    pub fn log_in(&self, most: usize) -> Result<(), Failure> {
        let mut open = self.registry.open.lock();
        if open.iter().filter(|(number, entry)| entry.is_logged_in && **number != self.number).count() >= most {
            let message = format!("The server has its limit of {most} connections; try again later");
            return Err(Failure::new("Neo.TransientError.Request.NoThreadsAvailable", message));
        }
        open.entry(self.number).and_modify(|entry| entry.is_logged_in = true);
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.registry.open.lock().remove(&self.number);
        self.registry.has_shrunk.notify_all();
    }
}

fn close(socket: &TcpStream) {
    // It fails only if the socket is closed already.
    let _ = socket.shutdown(Shutdown::Both);
}

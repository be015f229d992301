//! Bolt's state machine for one client.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use datafusion_cypher::{Graph, Reservation, Value};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::failure::Failure;
use super::inbox::{Incoming, interrupts};
use super::notifications::Filter;
use super::packstream::Decoder;
use super::registry::Ticket;
use super::request::Request;
use super::server::Settings;
use super::socket::Socket;
use super::transaction::{Transaction, database};
use super::wire::{Response, Wire};
use super::{Map, limits, map, text};

/// Drivers refuse an agent that does not start with `Neo4j/`, and tools choose their queries by its version.
const AGENT: &str = concat!("Neo4j/5.26.0-datafusion-cypher-", env!("CARGO_PKG_VERSION"));
/// For how long a driver may keep a routing table, in seconds.
const ROUTING_TTL: i64 = 300;

enum State {
    AwaitingHello {
        deadline: Instant,
    },
    AwaitingLogon {
        deadline: Instant,
    },
    Ready,
    Open(Transaction),
    /// The transaction ran out of time between two requests. The next one is told.
    Expired(Failure),
    /// Requests are ignored until a `RESET`.
    Failed,
    Closed,
}

pub struct Connection<'a> {
    state: State,
    wire: Arc<Mutex<Wire>>,
    graph: &'a Graph,
    settings: &'a Settings,
    ticket: &'a Ticket,
    /// Where the client reached us.
    address: SocketAddr,
    minor_version: u8,
    filter: Filter,
}

impl<'a> Connection<'a> {
    /// Answers a client until it leaves, or breaks the protocol or a limit.
    pub fn serve(tcp: Arc<TcpStream>, graph: &'a Graph, settings: &'a Settings, ticket: &'a Ticket) -> io::Result<()> {
        let (deadline, address) = (settings.login_deadline(), tcp.local_addr()?);
        let reservation = Reservation::new(graph, "a client's messages");
        let mut wire = Wire::new(Socket::new(tcp, settings.tls.clone())?, reservation, settings.patience());
        let minor_version = wire.handshake(deadline)?;
        let (state, wire) = (State::AwaitingHello { deadline }, Arc::new(Mutex::new(wire)));
        Self { state, wire, graph, settings, ticket, address, minor_version, filter: Filter::default() }.converse()
    }

    fn converse(mut self) -> io::Result<()> {
        while let Some(message) = self.receive()? {
            let is_logged_in = !matches!(self.state, State::AwaitingHello { .. } | State::AwaitingLogon { .. });
            let is_cancelled = matches!(self.state, State::Failed) || self.wire.lock().inbox.is_interrupted();
            let response = if is_logged_in && is_cancelled && !interrupts(&message) {
                Some(Response::Ignored)
            } else {
                self.answer(message).map(|metadata| metadata.map(Response::Success)).unwrap_or_else(|failure| {
                    self.state = if is_logged_in && !failure.is_fatal() { State::Failed } else { State::Closed };
                    Some(Response::Failure(failure))
                })
            };
            let mut wire = self.wire.lock();
            wire.deadline = if let State::Open(transaction) = &self.state { transaction.deadline } else { None };
            if response.is_some_and(|response| wire.send(response).is_err()) || matches!(self.state, State::Closed) {
                return wire.flush();
            }
        }
        Ok(())
    }

    /// `None` once the client has been silent for too long.
    fn receive(&mut self) -> io::Result<Option<Incoming>> {
        let start = Instant::now();
        loop {
            let (idle, expiry) = match &self.state {
                State::AwaitingHello { deadline } | State::AwaitingLogon { deadline } => (*deadline, None),
                State::Open(transaction) => (start + self.settings.patience(), transaction.deadline),
                _ => (start + self.settings.idle_timeout, None),
            };
            let message = self.wire.lock().receive(expiry.map_or(idle, |expiry| expiry.min(idle)))?;
            if let State::Open(transaction) = &self.state
                && let Some(failure) = transaction.expiry()
            {
                self.state = State::Expired(failure);
            }
            if message.is_some() || Instant::now() >= idle {
                return Ok(message);
            }
        }
    }

    /// The metadata of the `SUCCESS`, unless the request has no answer.
    fn answer(&mut self, message: Incoming) -> Result<Option<Map>, Failure> {
        let (graph, mut reservation) = (self.graph, None);
        let mut reserve =
            |bytes| reservation.get_or_insert_with(|| Reservation::new(graph, "a client's parameters")).resize(bytes);
        let (tag, fields) = Decoder::new(&message?, &mut reserve).message()?;

        let mut metadata = Map::new();
        self.state = match (std::mem::replace(&mut self.state, State::Failed), Request::new(tag, fields)?) {
            (_, Request::Goodbye) => {
                self.state = State::Closed;
                return Ok(None);
            }
            (State::AwaitingHello { deadline }, Request::Hello(options)) => {
                self.filter = self.filter.with(&options);
                let id = format!("bolt-{}", self.ticket.number);
                metadata = map([("server", AGENT.into()), ("connection_id", id.into()), ("hints", Map::new().into())]);
                // Bolt 5.1 moved the credentials into a request of their own.
                if self.minor_version == 0 { self.log_in(&options)? } else { State::AwaitingLogon { deadline } }
            }
            (State::AwaitingLogon { .. }, Request::Logon(credentials)) => self.log_in(&credentials)?,
            (State::AwaitingHello { .. } | State::AwaitingLogon { .. }, _) => {
                return Err(Failure::invalid("A connection starts with HELLO and LOGON"));
            }
            (_, Request::Reset) | (State::Ready, Request::Telemetry) | (State::Expired(_), Request::Rollback) => {
                State::Ready
            }
            (State::Expired(failure), _) => return Err(failure),
            (State::Ready, Request::Logoff) => {
                self.wire.lock().inbox.limit = limits::LOGIN_MESSAGE_BYTES;
                State::AwaitingLogon { deadline: self.settings.login_deadline() }
            }
            (State::Ready, Request::Route { context, options }) => {
                metadata = self.route(&context, &options);
                State::Ready
            }
            (State::Ready, Request::Begin(options)) => {
                let mut transaction = self.begin(&options)?;
                transaction.is_explicit = true;
                State::Open(transaction)
            }
            (State::Ready, Request::Run { text, parameters, options }) => {
                let mut transaction = self.begin(&options)?;
                metadata = transaction.run(&text, &parameters, &self.wire)?;
                State::Open(transaction)
            }
            (State::Open(mut transaction), Request::Run { text, parameters, .. }) if transaction.is_explicit => {
                metadata = transaction.run(&text, &parameters, &self.wire)?;
                State::Open(transaction)
            }
            (State::Open(mut transaction), Request::Fetch(fetch)) => {
                metadata = transaction.fetch(fetch, &self.wire)?;
                if transaction.has_ended() { State::Ready } else { State::Open(transaction) }
            }
            (State::Open(transaction), Request::Commit | Request::Rollback) if transaction.is_explicit => State::Ready,
            (State::Open(_), _) => {
                return Err(Failure::invalid(format!("The request {tag:#04X} does not fit the open transaction")));
            }
            _ => return Err(Failure::invalid(format!("The request {tag:#04X} does not fit outside a transaction"))),
        };
        Ok(Some(metadata))
    }

    /// The token is the password of any user, or a bearer token.
    fn log_in(&self, credentials: &Map) -> Result<State, Failure> {
        let given = text(credentials, "credentials").unwrap_or_default();
        if self.settings.token.as_ref().is_some_and(|token| token.as_bytes().ct_ne(given.as_bytes()).into()) {
            return Err(Failure::new("Neo.ClientError.Security.Unauthorized", "The password is missing or wrong"));
        }
        self.ticket.log_in(self.settings.max_connections)?;
        self.wire.lock().inbox.limit = limits::MESSAGE_BYTES;
        Ok(State::Ready)
    }

    fn begin(&self, options: &Map) -> Result<Transaction, Failure> {
        Transaction::begin(self.graph, self.settings, &self.filter, options)
    }

    /// This server has every role, since drivers send even reads to a writer unless they are told otherwise. Its address
    /// is the one that the client dialled, which also holds behind a proxy or a mapped port.
    fn route(&self, context: &Map, options: &Map) -> Map {
        let address = text(context, "address").map_or_else(|| self.address.to_string(), str::to_owned);
        let server =
            |role: &str| Value::Map(map([("addresses", vec![address.as_str()].into()), ("role", role.into())]));
        let servers = Value::List(["ROUTE", "READ", "WRITE"].map(server).into());
        map([("rt", map([("ttl", ROUTING_TTL.into()), ("db", database(options)), ("servers", servers)]).into())])
    }
}

//! Queries that share a snapshot and a deadline.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use datafusion_cypher::{Graph, Value};
use parking_lot::Mutex;

use super::cursor::{Cursor, milliseconds_since};
use super::failure::{Failure, TIMED_OUT, TIMED_OUT_BY_CLIENT};
use super::notifications::Filter;
use super::request::Fetch;
use super::server::Settings;
use super::wire::Wire;
use super::{Map, limits, map, text};

pub struct Transaction {
    /// Whether it began with `BEGIN`. Any other ends with its one query.
    pub is_explicit: bool,
    pub deadline: Option<Instant>,
    /// The code of the failure at the deadline, which says who set it.
    timeout_code: &'static str,
    graph: Graph,
    database: Value,
    filter: Filter,
    cursors: BTreeMap<i64, Cursor>,
    queries: i64,
}

impl Transaction {
    /// A client can shorten the server's timeout, and not lengthen it.
    pub fn begin(graph: &Graph, settings: &Settings, filter: &Filter, options: &Map) -> Result<Self, Failure> {
        let asked = match options.get("tx_timeout") {
            None | Some(Value::Null | Value::Integer(0)) => None,
            Some(&Value::Integer(milliseconds @ 1..)) => Some(Duration::from_millis(milliseconds.unsigned_abs())),
            _ => return Err(Failure::invalid("`tx_timeout` must be a number of milliseconds")),
        };
        let timeout = asked.into_iter().chain(settings.timeout).min();
        Ok(Self {
            is_explicit: false,
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            timeout_code: if timeout == asked { TIMED_OUT_BY_CLIENT } else { TIMED_OUT },
            graph: graph.pinned(),
            database: database(options),
            filter: filter.with(options),
            cursors: BTreeMap::new(),
            queries: 0,
        })
    }

    pub fn run(&mut self, text: &str, parameters: &Map, wire: &Arc<Mutex<Wire>>) -> Result<Map, Failure> {
        if self.cursors.len() >= limits::OPEN_RESULTS {
            return Err(Failure::invalid(format!("A transaction has {} unread results", limits::OPEN_RESULTS)));
        }
        // Weak, since a cached plan keeps the check of its last run.
        let (wire, start) = (Arc::downgrade(wire), Instant::now());
        let is_unwanted = move || wire.upgrade().is_none_or(|wire| wire.try_lock().is_some_and(|mut wire| wire.poll()));
        let timeout = self.deadline.map(|deadline| deadline.saturating_duration_since(start));
        let query = self.graph.query(text).parameters(parameters).timeout(timeout).interrupt_check(is_unwanted);
        let stream = query.stream_with_plan().map_err(|error| self.attribute(error.into()))?;

        let mut metadata = map([("fields", stream.columns().to_vec().into()), ("t_first", milliseconds_since(start))]);
        metadata.extend(self.is_explicit.then(|| ("qid".to_owned(), self.queries.into())));
        self.cursors.insert(self.queries, Cursor::new(stream));
        self.queries += 1;
        Ok(metadata)
    }

    pub fn fetch(&mut self, fetch: Fetch, wire: &Mutex<Wire>) -> Result<Map, Failure> {
        let number = fetch.query.unwrap_or(self.queries - 1);
        let mut cursor =
            self.cursors.remove(&number).ok_or_else(|| Failure::invalid("There is no such open result"))?;
        if cursor.fetch(fetch, wire).map_err(|failure| self.attribute(failure))? {
            self.cursors.insert(number, cursor);
            return Ok(map([("has_more", true.into())]));
        }
        let mut summary = cursor.summary(&self.filter);
        summary.insert("db".into(), self.database.clone());
        Ok(summary)
    }

    pub fn has_ended(&self) -> bool {
        !self.is_explicit && self.cursors.is_empty()
    }

    /// `None` while there is time left.
    pub fn expiry(&self) -> Option<Failure> {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        is_late.then(|| Failure::new(self.timeout_code, "The transaction did not end within its timeout"))
    }

    fn attribute(&self, failure: Failure) -> Failure {
        if failure.code == TIMED_OUT { Failure { code: self.timeout_code, ..failure } } else { failure }
    }
}

/// There is one graph, and it answers to any name.
pub fn database(options: &Map) -> Value {
    text(options, "db").filter(|name| !name.is_empty()).unwrap_or("neo4j").into()
}

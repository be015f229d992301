//! A query whose rows a client fetches a few at a time.

use std::time::Instant;

use datafusion_cypher::{QueryResult, QueryStream, Value};
use parking_lot::Mutex;

use super::failure::Failure;
use super::notifications::Filter;
use super::request::Fetch;
use super::wire::{Response, Wire};
use super::{Map, map};

/// Values take many times the memory of their batch, so only this many rows of it are converted at once.
const ROWS_AT_ONCE: usize = 64;

/// Dropping it stops the query.
pub struct Cursor {
    stream: QueryStream,
    /// What is left of the latest batch.
    rest: Option<QueryResult>,
    fetched: usize,
    start: Instant,
}

impl Cursor {
    pub fn new(stream: QueryStream) -> Self {
        Self { stream, rest: None, fetched: 0, start: Instant::now() }
    }

    /// Returns whether there may be more rows.
    pub fn fetch(&mut self, fetch: Fetch, wire: &Mutex<Wire>) -> Result<bool, Failure> {
        // A query changes nothing, so it need not run for rows that nobody wants, unless they are to be measured.
        if !fetch.sends && fetch.rows.is_none() && !self.stream.is_profiled() {
            return Ok(false);
        }
        let mut wanted = fetch.rows.unwrap_or(usize::MAX);
        while wanted > 0 {
            let Some(batch) = self.rest.take().map(Ok).or_else(|| self.stream.next_result()).transpose()? else {
                return Ok(false);
            };
            let count = wanted.min(batch.num_rows());
            if fetch.sends {
                send(&batch, count, &mut wire.lock())?;
            }
            self.rest = (count < batch.num_rows()).then(|| batch.slice(count, usize::MAX));
            (wanted, self.fetched) = (wanted - count, self.fetched + count);
        }
        Ok(true)
    }

    /// What follows the last row.
    pub fn summary(self, filter: &Filter) -> Map {
        let mut summary = map([("type", "r".into()), ("t_last", milliseconds_since(self.start))]);
        let notifications = filter.notifications(self.stream.warnings());
        if !notifications.is_empty() {
            summary.insert("notifications".into(), Value::List(notifications));
        }
        if let Some(text) = self.stream.plan() {
            let mut plan = map([
                ("operatorType", "ProduceResults".into()),
                ("identifiers", self.stream.columns().to_vec().into()),
                ("args", map([("string-representation", text.into())]).into()),
                ("children", Value::List(Vec::new())),
            ]);
            let is_profiled = self.stream.is_profiled();
            plan.extend(is_profiled.then(|| ("rows".to_owned(), Value::Integer(self.fetched as i64))));
            summary.insert(if is_profiled { "profile" } else { "plan" }.into(), plan.into());
        }
        summary
    }
}

fn send(batch: &QueryResult, count: usize, wire: &mut Wire) -> Result<(), Failure> {
    for start in (0..count).step_by(ROWS_AT_ONCE) {
        let length = ROWS_AT_ONCE.min(count - start);
        let rows = if length == batch.num_rows() { batch.rows() } else { batch.slice(start, length).rows() };
        rows?.into_iter().try_for_each(|row| wire.send(Response::Record(row)))?;
    }
    Ok(())
}

pub fn milliseconds_since(start: Instant) -> Value {
    Value::Integer(start.elapsed().as_millis() as i64)
}

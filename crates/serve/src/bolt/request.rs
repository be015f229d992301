//! What a client can ask.

use datafusion_cypher::Value;

use super::Map;
use super::failure::Failure;

const HELLO: u8 = 0x01;
pub const GOODBYE: u8 = 0x02;
pub const RESET: u8 = 0x0F;
const RUN: u8 = 0x10;
const BEGIN: u8 = 0x11;
const COMMIT: u8 = 0x12;
const ROLLBACK: u8 = 0x13;
const DISCARD: u8 = 0x2F;
const PULL: u8 = 0x3F;
const TELEMETRY: u8 = 0x54;
const ROUTE: u8 = 0x66;
const LOGON: u8 = 0x6A;
const LOGOFF: u8 = 0x6B;

pub enum Request {
    Hello(Map),
    Logon(Map),
    Logoff,
    Goodbye,
    Reset,
    Run { text: String, parameters: Map, options: Map },
    Fetch(Fetch),
    Begin(Map),
    Commit,
    Rollback,
    Route { context: Map, options: Map },
    Telemetry,
}

/// A `PULL`, or a `DISCARD`.
#[derive(Clone, Copy)]
pub struct Fetch {
    /// `None` for all.
    pub rows: Option<usize>,
    /// The number of a query in its transaction, or `None` for the last.
    pub query: Option<i64>,
    pub sends: bool,
}

impl Request {
    pub fn new(tag: u8, mut fields: Vec<Value>) -> Result<Self, Failure> {
        use std::mem::take;
        Ok(match (tag, fields.as_mut_slice()) {
            (HELLO, [Value::Map(options)]) => Self::Hello(take(options)),
            (LOGON, [Value::Map(credentials)]) => Self::Logon(take(credentials)),
            (LOGOFF, []) => Self::Logoff,
            (GOODBYE, []) => Self::Goodbye,
            (RESET, []) => Self::Reset,
            (RUN, [Value::String(text), Value::Map(parameters), Value::Map(options)]) => {
                Self::Run { text: take(text), parameters: take(parameters), options: take(options) }
            }
            (PULL | DISCARD, [Value::Map(options)]) => Self::Fetch(Fetch::new(options, tag == PULL)?),
            (BEGIN, [Value::Map(options)]) => Self::Begin(take(options)),
            (COMMIT, []) => Self::Commit,
            (ROLLBACK, []) => Self::Rollback,
            (ROUTE, [Value::Map(context), _bookmarks, Value::Map(options)]) => {
                Self::Route { context: take(context), options: take(options) }
            }
            (ROUTE, [Value::Map(context), _bookmarks, Value::Null]) => {
                Self::Route { context: take(context), options: Map::new() }
            }
            (TELEMETRY, [Value::Integer(_)]) => Self::Telemetry,
            _ => return Err(Failure::malformed(format!("The structure {tag:#04X} with these fields is no request"))),
        })
    }
}

impl Fetch {
    fn new(options: &Map, sends: bool) -> Result<Self, Failure> {
        let rows = match options.get("n") {
            Some(Value::Integer(-1)) => None,
            Some(&Value::Integer(rows @ 1..)) => usize::try_from(rows).ok(),
            _ => return Err(Failure::invalid("`n` must be a positive number of rows, or -1 for all")),
        };
        let query = match options.get("qid") {
            None | Some(Value::Null | Value::Integer(-1)) => None,
            Some(&Value::Integer(query)) => Some(query),
            _ => return Err(Failure::invalid("`qid` must be the number of a query")),
        };
        Ok(Self { rows, query, sends })
    }
}

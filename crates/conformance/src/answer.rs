//! What a query should give, and whether it did.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use datafusion_cypher::{CypherError, ErrorKind, Graph, Node, Parameters, Relationship, Value};
use itertools::Itertools;
use serde::de::DeserializeOwned;

use crate::planner_alone::Table;

/// The most rows of one result that a failure shows.
const SHOWN_ROWS: usize = 25;

/// A query with its answer.
pub struct Question {
    pub query: String,
    pub parameters: Parameters,
    pub answer: Answer,
}

pub enum Answer {
    Rows(Rows),
    /// No code stands for any code.
    Error {
        kind: String,
        code: Option<String>,
    },
    /// Any error that blames the query.
    Refusal,
}

#[derive(Default)]
pub struct Rows {
    /// `None` where the suite does not name them.
    pub columns: Option<Vec<String>>,
    pub rows: Vec<Vec<Value>>,
    pub any_row_order: bool,
    /// How many levels of nested lists may be in any order.
    pub unordered_list_levels: usize,
    /// The significant digits to which floats must agree. By default they must be equal.
    pub float_digits: Option<usize>,
}

impl Question {
    /// Fails with a first line that sums up the fault, then the expected and the actual outcome.
    pub fn check(&self, graph: &Graph, timeout: Duration) -> Result<()> {
        let result = graph.query(&self.query).parameters(&self.parameters).timeout(timeout).execute();
        self.judge(result.and_then(|result| Ok((result.columns().to_vec(), result.rows()?))))
    }

    /// [`check`](Self::check) for an outcome that came another way.
    pub fn judge(&self, outcome: Result<Table, CypherError>) -> Result<()> {
        match (&self.answer, outcome) {
            (Answer::Rows(expected), Ok((columns, rows))) => expected.compare(&columns, &rows),
            (Answer::Rows(_), Err(error)) => bail!("{}", describe(&error)),
            (expected, Err(error)) if expected.accepts(&error) => Ok(()),
            (expected, Err(error)) => bail!("expected {expected}, got {}", describe(&error)),
            (expected, Ok((_, rows))) => bail!("expected {expected}, got rows{}", list(&Rows::default().lines(&rows))),
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.query.trim())?;
        self.parameters.iter().try_for_each(|(name, value)| write!(f, "\n${name} = {value}"))
    }
}

impl Answer {
    fn accepts(&self, error: &CypherError) -> bool {
        match self {
            Self::Rows(_) => false,
            Self::Error { kind, code } => {
                *kind == error.kind().to_string() && code.as_ref().is_none_or(|code| code == error.code())
            }
            Self::Refusal => !matches!(error.kind(), ErrorKind::Internal | ErrorKind::Timeout | ErrorKind::Unsupported),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(_) => f.write_str("rows"),
            Self::Error { kind, code } => write!(f, "{kind}/{}", code.as_deref().unwrap_or("*")),
            Self::Refusal => f.write_str("an error that blames the query"),
        }
    }
}

impl Rows {
    fn compare(&self, columns: &[String], rows: &[Vec<Value>]) -> Result<()> {
        if let Some(expected) = self.columns.as_ref().filter(|expected| *expected != columns) {
            bail!("expected the columns {expected:?}, got {columns:?}");
        }
        let (expected, actual) = (self.lines(&self.rows), self.lines(rows));
        if expected == actual {
            return Ok(());
        }
        let fault = if expected.iter().sorted().eq(actual.iter().sorted()) { "wrong order" } else { "wrong rows" };
        bail!("{fault}\nexpected{}\nactual{}", list(&expected), list(&actual))
    }

    /// Texts that are equal exactly if the rows count as equal.
    fn lines(&self, rows: &[Vec<Value>]) -> Vec<String> {
        let line = |row: &Vec<Value>| row.iter().map(|value| self.text(value, self.unordered_list_levels)).join(" | ");
        let mut lines = rows.iter().map(line).collect_vec();
        if self.any_row_order {
            lines.sort();
        }
        lines
    }

    fn text(&self, value: &Value, unordered_levels: usize) -> String {
        match value {
            // Adding zero turns -0.0 into 0.0, which it equals.
            Value::Float(number) => match self.float_digits {
                Some(digits) => format!("{:.*e}", digits.saturating_sub(1), number + 0.0),
                None => format!("{:?}", number + 0.0),
            },
            Value::List(items) => {
                let mut items =
                    items.iter().map(|item| self.text(item, unordered_levels.saturating_sub(1))).collect_vec();
                if unordered_levels > 0 {
                    items.sort();
                }
                format!("[{}]", items.join(", "))
            }
            Value::Map(entries) => self.map(entries, unordered_levels),
            Value::Node(node) => self.node(node),
            Value::Relationship(relationship) => self.relationship(relationship),
            Value::Path(path) => {
                let hops = path.nodes.iter().zip(&path.relationships).map(|(from, relationship)| {
                    let (left, right) = if relationship.start == from.id { ("-", "->") } else { ("<-", "-") };
                    format!("{left}{}{right}", self.relationship(relationship))
                });
                format!("<{}>", path.nodes.iter().map(|node| self.node(node)).interleave(hops).join(""))
            }
            // The suites write temporal values as strings.
            Value::String(_)
            | Value::Date(_)
            | Value::LocalTime(_)
            | Value::Time(_)
            | Value::LocalDateTime(_)
            | Value::DateTime(_)
            | Value::Duration(_) => format!("{:?}", value.to_text()),
            _ => value.to_string(),
        }
    }

    fn map(&self, entries: &BTreeMap<String, Value>, unordered_levels: usize) -> String {
        let mut entries = entries.iter().map(|(key, value)| format!("`{key}`: {}", self.text(value, unordered_levels)));
        format!("{{{}}}", entries.join(", "))
    }

    fn node(&self, node: &Node) -> String {
        let labels: String = node.labels.iter().sorted().map(|label| format!(":{label} ")).collect();
        format!("({labels}{})", self.map(&node.properties, 0))
    }

    fn relationship(&self, relationship: &Relationship) -> String {
        format!("[:{} {}]", relationship.rel_type, self.map(&relationship.properties, 0))
    }
}

pub fn describe(error: &CypherError) -> String {
    format!("{}/{}: {error}", error.kind(), error.code())
}

fn list(lines: &[String]) -> String {
    let shown: String = lines.iter().take(SHOWN_ROWS).map(|line| format!("\n  {line}")).collect();
    format!(" ({}):{shown}{}", lines.len(), if lines.len() > SHOWN_ROWS { "\n  ..." } else { "" })
}

pub fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}

pub fn parameters_from_json(json: &serde_json::Map<String, serde_json::Value>) -> Result<Parameters> {
    json.iter().map(|(name, value)| Ok((name.clone(), Value::from_json(value)?))).collect()
}

pub fn rows_from_json(rows: &[Vec<serde_json::Value>]) -> Result<Vec<Vec<Value>>> {
    Ok(rows.iter().map(|row| row.iter().map(Value::from_json).collect()).try_collect()?)
}

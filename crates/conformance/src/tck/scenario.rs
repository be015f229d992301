//! What a scenario's steps mean.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use datafusion_cypher::{Parameters, Procedure, Value};
use datafusion_cypher_parser::ast::ClauseKind;
use gherkin::Step;

use super::{notation, procedures};
use crate::answer::{Answer, Question, Rows, read_text};

const EXECUTING: &str = "executing query:";
const WRITING_KEYWORDS: [&str; 5] = ["CREATE", "DELETE", "MERGE", "REMOVE", "SET"];

pub struct Scenario {
    /// The queries that make the graph.
    pub setup: Vec<String>,
    pub procedures: Vec<Arc<Procedure>>,
    pub question: Question,
}

/// Whether the query under test has an updating clause. If it does not parse, its keywords tell.
pub fn writes(steps: &[Step]) -> bool {
    let mut queries = steps.iter().filter(|step| step.value == EXECUTING).filter_map(Step::docstring);
    queries.any(|query| match datafusion_cypher_parser::parse(query) {
        Ok(statement) => statement.query.parts.iter().flatten().any(|clause| matches!(**clause, ClauseKind::Update(_))),
        Err(_) => query.split_whitespace().any(|word| WRITING_KEYWORDS.contains(&word)),
    })
}

impl Scenario {
    /// `folder` holds the named graphs. A step that is not understood is an error, so that none is skipped.
    pub fn from_steps(steps: &[Step], folder: &Path) -> Result<Self> {
        let (mut setup, mut procedures, mut parameters) = (Vec::new(), Vec::new(), Parameters::new());
        let (mut query, mut answer) = (None, None);
        for step in steps {
            let text = step.value.as_str();
            let docstring = || step.docstring.as_deref().map(str::trim).context("a query is missing");
            let table = step.table.as_ref().map_or(&[][..], |table| &table.rows);
            match text {
                "an empty graph" | "any graph" | "no side effects" => {}
                "having executed:" => setup.push(docstring()?.to_owned()),
                "parameters are:" => parameters = table.iter().map(|row| parameter(row)).collect::<Result<_>>()?,
                EXECUTING => ensure!(query.replace(docstring()?.to_owned()).is_none(), "there are two queries"),
                _ => {
                    if let Some(name) = text.strip_prefix("the ").and_then(|rest| rest.strip_suffix(" graph")) {
                        setup.push(read_text(&folder.join(format!("graphs/{name}/{name}.cypher")))?);
                    } else if let Some(signature) = text.strip_prefix("there exists a procedure ") {
                        procedures.push(Arc::new(procedures::declare(signature, table)?));
                    } else {
                        ensure!(answer.replace(expectation(text, table)?).is_none(), "there are two answers");
                    }
                }
            }
        }
        let (query, answer) = (query.context("there is no query")?, answer.context("there is no answer")?);
        Ok(Self { setup, procedures, question: Question { query, parameters, answer } })
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.setup.iter().try_for_each(|query| writeln!(f, "set-up: {}", query.trim()))?;
        write!(f, "query: {}", self.question)
    }
}

fn parameter(row: &[String]) -> Result<(String, Value)> {
    let [name, value] = row else { bail!("a parameter needs a name and a value") };
    Ok((name.clone(), notation::parse(value)?))
}

fn expectation(step: &str, table: &[Vec<String>]) -> Result<Answer> {
    if let Some((kind, rest)) = step.strip_prefix("a ").and_then(|rest| rest.split_once(" should be raised at ")) {
        let (_phase, code) = rest.split_once(": ").context("the error has no detail code")?;
        return Ok(Answer::Error { kind: kind.to_owned(), code: (code != "*").then(|| code.to_owned()) });
    }
    let (any_row_order, any_list_order) = match step.strip_prefix("the result should be") {
        Some(" empty") => return Ok(Answer::Rows(Rows::default())),
        Some(", in order:") => (false, false),
        Some(", in any order:") => (true, false),
        Some(", in order (ignoring element order for lists):") => (false, true),
        Some(" (ignoring element order for lists):") => (true, true),
        _ => bail!("unknown step `{step}`"),
    };
    let (columns, rows) = table.split_first().context("the result has no header")?;
    Ok(Answer::Rows(Rows {
        columns: Some(columns.clone()),
        rows: notation::parse_rows(rows)?,
        any_row_order,
        unordered_list_levels: if any_list_order { usize::MAX } else { 0 },
        float_digits: None,
    }))
}

//! `SHOW`. The parser has made it a call of `show.<subject>(qualifiers, has_yield)`, with a `WITH` and a `RETURN` if needed.

use datafusion_cypher_parser::ast::{Clause, ClauseKind, ExprKind, Literal, Yield};
use datafusion_cypher_udfs::{Aggregator, Value};

use super::{Column as C, Reads, Report, Rows, Survey, entries, row, strings};
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::errors::{self, At};
use crate::bind::projection::Projecting;
use crate::bind::query::ResultColumns;
use crate::plan::{Expr, Step};

/// Neo4j's name for the one database of a server, which drivers and tools ask for by default.
const DATABASE: &str = "neo4j";
const NULL: Value = Value::Null;

const fn command(
    name: &'static str,
    columns: &'static [(&'static str, C)],
    rows: fn(&Survey, &Value) -> Result<Rows>,
) -> Report {
    Report { name, description: "", takes_config: false, columns, reads: |_| Reads::Nothing, rows }
}

/// Each with the number of columns that it shows without `YIELD`.
static COMMANDS: [(Report, usize); 5] = [
    (
        Report {
            reads: |yields| if yields("options") { Reads::Dimensions } else { Reads::Nothing },
            ..command("show.indexes", INDEX_COLUMNS, indexes)
        },
        12,
    ),
    (command("show.constraints", CONSTRAINT_COLUMNS, constraints), 8),
    (command("show.procedures", PROCEDURE_COLUMNS, procedures), 4),
    (command("show.functions", FUNCTION_COLUMNS, functions), 3),
    (command("show.databases", DATABASE_COLUMNS, databases), 13),
];

pub(in crate::bind) fn is_show(clauses: &[Clause]) -> bool {
    matches!(clauses.first().map(|first| &first.node), Some(ClauseKind::CallProcedure(call))
        if COMMANDS.iter().any(|(command, _)| command.name == call.name.node))
}

impl Binder<'_> {
    pub fn show(&mut self, clauses: &[Clause]) -> Result<(Vec<Step>, ResultColumns)> {
        let malformed = || errors::syntax("InvalidClauseComposition", "The procedures `show.*` are reserved for SHOW");
        let [Clause { node: ClauseKind::CallProcedure(call), .. }, rest @ ..] = clauses else {
            return Err(malformed());
        };
        let found = COMMANDS.iter().find(|(command, _)| command.name == call.name.node);
        let (Some((command, brief)), Some([qualifiers, has_yield])) = (found, call.arguments.as_deref()) else {
            return Err(malformed());
        };
        let ExprKind::Literal(Literal::String(qualifiers)) = &qualifiers.node else { return Err(malformed()) };
        let is_brief = has_yield.node == ExprKind::Literal(Literal::Boolean(false));
        let (width, mut steps) = (if is_brief { *brief } else { command.columns.len() }, Vec::new());
        let outputs = self.report(command, width, call, Expr::literal(qualifiers.as_str()), &mut steps)?;
        let shown = match &call.yields {
            Some(Yield::Items { items, filter: None }) => {
                let title = command.name.replace('.', " ").to_uppercase();
                items.iter().map(|item| self.yield_item(&title, item, &outputs)).collect::<Result<_>>()?
            }
            Some(_) => return Err(malformed()),
            None => outputs,
        };
        shown.iter().for_each(|(name, var)| self.name(name, *var));
        let mut columns = shown.into_iter().map(|(name, var)| (name, self.binding(var))).collect();
        for Clause { node, span } in rest {
            match node {
                ClauseKind::With { projection, filter } if projection.items.is_empty() && !projection.distinct => {
                    self.projection(projection, filter.as_ref(), Projecting::With, &mut steps).at(span)?;
                }
                ClauseKind::Return(projection) => {
                    let returning = Projecting::Return { needs_aliases: false };
                    columns = self.projection(projection, None, returning, &mut steps).at(span)?;
                }
                _ => return Err(malformed()),
            }
        }
        Ok((steps, columns))
    }
}

fn text(qualifiers: &Value) -> &str {
    if let Value::String(text) = qualifiers { text } else { "" }
}

const INDEX_COLUMNS: &[(&str, C)] = &[
    ("id", C::Integer),
    ("name", C::String),
    ("state", C::String),
    ("populationPercent", C::Float),
    ("type", C::String),
    ("entityType", C::String),
    ("labelsOrTypes", C::Strings),
    ("properties", C::Strings),
    ("indexProvider", C::String),
    ("owningConstraint", C::String),
    ("lastRead", C::String),
    ("readCount", C::Integer),
    ("trackedSince", C::String),
    ("options", C::Any),
    ("failureMessage", C::String),
    ("createStatement", C::String),
];

fn indexes(survey: &Survey, kind: &Value) -> Result<Rows> {
    let wanted = (1_i64..).zip(&survey.indexes).filter(|(_, index)| ["", index.kind].contains(&text(kind)));
    let rows = wanted.map(|(id, index)| {
        let (name, labels, properties) = (index.name.as_str(), strings(&index.labels), strings(&index.properties));
        let options = entries! { "indexProvider": index.provider, "indexConfig": index.config.clone() };
        let mut row = row![id, name, "ONLINE", 100.0, index.kind, "NODE", labels, properties, index.provider];
        row.extend(row![index.is_key().then_some(name), NULL, NULL, NULL, options, "", NULL]);
        row
    });
    Ok(rows.collect())
}

const CONSTRAINT_COLUMNS: &[(&str, C)] = &[
    ("id", C::Integer),
    ("name", C::String),
    ("type", C::String),
    ("entityType", C::String),
    ("labelsOrTypes", C::Strings),
    ("properties", C::Strings),
    ("ownedIndex", C::String),
    ("propertyType", C::String),
    ("options", C::Any),
    ("createStatement", C::String),
];

fn constraints(survey: &Survey, kind: &Value) -> Result<Rows> {
    let is_wanted =
        text(kind).split_whitespace().all(|word| matches!(word, "NODE" | "PROPERTY" | "UNIQUE" | "UNIQUENESS"));
    let keys = survey.indexes.iter().filter(|index| is_wanted && index.is_key());
    // Indexes and constraints share their numbers.
    let rows = (survey.indexes.len() as i64 + 1..).zip(keys).map(|(id, key)| {
        let name = key.name.as_str();
        row![id, name, "UNIQUENESS", "NODE", strings(&key.labels), strings(&key.properties), name, NULL, NULL, NULL]
    });
    Ok(rows.collect())
}

const PROCEDURE_COLUMNS: &[(&str, C)] = &[
    ("name", C::String),
    ("description", C::String),
    ("mode", C::String),
    ("worksOnSystem", C::Boolean),
    ("signature", C::String),
    ("admin", C::Boolean),
    ("isDeprecated", C::Boolean),
];

fn procedures(survey: &Survey, _: &Value) -> Result<Rows> {
    let all = survey.routines.procedures.iter().cloned();
    Ok(all.map(|listed| row![listed.name, listed.description, "READ", false, listed.signature, false, false]).collect())
}

const FUNCTION_COLUMNS: &[(&str, C)] = &[
    ("name", C::String),
    ("category", C::String),
    ("description", C::String),
    ("signature", C::String),
    ("isBuiltIn", C::Boolean),
    ("aggregating", C::Boolean),
    ("isDeprecated", C::Boolean),
];

fn functions(survey: &Survey, kind: &Value) -> Result<Rows> {
    let names = survey.routines.functions.iter().filter(|_| text(kind) != "USER DEFINED");
    let rows = names.map(|&name| {
        let aggregates = Aggregator::named(name).is_some();
        row![name, if aggregates { "Aggregating" } else { "Scalar" }, NULL, NULL, true, aggregates, false]
    });
    Ok(rows.collect())
}

const DATABASE_COLUMNS: &[(&str, C)] = &[
    ("name", C::String),
    ("type", C::String),
    ("aliases", C::Strings),
    ("access", C::String),
    ("address", C::String),
    ("role", C::String),
    ("writer", C::Boolean),
    ("requestedStatus", C::String),
    ("currentStatus", C::String),
    ("statusMessage", C::String),
    ("default", C::Boolean),
    ("home", C::Boolean),
    ("constituents", C::Strings),
];

fn databases(_: &Survey, name: &Value) -> Result<Rows> {
    let mut row = row![DATABASE, "standard", strings(None), "read-only", NULL, "primary", false];
    row.extend(row!["online", "online", "", true, true, strings(None)]);
    Ok(Vec::from_iter((text(name).is_empty() || text(name).eq_ignore_ascii_case(DATABASE)).then_some(row)))
}

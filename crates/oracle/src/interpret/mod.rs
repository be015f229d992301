//! Answers a query by brute force: one row at a time, clause by clause, in the order written.

mod expr;
mod graph;
mod pattern;
mod projection;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

pub use graph::{Contents, Graph};

use crate::tree::{Clause, Expr, Name, Query};
use crate::value::{NoAnswer, Result, Value};

const MOST_STEPS: usize = 3_000;
const MOST_ROWS: usize = 1_000;

type Row = Vec<(Name, Value)>;

/// Rows in runs. The runs are in order; within one, any order is right.
pub type Runs<T = Row> = Vec<Vec<T>>;

pub struct Answer {
    pub rows: Runs<Vec<Value>>,
    /// Some clause never had a row, so that it and those after it were hardly tested.
    pub ran_dry: bool,
}

pub fn answer(graph: &Graph, query: &Query, parameters: &[Value]) -> Result<Answer> {
    let interpreter = Interpreter { graph, parameters, steps: Cell::new(0), has_had_rows: RefCell::default() };
    let runs = interpreter.query(query, &Row::new(), &Row::new())?;
    let values = |row: Row| row.into_iter().map(|(_, value)| value).collect();
    let rows = runs.into_iter().map(|run| run.into_iter().map(values).collect()).collect();
    Ok(Answer { rows, ran_dry: interpreter.has_had_rows.into_inner().values().any(|has| !has) })
}

struct Interpreter<'a> {
    graph: &'a Graph,
    parameters: &'a [Value],
    steps: Cell<usize>,
    has_had_rows: RefCell<HashMap<*const Clause, bool>>,
}

impl Interpreter<'_> {
    fn step(&self) -> Result<()> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > MOST_STEPS { Err(NoAnswer::TooMuchWork) } else { Ok(()) }
    }

    fn note(&self, clause: &Clause, rows: usize) {
        *self.has_had_rows.borrow_mut().entry(clause).or_default() |= rows > 0;
    }

    /// Starts from the row `first`. The variables of `outer` stay in scope after a `WITH`.
    fn query(&self, query: &Query, first: &Row, outer: &Row) -> Result<Runs> {
        if let [clauses] = query.parts.as_slice() {
            return self.clauses(clauses, first, outer);
        }
        let mut rows = Vec::new();
        for clauses in &query.parts {
            rows.extend(self.clauses(clauses, first, outer)?.concat());
        }
        if !query.keeps_duplicates {
            rows = projection::distinct(rows, |row| row.iter().map(|(_, value)| value.clone()).collect())?;
        }
        Ok(vec![rows])
    }

    fn clauses(&self, clauses: &[Clause], first: &Row, outer: &Row) -> Result<Runs> {
        let mut runs = vec![vec![first.clone()]];
        for clause in clauses {
            runs = match clause {
                Clause::Return(projection) => self.project(projection, runs, outer)?,
                Clause::With(projection, filter) => {
                    let runs = self.project(projection, runs, outer)?.into_iter();
                    let scoped = |run: Vec<Row>| run.into_iter().map(|row| [outer.clone(), row].concat()).collect();
                    runs.map(|run| self.filter(scoped(run), filter.as_ref())).collect::<Result<_>>()?
                }
                _ => {
                    let extended =
                        runs.iter().flatten().map(|row| self.extend(clause, row)).collect::<Result<Runs>>()?;
                    vec![extended.into_iter().flatten().collect()]
                }
            };
            let rows: usize = runs.iter().map(Vec::len).sum();
            if rows > MOST_ROWS {
                return Err(NoAnswer::TooMuchWork);
            }
            if matches!(clause, Clause::With(..) | Clause::Return(_)) {
                self.note(clause, rows);
            }
        }
        Ok(runs)
    }

    /// The rows that a `MATCH`, `UNWIND` or `CALL` makes of one.
    fn extend(&self, clause: &Clause, row: &Row) -> Result<Vec<Row>> {
        let (rows, optional_names): (Vec<Row>, Option<Vec<Name>>) = match clause {
            Clause::Match { optional, paths, filter } => {
                let rows = self.filter(self.matches(paths, row)?, filter.as_ref())?;
                (rows, optional.then(|| paths.iter().flat_map(pattern::names).collect()))
            }
            Clause::Unwind(list, name) => {
                let list = self.value(list, row)?;
                (list.items()?.unwrap_or_default().iter().map(|item| with(row, *name, item.clone())).collect(), None)
            }
            Clause::Call { optional, imports, imports_by_with, query } => {
                let imported =
                    imports.iter().map(|name| Ok((*name, find(row, *name).ok_or(NoAnswer::Invalid)?.clone())));
                let imported: Row = imported.collect::<Result<_>>()?;
                let outer = if *imports_by_with { Row::new() } else { imported.clone() };
                let Some(Clause::Return(returned)) = query.parts[0].last() else { return Err(NoAnswer::Invalid) };
                let rows = self.query(query, &imported, &outer)?.into_iter().flatten();
                let names = optional.then(|| returned.items.iter().map(|(_, name)| *name).collect());
                (rows.map(|inner| [row.clone(), inner].concat()).collect(), names)
            }
            Clause::With(..) | Clause::Return(_) => unreachable!("projections see all rows at once"),
        };
        rows.iter().try_for_each(|_| self.step())?;
        self.note(clause, rows.len());
        let Some(names) = optional_names.filter(|_| rows.is_empty()) else { return Ok(rows) };
        let nulls = names.into_iter().filter(|name| find(row, *name).is_none()).map(|name| (name, Value::Null));
        Ok(vec![row.iter().cloned().chain(nulls).collect()])
    }

    fn filter(&self, rows: Vec<Row>, filter: Option<&Expr>) -> Result<Vec<Row>> {
        let Some(filter) = filter else { return Ok(rows) };
        let mut kept = Vec::new();
        for row in rows {
            if self.value(filter, &row)?.truth()? == Some(true) {
                kept.push(row);
            }
        }
        Ok(kept)
    }
}

fn find(row: &Row, name: Name) -> Option<&Value> {
    row.iter().rev().find(|(own, _)| *own == name).map(|(_, value)| value)
}

fn with(row: &Row, name: Name, value: Value) -> Row {
    row.iter().cloned().chain([(name, value)]).collect()
}

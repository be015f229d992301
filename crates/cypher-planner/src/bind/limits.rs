//! The limits on a query's size, which keep the time, memory and stack of every later stage bounded.

use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type};

use super::Result;

/// In the whole query, with its subqueries and the branches of its unions.
pub(super) const CLAUSES: usize = 1_000;
/// In one `MATCH`.
pub(super) const PATTERN_RELATIONSHIPS: usize = 250;
/// In one `MATCH`.
pub(super) const PATTERN_NODES: usize = 500;
/// Operators applied to each other's results. `AND`, `OR` and `XOR` count once for a whole chain.
pub(super) const EXPRESSION_DEPTH: usize = 500;
/// Lists and maps inside each other.
pub(super) const TYPE_DEPTH: usize = 100;
/// The keys of a map and of all the maps inside it.
pub(super) const TYPE_SIZE: usize = 20_000;
/// Expressions, names in the scope of each subquery, and the tables that each hop may use.
pub(super) const WORK: usize = 5_000_000;
/// Reading the clock costs about as much as binding one expression.
const WORK_BETWEEN_CHECKS: usize = 256;
pub(super) const WARNINGS: usize = 100;

/// How much of the limits a query has used.
pub(super) struct Usage {
    slot: ExecutionSlot,
    clauses: usize,
    work: usize,
    depth: usize,
}

impl Usage {
    pub fn new(slot: ExecutionSlot) -> Self {
        Self { slot, clauses: 0, work: 0, depth: 0 }
    }

    /// It has the deadline, and the memory for constants.
    pub fn slot(&self) -> &ExecutionSlot {
        &self.slot
    }

    pub fn add_clause(&mut self) -> Result<()> {
        self.clauses += 1;
        check(self.clauses, CLAUSES, "clauses in a query")
    }

    pub fn add_work(&mut self, work: usize) -> Result<()> {
        if (self.work + work) / WORK_BETWEEN_CHECKS > self.work / WORK_BETWEEN_CHECKS {
            self.slot.check()?;
        }
        self.work += work;
        check(self.work, WORK, "expressions and table combinations in a query")
    }

    pub fn descend(&mut self, levels: usize) -> Result<()> {
        self.depth += levels;
        check(self.depth, EXPRESSION_DEPTH, "levels of operators in an expression")?;
        self.add_work(1)
    }

    pub fn ascend(&mut self, levels: usize) {
        self.depth -= levels;
    }
}

pub(super) fn check(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(CypherError::new(ErrorKind::LimitExceeded, "QueryTooLarge", format!("More than {limit} {what}")));
    }
    Ok(())
}

/// A short query can double a type's size in each clause, as in `WITH {a: m, b: m} AS m`.
pub(super) fn check_type(ty: &Type) -> Result<()> {
    fn visit(ty: &Type, depth: usize, keys: &mut usize) -> Result<()> {
        check(depth, TYPE_DEPTH, "levels of lists and maps in a value")?;
        match ty {
            Type::List(item) => visit(item, depth + 1, keys),
            Type::Map(entries) => {
                *keys += entries.len();
                check(*keys, TYPE_SIZE, "map keys in a value")?;
                entries.iter().try_for_each(|(_, ty)| visit(ty, depth + 1, keys))
            }
            _ => Ok(()),
        }
    }
    visit(ty, 0, &mut 0)
}

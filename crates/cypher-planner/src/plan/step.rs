//! A query as a list of steps, each of which turns rows into rows.

use datafusion_cypher_udfs::{Aggregator, Type};

use super::{Expansion, Expr, FactorizedCount, Join, Lookup, PathWalk, Pattern, PatternNode, Seek, Var, Variables};
use crate::schema::Searchable;

#[derive(Debug)]
pub(crate) struct Query {
    /// They start from one row with no variables.
    pub steps: Vec<Step>,
    /// Nodes, relationships and paths in these are records, not ids.
    pub columns: Vec<(String, Var)>,
    pub variables: Variables,
    pub parameters: Vec<(String, Type)>,
    /// Parameters whose values, not only their types, shaped the plan.
    pub literal_parameters: Vec<String>,
    pub calls_procedures: bool,
    pub warnings: Vec<String>,
}

/// No step drops a variable but `Aggregate`: later passes work out which are still needed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Match(Pattern),
    /// The type is `Boolean`.
    Filter(Expr),
    Define(Var, Expr),
    /// The list's type is `List`. A null gives no rows.
    Unwind(Var, Expr),
    /// Defines the list of hits, each a map of `key` and `score`, the best first.
    Search(Var, Box<IndexSearch>),
    /// With no aggregates this is `DISTINCT`. Only the keys, the aggregates and, inside a subquery, the variables
    /// of the outer row live on.
    Aggregate {
        keys: Vec<Var>,
        aggregates: Vec<(Var, Aggregate)>,
    },
    Sort(Vec<SortKey>),
    Slice {
        skip: u64,
        limit: Option<u64>,
    },
    /// Joins each row with the rows that `steps` give for it: `CALL {}` and, if optional, `OPTIONAL MATCH`.
    Apply {
        steps: Vec<Step>,
        optional: bool,
    },
    /// `UNION ALL`: the first step of its list. Each branch gives its variables the types of `outputs`.
    Union {
        branches: Vec<(Vec<Step>, Vec<Var>)>,
        outputs: Vec<Var>,
    },

    // The optimizer replaces every `Match` by the steps below.
    /// The nodes of some tables. It is the first step of a list that has no outer row.
    Scan(PatternNode),
    Seek(Seek),
    Join(Join),
    Expand(Expansion),
    Paths(Box<PathWalk>),
    FactorizedCount(FactorizedCount),
    /// Sums the multiplicities of the rows that have the same node, on each core by itself. Only those two variables live on.
    PartialCount {
        node: Var,
        multiplicity: Option<Var>,
        total: Var,
    },
    /// May drop any row that is not among the first so many by this key.
    TopKPrefilter(SortKey, u64),
    GroupPrefilter(GroupPrefilter),
    /// The first step of a subquery.
    Lookup(Lookup),
    /// Hands the rows out in morsels, small batches that each core takes as it becomes free. With a node, all
    /// rows of each come together.
    DispatchMorsels(Option<Var>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Aggregate {
    pub function: Aggregator,
    pub arguments: Vec<Expr>,
    pub distinct: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SortKey {
    pub expr: Expr,
    pub descending: bool,
}

/// May drop rows that sort late by `key`. Inside a subquery, the outer row is one more of the `groups`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct GroupPrefilter {
    pub key: SortKey,
    pub count: u64,
    pub groups: Vec<Var>,
    /// Each group keeps its rows up to the `count`-th that has a key and for which this is true. Without it, only the
    /// first `count` groups are sure to keep a row: their first.
    pub counted: Option<Expr>,
}

/// A call of a search index.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct IndexSearch {
    pub index: Searchable,
    /// A list or a string.
    pub query: Expr,
    /// Integers, but for `among`, which is a list of keys.
    pub options: Vec<(&'static str, Expr)>,
}

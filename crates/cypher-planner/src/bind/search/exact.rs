//! The search for vectors that have no index. It is an ordinary subquery, so it reads cached columns on all cores.
//!
//! ```text
//! CALL db.index.vector.queryNodes('Doc.v', 5, $v)
//!   =>  CALL { MATCH (node:Doc) WITH node, <similarity of node.v and $v> AS score ORDER BY score DESC LIMIT 5 }
//! ```

use std::sync::Arc;

use datafusion_cypher_udfs::{Aggregator, CypherError, ErrorKind, Function, Procedure, Type, Value};

use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::expr::item_type;
use crate::bind::query::distinct;
use crate::plan::{Access, Aggregate, Expr, ExprKind, IndexSearch, Pattern, PatternNode, SortKey, Step, Var};
use crate::schema::{SearchMethod, Searchable};

impl Binder<'_> {
    /// Such a vector is like no other, so the search would find nothing and not say why.
    fn checked_vector(&mut self, query: Expr) -> Result<Expr> {
        let signature = || vec![("vector".to_owned(), query.ty.clone())];
        let is_finite = |item: &Value| !matches!(item, Value::Float(number) if !number.is_finite());
        let check = move |row: &[Value]| match &row[0] {
            Value::List(items) if items.iter().all(is_finite) => Ok(vec![row.to_vec()]),
            _ => Err(invalid("An index cannot be searched for null, or for numbers that are not finite".to_owned())),
        };
        let check = Procedure::new("query_vector", signature(), signature(), check);
        let rows = self.call(Function::Procedure(Arc::new(check)), vec![query])?;
        let row = self.first(rows)?;
        self.call(Function::Field("vector".to_owned()), vec![row])
    }

    /// The node and the score. The options that tune an approximate search have nothing to do here.
    pub(super) fn nearest_nodes(&mut self, search: IndexSearch, steps: &mut Vec<Step>) -> Result<[Var; 2]> {
        let IndexSearch { index, query, options } = search;
        let option = |name| options.iter().find(|(own, _)| *own == name).map(|(_, value)| value.clone());
        if item_type(&query) == Type::Null {
            return Err(invalid("An index cannot be searched for null or an empty vector".to_owned()));
        }
        let is_plain = |expr: &Expr| matches!(expr.kind, ExprKind::Literal(_) | ExprKind::Parameter(_));
        let query = match query.arguments_of(&Function::List) {
            Some(items) if items.iter().all(is_plain) => query,
            _ if is_plain(&query) => query,
            _ => {
                let query = self.checked_vector(query)?;
                let var = self.define("vector", query, steps);
                self.var(var)
            }
        };
        let count = option("limit").unwrap_or_else(|| Expr::literal(Value::Null));
        let limit = match self.evaluate("The number of nodes", &count) {
            Ok(known) => Ok(node_count(&known)?),
            Err(_) => Err(self.checked_count(count, steps)?),
        };

        let mut inner = Vec::new();
        let node = self.candidates(&index, option("among"), &mut inner)?;
        let score = self.similarity(&index, node, query)?;
        let score = self.define("score", score, &mut inner);
        // It is null without a vector, and NaN for one that holds NaN.
        inner.push(Step::Filter(self.call(Function::GreaterOrEqual, vec![self.var(score), Expr::literal(0.0)])?));
        inner.push(Step::Sort(vec![SortKey { expr: self.var(score), descending: true }]));
        let found = match limit {
            Ok(limit) => {
                inner.push(Step::Slice { skip: 0, limit: Some(limit) });
                [node, score]
            }
            Err(count) => self.first_rows([node, score], count, &mut inner)?,
        };
        steps.push(Step::Apply { steps: inner, optional: false });
        Ok(found)
    }

    fn candidates(&mut self, index: &Searchable, among: Option<Expr>, steps: &mut Vec<Step>) -> Result<Var> {
        let node = self.declare("node", self.catalog.node_type(index.tables.iter().copied()));
        match among {
            Some(nodes) => steps.extend([Step::Unwind(node, nodes), distinct(vec![node])]),
            None => {
                let nodes = vec![PatternNode { var: node, tables: index.tables.clone() }];
                steps.push(Step::Match(Pattern { nodes, hops: Vec::new() }));
            }
        }
        Ok(node)
    }

    fn similarity(&mut self, index: &Searchable, node: Var, query: Expr) -> Result<Expr> {
        let stored = self.access(Access::Property(index.properties[0].clone()), &self.var(node));
        if index.method == SearchMethod::Euclidean {
            return self.call_named("vector.similarity.euclidean", vec![stored, query]);
        }
        // A stored vector of zeros has no cosine, and is left out. `vector.similarity.cosine` would fail for it, as it
        // must for such a query. For any other query, that with itself is 1.
        let one = self.call_named("vector.similarity.cosine", vec![query.clone(), query.clone()])?;
        let one = self.call_named("round", vec![one])?;
        let cosine = self.call_named("vector_similarity", vec![stored, query, Expr::literal("cosine")])?;
        let sum = self.call(Function::Add, vec![one, cosine])?;
        self.call(Function::Divide, vec![sum, Expr::literal(2.0)])
    }

    fn call_named(&mut self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let unknown = || CypherError::new(ErrorKind::SyntaxError, "UnknownFunction", format!("There is no {name}()"));
        self.call(Function::named(name).ok_or_else(unknown)?, arguments)
    }

    /// A count that each row has for itself, and that is an error unless it is at least 0.
    fn checked_count(&mut self, count: Expr, steps: &mut Vec<Step>) -> Result<Var> {
        let signature = || vec![("count".to_owned(), Type::Integer)];
        let check = |row: &[Value]| node_count(&row[0]).map(|_| vec![row.to_vec()]);
        let check = Procedure::new("node_count", signature(), signature(), check);
        let rows = self.call(Function::Procedure(Arc::new(check)), vec![count])?;
        let row = self.first(rows)?;
        let count = self.call(Function::Field("count".to_owned()), vec![row])?;
        Ok(self.define("count", count, steps))
    }

    /// A `LIMIT` that is no constant: `UNWIND collect({node, score})[..count]`.
    fn first_rows(&mut self, columns: [Var; 2], count: Var, steps: &mut Vec<Step>) -> Result<[Var; 2]> {
        let names = ["node", "score"];
        let row = self.map(names.into_iter().zip(columns).map(|(name, var)| (name.into(), self.var(var))).collect())?;
        let (all, hit) = (self.declare("hits", Type::list(row.ty.clone())), self.declare("hit", row.ty.clone()));
        let collect = Aggregate { function: Aggregator::Collect, arguments: vec![row], distinct: false };
        let first = self.call(Function::Slice { from: false, to: true }, vec![self.var(all), self.var(count)])?;
        steps
            .extend([Step::Aggregate { keys: Vec::new(), aggregates: vec![(all, collect)] }, Step::Unwind(hit, first)]);
        let [node, score] = names.map(|name| self.call(Function::Field(name.into()), vec![self.var(hit)]));
        Ok([self.define("node", node?, steps), self.define("score", score?, steps)])
    }
}

fn node_count(count: &Value) -> Result<u64> {
    match count {
        Value::Integer(count) if *count >= 0 => Ok(count.unsigned_abs()),
        other => Err(invalid(format!("The number of nodes must be at least 0, not {other}"))),
    }
}

fn invalid(message: String) -> CypherError {
    CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message)
}

//! A short hop range as one chain of joins. Each row is repeated for each length, and takes that many hops.
//!
//! ```text
//! (a)-[*1..2]->(b)   =>   Unnest [1, 2] AS length; Join edges; Left join edges where length >= 2; b = the last node
//! ```

use datafusion::common::{Column, UnnestOptions};
use datafusion::logical_expr::{self as df, JoinType, LogicalPlan, LogicalPlanBuilder, ident, lit, when};
use datafusion_cypher_udfs::{Function, IdKind, Tables, Type, Typed, Value};

use crate::Result;
use crate::lower::Lowerer;
use crate::lower::relation::{Relation, extend, filter, join, project};
use crate::plan::{PathMode, PathWalk, VarSet};

/// Joins list every trail, and beyond this length a search for the ends alone is the cheaper by far.
const LONGEST: u64 = 4;

/// The columns of the nodes that a row has passed, and of the relationships between them. Null past its length.
struct Chain {
    nodes: Vec<String>,
    relationships: Vec<String>,
}

/// The greatest length, if joins can find the paths.
pub(super) fn joinable_length(walk: &PathWalk) -> Option<u64> {
    let is_plain = matches!(walk.range.search, PathMode::Trails | PathMode::Ends)
        && walk.range.automaton.is_none()
        && !walk.is_correlated();
    walk.range.max.filter(|max| is_plain && (walk.range.min..=LONGEST).contains(max))
}

impl Lowerer<'_> {
    /// `edges` has the columns from, to and relationship.
    pub(super) fn chain_of_joins(
        &self,
        walk: &PathWalk,
        longest: u64,
        edges: &LogicalPlan,
        rows: Relation,
        live: &VarSet,
    ) -> Result<Relation> {
        let (from, length) = (self.names.of(walk.from), self.names.of(walk.range.length));
        let lengths = walk.range.min as i64..=longest as i64;
        let all = Typed::literal(&Value::List(lengths.clone().map(Value::from).collect()), &Type::list(Type::Integer))?;
        let plan =
            extend(filter(rows.plan.clone(), ident(&from).is_not_null())?, vec![(length.clone(), all.expr)], |_| true)?;
        let mut plan = LogicalPlanBuilder::from(plan)
            .unnest_column_with_options(Column::new_unqualified(&length), UnnestOptions::new())?
            .build()?;
        let mut chain = Chain { nodes: vec![from], relationships: Vec::new() };
        for step in 1..=*lengths.end() {
            let goes_on = (step > *lengths.start()).then(|| ident(&length).gt_eq(lit(step)));
            plan = self.hop(plan, edges, goes_on, &mut chain)?;
        }

        let by_length = |value: &dyn Fn(usize) -> Result<Typed>| {
            let mut branches = Vec::new();
            for hops in lengths.clone() {
                let is_it = Typed::new(ident(&length).eq(lit(hops)), Type::Boolean);
                branches.extend((hops < *lengths.end()).then_some(is_it).into_iter().chain([value(hops as usize)?]));
            }
            Result::<_>::Ok(if branches.len() == 1 { branches.remove(0) } else { Function::Case.call(branches)? }.expr)
        };
        let any_node = Type::Node(Tables::new(IdKind::Key, 0..self.schema.nodes.len() as u32));
        let end = by_length(&|hops| Ok(Typed::new(ident(&chain.nodes[hops]), any_node.clone())))?;
        let tables = Tables::new(IdKind::Key, walk.target.tables.iter().copied());
        plan = filter(plan, Function::InTables(tables).call(vec![Typed::new(end.clone(), any_node)])?.expr)?;
        let (target, mut outputs) = (self.names.of(walk.target.var), Vec::new());
        if walk.target_is_bound {
            plan = filter(plan, end.eq(ident(target)))?;
        } else {
            outputs.push((target, end));
        }
        for (var, columns, extra) in
            [(walk.range.nodes, &chain.nodes, 1), (walk.relationships, &chain.relationships, 0)]
        {
            if let (true, ty @ Type::List(item)) = (live.contains(&var), self.names.ty(var)) {
                let list = by_length(&|hops| list(&columns[..hops + extra], item, walk.reversed)?.cast(ty))?;
                outputs.push((self.names.of(var), list));
            }
        }
        let keep = self.keep(&rows, live);
        Ok(Relation { plan: extend(plan, outputs, |name| keep.contains(name))?, ..rows })
    }

    /// Takes one more hop in all rows, or in those where `goes_on` holds.
    fn hop(
        &self,
        plan: LogicalPlan,
        edges: &LogicalPlan,
        goes_on: Option<df::Expr>,
        chain: &mut Chain,
    ) -> Result<LogicalPlan> {
        let [here, from, to, relationship] = ["at", "from", "to", "relationship"].map(|name| self.names.fresh(name));
        let columns = edges.schema().columns().into_iter().zip([&from, &to, &relationship]);
        let edges = project(edges.clone(), columns.map(|(column, name)| df::Expr::from(column).alias(name)).collect())?;
        let (mut last, mut kind) = (ident(&chain.nodes[chain.relationships.len()]), JoinType::Inner);
        let earlier = chain.relationships.iter().map(|earlier| ident(earlier).not_eq(ident(&relationship)));
        let mut is_trail = earlier.fold(ident(&relationship).is_not_null(), df::Expr::and);
        if let Some(goes_on) = goes_on {
            (last, kind, is_trail) = (when(goes_on.clone(), last).end()?, JoinType::Left, is_trail.or(!goes_on));
        }
        let plan = join(extend(plan, vec![(here.clone(), last)], |_| true)?, edges, kind, &[(here, from)])?;
        chain.nodes.push(to);
        chain.relationships.push(relationship);
        filter(plan, is_trail)
    }
}

fn list(columns: &[String], item: &Type, reversed: bool) -> Result<Typed> {
    let mut items: Vec<Typed> = columns.iter().map(|column| Typed::new(ident(column), item.clone())).collect();
    if reversed {
        items.reverse();
    }
    Function::List.call(items)
}

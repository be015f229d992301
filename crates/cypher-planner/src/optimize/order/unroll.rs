//! Turns a range of one short length into fixed hops.
//!
//! ```text
//! (a)-[:R*3]->(b)   =>   (a)-[:R]->()-[:R]->()-[:R]->(b)
//! ```
//! It is valid when nothing reads the path, and its steps have no condition.

use datafusion_cypher_udfs::{Tables, Type};
use itertools::Itertools;

use super::sequence::Orderer;
use crate::plan::{Expr, HopRange, Pattern, PatternHop, PatternNode, Step, VarSet};

/// Each more hop must be compared with all before it, which a search does more cheaply.
const LONGEST: u64 = 4;
/// With more routes than this, joins would have too many tables to scan at each hop.
const MOST_ROUTES: usize = 8;

impl Orderer<'_> {
    pub fn unroll(&mut self, steps: &mut [Step], live: &VarSet) {
        let mut read = live.clone();
        read.extend(steps.iter().flat_map(Step::expressions).flat_map(Expr::free_variables));
        for step in steps.iter() {
            let Step::Match(pattern) = step else { continue };
            let chains = pattern.hops.iter().flat_map(|hop| &hop.range).flat_map(HopRange::chains);
            read.extend(chains.flat_map(|chain| chain.reads()));
        }
        for step in steps {
            let Step::Match(pattern) = step else { continue };
            for hop in std::mem::take(&mut pattern.hops) {
                match &hop.range {
                    Some(range)
                        if range.max == Some(range.min)
                            && (1..=LONGEST).contains(&range.min)
                            && range.is_plain()
                            && hop.routes.len() <= MOST_ROUTES
                            && !hop.outputs().any(|var| read.contains(&var)) =>
                    {
                        self.add_fixed_hops(pattern, &hop, range.min);
                    }
                    _ => pattern.hops.push(hop),
                }
            }
        }
    }

    fn add_fixed_hops(&mut self, pattern: &mut Pattern, range: &PatternHop, length: u64) {
        let schema = self.statistics.schema;
        let ids = self.statistics.backend.ids();
        let passed = range.routes.iter().map(|route| route.ends(schema).1).sorted().dedup().collect_vec();
        let tables = Tables::new(ids, range.routes.iter().map(|route| schema.edge_sets[route.edge_set as usize].table));
        let mut left = range.left;
        for position in 1..=length {
            let mut right = range.right;
            if position < length {
                right = self.variables.declare("node", Type::Node(Tables::new(ids, passed.iter().copied())));
                pattern.nodes.push(PatternNode { var: right, tables: passed.clone() });
            }
            let var = self.variables.declare("relationship", Type::Relationship(tables.clone()));
            pattern.hops.push(PatternHop { var, left, right, routes: range.routes.clone(), range: None });
            left = right;
        }
    }
}

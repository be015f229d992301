//! Each fast path against the plan without it, on a graph that is large enough for all of them to pay.

use std::sync::Arc;

use datafusion_cypher::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion_cypher::{FastPath, Graph, GraphBuilder, NodeTable, RelationshipTable};

use crate::common::{answer, integers};

const NODES: i64 = 200;

/// Squares modulo a number repeat, which gives hubs, loops and parallel relationships.
fn tangle() -> GraphBuilder {
    let names: StringArray = (0..NODES).map(|id| (id % 9 > 0).then(|| format!("name{}", id % 13))).collect();
    let ids = Int64Array::from_iter_values(0..NODES);
    let nodes = RecordBatch::try_from_iter([("id", Arc::new(ids) as ArrayRef), ("name", Arc::new(names))]).unwrap();
    let (from, to) = (0..3000).map(|n| (n % 191, n * n % 1009 * (n % 3) % NODES)).unzip();
    let relationships = integers([("from", from), ("to", to)]);
    Graph::builder().threads(2).nodes(NodeTable::new("N", nodes, "id")).relationships(RelationshipTable::new(
        "R",
        relationships,
        ("N", "from"),
        ("N", "to"),
    ))
}

fn query_for(fast_path: FastPath) -> &'static str {
    use FastPath::*;
    match fast_path {
        Seek => "MATCH (a {name: 'name3'})-->(b) RETURN sum(b.id)",
        OrImplications => "MATCH (a)-->(b) WHERE a.id = 1 AND b.id > 9 OR a.id = 0 AND b.id < 9 RETURN sum(b.id)",
        Factorize => "MATCH (a)-->(b)-->(c) RETURN count(*)",
        CountOptional => "MATCH (a) OPTIONAL MATCH (a)<--(b) WITH a, count(b) AS n RETURN sum(n * a.id)",
        MergeFrontier | DenseCounts => {
            "MATCH (a)-->(b) WHERE a.id < 150 MATCH (b)-->(c) MATCH (c)-->(d) RETURN sum(d.id)"
        }
        DistinctEnds => "MATCH ({id: 0})-[*1..2]-(b) RETURN count(DISTINCT b)",
        Unroll => "MATCH ({id: 0})-[*2]-(b) RETURN sum(b.id)",
        Intersect => "MATCH (a)-->(b)-->(c)-->(a) RETURN sum(a.id * b.id + c.id)",
        ImpliedUniqueness => "MATCH (a)-->(b)<--(c) WHERE a <> c RETURN count(*)",
        TopCut => "MATCH (a)-->(b) RETURN b.name, a.id ORDER BY b.name, a.id DESC LIMIT 30",
        Spread => "MATCH (a {name: 'name3'})-->(b)-->(c)-->(d) RETURN sum(b.id * c.id + d.id)",
        DistinctFirst => "MATCH (a)-->(b) RETURN a.id, count(DISTINCT b) ORDER BY a.id",
        Uncollect => "MATCH (a)-->(b) WITH a, collect(b) AS ends RETURN sum(a.id * size(ends))",
        GroupByElement => "MATCH (a)-->(b) RETURN b.id, b.name, sum(a.id) ORDER BY b.id",
        GroupByFirstAlike => "MATCH (a)-->(b) RETURN b.name, sum(a.id) ORDER BY b.name",
        OncePerNode => "MATCH ({name: 'name3'})-->(b)-->(c) RETURN sum(b.id * COUNT { (c)-->(d) WHERE d.id > c.id })",
        Lookup => "MATCH (z {id: 5}), (a)-->(b) RETURN sum(a.id * COUNT { (b)-->(c)-->(z) })",
        SplitOptionals => {
            "MATCH (a) OPTIONAL MATCH (a)-->(b) OPTIONAL MATCH (a)<--(c) RETURN count(DISTINCT b), max(c.id)"
        }
        TestOptional => "MATCH (a) OPTIONAL MATCH (a)<--(b) WITH a, b WHERE b IS NULL RETURN sum(a.id)",
        CountTrails => "MATCH ({id: 1})-[*1..2]-() RETURN count(*)",
        PushQuantifiers => "MATCH p = ({id: 1})-[*1..2]->(b) WHERE all(n IN nodes(p) WHERE n.id > 0) RETURN sum(b.id)",
        GroupPrefilter => "MATCH (a)--(b) WITH a, b ORDER BY b.id RETURN a.id, collect(b.id)[..2] ORDER BY a.id",
        GroupByLabels => "MATCH (a)-[r]->() RETURN labels(a), type(r), count(*)",
        SkipStrings => "MATCH (a)-->(b)-->(c) RETURN a.name = c.name AS same, sum(b.id) ORDER BY same",
        PackedGrouping => "MATCH (a)-->(b) RETURN a.id % 5 AS k, count(*), count(DISTINCT b.name + '!') ORDER BY k",
        _ => panic!("{fast_path:?} needs a query here"),
    }
}

#[test]
fn each_fast_path_changes_the_plan_and_not_the_answer() {
    let (fast, joins) = (tangle().build().unwrap(), tangle().index(false).build().unwrap());
    assert_eq!(answer(&fast, "MATCH (a)-->(a), (b)-->(c)<--(b) RETURN count(*) > 0"), "true");
    let mut unreached = Vec::new();
    for &fast_path in FastPath::ALL {
        let (plain, query) = (tangle().disable(fast_path).build().unwrap(), query_for(fast_path));
        let [with, without] = [&fast, &plain].map(|graph| graph.query(query).explain(false).unwrap());
        unreached.extend((with == without).then_some(fast_path));
        assert_eq!(answer(&fast, query), answer(&plain, query), "{query}");
        assert_eq!(answer(&fast, query), answer(&joins, query), "{query}");
    }
    assert_eq!(unreached, []);
}

//! A host's streaming procedures.

use datafusion_cypher::{ErrorKind, StreamingProcedure, Type, Value};

use crate::common::{answer, both_ways, sample};

#[test]
fn a_procedure_reads_the_chosen_graph_and_yields_its_nodes() {
    let degrees = StreamingProcedure::new("my.degrees", |graph, _inputs| {
        let (nodes, graph) = (0..graph.node_count() as u32, graph.clone());
        Ok(nodes.map(move |node| Ok(vec![node.into(), Value::Integer(graph.neighbours(node).count() as i64)])))
    });
    for graph in both_ways(sample().streaming_procedure(degrees.node_output("node").output("degree", Type::Integer))) {
        let query = "CALL my.degrees({nodes: 'Person', direction: 'both'}) YIELD node, degree
            RETURN node.name, degree ORDER BY node.name";
        assert_eq!(answer(&graph, query), "'Ada', 4; 'Bo', 3; 'Cy', 4; 'Di', 2; 'Ed', 0");
    }
}

#[test]
fn rows_keep_their_order_and_end_with_a_limit() {
    let from = StreamingProcedure::new("my.from", |_, inputs| {
        let Value::Integer(first) = inputs[0] else { panic!("no start") };
        Ok((first..).map(|number| Ok(vec![number.into()])))
    });
    let from = from.input("first", Type::Integer).output("n", Type::Integer).reads_graph(false);
    for graph in both_ways(sample().streaming_procedure(from).threads(3).batch_size(2).parallel_small_queries(true)) {
        let query = "UNWIND [7, 1] AS first CALL my.from(first) YIELD n WHERE n % 2 = 0 RETURN n LIMIT 3";
        assert_eq!(answer(&graph, query), "8; 10; 12");
        assert_eq!(graph.query("CALL my.from(null)").execute().unwrap_err().kind(), ErrorKind::Internal);
        assert_eq!(graph.query("CALL my.from(1, {})").execute().unwrap_err().code(), "InvalidNumberOfArguments");
    }
}

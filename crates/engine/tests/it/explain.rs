use crate::common::{answer, both_ways, sample};

const HOP: &str = "MATCH (person:Person)-[:KNOWS]->(friend) RETURN person.name, friend.name";

#[test]
fn explain_shows_both_plans_in_the_names_of_the_query() {
    let [indexed, joins] = both_ways(sample()).map(|graph| graph.query(HOP).explain(false).unwrap());
    for plan in [&indexed, &joins] {
        let (graph_plan, physical_plan) = plan.split_once("Physical plan:").unwrap();
        assert!(graph_plan.contains("friend") && physical_plan.contains("friend") && !plan.contains("rows="), "{plan}");
    }
    assert!(indexed.contains("CsrExpandExec") && !indexed.contains("JoinExec"), "{indexed}");
    assert!(joins.contains("HashJoinExec") && !joins.contains("CsrExpandExec"), "{joins}");
}

#[test]
fn explain_does_not_run_the_query_and_profile_does() {
    let graph = sample().build().unwrap();
    let failing = "MATCH (n:Person) RETURN 1 / (n.id - 1)";
    assert_eq!(graph.query(&format!("EXPLAIN {failing}")).execute().unwrap().columns(), ["plan"]);
    assert_eq!(graph.query(&format!("PROFILE {failing}")).execute().unwrap_err().code(), "DivisionByZero");
}

#[test]
fn profile_measures_the_operators_that_a_cached_plan_has() {
    let graph = sample().build().unwrap();
    let query =
        "MATCH (person:Person)-[:KNOWS]->() WHERE person.age > 3 RETURN person.age + 1 AS age, count(*) ORDER BY age";
    let rows = graph.query(query).execute().unwrap().num_rows();
    let plan = graph.query(query).explain(true).unwrap();
    let sort = plan.lines().find(|line| line.contains("SmallInputSortExec")).unwrap_or_else(|| panic!("{plan}"));
    assert!(sort.contains(&format!("[rows={rows}, time=")) && plan.contains("LightweightProjectionExec"), "{plan}");
}

#[test]
fn profile_counts_the_rows_of_one_run() {
    let graph = sample().build().unwrap();
    for _ in 0..2 {
        answer(&graph, HOP);
        let plan = graph.query(HOP).explain(true).unwrap();
        let expand = plan.lines().find(|line| line.contains("CsrExpandExec")).unwrap();
        assert!(expand.contains("[rows=7, time=") && plan.contains("Total: rows=7"), "{plan}");
    }
}

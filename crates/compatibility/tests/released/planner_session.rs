//! A host that readies its session as the released planner's README said: with `CsrPlanner`, and no rule or option.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use datafusion_csr_exec::CsrPlanner;
use datafusion_cypher_planner::{GraphSchema, NodeTable, Parameters, Planner, RelationshipTable};

#[tokio::test]
async fn plans_run_in_a_session_with_only_the_query_planner() -> Result<(), Box<dyn std::error::Error>> {
    let state = SessionStateBuilder::new_with_default_features().with_query_planner(Arc::new(CsrPlanner)).build();
    let context = SessionContext::new_with_state(state);
    context.sql("CREATE TABLE staff(id INT, boss INT) AS VALUES (1, NULL), (2, 1), (3, 2)").await?;
    let staff = context.table_provider("staff").await?;

    let nodes = vec![NodeTable::new("Person", staff.clone(), "id")];
    let relationships = vec![RelationshipTable::new("REPORTS_TO", staff, ("Person", "id"), ("Person", "boss"))];
    let schema = Arc::new(GraphSchema::try_new(&context.state(), nodes, relationships).await?);

    let parameters = Parameters::from([("top".to_owned(), 1_i64.into())]);
    for planner in [Planner::new(schema.clone()), Planner::indexed(schema, &context.state())?] {
        for (text, rows) in [
            ("MATCH (p)-[:REPORTS_TO*]->({id: $top}) RETURN p.id", 2),
            ("MATCH (p) OPTIONAL MATCH (p)<-[:REPORTS_TO]-(q) RETURN p.id, count(q)", 3),
            ("MATCH (p) WHERE p.id > $top AND 2 / (p.id - 1) = 2 RETURN p.id", 1),
            ("MATCH (p) WITH collect(p.id) AS ids UNWIND ids AS id RETURN id, id + 1 IN ids ORDER BY id LIMIT 2", 2),
        ] {
            let query = planner.plan(text, &parameters).await?;
            let batches = context.execute_logical_plan(query.with_literals(&parameters)?).await?.collect().await?;
            assert_eq!(batches.iter().map(|batch| batch.num_rows()).sum::<usize>(), rows, "{text}");
        }
    }
    Ok(())
}

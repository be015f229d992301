//! Plans Cypher over DataFusion tables as a DataFusion LogicalPlan.

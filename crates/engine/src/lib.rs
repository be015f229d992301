//! Cypher graph queries over Arrow, Parquet, CSV and any DataFusion table.

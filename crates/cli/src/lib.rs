//! Cypher graph queries over Parquet, CSV, JSON Lines and Arrow files, from the command line.

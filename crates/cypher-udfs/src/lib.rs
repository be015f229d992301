//! Cypher's values and functions for Apache DataFusion.

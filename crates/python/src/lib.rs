//! The native module of the datafusion_cypher Python package.

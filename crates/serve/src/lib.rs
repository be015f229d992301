//! Bolt and MCP servers for a datafusion-cypher graph.

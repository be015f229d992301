//! Whole-graph algorithms over the adjacency of datafusion-csr-exec.

//! Key indexes, CSR adjacency and graph operators for Apache DataFusion.

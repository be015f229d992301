//! Cooperative deadlines and a count(DISTINCT) workaround for Apache DataFusion.

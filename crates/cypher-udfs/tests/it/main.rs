//! The functions, run through DataFusion.

mod aggregate;
mod frames;
mod lambda;
mod scalars;
mod sql;
mod temporal;
mod vector;

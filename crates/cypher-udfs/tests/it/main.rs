//! The functions, run through DataFusion.

mod aggregate;
mod frames;
mod lambda;
mod scalars;
mod temporal;
mod vector;

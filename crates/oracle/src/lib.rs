#![doc = include_str!("../README.md")]

mod check;
mod compare;
mod engines;
mod generate;
mod interpret;
mod mutate;
mod print;
mod run;
mod shrink;
mod tables;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use run::{Options, Summary, run};

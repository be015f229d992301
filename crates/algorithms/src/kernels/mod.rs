//! The algorithms themselves, over nodes that are numbered from 0. They know neither Arrow arrays nor plans.
//!
//! Each runs on the current Rayon pool, and its result does not depend on the number of threads.

mod betweenness;
mod cheapest_paths;
mod dijkstra;
mod distances;
mod k_core;
mod leiden;
mod lists;
mod page_rank;
mod scc;
mod similarity;
mod support;
mod triangles;
mod wcc;

pub(crate) use betweenness::betweenness;
pub(crate) use cheapest_paths::{CheapestPaths, Path};
pub(crate) use distances::distances;
pub(crate) use k_core::k_core;
pub(crate) use leiden::leiden;
pub(crate) use lists::{Graph, Lane, Lists, NONE, Relationship};
pub(crate) use page_rank::PageRank;
pub(crate) use scc::scc;
pub(crate) use similarity::{Metric, Similarity};
pub(crate) use triangles::triangles;
pub(crate) use wcc::wcc;

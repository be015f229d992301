//! Runs an algorithm's kernel with its options, and turns the result into batches.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, ListArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field};
use datafusion::common::Result;

use super::{Algorithm, Options};
use crate::kernels::{self, CheapestPaths, Metric, PageRank, Similarity};
use crate::{Batches, Subgraph};

/// The nodes of one batch.
const BATCH_NODES: usize = 8192;
/// The nodes whose similar nodes are sought at once, so that a `LIMIT` ends the search.
const SIMILAR_NODES: usize = 1024;
const LARGEST_RESOLUTION: f64 = 1e100;

pub(super) fn run(algorithm: Algorithm, subgraph: &Subgraph, options: &Options) -> Result<Batches> {
    let (graph, budget) = (subgraph.graph(), subgraph.budget());
    match algorithm {
        Algorithm::PageRank => page_rank(subgraph, options),
        Algorithm::Wcc => integers(subgraph, kernels::wcc(graph, budget)?),
        Algorithm::Scc => integers(subgraph, kernels::scc(graph, budget)?),
        Algorithm::KCore => integers(subgraph, kernels::k_core(graph, budget)?),
        Algorithm::Leiden => leiden(subgraph, options),
        Algorithm::Triangles => {
            let (counts, coefficients) = kernels::triangles(graph, budget)?;
            columns(subgraph, vec![Arc::new(Int64Array::from(counts)), floats(coefficients)])
        }
        Algorithm::Betweenness => {
            let (samples, seed) = (options.count("samples", usize::MAX)?, options.seed()?);
            // Shortest paths could go round a cycle that costs nothing any number of times.
            subgraph.check_each_weight(false)?;
            columns(subgraph, vec![floats(kernels::betweenness(graph, samples, seed, budget)?)])
        }
        Algorithm::Similarity => similarity(subgraph, options),
        Algorithm::Distances => {
            let max_cost = options.float("maxCost", f64::INFINITY, f64::INFINITY)?;
            let Some(source) = options.node("source")? else { return Ok(Box::new(std::iter::empty())) };
            let (nodes, costs) = kernels::distances(graph, source, max_cost, budget)?;
            Ok(Box::new(std::iter::once(Ok(vec![Arc::new(UInt32Array::from(nodes)) as ArrayRef, floats(costs)]))))
        }
        Algorithm::CheapestPaths => cheapest_paths(subgraph, options),
    }
}

fn page_rank(subgraph: &Subgraph, options: &Options) -> Result<Batches> {
    let settings = PageRank {
        damping: options.float("damping", 0.85, 1.0)?,
        tolerance: options.float("tolerance", 1e-9, f64::INFINITY)?,
        max_iterations: options.count("maxIterations", 1000)?,
        sources: options.nodes("sources")?,
    };
    let (scores, change) = settings.run(subgraph.graph(), subgraph.budget())?;
    if change > settings.tolerance {
        let PageRank { tolerance, max_iterations, .. } = settings;
        subgraph.warn(format!(
            "algo.pageRank did not converge to a `tolerance` of {tolerance:e} with `maxIterations` {max_iterations}: \
             the last iteration changed the scores by {change:.1e}"
        ));
    }
    columns(subgraph, vec![floats(scores)])
}

fn leiden(subgraph: &Subgraph, options: &Options) -> Result<Batches> {
    let resolution = options.float("resolution", 1.0, LARGEST_RESOLUTION)?;
    let hierarchy = kernels::leiden(subgraph.graph(), resolution, options.seed()?, subgraph.budget())?;
    by_node(subgraph, 0, move |nodes| {
        let (depth, mut parts) = (hierarchy.levels.len(), Vec::with_capacity(nodes.len() * hierarchy.levels.len()));
        nodes.clone().for_each(|node| parts.extend(hierarchy.parts(node as u32).map(i64::from)));
        let communities = Int64Array::from_iter_values(parts.iter().copied().skip(depth - 1).step_by(depth));
        let item = Arc::new(Field::new_list_field(DataType::Int64, true));
        let offsets = OffsetBuffer::from_lengths(nodes.map(|_| depth));
        vec![Arc::new(communities), Arc::new(ListArray::new(item, offsets, Arc::new(Int64Array::from(parts)), None))]
    })
}

fn similarity(subgraph: &Subgraph, options: &Options) -> Result<Batches> {
    let metric = match options.text("metric")?.map(|name| name.to_lowercase()).as_deref() {
        None | Some("jaccard") => Metric::Jaccard,
        Some("overlap") => Metric::Overlap,
        Some("cosine") => Metric::Cosine,
        Some(other) => return Err(options.wrong("metric", "'jaccard', 'overlap' or 'cosine'", format!("'{other}'"))),
    };
    let similarity = Similarity::new(subgraph.graph(), metric, options.count("topK", 10)?, subgraph.budget())?;
    Ok(Box::new(ranges(subgraph.node_count(), SIMILAR_NODES).map(move |nodes| {
        let (pairs, _memory) = similarity.pairs(nodes.start as u32..nodes.end as u32)?;
        let nodes = UInt32Array::from_iter_values(pairs.iter().map(|pair| pair.0));
        let others = UInt32Array::from_iter_values(pairs.iter().map(|pair| pair.1));
        Ok(vec![Arc::new(nodes) as ArrayRef, Arc::new(others), floats(pairs.iter().map(|pair| pair.2).collect())])
    })))
}

fn cheapest_paths(subgraph: &Subgraph, options: &Options) -> Result<Batches> {
    let wanted = options.count("k", 1)?;
    let (Some(source), Some(target)) = (options.node("source")?, options.node("target")?) else {
        return Ok(Box::new(std::iter::empty()));
    };
    let mut paths = CheapestPaths::new(Arc::clone(subgraph.graph()), source, target, wanted, subgraph.budget())?;
    let (subgraph, paths) = (subgraph.clone(), std::iter::from_fn(move || paths.next_path().transpose()));
    Ok(Box::new(
        paths.map(move |path| path.and_then(|path| Ok(vec![subgraph.path(&path)?, floats(vec![path.cost()])]))),
    ))
}

fn floats(values: Vec<f64>) -> ArrayRef {
    Arc::new(Float64Array::from(values))
}

fn integers(subgraph: &Subgraph, values: Vec<u32>) -> Result<Batches> {
    by_node(subgraph, 4, move |nodes| {
        vec![Arc::new(Int64Array::from_iter_values(values[nodes].iter().map(|&value| i64::from(value))))]
    })
}

/// `columns` have 64 bits for each node.
fn columns(subgraph: &Subgraph, columns: Vec<ArrayRef>) -> Result<Batches> {
    by_node(subgraph, 8 * columns.len(), move |nodes| {
        columns.iter().map(|column| column.slice(nodes.start, nodes.len())).collect()
    })
}

/// A row for each node: the node, and then what `values` gives, which holds so many bytes for each.
fn by_node(
    subgraph: &Subgraph,
    bytes: usize,
    values: impl Fn(Range<usize>) -> Vec<ArrayRef> + Send + 'static,
) -> Result<Batches> {
    let memory = subgraph.reserve(bytes * subgraph.node_count())?;
    Ok(Box::new(ranges(subgraph.node_count(), BATCH_NODES).map(move |nodes| {
        let _held = &memory;
        let numbers: ArrayRef = Arc::new(UInt32Array::from_iter_values(nodes.start as u32..nodes.end as u32));
        Ok(std::iter::once(numbers).chain(values(nodes)).collect())
    })))
}

fn ranges(nodes: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..nodes).step_by(size).map(move |start| start..nodes.min(start + size))
}

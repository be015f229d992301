//! What to write instead of a call of Neo4j's Graph Data Science library.

use datafusion_cypher_algorithms::{Algorithm, Procedure};

const PAGE_RANK: &str = "CALL algo.pageRank({nodes: 'Label', relationships: 'TYPE'}) YIELD node, score";
const LEIDEN: &str = "CALL algo.leiden({nodes: 'Label', relationships: 'TYPE'}) YIELD node, community, levels";
const TRIANGLES: &str =
    "CALL algo.triangles({nodes: 'Label', relationships: 'TYPE'}) YIELD node, triangles, coefficient";
const SIMILARITY: &str = "CALL algo.similarity({relationships: 'TYPE', topK: 10}) YIELD node, other, score";
const DISTANCES: &str = "CALL algo.distances(source, {relationships: 'TYPE', weight: 'property'}) YIELD node, cost";

/// A part of one of its names, in lower case, and what does that here. The first that fits counts.
const EQUIVALENTS: &[(&[&str], &str)] = &[
    (&["pagerank", "articlerank", "eigenvector"], PAGE_RANK),
    (&["wcc"], "CALL algo.wcc({nodes: 'Label', relationships: 'TYPE'}) YIELD node, component"),
    (&["scc"], "CALL algo.scc({nodes: 'Label', relationships: 'TYPE'}) YIELD node, component"),
    (&["leiden", "louvain", "labelpropagation", "modularityoptimization"], LEIDEN),
    (&["trianglecount", "triangles", "localclusteringcoefficient"], TRIANGLES),
    (&["kcore"], "CALL algo.kCore({nodes: 'Label', relationships: 'TYPE'}) YIELD node, core"),
    (&["betweenness"], "CALL algo.betweenness({nodes: 'Label', relationships: 'TYPE'}) YIELD node, score"),
    (&["nodesimilarity"], SIMILARITY),
    (&["allshortestpaths", "bellmanford", "bfs"], DISTANCES),
    (
        &["shortestpath"],
        "CALL algo.cheapestPaths(source, target, {relationships: 'TYPE', weight: 'property', k: 1}) YIELD path, cost",
    ),
    (&["degree"], "MATCH (node:Label) RETURN node, COUNT { (node)-[:TYPE]->() } AS score"),
    (&["knn"], "CALL db.index.vector.queryNodes('index', 10, node.embedding) YIELD node AS other, score"),
    (&["cosine", "euclidean", "euclideandistance"], "vector_similarity(a, b, 'cosine') or vector_distance(a, b, 'l2')"),
];

/// The message for a procedure or a function of that library, if this is one.
pub(in crate::bind) fn instead_of_gds(name: &str) -> Option<String> {
    let lower = name.to_lowercase();
    let parts: Vec<&str> = lower.strip_prefix("gds.")?.split('.').collect();
    let has = |words: &[&str]| words.iter().any(|word| parts.contains(word));
    let advice = match EQUIVALENTS.iter().find(|(words, _)| has(words)) {
        Some((_, ours)) if has(&["write", "mutate"]) => format!("Nothing is written here; read the rows of: {ours}"),
        Some((_, ours)) => format!("The nearest here is: {ours}"),
        None if has(&["graph"]) => {
            format!("No graph is projected here; each algorithm is told its labels and types, as in: {PAGE_RANK}")
        }
        None if has(&["asnode", "asnodes"]) => format!("Algorithms yield the nodes themselves, as in: {PAGE_RANK}"),
        None => {
            let ours: Vec<_> = Algorithm::ALL.iter().map(Procedure::name).collect();
            format!("It has no equivalent here. The algorithms are {}", ours.join(", "))
        }
    };
    Some(format!("`{name}` belongs to Neo4j's Graph Data Science library. {advice}"))
}

/// Our name for one of its options.
pub(super) fn our_option(name: &str) -> Option<&'static str> {
    Some(match name {
        "nodeLabels" | "nodeProjection" => "nodes",
        "relationshipTypes" | "relationshipProjection" => "relationships",
        "orientation" => "direction",
        "relationshipWeightProperty" => "weight",
        "dampingFactor" => "damping",
        "sourceNodes" => "sources",
        "randomSeed" | "samplingSeed" => "seed",
        "gamma" => "resolution",
        "samplingSize" => "samples",
        "similarityMetric" => "metric",
        _ => return None,
    })
}

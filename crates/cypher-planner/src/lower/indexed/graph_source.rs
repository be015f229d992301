//! A procedure's graph, as parts of the index.

use std::sync::Arc;

use datafusion_cypher_algorithms::GraphSource;

use super::Indexed;
use crate::Result;
use crate::lower::call::{has_any_label, weights};
use crate::plan::GraphChoice;

impl Indexed<'_> {
    pub(super) fn stored_graph(&self, graph: &GraphChoice) -> Result<GraphSource> {
        let (mut nodes, mut relationships) = (Vec::new(), Vec::new());
        for (number, labels) in &graph.nodes {
            let (table, index) = &self.index.nodes[*number as usize];
            let chosen = has_any_label(self.schema, *number, labels)?.map(|test| table.column(test)).transpose()?;
            nodes.push((Arc::clone(index), chosen));
        }
        for route in &graph.routes {
            let edge_set = &self.schema.edge_sets[route.edge_set as usize];
            let (table, _) = &self.index.relationships[edge_set.table as usize];
            let weights = weights(self.schema, edge_set.table, graph.weight.as_ref())?;
            let weights = weights.map(|weights| table.column(weights)).transpose()?;
            relationships.push((edge_set.relationship_type.clone(), self.index.hop(*route).adjacency, weights));
        }
        Ok(GraphSource::stored(nodes, relationships))
    }
}

//! The indexes of Lance datasets as the planner's.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, FixedSizeBinaryArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use async_trait::async_trait;
use datafusion::catalog::TableProvider;
use datafusion_cypher_lance::{self as lance, IndexKind, LanceIndex, LanceTable, Metric};
use datafusion_cypher_planner::{Search, SearchIndex, SearchKind};
use datafusion_cypher_tables::OpenNodes;
use uuid::Uuid;

use crate::Result;

/// None, unless the table is a Lance dataset whose key is stored as the graph has it: a search gives stored keys.
pub(super) fn search_indexes(OpenNodes { data, table, key, .. }: &OpenNodes) -> Vec<Arc<dyn SearchIndex>> {
    let [stored, used] =
        [data, table].map(|table| Some(table.provider.schema().field_with_name(key).ok()?.data_type().clone()));
    let Some(table) = data.provider.downcast_ref::<LanceTable>().filter(|_| stored == used) else { return Vec::new() };
    let adapt = |index: &LanceIndex| NodeSearch { table: table.clone(), index: index.clone(), key: key.to_owned() };
    table.indexes().iter().map(|index| Arc::new(adapt(index)) as _).collect()
}

#[derive(Debug)]
struct NodeSearch {
    table: LanceTable,
    index: LanceIndex,
    key: String,
}

#[async_trait]
impl SearchIndex for NodeSearch {
    fn name(&self) -> &str {
        &self.index.name
    }

    fn column(&self) -> &str {
        &self.index.column
    }

    fn kind(&self) -> SearchKind {
        if self.index.kind == IndexKind::Text { SearchKind::Text } else { SearchKind::Vector }
    }

    fn metric(&self) -> Option<&str> {
        match self.index.kind {
            IndexKind::Vector(Metric::L2) => Some("euclidean"),
            IndexKind::Vector(Metric::Cosine) => Some("cosine"),
            IndexKind::Vector(Metric::Dot) => Some("dot"),
            IndexKind::Vector(Metric::Hamming) => Some("hamming"),
            _ => None,
        }
    }

    async fn search(
        &self,
        Search { vector, text, limit, among, probes, refine, .. }: Search,
    ) -> Result<(ArrayRef, Vec<f64>)> {
        let mut search =
            if self.kind() == SearchKind::Text { lance::Search::words(text) } else { lance::Search::near(vector) };
        let among = among.map(|keys| self.as_stored(&keys)).transpose()?;
        (search.limit, search.among, search.probes, search.refine) = (limit, among, probes, refine);
        let hits = self.table.search(&self.index, &self.key, search).await?;
        Ok((hits.keys, hits.measures.into_iter().map(|measure| score(self.index.kind, measure)).collect()))
    }
}

impl NodeSearch {
    fn as_stored(&self, keys: &ArrayRef) -> Result<ArrayRef> {
        let schema = self.table.schema();
        Ok(match (schema.field_with_name(&self.key)?.data_type(), keys.as_string_opt::<i32>()) {
            (&DataType::FixedSizeBinary(width), Some(texts)) => {
                let uuids = texts.iter().map(|text| Uuid::try_parse(text?).ok());
                Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(uuids, width)?)
            }
            (stored, _) => cast(keys, stored)?,
        })
    }
}

/// Higher is better. For the cosine and the Euclidean distance it is what `vector.similarity` gives, as in Neo4j.
fn score(kind: IndexKind, measure: f64) -> f64 {
    match kind {
        // Lance adds in 32-bit floats, and may find a vector a little closer to itself than 0.
        IndexKind::Vector(Metric::Cosine) => (1.0 - measure / 2.0).clamp(0.0, 1.0),
        IndexKind::Vector(Metric::Dot) => 1.0 - measure / 2.0,
        IndexKind::Vector(_) => 1.0 / (1.0 + measure.max(0.0)),
        _ => measure,
    }
}

//! The full-text indexes of one snapshot, each built when it is first searched.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use async_trait::async_trait;
use datafusion::execution::SessionState;
use datafusion::prelude::DataFrame;
use datafusion_cypher_planner::{Corpus, DeclaredIndex, GraphSchema, Search, SearchIndex, SearchKind, TextIndexer};
use datafusion_cypher_tables::{NamedIndex, OpenNodes, TextIndex, TextQuery};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{CypherError, ErrorKind, Result};

/// Gives the schema the indexes that the tables declare, and a way to search any text.
pub(crate) fn with_search(schema: GraphSchema, nodes: &[OpenNodes], session: &SessionState) -> Result<GraphSchema> {
    let declared = nodes.iter().flat_map(|nodes| {
        nodes.indexes.iter().cloned().map(|NamedIndex { name, properties, metric, operators, .. }| DeclaredIndex {
            table: nodes.name.clone(),
            name,
            properties,
            metric,
            operators,
        })
    });
    let indexes = TextIndexes { session: Arc::new(session.clone()), known: Mutex::default() };
    schema.with_search(&declared.collect::<Vec<_>>(), Arc::new(indexes))
}

struct TextIndexes {
    session: Arc<SessionState>,
    /// By the names of their tables and of their properties.
    known: Mutex<HashMap<[Vec<String>; 2], Arc<TextSearch>>>,
}

impl TextIndexer for TextIndexes {
    fn index(&self, corpus: Corpus) -> Arc<dyn SearchIndex> {
        let mut known = self.known.lock();
        let search = known.entry([corpus.tables.clone(), corpus.properties.clone()]).or_insert_with(|| {
            let name = format!("{}.{}", corpus.tables.join("|"), corpus.properties.join("|"));
            Arc::new(TextSearch { name, corpus, session: Arc::clone(&self.session), index: OnceCell::new() })
        });
        Arc::clone(search) as _
    }
}

struct TextSearch {
    name: String,
    corpus: Corpus,
    session: Arc<SessionState>,
    index: OnceCell<TextIndex>,
}

impl TextSearch {
    async fn build(&self) -> Result<TextIndex> {
        let mut streams = Vec::new();
        for scan in &self.corpus.scans {
            let rows = DataFrame::new(SessionState::clone(&self.session), scan.clone());
            streams.extend(rows.execute_stream_partitioned().await?);
        }
        Ok(TextIndex::build(&self.name, streams, Arc::clone(&self.session.runtime_env().memory_pool)).await?)
    }
}

#[async_trait]
impl SearchIndex for TextSearch {
    fn name(&self) -> &str {
        &self.name
    }

    fn column(&self) -> &str {
        &self.corpus.properties[0]
    }

    fn kind(&self) -> SearchKind {
        SearchKind::Text
    }

    async fn search(&self, Search { text, operators, limit, among, .. }: Search) -> Result<(ArrayRef, Vec<f64>)> {
        let query = TextQuery::parse(&text, operators, &self.corpus.properties).map_err(|problem| {
            CypherError::new(
                ErrorKind::ArgumentError,
                "InvalidArgumentValue",
                format!("In the text to search for, {problem}"),
            )
        })?;
        let index = self.index.get_or_try_init(|| Box::pin(self.build())).await?;
        let (keys, scores) = index.search(&query, limit, among.as_ref().map(|ids| ids.as_string())).await?;
        Ok((Arc::new(keys), scores))
    }
}

impl fmt::Debug for TextIndexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextIndexes").finish_non_exhaustive()
    }
}

impl fmt::Debug for TextSearch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TextSearch").field(&self.name).finish()
    }
}

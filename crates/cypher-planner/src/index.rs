//! The stored columns, key indexes and adjacencies of a graph. Nothing is read until it is used.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion_csr_exec::{
    Adjacency, DanglingEnds, Direction, Hop, IndexDir, NodeIndex, ProviderSource, Storage, StoredColumn, StoredTable,
};
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use crate::Result;
use crate::plan::Route;
use crate::schema::{Endpoint, GraphSchema, RelationshipSchema, TableSchema};

/// Enough to keep all cores busy, and few enough that the columns being read add little to peak memory.
fn loads_at_once() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from) + 1
}

pub(crate) struct GraphIndex {
    pub nodes: Vec<(Arc<StoredTable>, Arc<NodeIndex>)>,
    /// Each with the adjacency of all its rows, whatever their types.
    pub relationships: Vec<(Arc<StoredTable>, Arc<Adjacency>)>,
    pub edge_sets: Vec<Arc<Adjacency>>,
    stored: Option<Arc<IndexDir>>,
}

impl GraphIndex {
    pub fn new(schema: &GraphSchema, session: &SessionState, stored: Option<Arc<IndexDir>>) -> Result<Self> {
        let storage = Storage::new(Arc::clone(&session.runtime_env().memory_pool)).index_dir(stored.clone());
        let session = Arc::new(session.clone());
        let store = |table: &TableSchema, namespace| {
            let whole = || Arc::new(ProviderSource::new(Arc::clone(&table.provider), Arc::clone(&session))) as _;
            let source = table.columns.clone().unwrap_or_else(whole);
            Arc::new(StoredTable::in_storage(&table.name, source, storage.clone().namespace(namespace)))
        };
        let mut nodes = Vec::new();
        for (number, node) in (0..).zip(&schema.nodes) {
            let table = store(&node.table, "nodes");
            nodes.push((Arc::clone(&table), Arc::new(NodeIndex::new(number, table, node.key.read()?.expr)?)));
        }
        let adjacency = |number: u32, table: &Arc<StoredTable>, only_rows| {
            let relationship: &RelationshipSchema = &schema.relationships[number as usize];
            let end =
                |end: &Endpoint| Result::<_>::Ok((Arc::clone(&nodes[end.node_table as usize].1), end.key(schema)?));
            let (source, target) = (end(&relationship.source)?, end(&relationship.target)?);
            Result::<_>::Ok(Arc::new(Adjacency::new(number, Arc::clone(table), source, target, only_rows)?))
        };
        let mut relationships = Vec::new();
        for (number, relationship) in (0..).zip(&schema.relationships) {
            let table = store(&relationship.table, "relationships");
            relationships.push((Arc::clone(&table), adjacency(number, &table, None)?));
        }
        let edge_sets = schema.edge_sets.iter().map(|edge_set| {
            let (table, whole) = &relationships[edge_set.table as usize];
            match edge_set.only_rows(schema)? {
                Some(filter) => adjacency(edge_set.table, table, Some(filter)),
                None => Ok(Arc::clone(whole)),
            }
        });
        Ok(Self { edge_sets: edge_sets.collect::<Result<_>>()?, nodes, relationships, stored })
    }

    pub fn node_property(&self, schema: &GraphSchema, table: u32, name: &str) -> Result<Option<Arc<StoredColumn>>> {
        let Some(column) = schema.nodes[table as usize].table.properties.get(name) else { return Ok(None) };
        Ok(Some(self.nodes[table as usize].0.column(column.read()?.expr)?))
    }

    pub fn hop(&self, route: Route) -> Hop {
        let direction = if route.forward { Direction::Forward } else { Direction::Backward };
        Hop::new(Arc::clone(&self.edge_sets[route.edge_set as usize]), direction)
    }

    /// The column of each property, as queries read it.
    pub fn properties<'a>(&self, schema: &'a GraphSchema) -> Result<Vec<(&'a TableSchema, Arc<StoredColumn>)>> {
        let nodes = schema.nodes.iter().map(|node| &node.table).zip(self.nodes.iter().map(|node| &node.0));
        let relationships = schema.relationships.iter().map(|relationship| &relationship.table);
        let mut columns = Vec::new();
        for (table, stored) in nodes.chain(relationships.zip(self.relationships.iter().map(|table| &table.0))) {
            for column in table.properties.values() {
                columns.push((table, stored.column(column.embeddings().unwrap_or(column.read()?.expr))?));
            }
        }
        Ok(columns)
    }

    pub async fn warm(&self, schema: &GraphSchema) -> Result<()> {
        self.warm_structure().await?;
        let mut columns = self.properties(schema)?;
        // The largest first, so that no core is left alone with one at the end.
        columns.sort_by_key(|(table, _)| std::cmp::Reverse(table.rows));
        let loads: Vec<_> = columns.iter().map(|(_, column)| column.warm()).collect();
        Ok(stream::iter(loads).buffer_unordered(loads_at_once()).try_collect().await?)
    }

    async fn warm_structure(&self) -> Result<()> {
        let keys: Vec<_> = self.nodes.iter().map(|(_, index)| index.warm()).collect();
        stream::iter(keys).buffer_unordered(loads_at_once()).try_collect::<()>().await?;
        let lists: Vec<_> = self.edge_sets.iter().map(|adjacency| adjacency.warm()).collect();
        Ok(stream::iter(lists).buffer_unordered(loads_at_once()).try_collect().await?)
    }

    pub async fn inherit(&self, schema: &GraphSchema, old: &Self, old_schema: &GraphSchema) -> Result<()> {
        // Following moved nodes reads the old keys, which may lie in a file that has been cut.
        if old.stored.as_ref().is_some_and(|stored| stored.check_unchanged().is_err()) {
            return Ok(());
        }
        let (mut columns, mut keys, mut lists) = (Vec::new(), Vec::new(), Vec::new());
        for (table, index) in &self.nodes {
            if let Some((old_table, old_index)) = old_schema.node_number(table.name()).map(|at| &old.nodes[at]) {
                columns.push(table.inherit(old_table));
                keys.push(index.inherit(old_index));
            }
        }
        let old_number = |table: &StoredTable| old_schema.relationship_number(table.name());
        for (table, _) in &self.relationships {
            columns.extend(old_number(table).map(|at| table.inherit(&old.relationships[at].0)));
        }
        let old_sets = old_schema.edge_sets.iter().map(|set| (set.table as usize, &set.relationship_type));
        let old_sets: HashMap<_, _> = old_sets.zip(&old.edge_sets).collect();
        for (set, adjacency) in schema.edge_sets.iter().zip(&self.edge_sets) {
            let old_table = old_number(&self.relationships[set.table as usize].0);
            let old_set = old_table.and_then(|table| old_sets.get(&(table, &set.relationship_type)));
            lists.extend(old_set.map(|old_set| adjacency.inherit(old_set)));
        }
        while_memory_lasts(columns).await?;
        while_memory_lasts(keys).await?;
        while_memory_lasts(lists).await
    }

    pub async fn check(&self, schema: &GraphSchema) -> Result<Vec<String>> {
        if let Some(stored) = &self.stored {
            stored.check_unchanged()?;
            stored.verify().await?;
        }
        self.warm_structure().await?;
        let mut warnings = Vec::new();
        for (relationship, (table, whole)) in schema.relationships.iter().zip(&self.relationships) {
            if let Some(key) = &relationship.key {
                NodeIndex::new(0, Arc::clone(table), key.read()?.expr)?.warm().await?;
            }
            let dangling = whole.dangling().await?;
            warnings.extend(describe(&dangling.source, &relationship.source, relationship, schema));
            warnings.extend(describe(&dangling.target, &relationship.target, relationship, schema));
        }
        warnings.extend(self.stored.iter().flat_map(|stored| stored.warnings()));
        Ok(warnings)
    }
}

/// Both versions are in memory during a refresh. What does not fit then is left to be loaded on first use.
async fn while_memory_lasts(loads: Vec<impl Future<Output = datafusion::common::Result<()>>>) -> Result<()> {
    let mut outcomes = stream::iter(loads).buffer_unordered(loads_at_once());
    while let Some(outcome) = outcomes.next().await {
        match outcome.map_err(CypherError::from) {
            Err(error) if error.kind() != ErrorKind::MemoryLimit => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

fn describe(faults: &DanglingEnds, end: &Endpoint, table: &RelationshipSchema, schema: &GraphSchema) -> Vec<String> {
    let warn = |count: usize, fault: String| {
        let (table, column) = (&table.table.name, end.column.field.name());
        let rows = if count == 1 { "1 row, which matches".to_owned() } else { format!("{count} rows, which match") };
        (count > 0).then(|| format!("Relationship table `{table}`: `{column}` is {fault} in {rows} nothing"))
    };
    let samples = faults.samples.iter().map(|sample| format!("`{sample}`")).join(", ");
    let unknown = format!("no key of `{}` (such as {samples})", schema.nodes[end.node_table as usize].table.name);
    warn(faults.null, "null".to_owned()).into_iter().chain(warn(faults.unknown, unknown)).collect()
}

//! Opens every table of a graph.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion_cypher_planner as planner;
use datafusion_cypher_udfs::CypherError;

use super::key_types::{Role, finish, key_type};
use super::sources::{OpenTable, Opener, Reads, Request};
use super::{NodeTable, RelationshipTable, with_options};

/// The planner's definitions of the tables, as their files are now.
#[derive(Default)]
pub(crate) struct OpenTables {
    pub nodes: Vec<planner::NodeTable>,
    pub relationships: Vec<planner::RelationshipTable>,
    /// What was read in a way that its author may not expect.
    pub warnings: Vec<String>,
    pub versions: BTreeMap<String, u64>,
    pub reads: Reads,
}

/// Reads the manifests of Lance datasets, the footers of Parquet files, and all of any other file.
pub(crate) async fn open(
    nodes: &[NodeTable],
    relationships: &[RelationshipTable],
    opener: &Opener<'_>,
) -> Result<OpenTables, CypherError> {
    let (mut open, partitions) = (OpenTables::default(), opener.sessions.threads);
    let mut requests: Vec<_> = nodes.iter().map(NodeTable::request).collect();
    requests.extend(relationships.iter().map(RelationshipTable::request));
    let (mut sources, reads) = opener.read_all(&requests, &mut open.warnings).await?;
    open.reads = reads;
    let relationships: Vec<_> = relationships.iter().zip(sources.split_off(nodes.len())).collect();

    let mut key_types = HashMap::new();
    for (node, source) in nodes.iter().zip(sources) {
        let ty = key_type(node, &source, &relationships);
        let mut roles = vec![(node.key.as_str(), Role::Key(&ty))];
        roles.extend(node.label_column.as_deref().map(|column| (column, Role::Name)));
        let table = finish(&node.table, source, &roles, partitions, &mut open.warnings)?;
        open.versions.extend(table.version.map(|version| (node.table.name.clone(), version)));
        open.nodes.push(node.over(table));
        key_types.insert(&node.table.name, ty);
    }
    for (relationship, source) in relationships {
        let mut roles = Vec::new();
        for end in [&relationship.source, &relationship.target] {
            roles.extend(key_types.get(&end.table).map(|ty| (end.column.as_str(), Role::Endpoint(end, ty))));
        }
        roles.extend(relationship.type_column.as_deref().map(|column| (column, Role::Name)));
        let table = finish(&relationship.table, source, &roles, partitions, &mut open.warnings)?;
        let name = &relationship.table.name;
        // As in SQL, a node table has the first claim to a name.
        let name = if key_types.contains_key(name) { format!("relationships.{name}") } else { name.clone() };
        open.versions.extend(table.version.map(|version| (name, version)));
        open.relationships.push(relationship.over(table));
    }
    Ok(open)
}

impl NodeTable {
    fn request(&self) -> Request<'_> {
        let identifiers = [Some(&self.key), self.label_column.as_ref()];
        Request { table: &self.table, identifiers: identifiers.into_iter().flatten().cloned().collect() }
    }

    fn over(&self, data: OpenTable) -> planner::NodeTable {
        let table = planner::NodeTable::new(&self.table.name, Arc::clone(&data.provider), &self.key);
        #[cfg(feature = "lance")]
        let table = super::lance::search_indexes(&data.provider, &self.key)
            .into_iter()
            .fold(table, planner::NodeTable::search_index);
        with_options!(
            table,
            labels: self.labels.clone(),
            label_column: &self.label_column,
            named_properties: self.table.properties.clone(),
            column_source: data.columns,
            row_count: data.rows
        )
    }
}

impl RelationshipTable {
    fn request(&self) -> Request<'_> {
        let identifiers =
            [Some(&self.source.column), Some(&self.target.column), self.key.as_ref(), self.type_column.as_ref()];
        Request { table: &self.table, identifiers: identifiers.into_iter().flatten().cloned().collect() }
    }

    fn over(&self, data: OpenTable) -> planner::RelationshipTable {
        let [source, target] = [&self.source, &self.target].map(|end| (end.table.as_str(), end.column.as_str()));
        with_options!(
            planner::RelationshipTable::new(&self.table.name, data.provider, source, target),
            relationship_type: &self.relationship_type,
            type_column: &self.type_column,
            key: &self.key,
            named_properties: self.table.properties.clone(),
            column_source: data.columns,
            row_count: data.rows
        )
    }
}

//! The order in which a graph's tables are opened: files, then views, then nodes, then relationships.
//!
//! Keys and endpoints in CSV files get their types on the way, since each may depend on the other.

use std::collections::{BTreeMap, HashMap};

use arrow::datatypes::DataType;
use itertools::Itertools;

use crate::definition::Table;
use crate::key_types::{Column, Role, finish, implied_type, key_type, referring};
use crate::mapping::{MappedNodes, Mapper};
use crate::sources::{Request, Source};
use crate::{Endpoint, Manifest, NodeTable, OpenTable, OpenTables, Opener, RelationshipTable, TableError};

type Result<T> = std::result::Result<T, TableError>;

/// The type of each column that endpoints refer to, by its node table and its name.
type ReferredTypes<'a> = HashMap<(&'a str, &'a str), DataType>;

pub(crate) async fn assemble(manifest: &Manifest, opener: &Opener<'_>) -> Result<OpenTables> {
    let Manifest { tables, nodes, relationships, .. } = manifest;
    if let Some(table) = tables.iter().map(|named| &named.table).duplicates_by(|table| &table.name).next() {
        return Err(table.error("two named tables have this name"));
    }
    let mut requests =
        tables.iter().map(|named| Request { table: &named.table, identifiers: Vec::new() }).collect_vec();
    requests.extend(nodes.iter().map(|nodes| nodes.request(relationships)));
    requests.extend(relationships.iter().map(RelationshipTable::request));
    let mut warnings = Vec::new();
    let (mut sources, reads) = opener.read_all(&requests, &mut warnings).await?;
    let mut mapper = Mapper::new(opener, warnings);
    let named = add_views(&mapper, &requests, tables.len(), &mut sources, opener).await?;

    let mut sources = sources.into_iter().skip(tables.len());
    let node_sources = sources.by_ref().take(nodes.len()).collect_vec();
    let untyped = relationships.iter().zip(sources.flatten()).collect_vec();
    let (mut mapped, mut types) = (Vec::new(), ReferredTypes::new());
    for (definition, source) in nodes.iter().zip(node_sources) {
        let (name, columns) = (definition.table.name.as_str(), definition.referred_columns(relationships));
        let Some(source) = source else {
            let implied = |column| implied_type(&referring(&untyped, (name, &definition.key), column));
            types.extend(columns.into_iter().map(|column| ((name, column), implied(column))));
            mapped.push(None);
            continue;
        };
        let roles = definition.roles(&columns, &source, &untyped);
        let data = finish(&definition.table, source, &roles, opener.threads(), &mut mapper.warnings)?;
        let nodes = mapper.nodes(definition, data).await.map_err(|error| error.in_table(name))?;
        types.extend(columns.into_iter().filter_map(|column| Some(((name, column), nodes.column_type(column)?))));
        mapped.push(Some(nodes));
    }

    let mut typed = Vec::new();
    for (definition, source) in untyped {
        let roles = definition.roles(nodes, &types);
        typed.push((definition, finish(&definition.table, source, &roles, opener.threads(), &mut mapper.warnings)?));
    }
    let mut all_nodes = Vec::new();
    for (definition, mapped) in nodes.iter().zip(mapped) {
        all_nodes.push(match mapped {
            Some(nodes) => nodes,
            None => implied(&mut mapper, definition, &types, &typed)
                .await
                .map_err(|error| error.in_table(&definition.table.name))?,
        });
    }
    let mut all_relationships = Vec::new();
    for (definition, data) in &typed {
        let mapped = mapper.relationships(definition, data.clone(), &all_nodes).await;
        all_relationships.extend(mapped.map_err(|error| error.in_table(&definition.table.name))?);
    }

    let nodes = all_nodes.into_iter().map(|nodes| nodes.open).collect_vec();
    let mut declared = nodes.iter().map(|nodes| ("nodes", nodes.name.clone(), nodes.data.clone())).collect_vec();
    declared.extend(typed.into_iter().map(|(definition, data)| ("relationships", definition.table.name.clone(), data)));
    declared.extend(tables.iter().zip(named).map(|(definition, data)| ("tables", definition.table.name.clone(), data)));
    let (warnings, versions, _views) = (mapper.warnings, versions(&declared), mapper.reservation);
    Ok(OpenTables { nodes, relationships: all_relationships, declared, warnings, versions, reads, _views })
}

/// Gives the views their sources. Returns the first `named` tables, which have no keys to wait for.
async fn add_views(
    mapper: &Mapper<'_>,
    requests: &[Request<'_>],
    named: usize,
    sources: &mut [Option<Source>],
    opener: &Opener<'_>,
) -> Result<Vec<OpenTable>> {
    let tables = requests.iter().map(|request| request.table).collect_vec();
    let has_views = tables.iter().any(|table| table.is_view());
    let mut open = Vec::new();
    for (table, source) in tables.iter().zip(&*sources).take(if has_views { tables.len() } else { named }) {
        open.push(
            source.clone().map(|source| finish(table, source, &[], opener.threads(), &mut Vec::new())).transpose()?,
        );
    }
    if has_views {
        mapper.sql_views(&tables, &mut open).await?;
    }
    for (source, view) in sources.iter_mut().zip(&open).filter(|(source, _)| source.is_none()) {
        *source = view.clone().map(Source::Ready);
    }
    Ok(open.into_iter().take(named).flatten().collect())
}

async fn implied(
    mapper: &mut Mapper<'_>,
    definition: &NodeTable,
    types: &ReferredTypes<'_>,
    relationships: &[(&RelationshipTable, OpenTable)],
) -> Result<MappedNodes> {
    let key_type = |column: &String| types[&(definition.table.name.as_str(), column.as_str())].clone();
    let data =
        mapper.implied_nodes(definition, &definition.key.iter().map(key_type).collect_vec(), relationships).await?;
    mapper.nodes(definition, data).await
}

/// As in SQL, the first table of a name has it alone, and the others have their kind before it.
fn versions(declared: &[(&str, String, OpenTable)]) -> BTreeMap<String, u64> {
    let entry = |(position, (kind, name, table)): (usize, &(&str, String, OpenTable))| {
        let is_taken = declared[..position].iter().any(|(_, earlier, _)| earlier == name);
        Some((if is_taken { format!("{kind}.{name}") } else { name.clone() }, table.version?))
    };
    declared.iter().enumerate().filter_map(entry).collect()
}

impl NodeTable {
    fn request<'a>(&'a self, relationships: &'a [RelationshipTable]) -> Request<'a> {
        let identifiers = self.referred_columns(relationships).into_iter().chain(self.label_column.as_deref());
        Request { table: &self.table, identifiers: identifiers.map(str::to_owned).collect() }
    }

    /// Those of its key, and those that endpoints reference.
    fn referred_columns<'a>(&'a self, relationships: &'a [RelationshipTable]) -> Vec<&'a str> {
        let ends = relationships.iter().flat_map(|relationship| [&relationship.source, &relationship.target]);
        let references =
            ends.filter(|end| end.tables.contains(&self.table.name)).flat_map(|end| end.references.iter().flatten());
        self.key.iter().chain(references).map(String::as_str).unique().collect()
    }

    fn roles<'a>(
        &'a self,
        referred: &[&'a str],
        source: &Source,
        relationships: &[(&RelationshipTable, Source)],
    ) -> Vec<(&'a str, Role<'a>)> {
        let role = |&name: &&'a str| {
            let referring = referring(relationships, (&self.table.name, &self.key), name);
            Some((name, Role::Key(key_type(Column { table: &self.table, source, name }, &referring)?)))
        };
        referred.iter().filter_map(role).chain(self.label_column.as_deref().map(|name| (name, Role::Name))).collect()
    }
}

impl RelationshipTable {
    fn request(&self) -> Request<'_> {
        let of_ends =
            [&self.source, &self.target].into_iter().flat_map(|end| end.columns.iter().chain(&end.table_column));
        Request {
            table: &self.table,
            identifiers: of_ends.chain(&self.key).chain(&self.type_column).cloned().collect(),
        }
    }

    fn roles<'a>(&'a self, nodes: &[NodeTable], types: &ReferredTypes) -> Vec<(&'a str, Role<'a>)> {
        let mut roles = Vec::new();
        for end in [&self.source, &self.target] {
            roles.extend(
                end.columns
                    .iter()
                    .enumerate()
                    .filter_map(|(part, name)| Some((name.as_str(), end.role(part, nodes, types)?))),
            );
        }
        let names = [&self.source.table_column, &self.target.table_column, &self.type_column];
        roles.extend(names.into_iter().flatten().map(|name| (name.as_str(), Role::Name)));
        roles
    }
}

impl Endpoint {
    /// Of the column at position `part`. It stays text if its node tables differ in type.
    fn role(&self, part: usize, nodes: &[NodeTable], types: &ReferredTypes) -> Option<Role<'_>> {
        let referred_type = |name: &String| {
            let key = &nodes.iter().find(|NodeTable { table: Table { name: own, .. }, .. }| own == name)?.key;
            types.get(&(name.as_str(), self.references.as_ref().unwrap_or(key).get(part)?.as_str())).cloned()
        };
        let shared = self.tables.iter().map(referred_type).all_equal_value().ok().flatten();
        Some(Role::Endpoint(
            self.tables.first()?,
            shared.filter(|ty| *ty != DataType::UInt64).unwrap_or(DataType::Utf8),
        ))
    }
}

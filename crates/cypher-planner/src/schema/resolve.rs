//! Checks declared tables against their data, and makes the [`GraphSchema`].

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::error::DataFusionError;
use datafusion::execution::SessionState;
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use itertools::Itertools;

use super::columns::{Columns, hint};
use super::names::{CountsByPart, rows_by_name};
use super::{
    EdgeSet, Endpoint, GraphSchema, NodeSchema, NodeTable, RelationshipSchema, RelationshipTable, TableColumn,
    TableSchema, counts,
};

type Result<T> = std::result::Result<T, CypherError>;

/// The most distinct values in a label or type column. More means that the wrong column was named.
const MAX_NAMES: usize = 65_536;

impl GraphSchema {
    /// Checks the tables' declarations, and reads the distinct values of label and type columns.
    ///
    /// Other data is read only to count a table that has neither statistics nor a declared number of rows.
    pub async fn try_new(
        state: &SessionState,
        nodes: Vec<NodeTable>,
        relationships: Vec<RelationshipTable>,
    ) -> Result<Self> {
        Self::empty().next_version(state, nodes, relationships).await
    }

    fn empty() -> Self {
        Self { nodes: Vec::new(), relationships: Vec::new(), edge_sets: Vec::new(), searches: Default::default() }
    }

    /// As [`try_new`](Self::try_new), for later versions of this schema's tables. Of label and type columns it reads
    /// only the [parts](datafusion_csr_exec::ColumnSource::parts) that have changed.
    pub async fn next_version(
        &self,
        state: &SessionState,
        nodes: Vec<NodeTable>,
        relationships: Vec<RelationshipTable>,
    ) -> Result<Self> {
        check_names("node", nodes.iter().map(|node| &node.table.name))?;
        check_names("relationship", relationships.iter().map(|relationship| &relationship.table.name))?;
        let mut schema = Self::empty();
        for node in &nodes {
            let earlier = self.node_number(&node.table.name).map(|number| &self.nodes[number].table.names);
            schema.nodes.push(node_schema(state, node, earlier).await?);
        }
        for (table, relationship) in (0..).zip(&relationships) {
            let earlier = self.relationship_number(&relationship.table.name);
            let earlier = earlier.map(|number| &self.relationships[number].table.names);
            let (resolved, types) = relationship_schema(state, relationship, &schema.nodes, earlier).await?;
            let sets = types.into_iter().map(|(relationship_type, rows)| EdgeSet { table, relationship_type, rows });
            schema.edge_sets.extend(sets);
            schema.relationships.push(resolved);
        }
        Ok(schema)
    }

    pub(crate) fn node_number(&self, table: &str) -> Option<usize> {
        self.node_tables().position(|(name, _)| name == table)
    }

    pub(crate) fn relationship_number(&self, table: &str) -> Option<usize> {
        self.relationship_tables().position(|(name, _)| name == table)
    }

    /// The name and provider of each node table.
    pub fn node_tables(&self) -> impl Iterator<Item = (&str, &Arc<dyn TableProvider>)> {
        self.nodes.iter().map(|node| (node.table.name.as_str(), &node.table.provider))
    }

    /// The name and provider of each relationship table.
    pub fn relationship_tables(&self) -> impl Iterator<Item = (&str, &Arc<dyn TableProvider>)> {
        self.relationships.iter().map(|relationship| (relationship.table.name.as_str(), &relationship.table.provider))
    }
}

fn check_names<'a>(kind: &str, names: impl Iterator<Item = &'a String> + Clone) -> Result<()> {
    let error = |code, message| Err(CypherError::new(ErrorKind::DataError, code, message));
    if names.clone().any(String::is_empty) {
        return error("EmptyName", format!("A {kind} table has an empty name"));
    }
    match names.duplicates().next() {
        Some(name) => error("DuplicateTable", format!("Two {kind} tables are named `{name}`")),
        None => Ok(()),
    }
}

async fn node_schema(state: &SessionState, node: &NodeTable, earlier: Option<&CountsByPart>) -> Result<NodeSchema> {
    let columns = Columns::new("Node", &node.table)?;
    let key = columns.key(&node.key)?;
    let labels = match &node.labels {
        Some(labels) => labels.iter().unique().cloned().collect(),
        None => vec![node.table.name.clone()],
    };
    if labels.iter().any(String::is_empty) {
        return Err(columns.error("EmptyName", "a label is empty"));
    }
    let label_column = node.label_column.as_ref().map(|name| columns.of_labels(name)).transpose()?;
    let mut table = table_schema(state, &columns, &[]).await?;
    let column_labels = match &label_column {
        Some(column) => names_in(state, &columns, column, earlier, &mut table).await?.0,
        None => BTreeMap::new(),
    };
    Ok(NodeSchema { table, key, labels, label_column, column_labels, search_indexes: node.search_indexes.clone() })
}

/// The table, and its number of rows for each type.
async fn relationship_schema(
    state: &SessionState,
    relationship: &RelationshipTable,
    nodes: &[NodeSchema],
    earlier: Option<&CountsByPart>,
) -> Result<(RelationshipSchema, BTreeMap<String, usize>)> {
    let columns = Columns::new("Relationship", &relationship.table)?;
    let source = endpoint(state, &columns, "the source", &relationship.source, nodes).await?;
    let target = endpoint(state, &columns, "the target", &relationship.target, nodes).await?;
    let key = relationship.key.as_ref().map(|name| columns.key(name)).transpose()?;
    let mut table = table_schema(state, &columns, &[&relationship.source.1, &relationship.target.1]).await?;
    let (type_column, types) = match (&relationship.relationship_type, &relationship.type_column) {
        (Some(_), Some(_)) => return Err(columns.error("ConflictingOptions", "give `type` or `type_column`, not both")),
        (Some(name), None) if name.is_empty() => return Err(columns.error("EmptyName", "the type is empty")),
        (name, None) => (None, BTreeMap::from([(name.as_ref().unwrap_or(&table.name).clone(), table.rows)])),
        (None, Some(name)) => {
            let column = columns.of_names("the type column", name)?;
            let (types, untyped) = names_in(state, &columns, &column, earlier, &mut table).await?;
            if untyped > 0 {
                let problem = format!("the type column `{name}` is null in {untyped} of its rows");
                return Err(
                    columns.error("MissingType", format_args!("{problem}, but every relationship needs a type"))
                );
            }
            (Some(column), types)
        }
    };
    Ok((RelationshipSchema { table, key, source, target, type_column }, types))
}

async fn endpoint(
    state: &SessionState,
    columns: &Columns<'_>,
    role: &str,
    (table, name): &(String, String),
    nodes: &[NodeSchema],
) -> Result<Endpoint> {
    let Some((node_table, node)) = (0..).zip(nodes).find(|(_, node)| node.table.name == *table) else {
        let hint = hint(table, "The node tables", &nodes.iter().map(|node| node.table.name.as_str()).collect_vec());
        return Err(columns.error("UnknownTable", format_args!("{role} `{table}` is not a node table. {hint}")));
    };
    let column = columns.get(role, name)?;
    // A column without values gets an arbitrary type from whatever wrote it.
    if column.ty != node.key.ty
        && counts::has_values(state, columns.table, &column).await.map_err(|error| unreadable(columns, error))?
    {
        let (found, key) = (column.field.data_type(), &node.key.field);
        let wanted = format!("the key `{}` of `{table}`, of type {}", key.name(), key.data_type());
        let problem = format!("{role} column `{name}`, of type {found}, cannot match {wanted}");
        return Err(columns.error("EndpointTypeMismatch", problem));
    }
    Ok(Endpoint { node_table, column })
}

async fn table_schema(state: &SessionState, columns: &Columns<'_>, not_properties: &[&str]) -> Result<TableSchema> {
    let table = columns.table;
    let properties = columns.properties(not_properties)?;
    let rows = counts::rows(state, table).await.map_err(|error| unreadable(columns, error))?;
    let provider = Arc::clone(&table.provider);
    Ok(TableSchema {
        name: table.name.clone(),
        provider,
        columns: table.columns.clone(),
        rows,
        properties,
        names: CountsByPart::new(),
    })
}

/// The number of rows with each name, and the number with none.
async fn names_in(
    state: &SessionState,
    columns: &Columns<'_>,
    column: &TableColumn,
    earlier: Option<&CountsByPart>,
    table: &mut TableSchema,
) -> Result<(BTreeMap<String, usize>, usize)> {
    let counted = rows_by_name(state, columns.table, column, MAX_NAMES + 2, earlier).await;
    let (mut counted, by_part) = counted.map_err(|error| unreadable(columns, error))?;
    table.names = by_part;
    let nulls = counted.remove(&None).unwrap_or(0);
    if counted.len() > MAX_NAMES {
        let problem = format!("the column `{}` holds more than {MAX_NAMES} different names", column.field.name());
        return Err(CypherError::new(ErrorKind::LimitExceeded, "TooManyNames", columns.error("", problem).message()));
    }
    Ok((counted.into_iter().filter_map(|(name, rows)| Some((name?, rows))).collect(), nulls))
}

fn unreadable(columns: &Columns<'_>, error: DataFusionError) -> CypherError {
    let error = CypherError::from(error);
    if error.kind() == ErrorKind::DataError { columns.error(error.code(), error.message()) } else { error }
}

#[cfg(test)]
mod tests {
    use arrow::array::RecordBatch;
    use datafusion::common::record_batch;
    use datafusion::datasource::MemTable;
    use datafusion::prelude::SessionContext;

    use super::*;

    fn table(batch: RecordBatch) -> Arc<dyn TableProvider> {
        Arc::new(MemTable::try_new(batch.schema(), vec![vec![batch]]).unwrap())
    }

    fn people(key: &str) -> NodeTable {
        let kinds = [Some("Admin"), None, Some("Admin")];
        let rows = record_batch!(
            ("id", Int32, vec![1, 2, 3]),
            ("Kind", Utf8, kinds.to_vec()),
            ("age", Float64, vec![1., 2., 3.])
        );
        NodeTable::new("Person", table(rows.unwrap()), key)
    }

    fn links(source: (&str, &str)) -> RelationshipTable {
        let rows = record_batch!(
            ("src", Int64, vec![1, 2, 3]),
            ("type", Utf8, vec!["A", "B", "A"]),
            ("blank", Utf8, vec![None::<&str>, None, None])
        );
        RelationshipTable::new("links", table(rows.unwrap()), source, ("Person", "src"))
    }

    fn resolve(nodes: Vec<NodeTable>, relationships: Vec<RelationshipTable>) -> Result<GraphSchema> {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(GraphSchema::try_new(&SessionContext::new().state(), nodes, relationships))
    }

    #[test]
    fn reads_labels_types_and_row_counts() {
        let nodes = vec![people("id").label_column("Kind").named_properties([("years", "age")])];
        let schema = resolve(nodes, vec![links(("Person", "blank")).type_column("type")]).unwrap();
        assert_eq!(schema.nodes[0].table.rows, 3);
        assert_eq!(schema.nodes[0].column_labels, BTreeMap::from([("Admin".to_owned(), 2)]));
        let sets = schema.edge_sets.iter().map(|set| (set.relationship_type.as_str(), set.rows)).collect_vec();
        assert_eq!(sets, [("A", 2), ("B", 1)]);
        let text = schema.describe().to_string();
        assert!(text.contains("(:Person {years: ") && text.contains("(:Person)-[:B {type: "), "{text}");
    }

    #[test]
    fn mistakes_are_worded_in_the_users_names() {
        let person = || vec![people("id")];
        let link = || links(("Person", "src"));
        for (nodes, relationships, expected) in [
            (
                vec![people("ID")],
                vec![],
                "Node table `Person`: there is no column `ID` for the key. Did you mean `id`?",
            ),
            (vec![people("number")], vec![], "Its columns are `id`, `Kind`, `age`"),
            (vec![people("age")], vec![], "the key `age` has type Float64"),
            (vec![people("id"), people("id")], vec![], "Two node tables are named `Person`"),
            (vec![people("id").label_column("age")], vec![], "the label column `age` has type Float64"),
            (vec![people("id").properties(["age", "age"])], vec![], "the property `age` is declared twice"),
            (person(), vec![links(("Persn", "src"))], "`Persn` is not a node table. Did you mean `Person`?"),
            (person(), vec![links(("Person", "type"))], "column `type`, of type Utf8, cannot match the key `id`"),
            (person(), vec![link().type_column("blank")], "`blank` is null in 3 of its rows"),
            (person(), vec![link().type_column("type").relationship_type("A")], "not both"),
        ] {
            let error = resolve(nodes, relationships).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::DataError);
            assert!(error.message().contains(expected), "{error}");
        }
    }
}

//! Node tables that have no data of their own: their keys are the distinct values of the endpoints that name them.

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident};

use super::endpoint::End;
use super::keys::{Digits, KeyPart};
use super::{Mapper, Result, quoted};
use crate::error::invalid;
use crate::{NodeTable, OpenTable, RelationshipTable};

impl Mapper<'_> {
    /// `types` has the type of each column of the key.
    pub async fn implied_nodes(
        &self,
        nodes: &NodeTable,
        types: &[DataType],
        relationships: &[(&RelationshipTable, OpenTable)],
    ) -> Result<OpenTable> {
        let mut all: Option<LogicalPlanBuilder> = None;
        for (relationship, data) in relationships {
            for (role, end) in [("source", &relationship.source), ("target", &relationship.target)] {
                if end.tables.contains(&nodes.table.name) {
                    let keys = End::new(role, end, &relationship.table, data)
                        .and_then(|end| keys_at(&end, data, nodes, types));
                    let keys = keys.map_err(|error| error.in_table(&relationship.table.name))?;
                    all = Some(match all {
                        Some(all) => all.union(keys.build()?)?,
                        None => keys,
                    });
                }
            }
        }
        let all =
            all.ok_or_else(|| invalid("it has no `path` or `sql`, and no relationship names it as an endpoint"))?;
        let distinct = all.aggregate(nodes.key.iter().map(ident), Vec::<Expr>::new())?;
        if self.opener.for_workers {
            return self.view(distinct.build()?, None).await;
        }
        // Sorted, so that the nodes come in the same order each time, and a stored index knows them again.
        let rows = self.rows_of(distinct.sort_by(nodes.key.iter().map(ident).collect::<Vec<_>>())?.build()?).await?;
        let identity = rows.digest()?;
        Ok(rows.into_table(self.opener.threads(), &identity)?)
    }
}

fn keys_at(end: &End, data: &OpenTable, nodes: &NodeTable, types: &[DataType]) -> Result<LogicalPlanBuilder> {
    let (role, name) = (end.role, &nodes.table.name);
    if end.columns.len() != nodes.key.len() || end.definition.references.as_ref().is_some_and(|own| *own != nodes.key) {
        return Err(invalid(format!(
            "the {role} must hold the key of `{name}`, which has only {}",
            quoted(&nodes.key)
        )));
    }
    let mut rows = end.unnest(data.scan()?)?;
    match end.names_table(name) {
        Some(is_here) => rows = rows.filter(is_here)?,
        None if end.spans_tables() => {
            return Err(invalid(format!("the {role} needs a `table_column`, since `{name}` has no keys of its own")));
        }
        None => {}
    }
    let mut columns = Vec::new();
    for ((column, wanted), key) in end.columns.iter().zip(types).zip(&nodes.key) {
        let part = KeyPart::like(column.values(), &column.data_type, wanted, Digits::MatchText).ok_or_else(|| {
            invalid(format!("the {role} has type {}, but other endpoints of `{name}` have {wanted}", column.data_type))
        })?;
        columns.push(part.expr.alias(key));
    }
    let has_key = nodes.key.iter().map(|key| ident(key).is_not_null());
    Ok(has_key.into_iter().try_fold(rows.project(columns)?, LogicalPlanBuilder::filter)?)
}

//! Gives a relationship table two columns of keys, and splits it by the node tables that it connects.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{Int64Type, UInt64Type};
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::{LogicalPlanBuilder, ident};
use itertools::Itertools;

use super::endpoint::End;
use super::{MappedNodes, Mapper, Result, quoted, type_of};
use crate::definition::Table;
use crate::error::invalid;
use crate::{Endpoint, OpenRelationships, OpenTable, RelationshipTable};

/// An end with the node tables that it may be in.
type Side<'a> = (End<'a>, Vec<&'a MappedNodes>);

impl Mapper<'_> {
    pub async fn relationships(
        &mut self,
        definition: &RelationshipTable,
        data: OpenTable,
        nodes: &[MappedNodes],
    ) -> Result<Vec<OpenRelationships>> {
        let hashes = self.hashes_as_text(&definition.table.name, definition.key.as_slice(), &data).await?;
        let data = data.with_computed(hashes, self.opener.session)?;
        let mut open = definition.as_declared(&data);
        self.warn_of_long_decimals(&open.name, &data, open.properties.as_deref()).await?;
        let (source, target) = (
            side("source", &definition.source, &definition.table, &data, nodes),
            side("target", &definition.target, &definition.table, &data, nodes),
        );
        let sides = match (source, target) {
            (Ok(source), Ok(target)) => [source, target],
            // Whoever reads a plain definition reports an unknown table or column, and suggests the nearest.
            _ if definition.source.is_plain() && definition.target.is_plain() => return Ok(vec![open]),
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        for (end, tables) in &sides {
            self.check_floats(end, &data).await?;
            self.check_unambiguous(end, tables).await?;
        }
        let keeps_rows =
            |(end, tables): &Side| !end.has_lists() && !end.spans_tables() && end.references(tables[0]).is_none();
        if !sides.iter().all(keeps_rows) {
            open.properties.get_or_insert_with(|| definition.default_properties(&data));
            return self.views(open, &sides).await;
        }
        let mut added = Vec::new();
        for ((end, tables), column) in sides.iter().zip([&mut open.source.1, &mut open.target.1]) {
            if end.plain_column(tables[0]).is_none() {
                *column = end.key_name();
                added.push((end.key_name(), end.key(tables[0])?));
            }
        }
        if !added.is_empty() {
            open.properties.get_or_insert_with(|| definition.default_properties(&data));
        }
        open.table = data.with_computed(added, self.opener.session)?;
        Ok(vec![open])
    }

    /// A view for each pair of node tables that the relationships connect.
    async fn views(&mut self, open: OpenRelationships, sides: &[Side<'_>; 2]) -> Result<Vec<OpenRelationships>> {
        let [(source, sources), (target, targets)] = sides;
        let (has_lists, is_split) =
            (source.has_lists() || target.has_lists(), source.spans_tables() || target.spans_tables());
        if has_lists && open.key.is_some() {
            return Err(invalid("a row with a list of endpoints is several relationships, so it cannot have a `key`"));
        }
        let properties = open.properties.iter().flatten().map(|(_, column)| column);
        let mut columns = Vec::new();
        for column in properties.chain(&open.key).chain(&open.type_column).unique() {
            type_of(&open.data, column, "a property, the key or the type")?;
            columns.push(ident(column));
        }
        columns.extend([source, target].map(|end| ident(end.key_name())));
        let rows = target.unnest(source.unnest(open.data.scan()?)?)?;
        let pairs = match is_split {
            true => self.count_pairs(&open.name, rows.clone(), sides).await?,
            false => BTreeMap::from([((0, 0), open.data.rows.filter(|_| !has_lists))]),
        };
        let mut views = Vec::new();
        for ((from, to), count) in pairs {
            let (from, to) = (sources[from], targets[to]);
            let plan = target.resolve(source.resolve(rows.clone(), from)?, to)?.project(columns.clone())?;
            let mut view = open.clone();
            view.table = self.view(plan.build()?, count).await?;
            (view.source, view.target) =
                ((from.open.name.clone(), source.key_name()), (to.open.name.clone(), target.key_name()));
            if is_split {
                view.name = format!("{}({}, {})", open.name, from.open.name, to.open.name);
                if open.type_column.is_none() {
                    view.relationship_type.get_or_insert_with(|| open.name.clone());
                }
            }
            views.push(view);
        }
        Ok(views)
    }

    /// The number of relationships between each two tables that have any, by the tables' positions in their sides.
    async fn count_pairs(
        &mut self,
        name: &str,
        mut rows: LogicalPlanBuilder,
        sides: &[Side<'_>; 2],
    ) -> Result<BTreeMap<(usize, usize), Option<usize>>> {
        let numbers = ["<source table>", "<target table>"];
        for ((end, tables), number) in sides.iter().zip(numbers) {
            rows = end.with_table_number(rows, tables, number)?;
        }
        let (mut pairs, mut nowhere) = (BTreeMap::new(), [0, 0]);
        for batch in self.collect(rows.aggregate(numbers.map(ident), [count_all()])?).await? {
            let numbers = [0, 1].map(|column| batch.column(column).as_primitive::<UInt64Type>());
            for (row, &count) in batch.column(2).as_primitive::<Int64Type>().values().iter().enumerate() {
                match numbers.map(|numbers| numbers.is_valid(row).then(|| numbers.value(row) as usize)) {
                    [Some(from), Some(to)] => drop(pairs.insert((from, to), Some(count as usize))),
                    [None, _] => nowhere[0] += count,
                    [_, None] => nowhere[1] += count,
                }
            }
        }
        for ((end, _), count) in sides.iter().zip(nowhere).filter(|(_, count)| *count > 0) {
            let (role, tables) = (end.role, quoted(&end.definition.tables));
            self.warn(name, format!("the {role} is in none of {tables} in {count} of its rows, which match nothing"));
        }
        if pairs.is_empty() {
            // The type exists, though nothing has it.
            pairs.insert((0, 0), Some(0));
        }
        Ok(pairs)
    }
}

fn side<'a>(
    role: &'static str,
    end: &'a Endpoint,
    table: &Table,
    data: &OpenTable,
    nodes: &'a [MappedNodes],
) -> Result<Side<'a>> {
    let find = |name: &String| {
        nodes.iter().find(|nodes| nodes.open.name == *name).ok_or_else(|| {
            let known = quoted(nodes.iter().map(|nodes| &nodes.open.name));
            invalid(format!("the {role} `{name}` is not a node table. The node tables are {known}"))
        })
    };
    if !end.tables.iter().map(|name| name.to_lowercase()).all_unique() {
        return Err(invalid(format!("the {role} names a table twice, or two that differ only in letter case")));
    }
    Ok((End::new(role, end, table, data)?, end.tables.iter().map(find).collect::<Result<_>>()?))
}

impl RelationshipTable {
    /// Right for a table whose endpoints are [plain](Endpoint::is_plain).
    fn as_declared(&self, data: &OpenTable) -> OpenRelationships {
        let Self { table, source, target, key, relationship_type, type_column } = self.clone();
        let [source, target] = [source, target].map(|end| (end.tables.concat(), end.columns.concat()));
        let (name, properties, data) = (table.name, table.properties, data.clone());
        OpenRelationships {
            name,
            table: data.clone(),
            data,
            source,
            target,
            key,
            relationship_type,
            type_column,
            properties,
        }
    }

    fn default_properties(&self, data: &OpenTable) -> Vec<(String, String)> {
        let of_ends = [&self.source, &self.target].map(|end| end.columns.iter().chain(&end.table_column));
        let (of_ends, schema) = (of_ends.into_iter().flatten().collect_vec(), data.provider.schema());
        let names = schema.fields().iter().map(|field| field.name()).filter(|name| !of_ends.contains(name));
        names.map(|name| (name.clone(), name.clone())).collect()
    }
}

//! Reads by row number.

use std::collections::BTreeMap;

use datafusion::logical_expr::{Expr, LogicalPlan, Operator, binary_expr, ident, lit, when};
use datafusion_csr_exec::{Fetch, FetchSource};
use datafusion_cypher_udfs::Type;

use super::Indexed;
use crate::Result;
use crate::lower::access_method::Keep;
use crate::lower::element_id::element_id;
use crate::lower::expr::lost;
use crate::lower::names::Read;
use crate::lower::relation::extend;
use crate::lower::stored::ElementTable;
use crate::plan::Access;
use crate::schema::{NodeSchema, RelationshipSchema};

/// Stands for no table. A null under this number gives a column its type when no table has a value for it.
const NO_TABLE: u32 = u32::MAX;

impl Indexed<'_> {
    pub fn fetch_reads(&self, input: LogicalPlan, reads: &[&Read], keep: &Keep) -> Result<LogicalPlan> {
        let (mut fetch, mut parts, mut ids) = (Fetch::new(), Vec::new(), Vec::new());
        for read in reads {
            let (element, tables) = (self.names.of(read.var), ElementTable::of(&read.element, self.schema));
            if read.access == Access::ElementId && !tables.is_empty() {
                let first = parts.len();
                for sources in self.parts_of_ids(&tables)? {
                    parts.push(self.names.fresh("id part"));
                    fetch = fetch.column(&parts[parts.len() - 1], &element, sources);
                }
                ids.push((read.column.clone(), element_id(ident(&parts[first]), parts[first + 1..].iter().map(ident))));
                continue;
            }
            let mut sources = vec![(NO_TABLE, FetchSource::Constant(read.null()?))];
            for table in tables {
                sources.push((table.number(), self.source(table, read)?));
            }
            fetch = fetch.column(&read.column, element, sources);
        }
        extend(fetch.keep(keep.iter().chain(&parts)).build(input)?, ids, |name| !parts.contains(name))
    }

    fn source(&self, table: ElementTable, read: &Read) -> Result<FetchSource> {
        let adjacency = || &self.index.relationships[table.number() as usize].1;
        match &read.access {
            Access::DictionaryCode(name) => {
                let column = self.index.node_property(self.schema, table.number(), name)?.ok_or_else(|| lost(name))?;
                Ok(FetchSource::Column(column.first_equal_ids(table.number())))
            }
            Access::LabelsCode => self.labels_code(table),
            Access::StartNode => Ok(FetchSource::Column(adjacency().source_ids())),
            Access::EndNode => Ok(FetchSource::Column(adjacency().target_ids())),
            _ => self.stored(table, table.value(read, self.schema)?),
        }
    }

    fn labels_code(&self, table: ElementTable) -> Result<FetchSource> {
        // An element without a name in the column needs a code too, and a null has none.
        let never_null = |names: Expr| {
            when(names.clone().is_null(), lit("")).otherwise(binary_expr(lit("+"), Operator::StringConcat, names))
        };
        let alike = match table {
            ElementTable::Nodes(_, NodeSchema { label_column: Some(column), key, .. }) => match column.ty {
                // A node with a list of labels stands for itself.
                Type::List(_) => key.read()?.expr,
                _ => never_null(column.names()?)?,
            },
            ElementTable::Relationships(_, RelationshipSchema { type_column: Some(column), .. }) => {
                never_null(column.names()?)?
            }
            _ => return Ok(FetchSource::Constant(datafusion_csr_exec::element_id(table.number(), 0).into())),
        };
        let FetchSource::Column(column) = self.stored(table, alike)? else { return Err(lost("labels")) };
        Ok(FetchSource::Column(column.first_equal_ids(table.number())))
    }

    fn stored(&self, table: ElementTable, value: Expr) -> Result<FetchSource> {
        Ok(match (value, table) {
            (Expr::Literal(constant, _), _) => FetchSource::Constant(constant),
            (value, ElementTable::Nodes(number, _)) => {
                FetchSource::Column(self.index.nodes[number as usize].0.column(value)?)
            }
            (value, ElementTable::Relationships(number, _)) => {
                FetchSource::Column(self.index.relationships[number as usize].0.column(value)?)
            }
        })
    }

    /// The arguments of [`element_id`]: one for each place in an id and each type that a table has there.
    fn parts_of_ids(&self, tables: &[ElementTable]) -> Result<Vec<Vec<(u32, FetchSource)>>> {
        let mut arguments: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &table in tables {
            let mut parts = vec![self.stored(table, lit(&table.common().name))?];
            match table {
                ElementTable::Nodes(_, nodes) => parts.push(self.stored(table, nodes.key.read()?.expr)?),
                ElementTable::Relationships(number, relationships) => match &relationships.key {
                    Some(key) => parts.push(self.stored(table, key.read()?.expr)?),
                    None => parts.extend([
                        self.stored(table, relationships.source.key(self.schema)?)?,
                        self.stored(table, relationships.target.key(self.schema)?)?,
                        FetchSource::Column(self.index.relationships[number as usize].1.parallel_ranks()),
                    ]),
                },
            }
            for (place, part) in parts.into_iter().enumerate() {
                let data_type = match &part {
                    FetchSource::Column(column) => Some(column.data_type().clone()),
                    FetchSource::Constant(value) => Some(value.data_type()),
                    _ => None,
                };
                arguments.entry((place, data_type)).or_default().push((table.number(), part));
            }
        }
        Ok(arguments.into_values().collect())
    }
}

//! One end of a relationship table: its columns, and the nodes that they stand for.

use arrow::datatypes::DataType;
use datafusion::common::{Column, JoinType, NullEquality, Result as DataFusionResult, UnnestOptions};
use datafusion::functions::string::expr_fn::lower;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, cast, ident, lit};

use super::keys::{Digits, KeyPart, is_plain_key, key_of, key_text};
use super::{MappedNodes, Mapper, Result, cell_text, quoted, type_of};
use crate::definition::Table;
use crate::error::invalid;
use crate::key_types::{item_type, widest};
use crate::{Endpoint, OpenTable};

/// The columns of a node table while it is joined.
const LOOKED_UP: &str = "<looked up>";
const FOUND: &str = "<found>";

/// An [`Endpoint`] whose columns have been found.
pub(super) struct End<'a> {
    /// "source" or "target".
    pub role: &'static str,
    pub definition: &'a Endpoint,
    pub columns: Vec<EndColumn<'a>>,
    /// A view of a text file has the types that its cells happen to fit, and not those of the keys.
    is_of_view: bool,
}

pub(super) struct EndColumn<'a> {
    name: &'a String,
    /// For a column of lists, the name of the column that [`End::unnest`] adds.
    items: Option<String>,
    /// Of the items, for a column of lists.
    pub data_type: DataType,
}

impl EndColumn<'_> {
    pub fn values(&self) -> Expr {
        ident(self.items.as_ref().unwrap_or(self.name))
    }
}

impl<'a> End<'a> {
    pub fn new(role: &'static str, definition: &'a Endpoint, table: &Table, data: &OpenTable) -> Result<Self> {
        if definition.tables.is_empty() || definition.columns.is_empty() {
            return Err(invalid(format!("the {role} needs a table and a column")));
        }
        if let Some(column) = &definition.table_column {
            type_of(data, column, &format!("the {role}'s `table_column`"))?;
        }
        let column = |name: &'a String| {
            let stored = type_of(data, name, &format!("the {role}"))?;
            let items = item_type(&stored).map(|_| format!("{role} item of {name}"));
            Ok(EndColumn { name, items, data_type: item_type(&stored).unwrap_or(&stored).clone() })
        };
        Ok(Self {
            role,
            definition,
            is_of_view: table.is_view(),
            columns: definition.columns.iter().map(column).collect::<Result<_>>()?,
        })
    }

    pub fn has_lists(&self) -> bool {
        self.columns.iter().any(|column| column.items.is_some())
    }

    /// Whether a row's node table has to be found out.
    pub fn spans_tables(&self) -> bool {
        self.definition.tables.len() > 1 || self.definition.table_column.is_some()
    }

    /// The columns of `nodes` that it refers to, unless those are the key.
    pub fn references(&self, nodes: &MappedNodes) -> Option<&'a [String]> {
        self.definition.references.as_deref().filter(|columns| *columns != nodes.key_columns)
    }

    /// The column that holds the keys of `nodes` as it is, if there is one.
    pub fn plain_column(&self, nodes: &MappedNodes) -> Option<&'a String> {
        let ([column], [key]) = (self.columns.as_slice(), nodes.key_columns.as_slice()) else { return None };
        let (own, key) = (widest(&column.data_type), nodes.column_type(key));
        let fits = own == key && key.as_ref().is_some_and(is_plain_key);
        // Whoever reads the endpoint reports a type that cannot match, unless the column holds only nulls.
        (fits || self.parts(nodes).is_err() && key.is_none_or(|key| !key.is_temporal())).then_some(column.name)
    }

    /// The name of the column that [`key`](Self::key) or [`resolve`](Self::resolve) computes. Warnings show it.
    pub fn key_name(&self) -> String {
        format!("{} key of {}", self.role, self.definition.columns.join(", "))
    }

    /// Its values, to be compared with the key of `nodes` or with the columns that it references.
    pub fn key(&self, nodes: &MappedNodes) -> Result<Expr> {
        Ok(key_of(self.parts(nodes)?))
    }

    fn parts(&self, nodes: &MappedNodes) -> Result<Vec<KeyPart>> {
        let (role, table, references) = (self.role, &nodes.open.name, self.references(nodes));
        let (wanted, names) = (nodes.parts(references)?, references.unwrap_or(&nodes.key_columns));
        if wanted.len() != self.columns.len() {
            let (own, names) = (quoted(&self.definition.columns), quoted(names));
            return Err(invalid(format!(
                "the {role} has the columns {own}, but needs one for each of {names} of `{table}`"
            )));
        }
        let digits = if self.spans_tables() || self.is_of_view || nodes.is_loosely_typed {
            Digits::MatchText
        } else {
            Digits::Differ
        };
        let part = |((column, wanted), name): ((&EndColumn, KeyPart), &String)| {
            KeyPart::like(column.values(), &column.data_type, &wanted.data_type, digits).ok_or_else(|| {
                let own = format!("the {role} column `{}`, of type {}", column.name, column.data_type);
                invalid(format!("{own}, cannot match `{name}` of `{table}`, of type {}", wanted.data_type))
            })
        };
        self.columns.iter().zip(wanted).zip(names).map(part).collect()
    }

    /// Gives a row for each item of its lists.
    pub fn unnest(&self, mut rows: LogicalPlanBuilder) -> DataFusionResult<LogicalPlanBuilder> {
        for column in &self.columns {
            if let Some(items) = &column.items {
                let lists = cast(ident(column.name), DataType::new_list(column.data_type.clone(), true));
                let options = UnnestOptions::new().with_preserve_nulls(false);
                rows =
                    with_column(rows, items, lists)?.unnest_column_with_options(Column::from_name(items), options)?;
            }
        }
        Ok(rows)
    }

    /// Whether the `table_column` names `table`. `None` if there is no such column.
    pub fn names_table(&self, table: &str) -> Option<Expr> {
        let named = lower(cast(ident(self.definition.table_column.as_ref()?), DataType::Utf8));
        Some(named.eq(lit(table.to_lowercase())))
    }

    /// Keeps the rows whose end is in `nodes`, if it could be elsewhere, and adds the column [`key_name`](Self::key_name).
    pub fn resolve(&self, mut rows: LogicalPlanBuilder, nodes: &MappedNodes) -> Result<LogicalPlanBuilder> {
        if let Some(is_here) = self.names_table(&nodes.open.name) {
            rows = rows.filter(is_here)?;
        }
        let must_be_found = self.spans_tables() && self.definition.table_column.is_none();
        if !must_be_found && self.references(nodes).is_none() {
            return Ok(with_column(rows, &self.key_name(), self.key(nodes)?)?);
        }
        let directory =
            [key_of(nodes.parts(self.references(nodes))?).alias(LOOKED_UP), ident(&nodes.open.key).alias(FOUND)];
        let join = if must_be_found { JoinType::Inner } else { JoinType::Right };
        Ok(look_up(rows, self.key(nodes)?, nodes.open.table.scan()?.project(directory)?, join, &self.key_name())?)
    }

    /// Adds the column `name`: the position in `tables` of each row's node table, or null.
    pub fn with_table_number(
        &self,
        rows: LogicalPlanBuilder,
        tables: &[&MappedNodes],
        name: &str,
    ) -> Result<LogicalPlanBuilder> {
        if !self.spans_tables() {
            return Ok(with_column(rows, name, lit(0_u64))?);
        }
        if self.definition.table_column.is_some() {
            let branch = |(number, nodes): (u64, &&MappedNodes)| {
                Some((self.names_table(&nodes.open.name)?.into(), lit(number).into()))
            };
            let case = datafusion::logical_expr::Case::new(None, (0..).zip(tables).filter_map(branch).collect(), None);
            return Ok(with_column(rows, name, Expr::Case(case))?);
        }
        let own = |column: &EndColumn| {
            let as_text = KeyPart::like(column.values(), &column.data_type, &DataType::Utf8, Digits::MatchText);
            as_text.unwrap_or_else(|| KeyPart::of(column.values(), &column.data_type))
        };
        let own = key_text(self.columns.iter().map(own).collect());
        Ok(look_up(rows, own, self.directory(tables)?, JoinType::Right, name)?)
    }

    /// What the nodes of all `tables` are referred to by, as text, with the position of their table.
    fn directory(&self, tables: &[&MappedNodes]) -> Result<LogicalPlanBuilder> {
        let mut all: Option<LogicalPlanBuilder> = None;
        for (number, nodes) in (0_u64..).zip(tables) {
            let columns = [key_text(nodes.parts(self.references(nodes))?).alias(LOOKED_UP), lit(number).alias(FOUND)];
            let own = nodes.open.table.scan()?.project(columns)?;
            all = Some(match all {
                Some(all) => all.union(own.build()?)?,
                None => own,
            });
        }
        all.ok_or_else(|| invalid(format!("the {} needs a table", self.role)))
    }
}

impl Mapper<'_> {
    /// Fails unless each value of the endpoint can stand for only one node.
    pub(super) async fn check_unambiguous(&self, end: &End<'_>, tables: &[&MappedNodes]) -> Result<()> {
        let role = end.role;
        for nodes in tables {
            let Some(references) = end.references(nodes) else { continue };
            if let Some(value) = self.repeated_value(end.directory(&[nodes])?).await? {
                let (columns, table) = (quoted(references), &nodes.open.name);
                return Err(invalid(format!(
                    "the {role} references {columns} of `{table}`, but several nodes there have {value:?}"
                )));
            }
        }
        if tables.len() > 1
            && end.definition.table_column.is_none()
            && let Some(value) = self.repeated_value(end.directory(tables)?).await?
        {
            let tables = quoted(&end.definition.tables);
            let advice = "name each row's table in a `table_column`";
            return Err(invalid(format!(
                "the {role} is in one of {tables}, but several nodes there have the key {value:?}; {advice}"
            )));
        }
        Ok(())
    }

    /// A data frame turns a column of integers with a null into floats. Those stand for keys only while they are exact.
    pub(super) async fn check_floats(&self, end: &End<'_>, data: &OpenTable) -> Result<()> {
        for column in end.columns.iter().filter(|column| column.data_type.is_floating()) {
            let digits = match column.data_type {
                DataType::Float64 => f64::MANTISSA_DIGITS,
                DataType::Float32 => f32::MANTISSA_DIGITS,
                _ => HALF_MANTISSA_DIGITS,
            };
            let (value, exact_below) = (cast(column.values(), DataType::Float64), f64::from(digits).exp2());
            let is_too_large = value.clone().gt_eq(lit(exact_below)).or(value.clone().lt_eq(lit(-exact_below)));
            let has_fraction = KeyPart::of(column.values(), &column.data_type).expr.is_null();
            // NaN, which is how data frames write null, is ordered outside the infinities.
            let is_number = value.clone().between(lit(f64::NEG_INFINITY), lit(f64::INFINITY));
            let odd = end.unnest(data.scan()?)?.filter(is_number.and(is_too_large.or(has_fraction)))?;
            if let Some(batch) = self.collect(odd.project([value])?.limit(0, Some(1))?).await?.first() {
                let (name, example) = (column.name, cell_text(batch, 0, 0)?);
                let cause = format!("the {} column `{name}` holds floats such as {example}", end.role);
                return Err(invalid(format!(
                    "{cause}, which is no integer or may have been rounded; store the keys as integers"
                )));
            }
        }
        Ok(())
    }
}

/// Of a 16-bit float.
const HALF_MANTISSA_DIGITS: u32 = 11;

fn with_column(rows: LogicalPlanBuilder, name: &str, value: Expr) -> DataFusionResult<LogicalPlanBuilder> {
    let columns = rows.schema().columns().into_iter().map(Expr::from);
    rows.project(columns.chain([value.alias(name)]))
}

/// Adds the column `name`: what `directory` has as [`FOUND`] where its [`LOOKED_UP`] is `value`.
fn look_up(
    rows: LogicalPlanBuilder,
    value: Expr,
    directory: LogicalPlanBuilder,
    join: JoinType,
    name: &str,
) -> DataFusionResult<LogicalPlanBuilder> {
    let outputs = rows.schema().columns().into_iter().map(Expr::from).chain([ident(FOUND).alias(name)]);
    // Workers join only on columns. The nodes are on the left, since the hash table is built from that side.
    let rows = with_column(rows, name, value)?.build()?;
    let on = (vec![Column::from_name(LOOKED_UP)], vec![Column::from_name(name)]);
    directory.join_detailed(rows, join, on, None, NullEquality::NullEqualsNothing)?.project(outputs)
}

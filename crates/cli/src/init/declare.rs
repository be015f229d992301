//! The options that a table needs only because of the relationships that were guessed.

use datafusion_cypher::{Format, TextOptions};
use itertools::Itertools;

use super::guess::{End, Link, Nodes};
use super::read::{Column, Kind, Table};

/// Columns that need an option, each with what it needs.
pub struct Declarations<'a>(Vec<(&'a Column, Need)>);

enum Need {
    /// To be text, like the keys or endpoints that its integers are compared with.
    Text,
    /// For `1.0` to imply the same node as `1`.
    Integer,
    List {
        item: &'static str,
        delimiter: char,
    },
    Position,
}

impl<'a> Declarations<'a> {
    pub fn of(nodes: &[Nodes<'a>], links: &[Link<'a>]) -> Self {
        let mut needs = Vec::new();
        let mut as_text = |columns: Vec<&'a Column>| {
            if columns.iter().any(|column| column.is_text()) {
                needs.extend(
                    columns
                        .into_iter()
                        .filter(|column| column.kind == Kind::Integer)
                        .map(|column| (column, Need::Text)),
                );
            }
        };
        let implied = links.iter().flat_map(Link::implied).map(|(column, label)| (label, column)).into_group_map();
        implied.into_values().for_each(&mut as_text);
        let floats = links.iter().flat_map(Link::implied).filter(|(column, _)| column.kind == Kind::WholeFloat);
        let floats = floats.map(|(column, _)| (column, Need::Integer)).collect_vec();
        let references = || {
            links.iter().flat_map(|link| link.ends().iter().map(move |end| (link, end))).filter_map(|(link, end)| {
                match end {
                    End::Table(reference) if reference.columns.len() == 1 => Some((link.table(), reference)),
                    _ => None,
                }
            })
        };
        for (table, reference) in references().filter(|(_, reference)| !reference.is_split) {
            let mut columns =
                reference.nodes.iter().map(|nodes| reference.references.unwrap_or(nodes.key[0])).collect_vec();
            // A plain endpoint in CSV takes the type of its key by itself.
            let column = reference.columns[0];
            columns.extend((table.source.format != Format::Csv || column.is_list).then_some(column));
            as_text(columns);
        }
        for (_, reference) in references() {
            let (column, key) = (reference.columns[0], reference.references.unwrap_or(reference.nodes[0].key[0]));
            if let Some((delimiter, items)) = column.items.as_ref().filter(|_| reference.is_split) {
                let item = if key.kind == Kind::Integer && items.range().is_some() { "integer" } else { "string" };
                needs.push((column, Need::List { item, delimiter: *delimiter }));
            }
            needs.extend(key.is_position.then_some((key, Need::Position)));
        }
        needs.extend(
            nodes.iter().map(|nodes| nodes.key[0]).filter(|key| key.is_position).map(|key| (key, Need::Position)),
        );
        needs.extend(floats);
        Self(needs)
    }

    /// All the options of the table's file.
    pub fn options(&self, table: &Table) -> TextOptions {
        let mut options = table.source.text.clone();
        for (column, need) in self.0.iter().filter(|(column, _)| table.source.is_text() && table.has(column)) {
            let name = column.name.clone();
            match need {
                Need::Text => {
                    drop(options.types.insert(name, if column.is_list { "string[]" } else { "string" }.to_owned()))
                }
                Need::Integer => drop(options.types.insert(name, "integer".to_owned())),
                Need::List { item, delimiter } => {
                    options.types.insert(name, format!("{item}[]"));
                    options.list_delimiter = Some(delimiter.to_string());
                }
                Need::Position => options.position_column = Some(name),
            }
        }
        options
    }
}

//! One table of graph.toml, with the reasons for its guesses as comments.

use itertools::Itertools;

use super::import::{Role, heading};
use super::names::{reference_type, relationship_type};
use super::reference::{Nodes, Reference};
use super::table::{Column, Table};

/// A column with more values than this holds data, not labels or types.
const MAX_KINDS: usize = 100;

pub struct Entry {
    section: &'static str,
    name: String,
    path: String,
    /// The label or type that the name stands for unless it is written out.
    kind: Option<String>,
    pattern: String,
    lines: Vec<String>,
    doubts: Vec<String>,
}

impl Entry {
    pub fn nodes(nodes: &Nodes) -> Self {
        let Nodes { table, label, key, .. } = nodes;
        let mut entry = Self::new("nodes", label, table);
        entry.lines.push(setting("key", &key.name));
        if !nodes.is_key_named {
            entry.doubts.push(format!("`{}` is the key only because its values are unique", key.name));
        }
        entry.pattern = format!("(:{label}) by `{}`", key.name);
        let declared = table.column_for(Role::Kind);
        if declared.is_some() && heading(&key.name).is_none_or(|heading| heading.space.is_none()) {
            entry.lines.push("labels = []".to_owned());
            entry.pattern = format!("({label}) by `{}`", key.name);
        }
        if let Some(column) = declared.or_else(|| kind_column(table, &["label"])) {
            entry.lines.push(setting("label_column", &column.name));
            entry.pattern += &format!(", with the labels in `{}`", column.name);
        } else if let Some(column) = kind_column(table, &["kind", "type", "category"]) {
            entry.lines.push(format!("# {}  # would make its values labels", setting("label_column", &column.name)));
        }
        entry.lines.extend(import_properties(table));
        entry
    }

    pub fn relationships(table: &Table, [source, target]: &[Reference; 2]) -> Self {
        let mut entry = Self::new("relationships", &table.stem, table);
        let column = table.column_for(Role::Kind).or_else(|| kind_column(table, &["type", "label", "relationship"]));
        let kind = relationship_type(&table.stem, &source.nodes.label, &target.nodes.label);
        let shown = column.map_or_else(|| format!(":{kind}"), |column| format!("types in `{}`", column.name));
        entry.pattern = format!("({})-[{shown}]->({})", source.nodes.label, target.nodes.label);
        entry.kind = column.is_none().then_some(kind);
        entry.lines.extend(column.map(|column| setting("type_column", &column.name)));
        entry.add_end("source", source);
        entry.add_end("target", target);
        let key = Nodes::of(table).filter(|own| own.is_key_named && own.key.is_unique);
        entry.lines.extend(key.map(|own| setting("key", &own.key.name)));
        entry.lines.extend(import_properties(table));
        entry
    }

    /// A column of a node table that refers to other nodes.
    pub fn reference(own: &Nodes, target: &Reference) -> Self {
        let kind = reference_type(&target.column.name);
        let mut entry = Self::new("relationships", &kind, own.table);
        entry.pattern = format!("({})-[:{kind}]->({}) by `{}`", own.label, target.nodes.label, target.column.name);
        entry.kind = Some(kind);
        entry.lines.push(end("source", own, own.key));
        entry.add_end("target", target);
        entry.lines.push("properties = []".to_owned());
        entry
    }

    fn new(section: &'static str, name: &str, table: &Table) -> Self {
        let (name, path) = (name.to_owned(), table.path.clone());
        Self { section, name, path, kind: None, pattern: String::new(), lines: Vec::new(), doubts: Vec::new() }
    }

    fn add_end(&mut self, side: &str, Reference { column, nodes, percent, rivals, .. }: &Reference) {
        self.lines.push(end(side, nodes, column));
        if *percent < 100 {
            self.doubts
                .push(format!("about {percent}% of the values of `{}` are keys of {}", column.name, nodes.label));
        }
        if !rivals.is_empty() {
            self.doubts.push(format!("the values of `{}` also fit {}", column.name, rivals.join(", ")));
        }
    }

    pub fn rename(&mut self, rename: impl FnOnce(&str) -> String) {
        self.name = rename(&self.name);
    }

    pub fn summary(&self) -> String {
        let doubts = self.doubts.iter().map(|doubt| format!("\n  unsure: {}", one_line(doubt))).join("");
        one_line(&format!("{}: {}", self.path, self.pattern)) + &doubts
    }

    pub fn to_toml(&self) -> String {
        let doubts = self.doubts.iter().map(|doubt| comment(&format!("Unsure: {doubt}.")));
        let comments = comment(&self.pattern) + &doubts.collect::<String>();
        let kind = self.kind.as_ref().filter(|kind| **kind != self.name).map(|kind| setting("type", kind));
        let first = [Some(setting("name", &self.name)), kind, Some(setting("path", &self.path))];
        format!("\n{comments}[[{}]]\n{}\n", self.section, first.iter().flatten().chain(&self.lines).join("\n"))
    }
}

fn kind_column<'a>(table: &'a Table, names: &[&str]) -> Option<&'a Column> {
    let mut columns = table.columns.iter().filter(|column| column.is_text && column.distinct <= MAX_KINDS);
    columns.find(|column| !column.is_unique && names.contains(&column.name.to_lowercase().as_str()))
}

/// Names the properties of an import file without their types. Any other file needs no list.
fn import_properties(table: &Table) -> Option<String> {
    table.columns.iter().find_map(|column| heading(&column.name))?;
    let properties = table.columns.iter().filter_map(|Column { name, .. }| {
        Some((heading(name).map_or(Some(name.as_str()), |heading| heading.property)?, name))
    });
    let lines = properties.unique_by(|(property, _)| *property).map(|(property, column)| setting(property, column));
    Some(format!("properties = {{ {} }}", lines.format(", ")))
}

fn end(side: &str, nodes: &Nodes, column: &Column) -> String {
    format!("{side} = {{ {}, {} }}", setting("table", &nodes.label), setting("column", &column.name))
}

fn setting(key: &str, value: &str) -> String {
    toml::Table::from_iter([(key.to_owned(), value.into())]).to_string().trim_end().to_owned()
}

pub fn comment(text: &str) -> String {
    format!("# {}\n", one_line(text))
}

/// A line break in a file's or a column's name would end a comment.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

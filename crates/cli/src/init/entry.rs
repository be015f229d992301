//! The tables of graph.toml, with the reasons for their guesses as comments.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use toml::Value;

use super::declare::Declarations;
use super::guess::{End, Link, Nodes};
use super::import::{Role, heading};
use super::names::{reference_type, relationship_type, unused};
use super::read::{Column, Table};
use super::vocabulary::TYPE_WORDS;

/// The key of nodes that no table lists.
const IMPLIED_KEY: &str = "id";

pub struct Entry<'a> {
    section: &'static str,
    name: String,
    /// None for implied nodes.
    table: Option<&'a Table>,
    /// The type that the name stands for unless it is written out.
    kind: Option<String>,
    pattern: String,
    lines: Vec<String>,
    doubts: Vec<String>,
}

/// The nodes first.
pub fn all<'a>(nodes: &[Nodes<'a>], links: &[Link<'a>]) -> Vec<Entry<'a>> {
    let mut taken = nodes.iter().map(|nodes| nodes.name.to_lowercase()).collect::<HashSet<_>>();
    let mut entries = nodes.iter().map(Entry::nodes).collect_vec();
    let uses = links.iter().flat_map(|link| link.implied().map(|(column, label)| (label, (link.table(), column))));
    let mut implied = BTreeMap::new();
    for (label, uses) in uses.into_group_map().into_iter().sorted_by_key(|(label, _)| *label) {
        let name = unused(label, &mut taken);
        entries.push(Entry::implied(&name, &uses, !nodes.is_empty()));
        implied.insert(label, name);
    }
    for link in links {
        let mut entry = match link {
            Link::Rows { table, ends, key, doubt } => Entry::relationships(table, ends, *key, *doubt),
            Link::Column { own, target } => Entry::reference(own, target),
        };
        let sides = ["source", "target"].into_iter().skip(2 - link.ends().len());
        let ends = sides.zip(link.ends()).map(|(side, end)| entry.end(side, end, &implied)).collect_vec();
        // After the source, where the entry has one already.
        let place = 2 - ends.len();
        entry.lines.splice(place..place, ends);
        entry.name = unused(&entry.name, &mut taken);
        entries.push(entry);
    }
    entries
}

impl<'a> Entry<'a> {
    fn new(section: &'static str, name: &str, table: Option<&'a Table>) -> Self {
        Self {
            section,
            name: name.to_owned(),
            table,
            kind: None,
            pattern: String::new(),
            lines: Vec::new(),
            doubts: Vec::new(),
        }
    }

    fn nodes(nodes: &Nodes<'a>) -> Self {
        let Nodes { table, name, label, key, .. } = nodes;
        let mut entry = Self::new("nodes", name, Some(table));
        let shown = key.iter().map(|column| format!("`{}`", column.name)).join(" and ");
        entry.doubts.clone_from(&table.source.doubts);
        entry.lines.push(setting("key", names(key)));
        if key[0].is_position {
            entry.doubts.push("no column is a key, so the rows are numbered".to_owned());
        } else if !nodes.is_key_named {
            let (verb, whose) = if key.len() == 1 { ("is", "its") } else { ("are", "their") };
            entry.doubts.push(format!("{shown} {verb} the key only because {whose} values are unique"));
        }
        entry.pattern = format!("(:{label}) by {shown}");
        let declared = table.column_for(Role::Kind);
        let is_labelled = heading(&key[0].name).is_some_and(|key| key.space.or(key.label).is_some());
        if declared.is_some() && !is_labelled {
            entry.lines.push("labels = []".to_owned());
            entry.pattern = format!("({name}) by {shown}");
        } else if name != label {
            entry.lines.push(setting("labels", vec![label.as_str()]));
        }
        if let Some(column) = declared.or_else(|| label_column(table, &["label", "labels"])) {
            entry.lines.push(setting("label_column", &*column.name));
            entry.pattern += &format!(", with the labels in `{}`", column.name);
        } else if let Some(column) = label_column(table, &["kind", "type", "category"]) {
            entry.lines.push(format!(
                "# {}  # would make its values labels",
                one_line(&setting("label_column", &*column.name))
            ));
        }
        let more_labels = table.columns_for(Role::Kind).skip(1);
        entry.doubts.extend(
            more_labels.map(|column| format!("`{}` is left out: a table has one column of labels", column.name)),
        );
        entry.lines.extend(import_properties(table));
        entry
    }

    fn implied(name: &str, uses: &[(&Table, &Column)], are_there_tables: bool) -> Self {
        let mut entry = Self::new("nodes", name, None);
        let files = uses.iter().map(|(table, _)| table.source.title()).unique().collect_vec();
        let columns = uses.iter().map(|(_, column)| format!("`{}`", column.name)).unique().join(", ");
        entry.pattern = format!("(:{name}) for each value of {columns} in {}", files.join(", "));
        entry.lines.push(setting("key", IMPLIED_KEY));
        if are_there_tables {
            entry.doubts.push("no table has these values as its keys".to_owned());
        } else if files.len() > 1 && uses.iter().any(|(_, column)| column.values.range().is_some()) {
            entry.doubts.push("a number is taken to mean the same node in each file".to_owned());
        }
        entry
    }

    fn relationships(table: &'a Table, ends: &[End; 2], key: Option<&Column>, doubt: Option<&str>) -> Self {
        let mut entry = Self::new("relationships", &table.source.stem, Some(table));
        entry.doubts = table.source.doubts.iter().cloned().chain(doubt.map(str::to_owned)).collect();
        let [source, target] = ends.each_ref().map(End::label);
        let column = table.column_for(Role::Kind).or_else(|| type_column(table, ends));
        let kind = relationship_type(&table.source.stem, &source, &target);
        let shown = column.map_or_else(|| format!(":{kind}"), |column| format!("types in `{}`", column.name));
        entry.pattern = format!("({source})-[{shown}]->({target})");
        entry.kind = column.is_none().then_some(kind);
        entry.lines.extend(column.map(|column| setting("type_column", &*column.name)));
        entry.lines.extend(key.map(|key| setting("key", &*key.name)));
        entry.lines.extend(import_properties(table));
        entry
    }

    /// A column of a node table that refers to other nodes.
    fn reference(own: &Nodes<'a>, target: &End) -> Self {
        let (columns, label) = (target.columns(), target.label());
        let kind = match columns {
            [column] => reference_type(&column.meaning, &label),
            _ => relationship_type(&label, &own.label, &label),
        };
        let mut entry = Self::new("relationships", &kind, Some(own.table));
        let shown = columns.iter().map(|column| format!("`{}`", column.name)).join(" and ");
        entry.pattern = format!("({})-[:{kind}]->({label}) by {shown}", own.label);
        entry.kind = Some(kind);
        entry.lines.push(inline("source", [("table", own.name.as_str().into()), ("column", names(&own.key))]));
        entry.lines.push("properties = []".to_owned());
        entry
    }

    /// The line of an endpoint. `implied` has the table's name for each label.
    fn end(&mut self, side: &str, end: &End, implied: &BTreeMap<&str, String>) -> String {
        let column = ("column", names(end.columns()));
        let reference = match end {
            End::Implied(_, label) => {
                return inline(side, [("table", implied[label.as_str()].as_str().into()), column]);
            }
            End::Table(reference) => reference,
        };
        self.doubts.extend_from_slice(&reference.doubts);
        let tables = reference.nodes.iter().map(|nodes| nodes.name.as_str()).collect_vec();
        let tables = if reference.table_column.is_some() { tables.into() } else { one_or_list(tables) };
        let more = [("references", reference.references), ("table_column", reference.table_column)];
        let more = more.into_iter().filter_map(|(key, column)| Some((key, column?.name.as_str().into())));
        inline(side, [("table", tables), column].into_iter().chain(more))
    }

    pub fn summary(&self) -> String {
        let doubts = self.doubts.iter().map(|doubt| format!("\n  unsure: {}", one_line(doubt))).join("");
        let title = self.table.map_or_else(|| "implied".to_owned(), |table| table.source.title());
        one_line(&format!("{title}: {}", self.pattern)) + &doubts
    }

    pub fn to_toml(&self, declarations: &Declarations) -> String {
        let doubts = self.doubts.iter().map(|doubt| comment(&format!("Unsure: {doubt}.")));
        let comments = comment(&self.pattern) + &doubts.collect::<String>();
        let mut lines = vec![setting("name", &*self.name)];
        lines.extend(self.kind.as_deref().filter(|kind| *kind != self.name).map(|kind| setting("type", kind)));
        if let Some(table @ Table { source, .. }) = self.table {
            lines.push(setting("path", &*source.path));
            lines.extend(
                Value::try_from(source.format).ok().filter(|_| source.needs_format).map(|name| setting("format", name)),
            );
            let options = toml::Table::try_from(declarations.options(table)).expect("options are TOML");
            lines.extend(options.into_iter().map(|(key, value)| setting(&key, value)));
        }
        format!("\n{comments}[[{}]]\n{}\n", self.section, lines.iter().chain(&self.lines).join("\n"))
    }
}

fn label_column<'a>(table: &'a Table, names: &[&str]) -> Option<&'a Column> {
    table.stored().find(|column| column.kinds.is_some() && !column.is_unique && column.meaning.is_one_of(names))
}

/// A knowledge graph has thousands of predicates, but a column `label` with as many values holds captions.
fn type_column<'a>(table: &'a Table, ends: &[End; 2]) -> Option<&'a Column> {
    let is_end = |column: &Column| ends.iter().flat_map(End::columns).any(|end| std::ptr::eq(*end, column));
    let fits = |column: &Column, name: &str| {
        let is_predicate = ["predicate", "relation"].contains(&name)
            && (column.is_text() || table.source.format == datafusion_cypher::Format::Csv);
        // Gephi's `Type` says only this.
        let is_direction = |kind: &String| ["directed", "undirected"].contains(&kind.to_lowercase().as_str());
        let has_types = column.kinds.as_ref().is_some_and(|kinds| !kinds.iter().all(is_direction));
        column.meaning.is_one_of(&[name]) && (is_predicate || has_types)
    };
    let usable =
        || table.stored().filter(|column| column.values.count == table.rows && !column.is_list && !is_end(column));
    TYPE_WORDS.iter().find_map(|name| usable().find(|column| fits(column, name)))
}

/// Names the properties of an import file without their types. Any other file needs no list.
fn import_properties(table: &Table) -> Option<String> {
    table.stored().find_map(|column| heading(&column.name))?;
    let properties = table.stored().filter_map(|Column { name, .. }| {
        Some((heading(name).map_or(Some(name.as_str()), |heading| heading.property)?, name.as_str().into()))
    });
    Some(inline("properties", properties.unique_by(|(property, _)| *property)))
}

fn names(columns: &[&Column]) -> Value {
    one_or_list(columns.iter().map(|column| column.name.as_str()).collect())
}

fn one_or_list(names: Vec<&str>) -> Value {
    if let [name] = names[..] { name.into() } else { names.into() }
}

/// A table on one line, with its keys in this order.
fn inline<'a>(key: &str, settings: impl IntoIterator<Item = (&'a str, Value)>) -> String {
    format!("{key} = {{ {} }}", settings.into_iter().map(|(key, value)| setting(key, value)).format(", "))
}

fn setting(key: &str, value: impl Into<Value>) -> String {
    let is_bare = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') && !key.is_empty();
    // JSON's strings are TOML's too, and always take one line.
    let key = if is_bare { key.to_owned() } else { serde_json::Value::from(key).to_string() };
    format!("{key} = {}", value.into())
}

pub fn comment(text: &str) -> String {
    format!("# {}\n", one_line(text))
}

/// A line break in a file's or a column's name would end a comment.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

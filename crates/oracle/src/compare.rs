//! The interpreter's rows and the engine's, as text that is equal where the answers agree.

use datafusion_cypher::Value as Actual;
use itertools::Itertools;

use crate::interpret::{Graph, Runs};
use crate::value::Value;

const SHOWN_ROWS: usize = 6;

/// What Cypher leaves free in a column.
#[derive(Clone, Copy, Default)]
struct Freedom {
    list_order: bool,
    choice_of_path: bool,
}

/// How the rows differ, if they do.
pub fn difference(graph: &Graph, expected: &Runs<Vec<Value>>, actual: &[Vec<Actual>]) -> Option<String> {
    let freedom = |column: usize| {
        let holds = |test: fn(&Value) -> bool| {
            expected.iter().flatten().any(|row| row.get(column).is_some_and(|cell| cell.holds(test)))
        };
        Freedom {
            list_order: holds(|value| matches!(value, Value::Bag(_))),
            choice_of_path: holds(|value| matches!(value, Value::TiedPath(_))),
        }
    };
    let width = expected.iter().flatten().map(Vec::len).chain(actual.iter().map(Vec::len)).max().unwrap_or(0);
    let freedoms: Vec<Freedom> = (0..width).map(freedom).collect();
    let mut actual =
        actual.iter().map(|row| row.iter().zip(&freedoms).map(|(cell, free)| free.actual(cell)).join(", "));
    let (mut wanted, mut found) = (Vec::new(), Vec::new());
    for run in expected {
        wanted.extend(
            run.iter()
                .map(|row| row.iter().zip(&freedoms).map(|(cell, free)| free.expected(graph, cell)).join(", "))
                .sorted(),
        );
        found.extend(actual.by_ref().take(run.len()).sorted());
    }
    found.extend(actual);
    let agreed = wanted.iter().zip(&found).take_while(|(a, b)| a == b).count();
    let show = |rows: &[String]| {
        format!("{} rows; from row {agreed}: {}", rows.len(), rows[agreed..].iter().take(SHOWN_ROWS).format(" | "))
    };
    (wanted != found).then(|| format!("expected {}\nactual   {}", show(&wanted), show(&found)))
}

impl Freedom {
    fn expected(self, graph: &Graph, value: &Value) -> String {
        let show = |value: Value| self.expected(graph, &value);
        match value {
            Value::List(items) => self.list(items.iter().cloned().map(show)),
            Value::Bag(items) => self.list(items.iter().cloned().map(show)),
            Value::TiedPath(length) => tied_path(*length),
            Value::Path(nodes, relationships) => self.path(
                nodes.iter().copied().map(Value::Node).map(show),
                relationships.iter().copied().map(Value::Relationship).map(show),
            ),
            _ => match graph.contents(value) {
                Ok(contents) => element(
                    &contents.labels,
                    contents.properties.iter().map(|(name, value)| format!("{name}: {value}")),
                ),
                Err(_) => value.to_string(),
            },
        }
    }

    fn actual(self, value: &Actual) -> String {
        let contents = |labels: &[String], properties: &std::collections::BTreeMap<String, Actual>| {
            element(labels, properties.iter().map(|(name, value)| format!("{name}: {}", self.actual(value))))
        };
        let node = |node: &datafusion_cypher::Node| contents(&node.labels, &node.properties);
        let relationship =
            |it: &datafusion_cypher::Relationship| contents(std::slice::from_ref(&it.rel_type), &it.properties);
        match value {
            Actual::Null => Value::Null.to_string(),
            Actual::Boolean(truth) => Value::Boolean(*truth).to_string(),
            Actual::Integer(number) => Value::Integer(*number).to_string(),
            Actual::Float(number) => Value::Float(*number).to_string(),
            Actual::String(text) => Value::String(text.clone()).to_string(),
            Actual::List(items) => self.list(items.iter().map(|item| self.actual(item))),
            Actual::Node(it) => node(it),
            Actual::Relationship(it) => relationship(it),
            Actual::Path(path) => self.path(path.nodes.iter().map(node), path.relationships.iter().map(relationship)),
            other => format!("{other:?}"),
        }
    }

    fn list(self, mut items: impl Iterator<Item = String>) -> String {
        format!("[{}]", if self.list_order { items.sorted().join(", ") } else { items.join(", ") })
    }

    fn path(self, nodes: impl Iterator<Item = String>, relationships: impl Iterator<Item = String>) -> String {
        if self.choice_of_path { tied_path(relationships.count()) } else { nodes.interleave(relationships).join("-") }
    }
}

fn tied_path(length: usize) -> String {
    format!("a path of length {length}")
}

fn element(labels: &[String], properties: impl Iterator<Item = String>) -> String {
    format!("(:{} {{{}}})", labels.iter().sorted().format(":"), properties.format(", "))
}

pub fn to_engine(value: &Value) -> Actual {
    match value {
        Value::Null => Actual::Null,
        Value::Integer(number) => Actual::Integer(*number),
        Value::String(text) => Actual::String(text.clone()),
        Value::List(items) => Actual::List(items.iter().map(to_engine).collect()),
        other => unreachable!("{other} is not generated as a parameter"),
    }
}

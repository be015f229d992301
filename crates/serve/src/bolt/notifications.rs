//! A query's warnings as Neo4j's notifications.

use datafusion_cypher::Value;

use super::{Map, map, text};

/// How a warning starts, then its code and its title.
const UNKNOWN_NAMES: [(&str, &str, &str); 3] = [
    ("There is no label", "UnknownLabelWarning", "The graph has no such label."),
    ("There is no relationship type", "UnknownRelationshipTypeWarning", "The graph has no such relationship type."),
    ("There is no property", "UnknownPropertyKeyWarning", "The graph has no such property."),
];

/// The notifications that a client wants.
#[derive(Clone, Default)]
pub struct Filter {
    is_off: bool,
    disabled_categories: Vec<Value>,
}

impl Filter {
    /// What a transaction's `options` say replaces what its connection's said.
    pub fn with(&self, options: &Map) -> Self {
        let is_off = text(options, "notifications_minimum_severity").map_or(self.is_off, |least| least == "OFF");
        let disabled = match options.get("notifications_disabled_categories") {
            Some(Value::List(categories)) => categories,
            _ => &self.disabled_categories,
        };
        // No more is kept than the categories that we give, however long the list is.
        let ours = ["UNRECOGNIZED", "GENERIC"].into_iter().map(Value::from);
        Self { is_off, disabled_categories: ours.filter(|category| disabled.contains(category)).collect() }
    }

    pub fn notifications(&self, warnings: &[String]) -> Vec<Value> {
        let wanted = |notification: &Map| !self.is_off && !self.disabled_categories.contains(&notification["category"]);
        warnings.iter().map(|warning| notification(warning)).filter(wanted).map(Value::Map).collect()
    }
}

fn notification(warning: &str) -> Map {
    let (code, title, category) = match UNKNOWN_NAMES.iter().find(|(start, ..)| warning.starts_with(start)) {
        Some(&(_, code, title)) => (code, title, "UNRECOGNIZED"),
        None => ("Warning", "The query may be mistaken.", "GENERIC"),
    };
    map([
        ("code", format!("Neo.ClientNotification.Statement.{code}").into()),
        ("title", title.into()),
        ("description", warning.into()),
        ("severity", "WARNING".into()),
        ("category", category.into()),
    ])
}

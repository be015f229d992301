//! The headers of Neo4j's and Neptune's import files, which say what each column is for.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Key,
    Source,
    Target,
    /// A label or a relationship type.
    Kind,
    Ignored,
    Property,
}

#[derive(Debug)]
pub struct Heading<'a> {
    pub role: Role,
    /// The name of the property that the column is too, if any.
    pub property: Option<&'a str>,
    /// Neo4j's ID space, which ties endpoints to keys.
    pub space: Option<&'a str>,
    /// The label that a key gives its nodes, as in `:ID{label:Film}`.
    pub label: Option<&'a str>,
    /// The zone of the times that name none, as in `at:datetime{timezone:Europe/Oslo}`.
    pub zone: Option<&'a str>,
    /// The name in graph.toml of the cells' type, or of their items'.
    pub cell_type: Option<&'static str>,
    pub is_list: bool,
}

/// `None` for a plain name.
pub fn heading(name: &str) -> Option<Heading<'_>> {
    static TYPED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([^{(]*):(\w+)(?:\(([^)]*)\))?(\[\])?(?:\{(.*)\})?(?:\(([^)]*)\))?$")
            .expect("the pattern is valid")
    });
    let unnamed = |role| {
        Some(Heading { role, property: None, space: None, label: None, zone: None, cell_type: None, is_list: false })
    };
    match name {
        "~id" => return unnamed(Role::Key),
        "~from" => return unnamed(Role::Source),
        "~to" => return unnamed(Role::Target),
        "~label" => return unnamed(Role::Kind),
        _ if !name.contains(':') => return None,
        _ => {}
    }
    let parts = TYPED.captures(name)?;
    let (role, cell_type) = match parts[2].to_lowercase().as_str() {
        "id" => (Role::Key, None),
        "start_id" => (Role::Source, None),
        "end_id" => (Role::Target, None),
        "label" | "type" => (Role::Kind, None),
        "ignore" => (Role::Ignored, None),
        "int" | "integer" | "long" | "short" | "byte" => (Role::Property, Some("integer")),
        "float" | "double" => (Role::Property, Some("float")),
        "bool" | "boolean" => (Role::Property, Some("boolean")),
        "date" => (Role::Property, Some("date")),
        "datetime" => (Role::Property, Some("datetime")),
        "localdatetime" => (Role::Property, Some("localdatetime")),
        // Cypher's time(), localtime() and duration() read the text of these.
        "string" | "char" | "point" | "time" | "localtime" | "duration" => (Role::Property, Some("string")),
        _ => return None,
    };
    let part = |number| parts.get(number).map(|part| part.as_str()).filter(|part| !part.is_empty());
    let option = |wanted: &str| {
        let mut options = part(5)?.split(',').filter_map(|option| option.split_once(':'));
        options.find(|(key, _)| key.trim() == wanted).map(|(_, value)| value.trim_matches([' ', '\'', '"']))
    };
    Some(Heading {
        role,
        property: part(1).filter(|_| matches!(role, Role::Key | Role::Property)),
        // After a property's type, Neptune has `(single)` or `(set)` there.
        space: part(3).or(part(6)).filter(|_| role != Role::Property),
        label: option("label"),
        zone: option("timezone"),
        cell_type,
        is_list: part(4).is_some(),
    })
}

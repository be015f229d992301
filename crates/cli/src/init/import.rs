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
}

/// `None` for a plain name.
pub fn heading(name: &str) -> Option<Heading<'_>> {
    static TYPED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([^{(]*):(\w+)(?:\(([^)]*)\))?(?:\[\])?(?:\{.*\})?$").expect("the pattern is valid")
    });
    let unnamed = |role| Some(Heading { role, property: None, space: None });
    match name {
        "~id" => return unnamed(Role::Key),
        "~from" => return unnamed(Role::Source),
        "~to" => return unnamed(Role::Target),
        "~label" => return unnamed(Role::Kind),
        _ => {}
    }
    let parts = TYPED.captures(name)?;
    let role = match parts[2].to_lowercase().as_str() {
        "id" => Role::Key,
        "start_id" => Role::Source,
        "end_id" => Role::Target,
        "label" | "type" => Role::Kind,
        "ignore" => Role::Ignored,
        "string" | "char" | "int" | "long" | "short" | "byte" | "float" | "double" | "bool" | "boolean" | "point"
        | "date" | "time" | "localtime" | "datetime" | "localdatetime" | "duration" => Role::Property,
        _ => return None,
    };
    let part = |number| parts.get(number).map(|part| part.as_str()).filter(|part| !part.is_empty());
    Some(Heading { role, property: part(1).filter(|_| matches!(role, Role::Key | Role::Property)), space: part(3) })
}

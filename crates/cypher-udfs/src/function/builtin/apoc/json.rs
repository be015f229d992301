//! Values to and from JSON text.

use serde_json::Value as Json;

use super::super::definition::{ANY, Definition as D, MAP, STRING, body};
use super::arguments::{BOOLEAN, Entries, optional, unsupported};
use super::maps::sorted_entries;
use super::results::{TO_ANY, TO_STRING, append};
use crate::Value::{List, Map, Null, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, Node, Relationship, Type, Value};

pub(super) const FUNCTIONS: &[D] = &[
    D::new("apoc.convert.toJson", &[ANY], TO_STRING, body! { budget; [value] => to_json(value, false, budget)? })
        .taking_nulls(),
    D::new(
        "apoc.convert.toSortedJsonMap",
        &[MAP, BOOLEAN],
        TO_STRING,
        body! { budget; [map @ Map(_), rest @ ..] => to_json(map, optional(rest, 0, true)?, budget)? },
    )
    .requiring(1),
    D::new(
        "apoc.convert.fromJsonMap",
        &[STRING, STRING],
        TO_ANY,
        body! { budget; [Text(json), rest @ ..] => expect("Map", parse(json, rest, budget)?)? },
    )
    .requiring(1),
    D::new(
        "apoc.convert.fromJsonList",
        &[STRING, STRING],
        |_| Type::list(Type::Any),
        body! { budget; [Text(json), rest @ ..] => expect("List", parse(json, rest, budget)?)? },
    )
    .requiring(1),
    D::new(
        "apoc.json.path",
        &[STRING, STRING],
        TO_ANY,
        body! { budget; [Text(json), rest @ ..] => parse(json, rest, budget)? },
    )
    .requiring(1),
    D::new(
        "apoc.convert.getJsonProperty",
        &[MAP, STRING, STRING],
        TO_ANY,
        body! { budget; [Map(map), Text(key), rest @ ..] => parse_entry(map, key, rest, budget)? },
    )
    .requiring(2),
    D::new(
        "apoc.convert.getJsonPropertyMap",
        &[MAP, STRING, STRING],
        TO_ANY,
        body! { budget; [Map(map), Text(key), rest @ ..] => expect("Map", parse_entry(map, key, rest, budget)?)? },
    )
    .requiring(2),
];

fn expect(ty: &str, value: Value) -> Result<Value> {
    if value.is_null() || value.type_name() == ty {
        return Ok(value);
    }
    Err(CypherError::wrong_value(format!("Expected JSON that holds a {ty}, but it holds {}", value.type_name())))
}

fn parse_entry(map: &Entries, key: &str, options: &[&Value], budget: &Budget) -> Result<Value> {
    map.get(key)
        .filter(|json| !json.is_null())
        .map_or(Ok(Null), |json| parse(optional(&[json], 0, "")?, options, budget))
}

/// `options` may hold the path of the part that is wanted.
fn parse(text: &str, options: &[&Value], budget: &Budget) -> Result<Value> {
    // The document is in memory twice, and these bytes tell how many values and maps it can have.
    let values = 1 + memchr::memchr2_iter(b',', b'[', text.as_bytes()).count();
    let maps = memchr::memchr_iter(b'{', text.as_bytes()).count();
    budget.reserve(2 * (text.len() + values * size_of::<(String, Json)>() + maps * Value::map_weight(1)))?;
    let json: Json =
        serde_json::from_str(text).map_err(|error| CypherError::wrong_value(format!("Invalid JSON: {error}")))?;
    follow(&json, optional(options, 0, "")?)?.map_or(Ok(Null), Value::from_json)
}

/// Follows a JSONPath that names one value, as `$.stops[0]['short name']`.
fn follow<'a>(json: &'a Json, path: &str) -> Result<Option<&'a Json>> {
    let refused = || unsupported(format!("The JSON path '{path}', which has more than names and positions,"));
    let dotted = if path.is_empty() || path.starts_with('$') { path.to_owned() } else { format!(".{path}") };
    let (mut found, mut rest) = (Some(json), dotted.strip_prefix('$').unwrap_or(&dotted));
    while !rest.is_empty() {
        let step;
        if let Some(after) = rest.strip_prefix('.') {
            (step, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
            let name = Some(step).filter(|name| !name.is_empty() && !name.contains(['*', '('])).ok_or_else(refused)?;
            found = found.and_then(|json| json.get(name));
            continue;
        }
        (step, rest) = rest.strip_prefix('[').and_then(|after| after.split_once(']')).ok_or_else(refused)?;
        let quoted = |quote: char| step.strip_prefix(quote)?.strip_suffix(quote).filter(|name| !name.contains(quote));
        found = match (quoted('\'').or(quoted('"')), step.parse::<i64>()) {
            (Some(name), _) => found.and_then(|json| json.get(name)),
            (None, Ok(index)) => found
                .and_then(Json::as_array)
                .and_then(|items| items.get(crate::function::positions::item_position(index, items.len())?)),
            (None, Err(_)) => return Err(refused()),
        };
    }
    Ok(found)
}

fn to_json(value: &Value, ignores_case: bool, budget: &Budget) -> Result<String> {
    let mut writer = Writer { out: String::new(), ignores_case, budget };
    writer.value(value)?;
    Ok(writer.out)
}

/// Writes floats as Java does, and points and graph elements in APOC's forms.
struct Writer<'a> {
    out: String,
    /// In sorting the keys of a map.
    ignores_case: bool,
    budget: &'a Budget<'a>,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Float(number) if number.is_finite() => self.text(&value.to_text()),
            List(items) => self.each(["[", "]"], items, Self::value),
            Map(map) => self.object(sorted_entries(map, self.ignores_case)),
            Value::Point(point) => {
                let names = if point.is_geographic() { ["longitude", "latitude", "height"] } else { ["x", "y", "z"] };
                let (crs, coordinates) =
                    (point.crs_name().into(), [0, 1, 2].map(|at| point.coordinates().get(at).copied().into()));
                self.object(std::iter::once(("crs", &crs)).chain(names.into_iter().zip::<&[Value; 3]>(&coordinates)))
            }
            Value::Node(node) => self.node(node),
            Value::Relationship(relationship) => self.relationship(relationship),
            Value::Path(path) => {
                self.each(["[", "]"], 0..path.nodes.len() + path.relationships.len(), |writer, at| match at % 2 {
                    0 => writer.node(&path.nodes[at / 2]),
                    _ => writer.relationship(&path.relationships[at / 2]),
                })
            }
            _ => self.text(&value.to_json().to_string()),
        }
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        let own =
            vec![("id", node.id.as_str().into()), ("type", "node".into()), ("labels", node.labels.clone().into())];
        self.element(own, &node.properties)
    }

    fn relationship(&mut self, relationship: &Relationship) -> Result<()> {
        let end = |id: &String| super::results::map_of([("id", id.as_str().into())]);
        let own = vec![
            ("id", relationship.id.as_str().into()),
            ("type", "relationship".into()),
            ("label", relationship.rel_type.as_str().into()),
            ("start", end(&relationship.start)),
            ("end", end(&relationship.end)),
        ];
        self.element(own, &relationship.properties)
    }

    fn element(&mut self, mut own: Vec<(&str, Value)>, properties: &Entries) -> Result<()> {
        own.extend((!properties.is_empty()).then(|| ("properties", Map(properties.clone()))));
        self.object(own.iter().map(|(key, value)| (*key, value)))
    }

    fn object<'v>(&mut self, entries: impl IntoIterator<Item = (&'v str, &'v Value)>) -> Result<()> {
        self.each(["{", "}"], entries, |writer, (key, value)| {
            writer.text(&format!("{}:", Json::from(key)))?;
            writer.value(value)
        })
    }

    fn each<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.text(open)?;
        for (position, item) in items.into_iter().enumerate() {
            self.text(if position == 0 { "" } else { "," })?;
            write(self, item)?;
        }
        self.text(close)
    }

    fn text(&mut self, text: &str) -> Result<()> {
        append(&mut self.out, text, self.budget)
    }
}

//! Finds the rows in a JSON file that is not simply one object a line.

use std::io::Read;

use itertools::Itertools;
use serde_json::{Deserializer, Map, Value};

/// How deep in a document an array of rows is looked for, as in `{"graph": {"elements": {"nodes": [...]}}}`.
const MAX_DEPTH: usize = 3;

type Object = Map<String, Value>;

/// The values in a `.json` file: one, or one a line as Spark and BigQuery write them.
#[doc(hidden)]
#[derive(Debug)]
pub struct Document(Vec<Value>);

impl Document {
    pub fn read(text: impl Read) -> Result<Self, String> {
        let values = Deserializer::from_reader(text).into_iter().try_collect();
        values.map(Self).map_err(|error| format!("it is not JSON: {error}"))
    }

    pub fn is_one_object(&self) -> bool {
        matches!(self.0.as_slice(), [Value::Object(_)])
    }

    /// The paths of the arrays of objects, if the document is one object.
    pub fn members(&self) -> Vec<String> {
        match self.0.as_slice() {
            [Value::Object(object)] => members_of(object, MAX_DEPTH),
            _ => Vec::new(),
        }
    }

    /// The objects in `member`, or else those that have the `required` columns.
    pub(super) fn rows(&self, member: Option<&str>, required: &[String]) -> Result<Vec<&Object>, String> {
        if let Some(member) = member {
            let members = || self.members().iter().map(|member| format!("`{member}`")).join(", ");
            return self.rows_at(Some(member)).map_err(|cause| match members().as_str() {
                "" => cause,
                members => format!("{cause}; arrays of objects are in {members}"),
            });
        }
        let has_required = |rows: &[&Object]| required.iter().all(|name| rows.iter().any(|row| row.contains_key(name)));
        let (own, members) = (self.rows_at(None)?, self.members());
        let tables = members.iter().filter_map(|member| Some((member, self.rows_at(Some(member)).ok()?)));
        let (empty, filled): (Vec<_>, Vec<_>) = tables.partition(|(_, rows)| rows.is_empty());
        let mut fitting = filled.into_iter().filter(|(_, rows)| has_required(rows)).collect_vec();
        // Links may have an `id` too, but only a table of nodes asks for nothing else.
        let is_nodes = |member: &str| member.split('.').any(|name| ["nodes", "vertices"].contains(&name));
        if !required.is_empty() && fitting.iter().any(|(member, _)| is_nodes(member)) {
            fitting.retain(|(member, _)| is_nodes(member));
        } else if members.is_empty() || !required.is_empty() && fitting.is_empty() && has_required(&own) {
            return Ok(own);
        }
        let listed = members.iter().map(|member| format!("`{member}`")).join(", ");
        match fitting.pop() {
            Some((_, rows)) if fitting.is_empty() => Ok(rows),
            Some(_) => Err(format!("give `member` to say which of {listed} holds the rows")),
            None if !empty.is_empty() => Ok(Vec::new()),
            None => Err(format!("none of {listed} has `{}`", required.iter().join("` and `"))),
        }
    }

    /// Follows a path of names, and takes every item of each array on the way.
    fn rows_at(&self, path: Option<&str>) -> Result<Vec<&Object>, String> {
        fn items(value: &Value) -> &[Value] {
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
        }
        let mut values = self.0.iter().flat_map(items).collect_vec();
        // A name may have a dot of its own.
        let is_one_name = |path: &str| values.iter().any(|value| value.get(path).is_some());
        let names = path.map(|path| if is_one_name(path) { vec![path] } else { path.split('.').collect() });
        for name in names.into_iter().flatten() {
            let found =
                values.iter().map(|value| value.get(name).ok_or_else(|| format!("there is no member `{name}`")));
            values = found.map_ok(items).flatten_ok().try_collect()?;
        }
        let rows = values.into_iter().zip(1..);
        rows.map(|(value, number)| value.as_object().ok_or_else(|| format!("item {number} is not a JSON object")))
            .collect()
    }
}

fn members_of(object: &Object, depth: usize) -> Vec<String> {
    let within = |(name, value): (&String, &Value)| match value {
        // Cytoscape wraps each row in `data`.
        Value::Array(rows)
            if !rows.is_empty()
                && rows.iter().all(|row| row["data"]["id"].is_string() || row["data"].get("source").is_some()) =>
        {
            vec![format!("{name}.data")]
        }
        Value::Array(rows) if rows.iter().all(Value::is_object) => vec![name.clone()],
        Value::Object(inner) if depth > 1 => {
            members_of(inner, depth - 1).into_iter().map(|member| format!("{name}.{member}")).collect()
        }
        _ => Vec::new(),
    };
    object.iter().flat_map(within).collect()
}

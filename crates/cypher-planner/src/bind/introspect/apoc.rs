//! APOC's descriptions of a graph.

use std::collections::BTreeMap;

use datafusion_cypher_udfs::{CypherError, ErrorKind, Type, Value};

use super::census::{Census, Depth, Link, Total, links, texts, totals};
use super::virtual_elements::schema_graph;
use super::{Column as C, Reads, Report, Rows, Survey, entries, row, strings};
use crate::bind::Result;

const GRAPH: Report = Report {
    name: "apoc.meta.graph",
    description: "A node for each label, and a relationship for each type between two labels, with their counts.",
    takes_config: true,
    columns: &[("nodes", C::Nodes), ("relationships", C::Relationships)],
    reads: |_| Reads::Census(Depth::Counts),
    rows: graph,
};

pub(super) const REPORTS: &[Report] = &[
    Report {
        name: "apoc.meta.data",
        description: "A row for each property of a label or type, and for each type that leaves a label.",
        takes_config: true,
        columns: &[
            ("label", C::String),
            ("property", C::String),
            ("count", C::Integer),
            ("unique", C::Boolean),
            ("index", C::Boolean),
            ("existence", C::Boolean),
            ("type", C::String),
            ("array", C::Boolean),
            ("sample", C::Strings),
            ("left", C::Integer),
            ("right", C::Integer),
            ("other", C::Strings),
            ("otherLabels", C::Strings),
            ("elementType", C::String),
        ],
        reads: |yields| {
            let has_counts = ["count", "array", "left", "right"].into_iter().any(yields);
            Reads::Census(if has_counts { Depth::Counts } else { Depth::Names })
        },
        rows: data,
    },
    GRAPH,
    Report {
        name: "apoc.meta.schema",
        description: "One map of every label and type, with its properties, relationships and counts.",
        takes_config: true,
        columns: &[("value", C::Any)],
        reads: |_| Reads::Census(Depth::Counts),
        rows: schema,
    },
    Report { name: "apoc.meta.subGraph", ..GRAPH },
    Report {
        name: "apoc.schema.nodes",
        description: "The indexes and constraints on nodes.",
        takes_config: true,
        columns: &[
            ("name", C::String),
            ("label", C::Any),
            ("properties", C::Strings),
            ("status", C::String),
            ("type", C::String),
            ("failure", C::String),
            ("populationProgress", C::Float),
            ("size", C::Integer),
            ("valuesSelectivity", C::Float),
            ("userDescription", C::String),
        ],
        reads: |_| Reads::Nothing,
        rows: indexes,
    },
];

/// Whether the options admit a name. Those for sampling are ignored, since nothing here is sampled.
fn admits(config: &Value, include: [&str; 2], exclude: [&str; 2]) -> Result<impl Fn(&String) -> bool + use<>> {
    let listed = |keys: [&str; 2]| match config {
        Value::Map(options) => Ok(keys.iter().filter_map(|key| options.get(*key)).flat_map(texts).collect::<Vec<_>>()),
        Value::Null => Ok(Vec::new()),
        other => {
            let message = format!("Expected a map of options, but found {other}");
            Err(CypherError::new(ErrorKind::TypeError, "InvalidArgumentType", message))
        }
    };
    let (included, excluded) = (listed(include)?, listed(exclude)?);
    Ok(move |name: &String| (included.is_empty() || included.contains(name)) && !excluded.contains(name))
}

fn admits_label(config: &Value) -> Result<impl Fn(&String) -> bool + use<>> {
    admits(config, ["includeLabels", "labels"], ["excludeLabels", "excludes"])
}

/// The census without the labels and types that the options leave out.
fn chosen(survey: &Survey, config: &Value) -> Result<Census> {
    let (label, relationship_type) =
        (admits_label(config)?, admits(config, ["includeRels", "rels"], ["excludeRels", "excludes"])?);
    // A node without labels stays an end.
    let keep_labels = |labels: &mut Vec<String>| {
        let had_none = labels.is_empty();
        labels.retain(&label);
        had_none || !labels.is_empty()
    };
    let mut census = survey.census.clone();
    census.nodes.retain_mut(|group| keep_labels(&mut group.names));
    census.relationships.retain_mut(|group| {
        relationship_type(&group.names[0]) && keep_labels(&mut group.from) && keep_labels(&mut group.to)
    });
    Ok(census)
}

/// `None` for what no property in Neo4j can be.
fn type_name(ty: &Type) -> Option<&'static str> {
    Some(match ty {
        Type::Boolean => "BOOLEAN",
        Type::Integer => "INTEGER",
        Type::Float => "FLOAT",
        Type::String => "STRING",
        Type::Date => "DATE",
        Type::LocalTime => "LOCAL_TIME",
        Type::Time => "TIME",
        Type::LocalDateTime => "LOCAL_DATE_TIME",
        Type::DateTime => "DATE_TIME",
        Type::Duration => "DURATION",
        Type::List(_) => "LIST",
        _ => return None,
    })
}

fn data(survey: &Survey, config: &Value) -> Result<Rows> {
    let census = chosen(survey, config)?;
    let (labels, leaving) = (totals(&census.nodes), links(&census.relationships, true));
    let (mut rows, none) = (Rows::new(), || Value::List(Vec::new()));
    for (element, totals) in [("node", &labels), ("relationship", &totals(&census.relationships))] {
        for (&owner, total) in totals {
            // LangChain and LlamaIndex fail on a type that they do not know.
            for (name, ty) in total.properties.iter().filter_map(|(name, ty)| Some((*name, type_name(ty)?))) {
                let is_key = element == "node" && survey.is_key(owner, name);
                let (owner, name, array) = (owner.as_str(), name.as_str(), ty == "LIST");
                rows.push(row![
                    owner,
                    name,
                    0,
                    is_key,
                    is_key,
                    false,
                    ty,
                    array,
                    Value::Null,
                    0,
                    0,
                    none(),
                    none(),
                    element
                ]);
            }
        }
    }
    let nodes_with = |label: &String| labels.get(label).map_or(0, |total| total.count);
    for (&(label, name), Link { count, others }) in &leaving {
        // The mean numbers of these relationships at a node of each end.
        let left = count / nodes_with(label).max(1);
        let right = count / others.iter().map(|other| nodes_with(other)).sum::<i64>().max(1);
        for (owner, property, element) in [(label, name, "node"), (name, label, "relationship")] {
            let mut row =
                row![owner.as_str(), property.as_str(), *count, false, false, false, "RELATIONSHIP", left > 1];
            row.extend(row![Value::Null, left, right, strings(others.iter().copied()), none(), element]);
            rows.push(row);
        }
    }
    Ok(rows)
}

fn graph(survey: &Survey, config: &Value) -> Result<Rows> {
    Ok(schema_graph(
        &chosen(survey, config)?,
        |label, count| entries! { "name": label, "count": count },
        |name, [count, leaving, entering]| entries! { "type": name, "count": count, "out": leaving, "in": entering },
    ))
}

fn schema(survey: &Survey, config: &Value) -> Result<Rows> {
    let census = chosen(survey, config)?;
    let (labels, types) = (totals(&census.nodes), totals(&census.relationships));
    let properties = |label: Option<&String>, total: &Total| {
        let describe = |(&name, &ty): (&&String, &&Type)| {
            let is_key = label.is_some_and(|label| survey.is_key(label, name));
            let other = if matches!(ty, Type::Map(_)) { "MAP".to_owned() } else { ty.to_string().to_uppercase() };
            let (array, ty) = (matches!(ty, Type::List(_)), type_name(ty).map_or(other, str::to_owned));
            let facts =
                entries! { "type": ty, "array": array, "indexed": is_key, "unique": is_key, "existence": false };
            (name.clone(), Value::Map(facts))
        };
        Value::Map(total.properties.iter().map(describe).collect())
    };
    // A label has one entry for each type. If it is at both ends, that is the outgoing one.
    let mut at_labels = BTreeMap::<_, BTreeMap<String, Value>>::new();
    for (direction, outgoing) in [("in", false), ("out", true)] {
        for ((label, name), Link { count, others }) in links(&census.relationships, outgoing) {
            let (others, properties) = (strings(others), properties(None, &types[name]));
            let link = entries! { "direction": direction, "count": count, "labels": others, "properties": properties };
            at_labels.entry(label).or_default().insert(name.clone(), link.into());
        }
    }
    let mut all = BTreeMap::<String, Value>::new();
    for (&label, total) in &labels {
        let entry = entries! {
            "type": "node",
            "count": total.count,
            "labels": strings(total.beside.iter().copied()),
            "properties": properties(Some(label), total),
            "relationships": at_labels.remove(label).unwrap_or_default(),
        };
        all.insert(label.clone(), entry.into());
    }
    for (&name, total) in &types {
        let entry = entries! { "type": "relationship", "count": total.count, "properties": properties(None, total) };
        all.insert(
            if labels.contains_key(name) { format!("{name} (RELATIONSHIP)") } else { name.clone() },
            entry.into(),
        );
    }
    Ok(vec![row![all]])
}

fn indexes(survey: &Survey, config: &Value) -> Result<Rows> {
    let (is_admitted, mut rows) = (admits_label(config)?, Rows::new());
    for index in survey.indexes.iter().filter(|index| index.labels.iter().any(&is_admitted)) {
        let label = if let [only] = index.labels.as_slice() { only.as_str().into() } else { strings(&index.labels) };
        let (name, properties) = (index.signature(), strings(&index.properties));
        // Only keys are known to be all there, and all different.
        let (size, selectivity) = (index.keys, index.keys.map(|_| 1.0));
        let kinds = [(index.kind, "ONLINE"), ("UNIQUENESS", "")];
        for (kind, status) in kinds.into_iter().take(1 + usize::from(index.is_key())) {
            let (label, properties, own) = (label.clone(), properties.clone(), index.name.as_str());
            rows.push(row![
                name.as_str(),
                label,
                properties,
                status,
                kind,
                "NO FAILURE",
                100.0,
                size,
                selectivity,
                own
            ]);
        }
    }
    Ok(rows)
}

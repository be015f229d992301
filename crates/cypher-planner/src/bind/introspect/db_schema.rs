//! Neo4j's own procedures that describe a graph and a server.

use std::collections::{BTreeMap, BTreeSet};

use datafusion_cypher_udfs::{Type, Value};
use itertools::Itertools;

use super::census::{Depth, Group};
use super::virtual_elements::schema_graph;
use super::{Column as C, Reads, Report, Rows, Survey, entries, row, strings};
use crate::bind::Result;

/// The release of Neo4j whose Cypher tools should write. They read it as three numbers.
const NEO4J_VERSION: &str = "5.26.0";

pub(super) const REPORTS: &[Report] = &[
    Report {
        name: "db.ping",
        description: "One row, to test a connection.",
        takes_config: false,
        columns: &[("success", C::Boolean)],
        reads: |_| Reads::Nothing,
        rows: |_, _| Ok(vec![row![true]]),
    },
    Report {
        name: "db.schema.nodeTypeProperties",
        description: "The properties of the nodes with each combination of labels.",
        takes_config: false,
        columns: &[
            ("nodeType", C::String),
            ("nodeLabels", C::Strings),
            ("propertyName", C::String),
            ("propertyTypes", C::Strings),
            ("mandatory", C::Boolean),
        ],
        reads: reads_nulls,
        rows: |survey, _| Ok(type_properties(&survey.census.nodes, true)),
    },
    Report {
        name: "db.schema.relTypeProperties",
        description: "The properties of the relationships of each type.",
        takes_config: false,
        columns: &[
            ("relType", C::String),
            ("propertyName", C::String),
            ("propertyTypes", C::Strings),
            ("mandatory", C::Boolean),
        ],
        reads: reads_nulls,
        rows: |survey, _| Ok(type_properties(&survey.census.relationships, false)),
    },
    Report {
        name: "db.schema.visualization",
        description: "A node for each label, and a relationship for each type between two labels.",
        takes_config: false,
        columns: &[("nodes", C::Nodes), ("relationships", C::Relationships)],
        reads: |_| Reads::Census(Depth::Names),
        rows: visualization,
    },
    Report {
        name: "dbms.components",
        description: "The release of Neo4j that this engine answers as.",
        takes_config: false,
        columns: &[("name", C::String), ("versions", C::Strings), ("edition", C::String)],
        reads: |_| Reads::Nothing,
        rows: |_, _| Ok(vec![row!["Neo4j Kernel", vec![NEO4J_VERSION], "community"]]),
    },
];

fn reads_nulls(yields: &dyn Fn(&str) -> bool) -> Reads {
    Reads::Census(if yields("mandatory") { Depth::Nulls } else { Depth::Names })
}

fn type_properties(groups: &[Group], lists_names: bool) -> Rows {
    let mut by_names = BTreeMap::<_, Vec<&Group>>::new();
    for group in groups {
        by_names.entry(group.names.iter().sorted().collect_vec()).or_default().push(group);
    }
    let mut rows = Rows::new();
    for (names, groups) in by_names {
        let mut start = row![names.iter().map(|name| format!(":`{}`", name.replace('`', "``"))).join("")];
        start.extend(lists_names.then(|| strings(names)));
        let keys: BTreeSet<_> = groups.iter().flat_map(|group| group.properties.keys()).collect();
        if keys.is_empty() {
            rows.push([start.clone(), row![Value::Null, Value::Null, false]].concat());
        }
        for key in keys {
            let found = groups.iter().map(|group| group.properties.get(key)).collect_vec();
            let types = found.iter().flatten().map(|property| type_name(&property.ty)).sorted().dedup().collect_vec();
            let is_mandatory = found.iter().all(|property| property.is_some_and(|property| property.is_mandatory));
            rows.push([start.clone(), row![key.as_str(), types, is_mandatory]].concat());
        }
    }
    rows
}

#[recursive::recursive]
fn type_name(ty: &Type) -> String {
    match ty {
        Type::Integer => "Long".to_owned(),
        Type::Float => "Double".to_owned(),
        Type::Bytes => "ByteArray".to_owned(),
        Type::List(item) => type_name(item) + "Array",
        Type::Map(_) => "Map".to_owned(),
        other => other.to_string(),
    }
}

fn visualization(survey: &Survey, _: &Value) -> Result<Rows> {
    let of_label = |label: &str, _| {
        let constraints = Vec::from_iter(survey.key_of(label).map(|key| format!("{} IS UNIQUE", key.signature())));
        // Neo4j lists only the indexes here that no constraint owns, and none for searches.
        entries! { "name": label, "indexes": Value::List(Vec::new()), "constraints": constraints }
    };
    Ok(schema_graph(&survey.census, of_label, |name, _| entries! { "name": name }))
}

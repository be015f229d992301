//! Nodes and relationships as the arguments of `point()` and of APOC's functions, and the functions that are lacking.
//!
//! An element travels as an id, and a function cannot read the graph. So the binder reads what the function needs.

use datafusion_cypher_udfs::{CypherError, Function, Type, Value};
use itertools::Itertools;

use super::{Shared, item_type};
use crate::bind::binder::Binder;
use crate::bind::{Result, errors};
use crate::plan::{Expr, ExprKind};

/// What a function needs of the elements in an argument.
enum Needs {
    /// Their properties, as a map.
    Properties,
    /// Those of each item of a list.
    PropertiesOfItems,
    /// Each item of a list, with the properties that the next argument names.
    ItemsWithProperties,
    /// Their ids, labels and properties, at any depth.
    Records,
}

fn needs(function: &str, position: usize) -> Option<Needs> {
    let name = if function == "point" { function } else { function.strip_prefix("apoc.")? };
    Some(match (name, position) {
        ("convert.toJson", 0) => Needs::Records,
        ("map.mergeList", 0) => Needs::PropertiesOfItems,
        ("coll.sortNodes" | "coll.sortMaps" | "coll.sortMulti" | "map.groupBy" | "map.groupByMulti", 0) => {
            Needs::ItemsWithProperties
        }
        ("point" | "convert.toMap" | "convert.toSortedJsonMap", 0) | ("map.merge", 1) => Needs::Properties,
        (_, 0) if name.starts_with("convert.getJson") => Needs::Properties,
        (_, 0) if name.starts_with("map.") && !name.starts_with("map.from") => Needs::Properties,
        _ => return None,
    })
}

impl Binder<'_> {
    /// The arguments, with what `function` needs in place of the elements in them.
    pub fn read_elements(&mut self, function: &Function, mut arguments: Vec<Expr>) -> Result<Vec<Expr>> {
        for position in 0..arguments.len() {
            let Some(needs) = needs(function.name(), position) else { continue };
            let mut argument = arguments[position].take();
            let has_elements =
                self.may_be_element(&item_type(&argument)) && matches!(argument.ty, Type::List(_) | Type::Any);
            argument = match needs {
                Needs::Properties => self.properties_if_element(argument)?,
                Needs::PropertiesOfItems if has_elements => {
                    let list = self.as_list(argument)?;
                    self.map_items(list, Self::properties_if_element)?
                }
                Needs::ItemsWithProperties if has_elements => {
                    let sorts = function.name().starts_with("apoc.coll.");
                    let keys = arguments.get(position + 1).and_then(|keys| literal_keys(keys, sorts));
                    let list = self.as_list(argument)?;
                    self.map_items(list, |binder, item| binder.with_properties(item, keys))?
                }
                _ => argument,
            };
            if matches!(needs, Needs::Records) || function.name() == "apoc.convert.toSortedJsonMap" {
                argument = self.with_records(argument)?;
            }
            arguments[position] = argument;
        }
        Ok(arguments)
    }

    fn may_be_element(&self, ty: &Type) -> bool {
        matches!(ty, Type::Node(_) | Type::Relationship(_)) || (*ty == Type::Any && !self.widened.is_empty())
    }

    fn properties_if_element(&mut self, value: Expr) -> Result<Expr> {
        match value.ty {
            Type::Node(_) | Type::Relationship(_) => self.as_map(value),
            _ => self.dispatch(value, &Self::as_map, &|_, other| Ok(other)),
        }
    }

    fn with_records(&mut self, value: Expr) -> Result<Expr> {
        if !value.ty.holds_elements() && (!value.ty.holds_any() || self.widened.is_empty()) {
            return Ok(value);
        }
        let mut shared = Shared::default();
        let value = self.share(value, &mut shared);
        let records = self.records(value)?;
        self.finish_sharing(shared, records)
    }

    /// Where the query's text names the properties, only those are read.
    fn with_properties(&mut self, item: Expr, keys: Option<Vec<String>>) -> Result<Expr> {
        let properties = match keys {
            Some(keys) => {
                let entries = keys.into_iter().map(|key| Ok((key.clone(), self.property(item.clone(), &key)?)));
                let entries = entries.collect::<Result<_>>()?;
                self.map(entries)?
            }
            None => self.properties_if_element(item.clone())?,
        };
        self.call(Function::Map(Function::ELEMENT_WITH_PROPERTIES.map(str::to_owned).into()), vec![item, properties])
    }
}

/// The names in a literal string or list of strings, without the `^` that asks for ascending order.
fn literal_keys(argument: &Expr, sorts: bool) -> Option<Vec<String>> {
    let key = |value: &Value| match value {
        Value::String(key) => Some(key.strip_prefix('^').filter(|_| sorts).unwrap_or(key).to_owned()),
        _ => None,
    };
    match &argument.kind {
        ExprKind::Literal(Value::List(keys)) => keys.iter().map(key).collect(),
        ExprKind::Literal(value) => key(value).map(|key| vec![key]),
        _ => None,
    }
}

/// The starts of the names of APOC's functions that Cypher itself can stand in for, and how.
const COUNTERPARTS: [(&str, &str); 9] = [
    ("apoc.node.degree", "COUNT { (n)--() }"),
    ("apoc.node.relationship", "EXISTS { (n)-[:TYPE]-() }, or type(r) in a pattern comprehension"),
    ("apoc.nodes.connected", "EXISTS { (a)--(b) }"),
    ("apoc.node.labels", "labels(n)"),
    ("apoc.label.exists", "n:Label"),
    ("apoc.rel.type", "type(r)"),
    ("apoc.agg.", "collect() and a list function, or percentileCont()"),
    ("apoc.cypher.", "a CALL { } or COLLECT { } subquery"),
    ("apoc.math.", "Cypher's own functions, such as round(x, digits)"),
];

/// The error for an unknown function of APOC, and for those of Neo4j that are about its databases.
pub(super) fn lacking(name: &str) -> Option<CypherError> {
    let lower = name.to_ascii_lowercase();
    let about_databases = ["graph.names", "graph.propertiesbyname", "graph.byname", "graph.byelementid"];
    if about_databases.contains(&lower.as_str()) || lower == "db.namefromelementid" {
        return Some(errors::unsupported(format!("There is one graph and no database, so {name}()")));
    }
    let (namespace, own) = lower.rsplit_once('.').filter(|_| lower.starts_with("apoc."))?;
    let siblings = Function::names().filter_map(|known| known.strip_prefix(namespace)?.strip_prefix('.'));
    let siblings = siblings.sorted().collect_vec();
    let hint = match (
        COUNTERPARTS.iter().find(|(start, _)| lower.starts_with(start)),
        crate::suggest::nearest(own, siblings.iter()),
    ) {
        (Some((_, counterpart)), _) => format!("Use {counterpart}"),
        (None, Some(nearest)) => format!("Did you mean `{namespace}.{nearest}`?"),
        (None, None) if siblings.is_empty() => {
            "Most of apoc.coll, apoc.convert, apoc.date, apoc.map and apoc.text is supported".to_owned()
        }
        (None, None) => format!("{namespace} has {}", siblings.join(", ")),
    };
    Some(errors::syntax("UnknownFunction", format!("The APOC function `{name}` is not supported. {hint}")))
}

//! The nodes and relationships that stand for labels and types. No table has them, so they are records from the start.

use std::collections::BTreeMap;

use datafusion_cypher_parser::ast;
use datafusion_cypher_udfs::{Function, Node, Relationship, Type, Value};

use super::census::{Census, links, totals};
use super::{Rows, row};
use crate::bind::binder::Binder;
use crate::bind::{Result, errors};
use crate::plan::{Access, Expr};

/// They read real elements, virtual ones and maps alike.
pub(in crate::bind) const ANY_FUNCTIONS: [&str; 2] = ["apoc.any.property", "apoc.any.properties"];

type Properties = BTreeMap<String, Value>;

pub(in crate::bind) fn is_virtual(element: &Expr) -> bool {
    matches!(element.ty, Type::NodeRecord(_) | Type::RelationshipRecord(_))
}

impl Binder<'_> {
    /// `None` if the function is none of [`ANY_FUNCTIONS`].
    pub fn any_function(&mut self, name: &str, arguments: &[ast::Expr]) -> Result<Option<Expr>> {
        let [property, properties] = ANY_FUNCTIONS.map(|known| known.eq_ignore_ascii_case(name));
        match arguments {
            [subject, key] if property => {
                let (subject, key) = (self.expr(subject)?, self.expr(key)?);
                self.index(subject, key).map(Some)
            }
            [subject] if properties => self.expr(subject).and_then(|subject| self.as_map(subject)).map(Some),
            _ if property || properties => {
                Err(errors::argument_count(name, 1 + usize::from(property), arguments.len()))
            }
            _ => Ok(None),
        }
    }

    pub fn virtual_access(&mut self, access: &Access, element: Expr) -> Result<Expr> {
        let member = match (access, &element.ty) {
            (Access::ElementId, _) => "id",
            (Access::Labels, Type::NodeRecord(_)) => "labels",
            (Access::Type, Type::RelationshipRecord(_)) => "type",
            (Access::Labels, ty) => return Err(errors::wrong_type("a node", ty)),
            (_, ty @ Type::NodeRecord(_)) => return Err(errors::wrong_type("a relationship", ty)),
            _ => return Err(errors::unsupported("Reading the ends of a virtual relationship")),
        };
        self.call(Function::Member(member.to_owned()), vec![element])
    }
}

/// One row of a node for each label, and a relationship for each type between two labels.
///
/// `of_label` gets a label and its number of nodes. `of_type` gets a type, its number of relationships, and the numbers
/// of those that leave the first label and that enter the second.
pub(super) fn schema_graph(
    census: &Census,
    of_label: impl Fn(&str, i64) -> Properties,
    of_type: impl Fn(&str, [i64; 3]) -> Properties,
) -> Rows {
    let (labels, types) = (totals(&census.nodes), totals(&census.relationships));
    let [leaving, entering] = [true, false].map(|outgoing| links(&census.relationships, outgoing));
    // As in Neo4j, the ids of virtual elements are negative numbers.
    let mut ids = (1_u64..).map(|number| format!("-{number}"));
    let nodes: BTreeMap<_, _> = (labels.iter().zip(&mut ids))
        .map(|((&label, total), id)| {
            (label, Node { id, labels: vec![label.clone()], properties: of_label(label, total.count) })
        })
        .collect();
    let triples = leaving.iter().flat_map(|(&(from, name), link)| link.others.iter().map(move |&to| (from, name, to)));
    let relationships = triples.zip(ids).filter_map(|((from, name, to), id)| {
        let counts = [types[name].count, leaving[&(from, name)].count, entering[&(to, name)].count];
        let (start, end) = (nodes.get(from)?.id.clone(), nodes.get(to)?.id.clone());
        Some(Relationship { id, rel_type: name.clone(), start, end, properties: of_type(name, counts) })
    });
    let relationships: Vec<_> = relationships.collect();
    vec![row![nodes.into_values().collect::<Vec<_>>(), relationships]]
}

//! A path pattern without its parentheses: nodes, with one connection between each two.

use std::ops::Range;

use datafusion_cypher_parser::ast::{self, NodePattern, PatternElement, RelationshipPattern, Repetition, Spanned};

use crate::bind::Result;
use crate::bind::errors::{self, At};

#[derive(Default)]
pub(super) struct Outline<'q> {
    /// The node patterns that touch, and so describe one node. Beside a group there may be none.
    pub first: Vec<&'q NodePattern>,
    /// Each connection with the node to its right.
    pub connections: Vec<(Connection<'q>, Vec<&'q NodePattern>)>,
    /// The `WHERE` of each group that does not repeat.
    pub filters: Vec<&'q ast::Expr>,
    /// The path variables inside parentheses, each with its connections.
    pub subpaths: Vec<(&'q ast::Name, Range<usize>)>,
}

/// One relationship, which may repeat, or a quantified group.
#[derive(Clone, Copy)]
pub(super) struct Connection<'q> {
    /// Of a `body`, the first.
    pub relationship: &'q Spanned<RelationshipPattern>,
    /// It counts relationships, not the repetitions of a `body`.
    pub repetition: Option<Repetition>,
    /// In a quantified group of one relationship: the nodes to the left and right of each repetition.
    pub ends: Option<[&'q NodePattern; 2]>,
    /// In a quantified group: its `WHERE`.
    pub filter: Option<&'q ast::Expr>,
    /// In any other quantified group: what repeats.
    pub body: Option<&'q ast::PathPattern>,
}

impl<'q> Outline<'q> {
    pub fn of(path: &'q ast::Path) -> Result<Self> {
        let mut outline = Self::default();
        outline.extend(path)?;
        Ok(outline)
    }

    /// The variables of its nodes and relationships.
    pub fn names(&self) -> impl Iterator<Item = &'q ast::Name> {
        let nodes = self.first.iter().chain(self.connections.iter().flat_map(|(_, right)| right));
        let relationships = self.connections.iter().map(|(connection, _)| &connection.relationship.node.variable);
        nodes.copied().map(|node| &node.variable).chain(relationships).flatten()
    }

    #[recursive::recursive]
    fn extend(&mut self, path: &'q ast::Path) -> Result<()> {
        for element in &path.elements {
            match element {
                PatternElement::Node(node) => {
                    self.connections.last_mut().map_or(&mut self.first, |(_, right)| right).push(node)
                }
                PatternElement::Relationship(relationship) => {
                    let repetition = relationship.length.or(relationship.quantifier);
                    let connection = Connection { relationship, repetition, ends: None, filter: None, body: None };
                    self.connections.push((connection, Vec::new()));
                }
                PatternElement::Group(group) => self.group(group).at(&group.span)?,
            }
        }
        Ok(())
    }

    fn group(&mut self, group: &'q ast::GroupPattern) -> Result<()> {
        if group.path.selector.is_some() {
            return Err(invalid("A path selector belongs in front of a whole path pattern, not inside parentheses"));
        }
        if let Some(repetition) = group.quantifier {
            self.connections.push((repeated(group, repetition)?, Vec::new()));
            return Ok(());
        }
        let first = self.connections.len();
        self.extend(&group.path)?;
        self.filters.extend(group.filter.as_deref());
        self.subpaths.extend(group.path.variable.as_ref().map(|name| (name, first..self.connections.len())));
        Ok(())
    }
}

fn repeated(group: &ast::GroupPattern, Repetition { min, max }: Repetition) -> Result<Connection<'_>> {
    use PatternElement::{Node, Relationship};
    let inside = Outline::of(&group.path)?;
    if group.path.variable.is_some() || !inside.subpaths.is_empty() {
        return Err(errors::unsupported("A path variable inside a quantified group"));
    }
    if inside.connections.iter().any(|(connection, _)| connection.repetition.is_some()) {
        return Err(invalid("A quantified group cannot hold another quantifier, or a hop range"));
    }
    let Some((Connection { relationship, .. }, _)) = inside.connections.first() else {
        return Err(invalid("A quantified group needs at least one relationship"));
    };
    let ends = match group.path.elements.as_slice() {
        [Node(left), Relationship(_), Node(right)] if left.variable.is_none() || left.variable != right.variable => {
            Some([&left.node, &right.node])
        }
        _ => None,
    };
    let hops = |repetitions: u64| repetitions.saturating_mul(inside.connections.len() as u64);
    Ok(Connection {
        relationship,
        repetition: Some(Repetition { min: hops(min), max: max.map(hops) }),
        ends,
        filter: group.filter.as_deref(),
        body: ends.is_none().then_some(&group.path),
    })
}

fn invalid(message: &str) -> datafusion_cypher_udfs::CypherError {
    errors::syntax("InvalidPathPattern", message)
}

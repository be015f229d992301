//! A path pattern without its parentheses: nodes, with one connection between each two.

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
}

/// One relationship, which may repeat.
#[derive(Clone, Copy)]
pub(super) struct Connection<'q> {
    pub relationship: &'q Spanned<RelationshipPattern>,
    pub repetition: Option<Repetition>,
    /// In a quantified group: the nodes to the left and right of each repetition.
    pub ends: Option<[&'q NodePattern; 2]>,
    /// In a quantified group: its `WHERE`.
    pub filter: Option<&'q ast::Expr>,
}

impl<'q> Outline<'q> {
    pub fn of(path: &'q ast::Path) -> Result<Self> {
        let mut outline = Self::default();
        outline.extend(path)?;
        Ok(outline)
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
                    self.connections
                        .push((Connection { relationship, repetition, ends: None, filter: None }, Vec::new()));
                }
                PatternElement::Group(group) => self.group(group).at(&group.span)?,
            }
        }
        Ok(())
    }

    fn group(&mut self, group: &'q ast::GroupPattern) -> Result<()> {
        use PatternElement::{Node, Relationship};
        if group.path.variable.is_some() || group.path.selector.is_some() {
            return Err(errors::unsupported("A path variable or selector inside parentheses"));
        }
        let filter = group.filter.as_deref();
        match (group.quantifier, group.path.elements.as_slice()) {
            (None, _) => {
                self.filters.extend(filter);
                self.extend(&group.path)
            }
            (repetition, [Node(left), Relationship(relationship), Node(right)])
                if relationship.length.is_none() && relationship.quantifier.is_none() =>
            {
                let connection = Connection { relationship, repetition, ends: Some([&left.node, &right.node]), filter };
                self.connections.push((connection, Vec::new()));
                Ok(())
            }
            _ => Err(errors::unsupported("Repeating anything but a single relationship between two nodes")),
        }
    }
}

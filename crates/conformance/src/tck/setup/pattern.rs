//! The patterns of `CREATE` and `MATCH` in a set-up query.

use anyhow::{Context, Result, bail, ensure};
use datafusion_cypher::Value;
use datafusion_cypher_parser::ast::{Direction, Expr, LabelExpr, Name, NodePattern, PathPattern, PatternElement};
use datafusion_cypher_udfs::ElementId;
use itertools::Itertools;

use super::{Interpreter, Properties, Row, SetupNode, SetupRelationship};

impl Interpreter<'_> {
    pub(super) fn create(&mut self, pattern: &PathPattern, row: &mut Row) -> Result<()> {
        let mut nodes = Vec::new();
        for element in &pattern.elements {
            match element {
                PatternElement::Node(node) => nodes.push(self.find_or_create(node, row)?),
                PatternElement::Relationship(_) => {}
                PatternElement::Group(_) => bail!("cannot create `{pattern}`"),
            }
        }
        let relationships = pattern.elements.iter().filter_map(|element| match element {
            PatternElement::Relationship(relationship) => Some(relationship),
            _ => None,
        });
        for (relationship, (left, right)) in relationships.zip(nodes.into_iter().tuple_windows()) {
            let (source, target) =
                if relationship.direction == Direction::Left { (right, left) } else { (left, right) };
            let rel_type = names(relationship.types.as_ref())?.pop().context("a relationship has no type")?;
            let properties = self.properties(relationship.properties.as_deref(), row)?;
            bind(row, &relationship.variable, relationship_id(self.graph.relationships.len()));
            self.graph.relationships.push(Some(SetupRelationship { rel_type, source, target, properties }));
        }
        Ok(())
    }

    fn find_or_create(&mut self, pattern: &NodePattern, row: &mut Row) -> Result<usize> {
        if let Some(Value::NodeId(ElementId::Row(id))) = pattern.variable.as_ref().and_then(|name| row.get(&name.node))
        {
            return Ok(*id as usize);
        }
        let (position, labels) = (self.graph.nodes.len(), names(pattern.labels.as_ref())?);
        self.graph.nodes.push(SetupNode { labels, properties: self.properties(pattern.properties.as_deref(), row)? });
        bind(row, &pattern.variable, node_id(position));
        Ok(position)
    }

    /// Matches one node, or one relationship that points to the right.
    pub(super) fn matches(&self, pattern: &PathPattern, row: &Row) -> Result<Vec<Row>> {
        let mut found = Vec::new();
        match pattern.elements.as_slice() {
            [PatternElement::Node(node)] => {
                for position in 0..self.graph.nodes.len() {
                    let mut row = row.clone();
                    found.extend(self.match_node(node, position, &mut row)?.then_some(row));
                }
            }
            [PatternElement::Node(left), PatternElement::Relationship(hop), PatternElement::Node(right)] => {
                let is_plain = hop.types.is_none() && hop.properties.is_none() && hop.length.is_none();
                ensure!(is_plain && hop.direction == Direction::Right, "cannot match `{pattern}`");
                for (position, relationship) in self.graph.relationships.iter().enumerate() {
                    let (Some(relationship), mut row) = (relationship, row.clone()) else { continue };
                    let fits = self.match_node(left, relationship.source, &mut row)?
                        && bind(&mut row, &hop.variable, relationship_id(position))
                        && self.match_node(right, relationship.target, &mut row)?;
                    found.extend(fits.then_some(row));
                }
            }
            _ => bail!("cannot match `{pattern}`"),
        }
        Ok(found)
    }

    fn match_node(&self, pattern: &NodePattern, position: usize, row: &mut Row) -> Result<bool> {
        let node = &self.graph.nodes[position];
        let properties = self.properties(pattern.properties.as_deref(), row)?;
        Ok(names(pattern.labels.as_ref())?.iter().all(|label| node.labels.contains(label))
            && properties.iter().all(|(key, value)| node.properties.get(key) == Some(value))
            && bind(row, &pattern.variable, node_id(position)))
    }

    fn properties(&self, map: Option<&Expr>, row: &Row) -> Result<Properties> {
        let Some(map) = map else { return Ok(Properties::new()) };
        let Value::Map(entries) = self.evaluate(map, row)? else { bail!("`{map}` is not a map") };
        Ok(entries.into_iter().filter(|(_, value)| !value.is_null()).collect())
    }
}

/// The names in `:A:B`, sorted.
pub(super) fn names(labels: Option<&LabelExpr>) -> Result<Vec<String>> {
    match labels {
        None => Ok(Vec::new()),
        Some(LabelExpr::Name(name)) => Ok(vec![name.node.clone()]),
        Some(LabelExpr::And(parts)) => {
            let all: Vec<String> = parts.iter().map(|part| names(Some(part))).flatten_ok().try_collect()?;
            Ok(all.into_iter().sorted().dedup().collect())
        }
        Some(_) => bail!("cannot interpret a label expression"),
    }
}

/// False if the variable has another value already.
fn bind(row: &mut Row, variable: &Option<Name>, value: Value) -> bool {
    variable.as_ref().is_none_or(|name| *row.entry(name.node.clone()).or_insert_with(|| value.clone()) == value)
}

fn node_id(position: usize) -> Value {
    Value::NodeId(ElementId::Row(position as u64))
}

fn relationship_id(position: usize) -> Value {
    Value::RelationshipId(ElementId::Row(position as u64))
}

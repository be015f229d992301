//! The variables of a pattern, and the tables that its labels and types allow.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use datafusion_cypher_parser::ast::{self, Direction, LabelExpr, NodePattern, Repetition, Selector};
use datafusion_cypher_udfs::{CypherError, Type};

use super::group::DraftBody;
use super::outline::{Connection, Outline};
use crate::bind::binder::{Binder, Binding};
use crate::bind::catalog::Coverage;
use crate::bind::errors::{self, At};
use crate::bind::expr::ElementKind;
use crate::bind::{Result, limits};
use crate::plan::{Expr, PatternNode, Route, Step, Var};

/// A pattern whose variables have no types yet, so that nothing in it can be bound as an expression.
#[derive(Default)]
pub(super) struct Draft<'q> {
    pub nodes: Vec<DraftNode<'q>>,
    pub hops: Vec<DraftHop<'q>>,
    pub paths: Vec<DraftPath<'q>>,
    /// The conditions of groups that do not repeat.
    pub filters: Vec<&'q ast::Expr>,
    /// Steps that come before the match.
    pub casts: Vec<Step>,
    /// `REPEATABLE ELEMENTS`
    pub repeatable: bool,
    positions: HashMap<Var, usize>,
    relationship_names: HashSet<&'q str>,
}

pub(super) struct DraftNode<'q> {
    pub var: Var,
    pub is_new: bool,
    /// It lies between the ends of a path with a selector, whose search alone finds it.
    pub is_inner: bool,
    pub tables: BTreeSet<u32>,
    pub labels: Vec<&'q LabelExpr>,
    pub patterns: Vec<&'q NodePattern>,
    /// Other variables that it touches, and so equals.
    pub same_as: Vec<Expr>,
}

pub(super) struct DraftHop<'q> {
    pub var: Var,
    /// Positions in [`Draft::nodes`].
    pub left: usize,
    pub right: usize,
    pub routes: Vec<Route>,
    pub connection: Connection<'q>,
    /// What its name already stood for.
    pub same_as: Option<Expr>,
    /// In a quantified group: the lists of the nodes to the left and right.
    pub end_lists: [Option<Var>; 2],
    pub body: Option<DraftBody<'q>>,
}

pub(super) struct DraftPath<'q> {
    pub source: &'q ast::PathPattern,
    /// It has one if it has a name or a selector.
    pub var: Option<Var>,
    /// A path without a relationship has none, since there is nothing to choose from.
    pub selector: Option<Selector>,
    pub start: usize,
    pub hops: Range<usize>,
    /// The path variables inside parentheses.
    pub subpaths: Vec<DraftSubpath<'q>>,
}

pub(super) struct DraftSubpath<'q> {
    pub name: &'q str,
    pub var: Var,
    pub start: usize,
    pub hops: Range<usize>,
}

impl DraftNode<'_> {
    pub fn pattern_node(&self) -> PatternNode {
        PatternNode { var: self.var, tables: self.tables.iter().copied().collect() }
    }
}

impl Draft<'_> {
    pub fn position(&self, var: Var) -> Option<usize> {
        self.positions.get(&var).copied()
    }
}

impl Binder<'_> {
    /// Brings the patterns' new names into scope.
    pub(super) fn draft<'q>(&mut self, patterns: &'q [ast::PathPattern], repeatable: bool) -> Result<Draft<'q>> {
        let mut draft = Draft { repeatable, ..Draft::default() };
        for pattern in patterns {
            self.draft_path(pattern, &mut draft).at(&pattern.span)?;
        }
        Ok(draft)
    }

    fn draft_path<'q>(&mut self, source: &'q ast::PathPattern, draft: &mut Draft<'q>) -> Result<()> {
        let mut outline = Outline::of(source)?;
        if let Some(selector) = source.selector {
            prefer_one_range(selector, &mut outline)?;
        }
        let first_hop = draft.hops.len();
        limits::check(
            first_hop + outline.connections.len(),
            limits::PATTERN_RELATIONSHIPS,
            "relationships in a pattern",
        )?;
        let (first_node, length) = (draft.nodes.len(), outline.connections.len());
        let selector = source.selector.filter(|_| length > 0);
        let start = self.draft_node(&outline.first, false, draft)?;
        let mut stops = vec![start];
        for (position, (connection, node)) in outline.connections.iter().enumerate() {
            let mut hop = self.draft_hop(*connection, stops[position], draft).at(&connection.relationship.span)?;
            hop.right = self.draft_node(node, selector.is_some() && position + 1 < length, draft)?;
            stops.push(hop.right);
            draft.hops.push(hop);
        }
        refuse_shared_inner_nodes(&stops, first_node, draft)?;
        draft.filters.extend(outline.filters);

        let ty = Type::Path(self.catalog.tables([]), self.catalog.tables([]));
        let mut subpaths = Vec::new();
        for (name, hops) in outline.subpaths {
            let var = self.declare(name, ty.clone());
            self.introduce(name, var)?;
            let (start, hops) = (stops[hops.start], first_hop + hops.start..first_hop + hops.end);
            subpaths.push(DraftSubpath { name, var, start, hops });
        }
        let var = match &source.variable {
            Some(name) => {
                let var = self.declare(name, ty);
                self.introduce(name, var)?;
                Some(var)
            }
            None => selector.map(|_| self.declare("path", ty)),
        };
        draft.paths.push(DraftPath { source, var, selector, start, hops: first_hop..draft.hops.len(), subpaths });
        Ok(())
    }

    /// The position of the node that these touching patterns describe.
    fn draft_node<'q>(&mut self, patterns: &[&'q NodePattern], is_inner: bool, draft: &mut Draft<'q>) -> Result<usize> {
        let names = patterns.iter().filter_map(|pattern| pattern.variable.as_ref());
        let (known, new): (Vec<_>, Vec<_>) = names.partition(|name| self.frame.scope.contains_key(&name.node));
        let known = known.into_iter().map(|name| self.bound_node(name, draft)).collect::<Result<Vec<_>>>()?;
        // An inner node is defined by its path, so it can only be compared with another.
        let is_known_inner = |known: &Binding| draft.position(known.var).is_some_and(|at| draft.nodes[at].is_inner);
        let shared = known.iter().find(|known| !is_inner && !is_known_inner(known)).cloned();
        let is_new = shared.is_none();
        let node = shared.unwrap_or_else(|| {
            let ty = self.catalog.node_type(self.catalog.node_tables());
            let var = self.declare(new.first().map_or("node", |name| name.as_str()), ty);
            self.binding(var)
        });
        new.into_iter().for_each(|name| self.name(name, node.var));

        let position = *draft.positions.entry(node.var).or_insert(draft.nodes.len());
        if position == draft.nodes.len() {
            limits::check(position + 1, limits::PATTERN_NODES, "nodes in a pattern")?;
            let tables = match &node.ty {
                Type::Node(tables) => tables.numbers().iter().copied().collect(),
                _ => BTreeSet::new(),
            };
            let (labels, patterns, same_as) = Default::default();
            draft.nodes.push(DraftNode { var: node.var, is_new, is_inner, tables, labels, patterns, same_as });
        }
        let drafted = &mut draft.nodes[position];
        drafted.same_as.extend(known.iter().filter(|other| other.var != node.var).map(Binding::expr));
        drafted.patterns.extend(patterns);
        patterns.iter().flat_map(|pattern| &pattern.labels).for_each(|labels| self.require_labels(drafted, labels));
        self.usage.add_work(self.catalog.schema.nodes.len())?;
        Ok(position)
    }

    fn bound_node(&mut self, name: &ast::Name, draft: &mut Draft) -> Result<Binding> {
        let binding = self.look_up(name, &name.span)?.clone();
        match binding.ty {
            Type::Node(_) => Ok(binding),
            Type::Any | Type::Null => {
                let node = self.as_element(binding.expr(), ElementKind::Node)?;
                let var = self.define(name, node, &mut draft.casts);
                self.name(name, var);
                Ok(self.binding(var))
            }
            ty => Err(type_conflict(name, &ty, "a node")),
        }
    }

    pub(super) fn require_labels<'q>(&mut self, node: &mut DraftNode<'q>, labels: &'q LabelExpr) {
        self.check_labels(labels, ElementKind::Node);
        node.tables.retain(|table| self.catalog.rows_with_labels(*table, labels) != Coverage::None);
        node.labels.push(labels);
    }

    pub(super) fn require_types(&mut self, routes: &mut Vec<Route>, types: &LabelExpr) {
        self.check_labels(types, ElementKind::Relationship);
        routes.retain(|route| self.catalog.has_type(*route, types));
    }

    /// The hop's `right` is for the caller to set.
    fn draft_hop<'q>(
        &mut self,
        connection: Connection<'q>,
        left: usize,
        draft: &mut Draft<'q>,
    ) -> Result<DraftHop<'q>> {
        if let Some(path) = connection.body {
            let body = self.draft_body(path, draft.repeatable)?;
            let (var, routes) = (self.declare("relationships", self.hop_type(&[], true)), body.routes());
            let (same_as, end_lists, body) = (None, [None; 2], Some(body));
            return Ok(DraftHop { var, left, right: left, routes, connection, same_as, end_lists, body });
        }
        let name = connection.relationship.variable.as_ref();
        let repeats = connection.repetition.is_some();
        let var = self.declare(name.map_or("relationship", |name| name.as_str()), self.hop_type(&[], repeats));
        let mut routes = self.routes(connection)?;
        let mut same_as = None;
        if let Some(name) = name {
            let is_repeated = !draft.relationship_names.insert(name);
            if is_repeated && !draft.repeatable {
                let message = format!("One pattern cannot use the relationship `{}` twice", name.node);
                return Err(errors::syntax("RelationshipUniquenessViolation", message)).at(&name.span);
            }
            match self.frame.scope.get(&name.node).map(Binding::expr) {
                // Its type is not known yet.
                Some(known) if is_repeated && matches!(known.ty, Type::List(_)) == repeats => same_as = Some(known),
                Some(known) => same_as = Some(self.bound_relationships(name, known, repeats, &mut routes)?),
                None => self.name(name, var),
            }
        }
        let mut end_lists = [None; 2];
        for (list, node) in end_lists.iter_mut().zip(connection.ends.into_iter().flatten()) {
            if let Some(name) = &node.variable {
                let var = self.declare(name, Type::list(self.catalog.node_type([])));
                self.introduce(name, var)?;
                *list = Some(var);
            }
        }
        Ok(DraftHop { var, left, right: left, routes, connection, same_as, end_lists, body: None })
    }

    pub(super) fn hop_type(&self, routes: &[Route], repeats: bool) -> Type {
        let relationship = self.catalog.relationship_type(routes);
        if repeats { Type::list(relationship) } else { relationship }
    }

    fn routes(&mut self, connection: Connection) -> Result<Vec<Route>> {
        let directions: &[bool] = match connection.relationship.direction {
            Direction::Right => &[true],
            Direction::Left => &[false],
            Direction::Either => &[true, false],
        };
        let edge_sets = 0..self.catalog.schema.edge_sets.len() as u32;
        let mut routes: Vec<Route> =
            edge_sets.flat_map(|edge_set| directions.iter().map(move |&forward| Route { edge_set, forward })).collect();
        self.usage.add_work(routes.len())?;
        if let Some(types) = &connection.relationship.types {
            self.require_types(&mut routes, types);
        }
        for (side, node) in connection.ends.into_iter().flatten().enumerate() {
            let Some(labels) = &node.labels else { continue };
            self.check_labels(labels, ElementKind::Node);
            routes.retain(|route| {
                let ends = <[u32; 2]>::from(self.catalog.ends(*route));
                self.catalog.rows_with_labels(ends[side], labels) != Coverage::None
            });
        }
        Ok(routes)
    }

    /// Checks that a name stands for a relationship or a list of them, and keeps the routes of their tables.
    fn bound_relationships(
        &mut self,
        name: &ast::Name,
        known: Expr,
        list: bool,
        routes: &mut Vec<Route>,
    ) -> Result<Expr> {
        let conflict =
            || type_conflict(name, &known.ty, if list { "a list of relationships" } else { "a relationship" });
        let item = match &known.ty {
            Type::List(item) if list => item.as_ref(),
            open @ (Type::Any | Type::Null) => open,
            _ if list => return Err(conflict()),
            other => other,
        };
        let ty = match item {
            Type::Relationship(_) => item.clone(),
            Type::Any | Type::Null => self.widened_type(ElementKind::Relationship),
            _ => return Err(conflict()),
        };
        if let Type::Relationship(tables) = &ty {
            routes.retain(|route| tables.contains(self.catalog.edge_set(*route).table));
        }
        self.cast(known, &if list { Type::list(ty) } else { ty })
    }
}

/// `stops` are the nodes of one path, whose new ones start at the position `first_node`.
fn refuse_shared_inner_nodes(stops: &[usize], first_node: usize, draft: &Draft) -> Result<()> {
    for node in stops.iter().map(|stop| &draft.nodes[*stop]) {
        let mut others = node.same_as.iter().filter_map(|other| draft.position(other.as_variable()?));
        let is_of_another_path =
            |other: usize| other < first_node && !stops.contains(&other) && draft.nodes[other].is_new;
        if others.any(|other| is_of_another_path(other) && (node.is_inner || draft.nodes[other].is_inner)) {
            return Err(errors::unsupported(
                "Sharing an inner node of a path that has a selector with another path of its MATCH",
            ));
        }
    }
    Ok(())
}

/// A range has quicker searches than a fixed hop has.
fn prefer_one_range(selector: Selector, outline: &mut Outline) -> Result<()> {
    let is_function = matches!(selector, Selector::ShortestPath | Selector::AllShortestPaths);
    match outline.connections.as_mut_slice() {
        [(connection, _)] if connection.repetition.is_some() => Ok(()),
        [(connection, _)] if is_function || connection.relationship.variable.is_none() => {
            connection.repetition = Some(Repetition { min: 1, max: Some(1) });
            Ok(())
        }
        _ if is_function => {
            Err(errors::syntax("InvalidShortestPath", "A shortest path takes a pattern of exactly one relationship"))
        }
        _ => Ok(()),
    }
}

fn type_conflict(name: &ast::Name, ty: &Type, wanted: &str) -> CypherError {
    let message = format!("Variable `{}` has the type {ty}, and cannot be used as {wanted}", name.node);
    errors::syntax("VariableTypeConflict", message).with_span(name.span.clone())
}

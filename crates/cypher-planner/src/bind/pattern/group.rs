//! Quantified groups of several relationships.
//!
//! What repeats is bound as a pattern of its own, in which each name stands for one element. Outside, the group is one
//! range, and each name a list that is picked from the range's nodes or relationships.

use std::slice;

use datafusion_cypher_parser::ast;
use datafusion_cypher_udfs::{Function, Type};
use itertools::Itertools;

use super::conditions::conjuncts;
use super::draft::Draft;
use super::outline::Outline;
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::errors::{self, At};
use crate::plan::{Expr, HopRange, PatternHop, PatternNode, Route, Step, Var};

pub(super) struct DraftBody<'q> {
    draft: Draft<'q>,
    /// Each name, with what it stands for inside the group and outside.
    pub names: Vec<(&'q str, GroupVariable)>,
}

#[derive(Clone, Copy)]
pub(super) struct GroupVariable {
    pub element: Var,
    pub list: Var,
}

/// Single hops in a row: one repetition of a range, or a hop that does not repeat.
pub(super) struct Body {
    /// From left to right. A node that is named twice is here twice.
    pub nodes: Vec<PatternNode>,
    pub hops: Vec<PatternHop>,
    pub conditions: Vec<Expr>,
}

impl DraftBody<'_> {
    pub fn routes(&self) -> Vec<Route> {
        self.draft.hops.iter().flat_map(|hop| hop.routes.iter().copied()).sorted().dedup().collect()
    }
}

impl Body {
    pub fn elements(&self) -> impl Iterator<Item = Var> {
        self.nodes.iter().map(|node| node.var).chain(self.hops.iter().map(|hop| hop.var))
    }
}

impl Binder<'_> {
    /// Brings the group's names into scope, as lists.
    pub(super) fn draft_body<'q>(&mut self, path: &'q ast::PathPattern, repeatable: bool) -> Result<DraftBody<'q>> {
        let written = Outline::of(path)?.names().unique().collect_vec();
        if let Some(name) = written.iter().find(|name| self.frame.scope.contains_key(&name.node)) {
            return Err(errors::already_bound(name)).at(&name.span);
        }
        let mut draft = self.draft(slice::from_ref(path), repeatable)?;
        self.narrow(&mut draft)?;
        let mut names = Vec::new();
        for name in written {
            let element = self.look_up(name, &name.span)?.clone();
            let list = self.declare(name, Type::list(element.ty));
            self.name(name, list);
            names.push((name.as_str(), GroupVariable { element: element.var, list }));
        }
        Ok(DraftBody { draft, names })
    }

    /// Gives the body's variables their types. It has no conditions yet.
    pub(super) fn typed_body(&mut self, DraftBody { draft, .. }: &DraftBody) -> Result<Body> {
        let shape = self.shape(draft)?;
        let positions = draft.hops.iter().map(|hop| hop.left).chain(draft.hops.last().map(|hop| hop.right));
        let nodes = positions.map(|position| draft.nodes[position].pattern_node()).collect();
        Ok(Body { nodes, hops: shape.hops.into_iter().map(|hop| hop.plan).collect(), conditions: Vec::new() })
    }

    /// What each repetition must satisfy. `filter` is the group's `WHERE`.
    pub(super) fn body_conditions(&mut self, body: &DraftBody, filter: Option<&ast::Expr>) -> Result<Vec<Expr>> {
        let names = body.names.iter().map(|(name, variable)| (*name, variable.element)).collect_vec();
        self.with_names(&names, |binder| {
            let mut shape = binder.shape(&body.draft)?;
            let mut conditions = binder.inline_conditions(&body.draft, &mut shape)?;
            for condition in body.draft.filters.iter().copied().chain(filter).flat_map(conjuncts) {
                conditions.push(binder.predicate(condition)?);
            }
            Ok(conditions)
        })
    }

    /// The list of what `element` of `body` is in each repetition of `hop`.
    pub(super) fn group_list(&mut self, element: Var, body: &Body, hop: &PatternHop, range: &HopRange) -> Result<Expr> {
        let starts = self.repetition_starts(body, range)?;
        self.map_items(starts, |binder, start| binder.in_repetition(element, start, body, hop, range))
    }

    /// Whether `conditions` of `body` hold in every repetition of `hop`, as a test of a path that was found.
    pub(super) fn in_every_repetition(&mut self, conditions: Vec<Expr>, body: &Body, hop: &PatternHop) -> Result<Expr> {
        let condition = self.connect_filters(conditions)?;
        let Some(range) = &hop.range else { return Ok(condition) };
        let (start, reads) = (self.declare("position", Type::Integer), condition.free_variables());
        let mut rejected = vec![Step::Unwind(start, self.repetition_starts(body, range)?)];
        for element in body.elements().unique().filter(|element| reads.contains(element)) {
            rejected.push(Step::Define(element, self.in_repetition(element, self.var(start), body, hop, range)?));
        }
        rejected.push(Step::Filter(condition.into_is_not_true()?));
        self.call(Function::Not, vec![Expr::exists(rejected)])
    }

    /// The positions in the range at which its repetitions start.
    fn repetition_starts(&mut self, body: &Body, range: &HopRange) -> Result<Expr> {
        let function = Function::named("range").ok_or_else(|| errors::unsupported("range()"))?;
        let last = self.call(Function::Subtract, vec![self.var(range.length), Expr::literal(1_i64)])?;
        self.call(function, vec![Expr::literal(0_i64), last, Expr::literal(body.hops.len() as i64)])
    }

    fn in_repetition(
        &mut self,
        element: Var,
        start: Expr,
        body: &Body,
        hop: &PatternHop,
        range: &HopRange,
    ) -> Result<Expr> {
        let (list, offset) = match body.nodes.iter().position(|node| node.var == element) {
            Some(offset) => (range.nodes, offset),
            None => (hop.var, body.hops.iter().take_while(|hop| hop.var != element).count()),
        };
        let position = self.call(Function::Add, vec![start, Expr::literal(offset as i64)])?;
        let item = self.call(Function::Index, vec![self.var(list), position])?;
        self.cast(item, &self.var(element).ty)
    }
}

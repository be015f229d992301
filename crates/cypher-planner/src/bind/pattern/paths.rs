//! A narrowed draft as typed nodes, hops and paths.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use datafusion_cypher_parser::ast::{self, Repetition, Selector};
use datafusion_cypher_udfs::{Function, Type, Value};
use itertools::Itertools;

use super::draft::{Draft, DraftHop, DraftPath};
use super::group::{Body, GroupVariable};
use super::whole::Whole;
use crate::bind::Result;
use crate::bind::binder::{Binder, PathParts};
use crate::plan::{Expr, ExprKind, HopRange, PatternHop, PatternNode, Step, StepFilter, Var};

/// A pattern with its final types, to which conditions are being added.
pub(super) struct Shape<'q> {
    /// In the order of the draft's nodes.
    pub nodes: Vec<Expr>,
    pub hops: Vec<TypedHop>,
    pub paths: Vec<Path<'q>>,
    /// `REPEATABLE ELEMENTS`
    pub repeatable: bool,
}

pub(super) struct TypedHop {
    pub plan: PatternHop,
    /// For a range of one relationship.
    pub each_step: Option<EachStep>,
    /// For any other range.
    pub body: Option<Body>,
    pub groups: Vec<GroupVariable>,
}

pub(super) struct EachStep {
    pub left: Var,
    pub relationship: Var,
    pub right: Var,
    pub conditions: Vec<Expr>,
}

pub(super) struct Path<'q> {
    pub source: &'q ast::PathPattern,
    pub var: Option<Var>,
    pub selector: Option<Selector>,
    pub hops: Range<usize>,
    /// If it has a selector and is more than one range.
    pub whole: Option<Whole>,
    /// For a `whole`: the conditions that read just one of its inner nodes or fixed hops.
    pub local: Vec<Expr>,
    /// The path itself, and the lists of a quantified group.
    pub defines: Vec<Step>,
    /// What `defines` and the path's ranges give values to.
    pub outputs: BTreeSet<Var>,
    /// With a selector: what a path must satisfy to be chosen.
    pub conditions: Vec<Expr>,
    /// Whether a longer path may satisfy `conditions` where a shorter one does not.
    pub is_exhaustive: bool,
}

impl Binder<'_> {
    /// Gives the draft's variables and names their types.
    pub(super) fn shape<'q>(&mut self, draft: &Draft<'q>) -> Result<Shape<'q>> {
        let mut types = HashMap::new();
        let mut nodes = Vec::new();
        for node in &draft.nodes {
            let ty = self.catalog.node_type(node.tables.iter().copied());
            if node.is_new {
                self.output.variables.set_type(node.var, ty.clone());
            }
            types.insert(node.var, ty.clone());
            nodes.push(Expr { kind: ExprKind::Variable(node.var), ty });
        }
        let hops = draft.hops.iter().map(|hop| self.typed_hop(hop, draft)).collect::<Result<_>>()?;
        let mut shape = Shape { nodes, hops, paths: Vec::new(), repeatable: draft.repeatable };
        for path in &draft.paths {
            let path = self.typed_path(path, draft, &shape)?;
            shape.paths.push(path);
        }

        let outputs = shape.paths.iter().flat_map(|path| path.outputs.iter().copied());
        let declared = outputs.chain(draft.hops.iter().map(|hop| hop.var));
        types.extend(declared.map(|var| (var, self.output.variables.ty(var).clone())));
        self.usage.add_work(self.frame.scope.len())?;
        for binding in self.frame.scope.values_mut() {
            if let Some(ty) = types.get(&binding.var) {
                binding.ty = ty.clone();
            }
        }
        Ok(shape)
    }

    fn typed_hop(&mut self, hop: &DraftHop, draft: &Draft) -> Result<TypedHop> {
        let (left, right) = (&draft.nodes[hop.left], &draft.nodes[hop.right]);
        let ty = self.hop_type(&hop.routes, hop.connection.repetition.is_some());
        self.output.variables.set_type(hop.var, ty);
        let mut plan =
            PatternHop { var: hop.var, left: left.var, right: right.var, routes: hop.routes.clone(), range: None };
        let Some(Repetition { min, max }) = hop.connection.repetition else {
            return Ok(TypedHop { plan, each_step: None, body: None, groups: Vec::new() });
        };

        let catalog = self.catalog;
        let (from, to): (Vec<u32>, Vec<u32>) = hop.routes.iter().map(|route| catalog.ends(*route)).unzip();
        let passed = left.tables.iter().chain(&right.tables).chain(&from).chain(&to).copied();
        let nodes = self.declare("nodes", Type::list(catalog.node_type(passed)));
        let length = self.declare("length", Type::Integer);
        plan.range = Some(HopRange::new(min, max, nodes, length));
        if let Some(body) = &hop.body {
            let groups = body.names.iter().map(|(_, variable)| *variable).collect();
            return Ok(TypedHop { plan, each_step: None, body: Some(self.typed_body(body)?), groups });
        }
        let each_step = EachStep {
            left: self.declare("left", catalog.node_type(from)),
            relationship: self.declare("step", catalog.relationship_type(&hop.routes)),
            right: self.declare("right", catalog.node_type(to)),
            conditions: Vec::new(),
        };
        let ends = hop.end_lists.into_iter().zip([each_step.left, each_step.right]);
        let groups = ends.filter_map(|(list, element)| Some(GroupVariable { element, list: list? })).collect();
        Ok(TypedHop { plan, each_step: Some(each_step), body: None, groups })
    }

    fn typed_path<'q>(&mut self, path: &DraftPath<'q>, draft: &Draft<'q>, shape: &Shape) -> Result<Path<'q>> {
        let mut values = Vec::new();
        let is_one_range = matches!(&shape.hops[path.hops.clone()], [hop] if hop.plan.range.is_some());
        let whole = path.selector.filter(|_| !is_one_range).map(|_| self.whole(path, draft, shape, &mut values));
        let whole = whole.transpose()?;
        let mut outputs: BTreeSet<Var> = whole.iter().flat_map(|whole| whole.hop.outputs()).collect();
        for index in path.hops.clone() {
            let TypedHop { plan: hop, body, groups, .. } = &shape.hops[index];
            let Some(range) = &hop.range else { continue };
            outputs.extend([hop.var, range.nodes, range.length]);
            if let Some(body) = body {
                for group in groups {
                    values.push((group.list, self.group_list(group.element, body, hop, range)?));
                }
            }
            let [lefts, rights] = draft.hops[index].end_lists;
            if let Some(var) = lefts {
                let all_but_last = Function::Slice { from: false, to: true };
                values.push((var, self.call(all_but_last, vec![self.var(range.nodes), Expr::literal(-1_i64)])?));
            }
            if let Some(var) = rights {
                values.push((var, self.all_but_first(range.nodes)?));
            }
        }
        let subpaths = path.subpaths.iter().map(|sub| (Some(sub.name), sub.var, sub.start, sub.hops.clone()));
        let name = path.source.variable.as_ref().map(|name| name.as_str());
        for (name, var, start, hops) in subpaths.chain(path.var.map(|var| (name, var, path.start, path.hops.clone()))) {
            let parts = match &whole {
                Some(whole) if hops == path.hops => Arc::clone(&whole.parts),
                _ => Arc::new(self.path_parts(start, hops, draft, shape)?),
            };
            values.push((var, self.call(Function::Path, vec![parts.nodes.clone(), parts.relationships.clone()])?));
            if let Some(binding) = name.and_then(|name| self.frame.scope.get_mut(name)) {
                binding.parts = Some(parts);
            }
        }
        let mut defines = Vec::new();
        for (var, value) in values {
            self.output.variables.set_type(var, value.ty.clone());
            outputs.insert(var);
            defines.push(Step::Define(var, value));
        }
        let DraftPath { source, var, selector, .. } = *path;
        Ok(Path {
            source,
            var,
            selector,
            hops: path.hops.clone(),
            whole,
            local: Vec::new(),
            defines,
            outputs,
            conditions: Vec::new(),
            is_exhaustive: false,
        })
    }

    fn path_parts(&mut self, start: usize, within: Range<usize>, draft: &Draft, shape: &Shape) -> Result<PathParts> {
        let mut nodes = Concatenation::default();
        let mut relationships = Concatenation::default();
        let mut lengths = Vec::new();
        let hops = &shape.hops[within.clone()];
        if hops.first().is_none_or(|hop| hop.plan.range.is_none()) {
            nodes.items.push(shape.nodes[start].clone());
        }
        for (index, (TypedHop { plan, .. }, drafted)) in hops.iter().zip(&draft.hops[within]).enumerate() {
            let Some(range) = &plan.range else {
                nodes.items.push(shape.nodes[drafted.right].clone());
                relationships.items.push(self.var(plan.var));
                continue;
            };
            nodes.add_list(if index == 0 { self.var(range.nodes) } else { self.all_but_first(range.nodes)? })?;
            relationships.add_list(self.var(plan.var))?;
            lengths.push(self.var(range.length));
        }
        let fixed = hops.len() - lengths.len();
        if fixed > 0 {
            lengths.push(Expr::literal(fixed as i64));
        }
        let no_relationships =
            || Expr { kind: ExprKind::Literal(Value::List(Vec::new())), ty: self.hop_type(&[], true) };
        Ok(PathParts {
            nodes: nodes.finish()?.unwrap_or_else(|| Expr::literal(Value::Null)),
            relationships: relationships.finish()?.unwrap_or_else(no_relationships),
            length: sum(lengths)?.unwrap_or_else(|| Expr::literal(0_i64)),
        })
    }

    fn all_but_first(&mut self, list: Var) -> Result<Expr> {
        self.call(Function::Slice { from: true, to: false }, vec![self.var(list), Expr::literal(1_i64)])
    }

    /// The hop as the plan has it, with the conditions on each step.
    pub(super) fn finish_hop(&mut self, hop: &TypedHop) -> Result<PatternHop> {
        let mut plan = hop.plan.clone();
        if let (Some(range), Some(step)) = (&mut plan.range, &hop.each_step) {
            if range.max.is_some_and(|max| max < range.min) {
                (range.min, range.max) = (1, Some(1));
                plan.routes.clear();
            } else if !step.conditions.is_empty() {
                let predicate = self.connect_filters(step.conditions.clone())?;
                let EachStep { left, relationship, right, .. } = *step;
                range.each_step = Some(StepFilter { left, relationship, right, predicate });
            }
        }
        Ok(plan)
    }
}

impl Shape<'_> {
    /// All but those that the search of a path defines.
    pub fn pattern_nodes(&self) -> impl Iterator<Item = PatternNode> {
        self.nodes.iter().filter_map(|node| match (&node.kind, &node.ty) {
            (ExprKind::Variable(var), Type::Node(tables))
                if !self.paths.iter().any(|path| path.outputs.contains(var)) =>
            {
                Some(PatternNode { var: *var, tables: tables.numbers().to_vec() })
            }
            _ => None,
        })
    }
}

/// Lists and single items, joined in order.
#[derive(Default)]
struct Concatenation {
    lists: Vec<Expr>,
    items: Vec<Expr>,
}

impl Concatenation {
    fn add_list(&mut self, list: Expr) -> Result<()> {
        self.close_items()?;
        self.lists.push(list);
        Ok(())
    }

    fn close_items(&mut self) -> Result<()> {
        if !self.items.is_empty() {
            self.lists.push(Expr::call(Function::List, std::mem::take(&mut self.items))?);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Option<Expr>> {
        self.close_items()?;
        sum(self.lists)
    }
}

fn sum(terms: Vec<Expr>) -> Result<Option<Expr>> {
    terms.into_iter().map(Ok).tree_reduce(|a, b| Expr::call(Function::Add, vec![a?, b?])).transpose()
}

//! The conditions written inside a pattern, and the label tests that a `WHERE` adds to it.

use datafusion_cypher_parser::ast::{self, Direction, LabelExpr, LogicalOp};
use datafusion_cypher_udfs::{Function, Type};

use super::draft::{Draft, DraftHop};
use super::paths::{EachStep, Shape};
use super::shortest::Written;
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::catalog::Coverage;
use crate::bind::errors::{self, At};
use crate::plan::{Access, Expr};

/// The operands of a condition's outermost `AND`s.
pub(super) fn conjuncts(condition: &ast::Expr) -> Vec<&ast::Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![condition]);
    while let Some(condition) = pending.pop() {
        match &condition.node {
            ast::ExprKind::Logical(LogicalOp::And, operands) => pending.extend(operands.iter().rev()),
            _ => found.push(condition),
        }
    }
    found
}

/// The two halves of `variable:Labels`.
fn as_label_test(condition: &ast::Expr) -> Option<(&str, &LabelExpr)> {
    match &condition.node {
        ast::ExprKind::HasLabels(subject, labels) => match &subject.node {
            ast::ExprKind::Variable(name) => Some((name, labels)),
            _ => None,
        },
        _ => None,
    }
}

impl Binder<'_> {
    /// Makes a label test part of the pattern, if it is about one of the pattern's elements.
    pub(super) fn absorb_label_test<'q>(
        &mut self,
        condition: &'q ast::Expr,
        written: Written,
        draft: &mut Draft<'q>,
    ) -> bool {
        let Some((name, labels)) = as_label_test(condition) else { return false };
        let Some(var) = self.frame.scope.get(name).map(|binding| binding.var) else { return false };
        // After a selector, it must have no say in which path is chosen.
        let selected = draft.paths.iter().filter(|path| path.selector.is_some());
        let is_inner = draft.position(var).is_some_and(|position| draft.nodes[position].is_inner)
            || selected.flat_map(|path| &draft.hops[path.hops.clone()]).any(|hop| hop.var == var);
        if is_inner && written == Written::AfterWhere {
            return false;
        }
        if let Some(position) = draft.position(var) {
            self.require_labels(&mut draft.nodes[position], labels);
        } else if let Some(hop) =
            draft.hops.iter_mut().find(|hop| hop.var == var && hop.connection.repetition.is_none())
        {
            self.require_types(&mut hop.routes, labels);
        } else {
            return false;
        }
        true
    }

    /// Narrows the nodes in scope to the tables whose rows can have passed `filter`.
    pub fn narrow_scope(&mut self, filter: &ast::Expr) {
        let catalog = self.catalog;
        for (name, labels) in conjuncts(filter).into_iter().filter_map(as_label_test) {
            if let Some(binding) = self.frame.scope.get_mut(name)
                && let Type::Node(tables) = &binding.ty
            {
                let tables = tables.numbers().iter().copied();
                binding.ty = catalog
                    .node_type(tables.filter(|table| catalog.rows_with_labels(*table, labels) != Coverage::None));
            }
        }
    }

    /// Returns what the nodes and single hops must satisfy, and adds to each range what its steps must.
    pub(super) fn inline_conditions(&mut self, draft: &Draft, shape: &mut Shape) -> Result<Vec<Expr>> {
        let mut conditions = Vec::new();
        for (drafted, node) in draft.nodes.iter().zip(&shape.nodes) {
            for labels in &drafted.labels {
                self.label_conditions(node, labels, &mut conditions)?;
            }
            for other in &drafted.same_as {
                conditions.push(self.call(Function::Equal, vec![node.clone(), other.clone()])?);
            }
            for pattern in &drafted.patterns {
                self.element_conditions(node, &pattern.properties, &pattern.filter, &mut conditions)?;
            }
        }
        for (drafted, hop) in draft.hops.iter().zip(&mut shape.hops) {
            if let (Some(written), Some(body)) = (&drafted.body, &mut hop.body) {
                body.conditions = self.body_conditions(written, drafted.connection.filter)?;
                continue;
            }
            let relationship = drafted.connection.relationship;
            match &mut hop.each_step {
                Some(step) => step.conditions = self.step_conditions(drafted, step)?,
                None => {
                    let element = self.var(drafted.var);
                    self.element_conditions(&element, &relationship.properties, &relationship.filter, &mut conditions)?;
                }
            }
            let Some(known) = &drafted.same_as else { continue };
            let earlier_hop = known.as_variable().filter(|var| draft.hops.iter().any(|hop| hop.var == *var));
            let known = &earlier_hop.map_or_else(|| known.clone(), |var| self.var(var));
            conditions.push(self.call(Function::Equal, vec![self.var(drafted.var), known.clone()])?);
            let source = match (relationship.direction, drafted.connection.repetition) {
                (Direction::Right, None) => drafted.left,
                (Direction::Left, None) => drafted.right,
                _ => continue,
            };
            // It follows from the equality, and gives the match a place to start.
            let start = self.access(Access::StartNode, known);
            conditions.push(self.call(Function::Equal, vec![shape.nodes[source].clone(), start])?);
        }
        Ok(conditions)
    }

    /// Here the names of a range and of its group stand for single elements, not lists.
    fn step_conditions(&mut self, hop: &DraftHop, step: &EachStep) -> Result<Vec<Expr>> {
        let relationship = hop.connection.relationship;
        let ends = || hop.connection.ends.into_iter().flatten().zip([step.left, step.right]);
        let names =
            ends().map(|(node, var)| (&node.variable, var)).chain([(&relationship.variable, step.relationship)]);
        let names: Vec<_> = names.filter_map(|(name, var)| Some((name.as_ref()?.as_str(), var))).collect();
        self.with_names(&names, |binder| {
            let mut conditions = Vec::new();
            let element = binder.var(step.relationship);
            binder.element_conditions(&element, &relationship.properties, &relationship.filter, &mut conditions)?;
            for (pattern, var) in ends() {
                let node = binder.var(var);
                pattern.labels.iter().try_for_each(|labels| binder.label_conditions(&node, labels, &mut conditions))?;
                binder.element_conditions(&node, &pattern.properties, &pattern.filter, &mut conditions)?;
            }
            conditions.extend(hop.connection.filter.map(|filter| binder.predicate(filter)).transpose()?);
            Ok(conditions)
        })
    }

    /// Tests only those labels that the node's tables leave open.
    #[recursive::recursive]
    fn label_conditions(&mut self, node: &Expr, labels: &LabelExpr, conditions: &mut Vec<Expr>) -> Result<()> {
        if let LabelExpr::And(all) = labels {
            return all.iter().try_for_each(|labels| self.label_conditions(node, labels, conditions));
        }
        if let Type::Node(tables) = &node.ty
            && tables.numbers().iter().any(|table| self.catalog.rows_with_labels(*table, labels) != Coverage::All)
        {
            conditions.push(self.label_test(node, labels)?);
        }
        Ok(())
    }

    fn element_conditions(
        &mut self,
        element: &Expr,
        properties: &Option<Box<ast::Expr>>,
        filter: &Option<Box<ast::Expr>>,
        conditions: &mut Vec<Expr>,
    ) -> Result<()> {
        if let Some(properties) = properties {
            let ast::ExprKind::Map(entries) = &properties.node else {
                let message = "A parameter cannot stand for a pattern's properties. Name each one, as in {id: $map.id}";
                return Err(errors::syntax("InvalidParameterUse", message)).at(&properties.span);
            };
            for (key, value) in entries {
                let operands = vec![self.property(element.clone(), key)?, self.expr(value)?];
                conditions.push(self.call(Function::Equal, operands).at(&value.span)?);
            }
        }
        if let Some(filter) = filter {
            conditions.extend(self.element_filter(element, filter)?);
        }
        Ok(())
    }
}

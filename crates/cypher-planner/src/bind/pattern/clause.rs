//! `MATCH` and `OPTIONAL MATCH` as steps.

use std::collections::BTreeSet;

use datafusion_cypher_parser::ast::{self, pattern_calls};
use datafusion_cypher_udfs::Function;
use itertools::Itertools;

use super::conditions::conjuncts;
use super::paths::Shape;
use super::shortest::{Filters, Written};
use crate::bind::Result;
use crate::bind::binder::{Binder, PathParts};
use crate::bind::errors::{self, At};
use crate::plan::{Expr, Pattern, Step, Var};

pub(in crate::bind) struct Matched {
    pub steps: Vec<Step>,
    /// The last path that has a selector.
    pub last_selected: Option<Var>,
}

impl Binder<'_> {
    pub fn match_clause(&mut self, clause: &ast::Match, steps: &mut Vec<Step>) -> Result<()> {
        let before = clause.optional.then(|| self.frame.scope.clone());
        let mut matched = self.matching(&clause.patterns, clause.filter.as_ref())?.steps;
        let Some(before) = before else {
            steps.append(&mut matched);
            return Ok(());
        };
        steps.push(Step::Apply { steps: matched, optional: true });
        // Where nothing matched, only parts that are variables are null as their path is.
        let are_variables = |parts: &PathParts| {
            [&parts.nodes, &parts.relationships, &parts.length].iter().all(|part| part.as_variable().is_some())
        };
        for binding in self.frame.scope.values_mut() {
            binding.parts.take_if(|parts| !are_variables(parts));
        }
        self.frame.scope.extend(before);
        Ok(())
    }

    /// Brings the patterns' names into scope, and narrows those that were there.
    #[recursive::recursive]
    pub fn matching(&mut self, patterns: &[ast::PathPattern], filter: Option<&ast::Expr>) -> Result<Matched> {
        let first_var = self.next_var();
        let (repeatable, filter) = pattern_calls::match_mode(filter);
        let mut draft = self.draft(patterns, repeatable)?;
        let inline = draft.filters.iter().copied().flat_map(conjuncts).map(|condition| (condition, Written::Inline));
        let after = filter.into_iter().flat_map(conjuncts).map(|condition| (condition, Written::AfterWhere));
        let mut conditions = inline.chain(after).collect_vec();
        conditions.retain(|(condition, written)| !self.absorb_label_test(condition, *written, &mut draft));
        self.narrow(&mut draft)?;
        let mut shape = self.shape(&draft)?;

        let mut filters = Filters::default();
        for condition in self.inline_conditions(&draft, &mut shape)? {
            filters.place(condition, Written::Inline, &mut shape)?;
        }
        for (source, written) in conditions {
            if !self.add_to_each_step(source, written, &mut shape, &mut filters)? {
                filters.place(self.predicate(source)?, written, &mut shape).at(&source.span)?;
            }
        }
        self.add_automata(&mut shape, &mut filters)?;
        filter.into_iter().for_each(|filter| self.narrow_scope(filter));
        self.assemble(shape, filters, draft.casts, first_var)
    }

    /// Paths with a selector are searched one by one after the rest, whose relationships they may share.
    fn assemble(
        &mut self,
        mut shape: Shape,
        mut filters: Filters,
        mut steps: Vec<Step>,
        first_var: Var,
    ) -> Result<Matched> {
        let steps_read_the_pattern = steps_read_the_pattern(&shape, first_var)?;
        let mut pattern = Pattern { nodes: shape.pattern_nodes().collect(), hops: Vec::new() };
        let (selected, plain): (Vec<_>, Vec<_>) =
            std::mem::take(&mut shape.paths).into_iter().partition(|path| path.selector.is_some());
        for index in plain.iter().flat_map(|path| path.hops.clone()) {
            pattern.hops.push(self.finish_hop(&shape.hops[index])?);
        }
        let defines = plain.into_iter().flat_map(|path| path.defines);

        if !selected.is_empty() {
            filters.defer_errors();
        }
        let mut last_selected = None;
        match selected.as_slice() {
            // The planner may then reach every far end in one search.
            [path] if pattern.hops.is_empty() && !path.is_exhaustive && !steps_read_the_pattern => {
                last_selected = path.var;
                steps.extend(self.search(path, &shape, pattern.nodes)?);
                steps.extend(defines);
                self.filter(filters.early, &mut steps)?;
                self.filter(path.conditions.clone(), &mut steps)?;
            }
            _ => {
                steps.extend(match_steps(pattern, shape.repeatable));
                steps.extend(defines);
                self.filter(filters.early, &mut steps)?;
                for path in &selected {
                    last_selected = path.var;
                    self.search_between_ends(path, &shape, &mut steps).at(&path.source.span)?;
                }
            }
        }
        self.filter(filters.late, &mut steps)?;
        Ok(Matched { steps, last_selected })
    }

    pub(super) fn filter(&mut self, conditions: Vec<Expr>, steps: &mut Vec<Step>) -> Result<()> {
        if !conditions.is_empty() {
            steps.push(Step::Filter(self.connect(Function::And, conditions)?));
        }
        Ok(())
    }
}

/// The hops of one `Match` share no relationship, so under `REPEATABLE ELEMENTS` each gets its own.
pub(super) fn match_steps(mut pattern: Pattern, repeatable: bool) -> Vec<Step> {
    if !repeatable || pattern.hops.len() < 2 {
        return vec![Step::Match(pattern)];
    }
    // The conditions inside a range may read any fixed hop.
    let hops = std::mem::take(&mut pattern.hops).into_iter().sorted_by_key(|hop| hop.range.is_some());
    let alone = hops.map(|hop| {
        let ends = pattern.nodes.iter().filter(|node| [hop.left, hop.right].contains(&node.var));
        Step::Match(Pattern { nodes: ends.cloned().collect(), hops: vec![hop] })
    });
    [Step::Match(pattern.clone())].into_iter().chain(alone).collect()
}

/// Whether a condition on a range's steps reads a node or relationship that the same clause finds.
fn steps_read_the_pattern(shape: &Shape, first_var: Var) -> Result<bool> {
    let outputs: BTreeSet<Var> = shape.paths.iter().flat_map(|path| path.outputs.iter().copied()).collect();
    let mut reads_the_pattern = false;
    for step in shape.hops.iter().filter_map(|hop| hop.each_step.as_ref()) {
        for var in step.conditions.iter().flat_map(Expr::free_variables) {
            if outputs.contains(&var) {
                let what =
                    "Reading a path, or another repeated relationship, inside a repeated relationship of its pattern";
                return Err(errors::unsupported(what));
            }
            reads_the_pattern |= var >= first_var && ![step.left, step.relationship, step.right].contains(&var);
        }
    }
    Ok(reads_the_pattern)
}

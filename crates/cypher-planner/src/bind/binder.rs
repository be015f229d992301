//! The binder's state: scopes, variables and warnings.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::sync::Arc;

use datafusion_cypher_parser::ast::Name;
use datafusion_cypher_udfs::{Procedure, Type};

use super::Result;
use super::catalog::Catalog;
use super::errors::{self, Span};
use super::expr::{Aggregation, Widened};
use super::limits::{self, Usage};
use crate::Parameters;
use crate::plan::{Expr, ExprKind, Query, Step, Var, Variables};

pub(super) struct Binder<'a> {
    pub catalog: Catalog<'a>,
    pub parameters: &'a Parameters,
    pub procedures: &'a [Arc<Procedure>],
    pub streaming_procedures: &'a [Arc<crate::StreamingProcedure>],
    /// All of the result but its steps and columns.
    pub output: Query,
    pub frame: Frame,
    pub widened: Widened,
    /// The widest type found so far for the accumulator of the `reduce` at each place.
    pub accumulators: HashMap<Span, Type>,
    pub usage: Usage,
    next_var: Var,
}

/// What belongs to one query or subquery.
pub(super) struct Frame {
    pub scope: Scope,
    /// The outer names that no projection hides.
    pub pinned: Scope,
    /// Earlier variables belong to the outer row.
    pub first_var: Var,
    pub aggregation: Aggregation,
}

pub(super) type Scope = BTreeMap<String, Binding>;

/// What a name stands for.
#[derive(Clone)]
pub(super) struct Binding {
    pub var: Var,
    /// May name fewer tables than the variable's declaration.
    pub ty: Type,
    pub parts: Option<Arc<PathParts>>,
}

/// What a path was built from. Reading these saves building it.
pub(super) struct PathParts {
    pub nodes: Expr,
    pub relationships: Expr,
    pub length: Expr,
}

impl Binding {
    /// Whether the name, or a part of the path that it stands for, is read from `var`.
    pub fn reads(&self, var: Var) -> bool {
        let parts = self.parts.iter().flat_map(|parts| [&parts.nodes, &parts.relationships, &parts.length]);
        self.var == var || parts.flat_map(Expr::free_variables).any(|part| part == var)
    }

    pub fn expr(&self) -> Expr {
        Expr { kind: ExprKind::Variable(self.var), ty: self.ty.clone() }
    }
}

impl Frame {
    fn new(scope: Scope, pinned: Scope, first_var: Var) -> Self {
        Self { scope, pinned, first_var, aggregation: Aggregation::default() }
    }
}

impl<'a> Binder<'a> {
    pub fn new(
        catalog: Catalog<'a>,
        parameters: &'a Parameters,
        procedures: &'a [Arc<Procedure>],
        usage: Usage,
    ) -> Self {
        let output = Query {
            steps: Vec::new(),
            columns: Vec::new(),
            variables: Variables::default(),
            parameters: Vec::new(),
            literal_parameters: Vec::new(),
            calls_procedures: false,
            warnings: Vec::new(),
        };
        Self {
            catalog,
            parameters,
            procedures,
            streaming_procedures: &[],
            output,
            frame: Frame::new(Scope::new(), Scope::new(), Var(0)),
            widened: Widened::default(),
            accumulators: HashMap::new(),
            usage,
            next_var: Var(0),
        }
    }

    pub fn declare(&mut self, name: &str, ty: Type) -> Var {
        let var = self.output.variables.declare(name, ty);
        self.next_var = Var(var.0 + 1);
        var
    }

    /// Every variable that is declared from now on is at least this one.
    pub fn next_var(&self) -> Var {
        self.next_var
    }

    pub fn var(&self, var: Var) -> Expr {
        self.output.variables.expr(var)
    }

    pub fn binding(&self, var: Var) -> Binding {
        Binding { var, ty: self.output.variables.ty(var).clone(), parts: None }
    }

    /// A new variable with this value.
    pub fn define(&mut self, name: &str, value: Expr, steps: &mut Vec<Step>) -> Var {
        let var = self.declare(name, value.ty.clone());
        steps.push(Step::Define(var, value));
        var
    }

    /// A variable of the current subquery that has this value and exactly its type.
    pub fn variable_for(&mut self, name: &str, value: Expr, steps: &mut Vec<Step>) -> Var {
        match value.as_variable() {
            Some(var) if var >= self.frame.first_var && *self.output.variables.ty(var) == value.ty => var,
            _ => self.define(name, value, steps),
        }
    }

    /// Makes `name` stand for `var`, whatever it meant before.
    pub fn name(&mut self, name: &str, var: Var) {
        self.frame.scope.insert(name.to_owned(), self.binding(var));
    }

    /// Brings a name into scope that must not be there yet.
    pub fn introduce(&mut self, name: &Name, var: Var) -> Result<()> {
        if self.frame.scope.contains_key(&name.node) {
            return Err(errors::already_bound(name).with_span(name.span.clone()));
        }
        self.name(name, var);
        Ok(())
    }

    pub fn look_up(&self, name: &str, span: &Span) -> Result<&Binding> {
        self.frame.scope.get(name).ok_or_else(|| {
            let hint = errors::did_you_mean(name, self.frame.scope.keys());
            errors::syntax("UndefinedVariable", format!("Variable `{name}` is not defined{hint}"))
                .with_span(span.clone())
        })
    }

    /// Binds the body of a loop: it sees these names too, and may not aggregate.
    pub fn with_names<T>(&mut self, names: &[(&str, Var)], body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let hidden: Vec<_> = names.iter().map(|(name, _)| (*name, self.frame.scope.get(*name).cloned())).collect();
        for (name, var) in names {
            self.name(name, *var);
        }
        let aggregation = mem::take(&mut self.frame.aggregation);
        let result = body(self);
        self.frame.aggregation = aggregation;
        for (name, binding) in hidden {
            match binding {
                Some(binding) => self.frame.scope.insert(name.to_owned(), binding),
                None => self.frame.scope.remove(name),
            };
        }
        result
    }

    /// Binds a subquery that starts with `scope`. Nothing that it does to names is seen outside.
    pub fn in_frame<T>(&mut self, scope: Scope, pinned: Scope, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.usage.add_work(scope.len())?;
        let outer = mem::replace(&mut self.frame, Frame::new(scope, pinned, self.next_var));
        let result = body(self);
        self.frame = outer;
        result
    }

    /// Binds a subquery that sees every name throughout.
    pub fn in_correlated_frame<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.in_frame(self.frame.scope.clone(), self.frame.scope.clone(), body)
    }

    /// `message` is only worded while there is room for it, since a suggestion searches the schema.
    pub fn warn(&mut self, message: impl FnOnce(Catalog<'a>) -> String) {
        let warnings = &mut self.output.warnings;
        if warnings.len() >= limits::WARNINGS {
            return;
        }
        let message = message(self.catalog);
        if !warnings.contains(&message) {
            warnings.push(message);
            if warnings.len() == limits::WARNINGS {
                warnings.push("Any further warnings are left out".to_owned());
            }
        }
    }
}

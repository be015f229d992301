//! `CALL` of a procedure: the built-in ones, and those of the host.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion_cypher_parser::ast::{self, ProcedureCall, Yield};
use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Procedure, Type, Value};

use super::Result;
use super::binder::Binder;
use super::catalog::Catalog;
use super::errors::{self, At};
use super::expr::item_type;
use super::graph_call::instead_of_gds;
use super::introspect::report_names;
use super::query::ResultColumns;
use super::search::SEARCHES;
use crate::plan::{Expr, ExprKind, Step, Var};

pub(super) type Listing = for<'a> fn(Catalog<'a>) -> BTreeSet<&'a str>;

/// Each built-in procedure's name, its one output, and the names that it lists.
pub(super) const BUILT_IN: [(&str, &str, Listing); 3] = [
    ("db.labels", "label", |catalog| catalog.labels().collect()),
    ("db.relationshipTypes", "relationshipType", |catalog| catalog.relationship_types().collect()),
    ("db.propertyKeys", "propertyKey", |catalog| catalog.property_keys().collect()),
];

impl Binder<'_> {
    /// A query that is nothing but a call. It returns what it yields.
    pub fn standalone_call(&mut self, call: &ProcedureCall) -> Result<(Vec<Step>, ResultColumns)> {
        let mut steps = Vec::new();
        let yielded = self.call_procedure(call, true, &mut steps)?;
        Ok((steps, yielded.into_iter().map(|(name, var)| (name, self.binding(var))).collect()))
    }

    pub fn call_in_query(&mut self, call: &ProcedureCall, steps: &mut Vec<Step>) -> Result<()> {
        self.call_procedure(call, false, steps).map(drop)
    }

    fn call_procedure(
        &mut self,
        call: &ProcedureCall,
        standalone: bool,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<(String, Var)>> {
        let mut inner = Vec::new();
        let outputs = self.procedure_rows(call, standalone, &mut inner)?;
        let yielded = match &call.yields {
            Some(Yield::Items { items, filter }) => {
                let yielded = items.iter().map(|item| self.yield_item(&call.name, item, &outputs));
                let yielded = yielded.collect::<Result<_>>()?;
                if let Some(filter) = filter {
                    inner.push(Step::Filter(self.predicate(filter)?));
                }
                yielded
            }
            _ => outputs,
        };
        if call.optional {
            steps.push(Step::Apply { steps: inner, optional: true });
        } else {
            steps.append(&mut inner);
        }
        Ok(yielded)
    }

    pub fn yield_item(
        &mut self,
        procedure: &str,
        item: &ast::YieldItem,
        outputs: &[(String, Var)],
    ) -> Result<(String, Var)> {
        let Some((_, var)) = outputs.iter().find(|(output, _)| *output == item.field.node) else {
            let hint = errors::did_you_mean(&item.field, outputs.iter().map(|(output, _)| output));
            let message = format!("{procedure} has no output `{}`{hint}", item.field.node);
            return Err(errors::syntax("UndefinedVariable", message)).at(&item.field.span);
        };
        let name = item.alias.as_ref().unwrap_or(&item.field);
        self.introduce(name, *var)?;
        Ok((name.node.clone(), *var))
    }

    /// Adds the steps that give the procedure's rows, and returns its outputs.
    fn procedure_rows(
        &mut self,
        call: &ProcedureCall,
        standalone: bool,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<(String, Var)>> {
        let name = call.name.as_str();
        if let Some(procedure) = self.procedures.iter().find(|procedure| procedure.name() == name) {
            return self.host_procedure_rows(procedure, call, standalone, steps);
        }
        let callees: Vec<_> = self.callees().collect();
        if let Some(callee) = callees.iter().find(|callee| callee.name() == name) {
            return self.graph_call_rows(callee.clone(), call, standalone, steps);
        }
        if let Some((_, kind)) = SEARCHES.into_iter().find(|(known, _)| *known == name) {
            return self.search_rows(call, kind, steps);
        }
        if let Some(outputs) = self.report_rows(call, steps)? {
            return Ok(outputs);
        }
        let Some((_, output, listing)) = BUILT_IN.iter().find(|(known, ..)| *known == name) else {
            let known = self.procedures.iter().map(|procedure| procedure.name());
            let known = known.chain(report_names().map(|known| known as &str));
            let known = known.chain(callees.iter().map(|callee| callee.name()));
            let hint = errors::did_you_mean(
                name,
                known.chain(BUILT_IN.map(|(known, ..)| known)).chain(SEARCHES.map(|(known, _)| known)),
            );
            let message = instead_of_gds(name).unwrap_or_else(|| format!("There is no procedure `{name}`{hint}"));
            return Err(CypherError::new(ErrorKind::ProcedureError, "ProcedureNotFound", message)).at(&call.name.span);
        };
        self.procedure_arguments(call, &[], standalone)?;
        let names = Value::List(listing(self.catalog).into_iter().map(Value::from).collect());
        let var = self.declare(output, Type::String);
        steps.push(Step::Unwind(var, Expr { kind: ExprKind::Literal(names), ty: Type::list(Type::String) }));
        Ok(vec![(output.to_string(), var)])
    }

    fn host_procedure_rows(
        &mut self,
        procedure: &Arc<Procedure>,
        call: &ProcedureCall,
        standalone: bool,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<(String, Var)>> {
        self.output.calls_procedures = true;
        let arguments = self.procedure_arguments(call, procedure.inputs(), standalone)?;
        let rows = self.call(Function::Procedure(procedure.clone()), arguments)?;
        if procedure.outputs().is_empty() {
            // The list of rows is never null. The filter runs the procedure, and keeps a query's rows as they are.
            let keep = if standalone { Function::IsNull } else { Function::IsNotNull };
            steps.push(Step::Filter(self.call(keep, vec![rows])?));
            return Ok(Vec::new());
        }
        let row = self.declare(procedure.name(), item_type(&rows));
        steps.push(Step::Unwind(row, rows));
        let output = |(name, _): &(String, Type)| {
            let value = self.call(Function::Field(name.clone()), vec![self.var(row)])?;
            Ok((name.clone(), self.define(name, value, steps)))
        };
        procedure.outputs().iter().map(output).collect()
    }

    fn procedure_arguments(
        &mut self,
        call: &ProcedureCall,
        inputs: &[(String, Type)],
        standalone: bool,
    ) -> Result<Vec<Expr>> {
        match &call.arguments {
            Some(arguments) if arguments.len() == inputs.len() => self.exprs(arguments),
            Some(arguments) => Err(errors::argument_count(&call.name, inputs.len(), arguments.len())),
            None if standalone || inputs.is_empty() => inputs.iter().map(|(name, _)| self.parameter(name)).collect(),
            None => {
                let message = format!("Inside a query, {} needs its arguments in parentheses", call.name.node);
                Err(errors::syntax("InvalidArgumentPassingMode", message))
            }
        }
    }
}

//! Calls by name: aggregations, functions that read the graph, and all the others.

use datafusion_cypher_parser::ast;
use datafusion_cypher_udfs::{Aggregator, Function, Type};

use super::ElementKind;
use crate::bind::binder::Binder;
use crate::bind::errors::{self, At};
use crate::bind::introspect::{ANY_FUNCTIONS, is_virtual};
use crate::bind::{Result, limits};
use crate::plan::{Access, Aggregate, Expr, Var};

/// The aggregations of the projection being bound.
#[derive(Default)]
pub(in crate::bind) struct Aggregation {
    position: Position,
    /// Each different call once.
    pub calls: Vec<(Var, Aggregate)>,
    /// How many calls have been written.
    pub uses: usize,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Position {
    #[default]
    Forbidden,
    Allowed,
    InArgument,
}

impl Aggregation {
    pub fn allowing(calls: Vec<(Var, Aggregate)>) -> Self {
        Self { position: Position::Allowed, calls, uses: 0 }
    }
}

/// A function of one argument that the binder builds itself.
#[derive(Clone)]
enum GraphFunction {
    Exists,
    Id,
    Keys,
    Properties,
    Read(ElementKind, Access),
}

const GRAPH_FUNCTIONS: [(&str, GraphFunction); 9] = [
    ("exists", GraphFunction::Exists),
    ("id", GraphFunction::Id),
    ("elementId", GraphFunction::Id),
    ("keys", GraphFunction::Keys),
    ("properties", GraphFunction::Properties),
    ("labels", GraphFunction::Read(ElementKind::Node, Access::Labels)),
    ("type", GraphFunction::Read(ElementKind::Relationship, Access::Type)),
    ("startNode", GraphFunction::Read(ElementKind::Relationship, Access::StartNode)),
    ("endNode", GraphFunction::Read(ElementKind::Relationship, Access::EndNode)),
];

/// For suggestions and listings only.
const AGGREGATORS: [&str; 10] =
    ["count", "sum", "avg", "min", "max", "collect", "stDev", "stDevP", "percentileCont", "percentileDisc"];

impl Binder<'_> {
    pub fn function(&mut self, name: &ast::Name, distinct: bool, arguments: &[ast::Expr]) -> Result<Expr> {
        if let Some(aggregator) = Aggregator::named(name) {
            return self.aggregate(name, aggregator, distinct, arguments);
        }
        if distinct {
            let message = format!("DISTINCT belongs in an aggregation, and {}() is not one", name.node);
            return Err(errors::syntax("InvalidAggregation", message));
        }
        if let Some((known, function)) = GRAPH_FUNCTIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            let [argument] = arguments else { return Err(errors::argument_count(known, 1, arguments.len())) };
            return self.graph_function(function, argument);
        }
        if let Some(value) = self.any_function(name, arguments)? {
            return Ok(value);
        }
        let function = built_in(name).at(&name.span)?;
        if function.name() == "rand" && self.frame.aggregation.position == Position::InArgument {
            return Err(errors::syntax("NonConstantExpression", "rand() cannot be used inside an aggregation"));
        }
        match (&function, arguments) {
            (Function::Length | Function::Nodes | Function::Relationships, [path]) => self.path_part(function, path),
            _ => {
                let arguments = self.exprs(arguments)?;
                let arguments = self.read_elements(&function, arguments)?;
                self.call(function, arguments)
            }
        }
    }

    pub fn count_rows(&mut self) -> Result<Expr> {
        self.aggregate("count", Aggregator::CountRows, false, &[])
    }

    fn aggregate(&mut self, name: &str, function: Aggregator, distinct: bool, arguments: &[ast::Expr]) -> Result<Expr> {
        match self.frame.aggregation.position {
            Position::Allowed => {}
            Position::InArgument => {
                return Err(errors::syntax("NestedAggregation", format!("{name}() is inside another aggregation")));
            }
            Position::Forbidden => {
                let message = format!("{name}() cannot aggregate here. Make it a column of a WITH or RETURN");
                return Err(errors::syntax("InvalidAggregation", message));
            }
        }
        self.frame.aggregation.position = Position::InArgument;
        let arguments = self.exprs(arguments)?;
        self.frame.aggregation.position = Position::Allowed;
        self.frame.aggregation.uses += 1;

        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        let ty = function.result_type(&types)?;
        limits::check_type(&ty)?;
        types.iter().for_each(|argument| self.widened.note(argument, &ty));
        let aggregate = Aggregate { function, arguments, distinct };
        self.usage.add_work(self.frame.aggregation.calls.len() / 16)?;
        if let Some((var, _)) = self.frame.aggregation.calls.iter().find(|(_, known)| *known == aggregate) {
            return Ok(self.var(*var));
        }
        let var = self.declare(name, ty);
        self.frame.aggregation.calls.push((var, aggregate));
        Ok(self.var(var))
    }

    fn graph_function(&mut self, function: GraphFunction, argument: &ast::Expr) -> Result<Expr> {
        if let (GraphFunction::Exists, ast::ExprKind::Pattern(_)) = (&function, &argument.node) {
            return self.predicate(argument);
        }
        let value = self.expr(argument)?;
        let result = match function {
            GraphFunction::Exists => match argument.node {
                ast::ExprKind::Property(..) | ast::ExprKind::Index(..) => self.call(Function::IsNotNull, vec![value]),
                _ => Err(errors::syntax("InvalidArgumentExpression", "exists() takes a property or a pattern")),
            },
            GraphFunction::Id if is_virtual(&value) => self.virtual_access(&Access::ElementId, value),
            GraphFunction::Read(_, access) if is_virtual(&value) => self.virtual_access(&access, value),
            GraphFunction::Id => {
                self.on_element(value, &|binder, element| Ok(binder.access(Access::ElementId, &element)))
            }
            GraphFunction::Properties => self.as_map(value),
            GraphFunction::Keys => self.as_map(value).and_then(|map| self.call(built_in("keys")?, vec![map])),
            GraphFunction::Read(kind, access) => {
                self.as_element(value, kind).map(|element| self.access(access, &element))
            }
        };
        result.at(&argument.span)
    }

    fn path_part(&mut self, function: Function, path: &ast::Expr) -> Result<Expr> {
        if let ast::ExprKind::Variable(name) = &path.node
            && let Some(parts) = &self.look_up(name, &path.span)?.parts
        {
            return Ok(match function {
                Function::Nodes => parts.nodes.clone(),
                Function::Relationships => parts.relationships.clone(),
                _ => parts.length.clone(),
            });
        }
        let mut path = self.expr(path)?;
        if path.ty == Type::Any && function != Function::Length {
            let (nodes, relationships) = self.widened.tables(self.catalog);
            path = self.cast(path, &Type::Path(nodes, relationships))?;
        }
        self.call(function, vec![path])
    }
}

/// Every name that a query can call.
pub(in crate::bind) fn function_names() -> impl Iterator<Item = &'static str> {
    Function::names().chain(GRAPH_FUNCTIONS.map(|(known, _)| known)).chain(AGGREGATORS).chain(ANY_FUNCTIONS)
}

fn built_in(name: &str) -> Result<Function> {
    Function::named(name).ok_or_else(|| {
        if let Some(error) = super::apoc::lacking(name) {
            return error;
        }
        let known = function_names();
        errors::syntax("UnknownFunction", format!("There is no function `{name}`{}", errors::did_you_mean(name, known)))
    })
}

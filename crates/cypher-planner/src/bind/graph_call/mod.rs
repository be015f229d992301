//! `CALL` of a procedure that reads the graph: its arguments, its map of options, and its outputs.
//!
//! The options that choose labels, types, a direction and a weight shape the plan, so they must be constant. All others
//! may differ from row to row.

mod choice;
mod gds;

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use datafusion_cypher_algorithms::{Algorithm, Output, Parameter, Procedure};
use datafusion_cypher_parser::ast::{self, ProcedureCall};
use datafusion_cypher_udfs::{Function, Type, Value};
use itertools::Itertools;

use super::Result;
use super::binder::Binder;
use super::errors::{self, At};
use super::expr::{ElementKind, item_type};
use crate::plan::{Callee, Expr, ExprKind, GraphCall, GraphChoice, Step, Var};
pub(super) use gds::instead_of_gds;

/// The options that choose the graph.
const GRAPH_OPTIONS: [&str; 4] = ["nodes", "relationships", "direction", "weight"];

/// The options that are not null.
type Options = BTreeMap<String, Expr>;

type Inputs = Vec<(String, Wanted)>;

/// What an argument takes.
enum Wanted {
    Node,
    Nodes,
    Value(Type),
}

impl<'a> Binder<'a> {
    /// The host's procedures come first.
    pub fn callees(&self) -> impl Iterator<Item = Callee> + use<'a> {
        let algorithms = Algorithm::ALL.iter().copied().map(Callee::Algorithm);
        self.streaming_procedures.iter().cloned().map(Callee::Host).chain(algorithms)
    }

    /// The arguments and the outputs, as `SHOW PROCEDURES` lists them.
    pub fn declarations(&self, callee: &Callee) -> [Vec<(String, String)>; 2] {
        let declared = |(name, wanted)| match wanted {
            Wanted::Value(ty) => (name, ty.to_string()),
            Wanted::Node => (name, "node".to_owned()),
            Wanted::Nodes => (name, "list<node>".to_owned()),
        };
        let has_options = !matches!(callee, Callee::Host(procedure) if !procedure.reads_graph);
        let options = has_options.then(|| ("options = {}".to_owned(), "map".to_owned()));
        let outputs =
            self.output_types(callee, &Default::default()).into_iter().map(|(name, ty)| (name, ty.to_string()));
        [signature(callee).0.into_iter().map(declared).chain(options).collect(), outputs.collect()]
    }

    pub fn graph_call_rows(
        &mut self,
        callee: Callee,
        call: &ProcedureCall,
        standalone: bool,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<(String, Var)>> {
        let (inputs, known) = signature(&callee);
        let reads_graph = !matches!(&callee, Callee::Host(procedure) if !procedure.reads_graph);
        let (mut arguments, mut options, mut span) = (Vec::new(), Options::new(), &call.name.span);
        match call.arguments.as_deref() {
            None if standalone || inputs.is_empty() => {
                for (name, wanted) in &inputs {
                    let value = self.parameter(name)?;
                    arguments.push((name.clone(), self.call_argument(name, value, wanted)?));
                }
            }
            Some(given) if given.len() == inputs.len() || reads_graph && given.len() == inputs.len() + 1 => {
                for ((name, wanted), given) in inputs.iter().zip(given) {
                    let value = self.expr(given).and_then(|value| self.call_argument(name, value, wanted));
                    arguments.push((name.clone(), value.at(&given.span)?));
                }
                if let Some(map) = given.get(inputs.len()) {
                    (options, span) = (self.call_options(&callee, map, &known).at(&map.span)?, &map.span);
                }
            }
            _ => {
                let names = inputs.iter().map(|(name, _)| name.as_str()).chain(reads_graph.then_some("[options]"));
                let message = format!("Call it as {}({})", callee.name(), names.format(", "));
                return Err(errors::syntax("InvalidNumberOfArguments", message)).at(span);
            }
        }
        for (name, wanted) in &known {
            if let Some(value) = options.remove(name) {
                arguments.push((name.clone(), self.call_argument(name, value, wanted).at(span)?));
            }
        }
        let (graph, among) =
            if reads_graph { self.choose_graph(&callee, options).at(span)? } else { Default::default() };

        let outputs = self.output_types(&callee, &graph).into_iter();
        let outputs: Vec<_> = outputs.map(|(name, ty)| (name.clone(), self.declare(&name, ty))).collect();
        if outputs.is_empty() || !outputs.iter().map(|(name, _)| name).all_unique() {
            let message = format!("{} needs at least one output, and another name for each", callee.name());
            return Err(errors::syntax("InvalidProcedure", message));
        }
        self.output.calls_procedures |= matches!(callee, Callee::Host(_));
        steps.push(Step::Call(Box::new(GraphCall { callee, graph, arguments, among, outputs: outputs.clone() })));
        Ok(outputs)
    }

    fn call_options(&mut self, callee: &Callee, map: &ast::Expr, own: &[(String, Wanted)]) -> Result<Options> {
        let map = self.expr(map)?;
        let mut options: Options = match (&map.kind, &map.ty) {
            (ExprKind::Call(Function::Map(keys), values), _) => keys.iter().cloned().zip(values.clone()).collect(),
            (ExprKind::Literal(_) | ExprKind::Parameter(_), _) => match self.known_value(&map) {
                Some(Value::Map(entries)) => {
                    entries.into_iter().map(|(key, value)| (key, Expr::literal(value))).collect()
                }
                Some(Value::Null) => Options::new(),
                _ => return Err(errors::wrong_type("a map of options", &map.ty)),
            },
            (_, Type::Map(entries)) => {
                let entry = |(key, _): &(String, Type)| {
                    Ok((key.clone(), self.call(Function::Field(key.clone()), vec![map.clone()])?))
                };
                entries.iter().map(entry).collect::<Result<_>>()?
            }
            (_, Type::Any) => {
                let message = "The keys of the options must be known before the query runs; write the map in the call";
                return Err(errors::syntax("NonConstantExpression", message));
            }
            _ => return Err(errors::wrong_type("a map of options", &map.ty)),
        };
        let known = GRAPH_OPTIONS.into_iter().chain(own.iter().map(|(name, _)| name.as_str())).collect_vec();
        if let Some(name) = options.keys().find(|name| !known.contains(&name.as_str())) {
            let hint = match gds::our_option(name).filter(|ours| known.contains(ours)) {
                Some(ours) => format!(". Did you mean `{ours}`?"),
                None => errors::did_you_mean(name, known.iter().copied()),
            };
            let message = format!("{} has no option `{name}`. It has {}{hint}", callee.name(), known.join(", "));
            return Err(errors::syntax("InvalidArgumentValue", message));
        }
        options.retain(|_, value| value.ty != Type::Null);
        Ok(options)
    }

    /// The argument `name` in the type that it takes. An `Any` is checked when the query runs.
    fn call_argument(&mut self, name: &str, value: Expr, wanted: &Wanted) -> Result<Expr> {
        let is_node = |ty: &Type| matches!(ty, Type::Node(_) | Type::Any | Type::Null);
        let wrong = |what: &dyn std::fmt::Display| Err(errors::wrong_type(format!("{what} for `{name}`"), &value.ty));
        match (wanted, &value.ty) {
            (Wanted::Node, ty) if is_node(ty) => self.as_element(value, ElementKind::Node),
            (Wanted::Node, _) => wrong(&"a node"),
            (Wanted::Nodes, Type::List(_) | Type::Any) if is_node(&item_type(&value)) => match item_type(&value) {
                Type::Node(_) => Ok(value),
                _ => self.cast(value, &Type::list(self.widened_type(ElementKind::Node))),
            },
            (Wanted::Nodes, _) => wrong(&"a list of nodes"),
            (Wanted::Value(ty), given) if datafusion_cypher_udfs::Procedure::accepts(ty, given) => self.cast(value, ty),
            (Wanted::Value(ty), _) => wrong(ty),
        }
    }

    fn output_types(&self, callee: &Callee, graph: &GraphChoice) -> Vec<(String, Type)> {
        let nodes = self.catalog.tables(graph.node_tables());
        let relationships = self.catalog.tables(graph.routes.iter().map(|route| self.catalog.edge_set(*route).table));
        let of_algorithm = |output| match output {
            Output::Value(DataType::Int64) => Type::Integer,
            Output::Value(DataType::List(_)) => Type::list(Type::Integer),
            Output::Value(_) => Type::Float,
            Output::Path => Type::Path(nodes.clone(), relationships.clone()),
            _ => Type::Node(nodes.clone()),
        };
        match callee {
            Callee::Algorithm(algorithm) => {
                algorithm.outputs().into_iter().map(|(name, output)| (name.to_owned(), of_algorithm(output))).collect()
            }
            Callee::Host(procedure) => {
                let outputs = procedure.outputs.iter().cloned();
                outputs.map(|(name, ty)| (name, ty.unwrap_or_else(|| Type::Node(nodes.clone())))).collect()
            }
        }
    }
}

/// Its arguments, and the options that are its own.
fn signature(callee: &Callee) -> (Inputs, Inputs) {
    match callee {
        Callee::Host(procedure) => {
            let inputs = procedure.inputs.iter().cloned();
            (inputs.map(|(name, ty)| (name, ty.map_or(Wanted::Node, Wanted::Value))).collect(), Vec::new())
        }
        Callee::Algorithm(algorithm) => {
            let wanted = |parameter| match parameter {
                Parameter::Node => Wanted::Node,
                Parameter::Nodes => Wanted::Nodes,
                Parameter::Integer => Wanted::Value(Type::Integer),
                Parameter::Float => Wanted::Value(Type::Float),
                _ => Wanted::Value(Type::String),
            };
            let all = algorithm.parameters().iter().map(|&(name, parameter)| (name.to_owned(), wanted(parameter)));
            all.partition(|(_, wanted)| matches!(wanted, Wanted::Node))
        }
    }
}

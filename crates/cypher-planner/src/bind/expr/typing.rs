//! Typed calls and casts, and the record of which elements may hide inside an `Any`.

use std::collections::BTreeSet;

use datafusion_cypher_udfs::{Function, Tables, Type, Value};

use crate::bind::binder::Binder;
use crate::bind::catalog::Catalog;
use crate::bind::{Result, errors, limits};
use crate::plan::{Expr, ExprKind};

/// The tables whose elements have been widened into `Any` so far.
///
/// No other element can be inside an `Any`, so plain data never pays for reading the graph.
#[derive(Default)]
pub(in crate::bind) struct Widened {
    nodes: BTreeSet<u32>,
    relationships: BTreeSet<u32>,
}

impl Widened {
    pub fn len(&self) -> usize {
        self.nodes.len() + self.relationships.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The node tables and the relationship tables.
    pub fn tables(&self, catalog: Catalog) -> (Tables, Tables) {
        (catalog.tables(self.nodes.iter().copied()), catalog.tables(self.relationships.iter().copied()))
    }

    /// Notes that a value of type `from` may end up inside one of type `to`.
    pub fn note(&mut self, from: &Type, to: &Type) {
        let is_list_of = |list: &Type, item: &Type| matches!(list, Type::List(inner) if **inner == *item);
        if to.holds_any() && from != to && !is_list_of(from, to) && !is_list_of(to, from) {
            self.add(from);
        }
    }

    fn add(&mut self, ty: &Type) {
        match ty {
            Type::Node(tables) => self.nodes.extend(tables.numbers()),
            Type::Relationship(tables) => self.relationships.extend(tables.numbers()),
            Type::Path(nodes, relationships) => {
                self.nodes.extend(nodes.numbers());
                self.relationships.extend(relationships.numbers());
            }
            Type::List(item) => self.add(item),
            Type::Map(entries) => entries.iter().for_each(|(_, ty)| self.add(ty)),
            _ => {}
        }
    }
}

impl Binder<'_> {
    pub fn call(&mut self, function: Function, arguments: Vec<Expr>) -> Result<Expr> {
        self.check_comparison(&function, &arguments);
        let keeps_types = matches!(function, Function::Map(_) | Function::Field(_));
        let call = Expr::call(function, arguments)?;
        limits::check_type(&call.ty)?;
        if let (ExprKind::Call(_, arguments), false) = (&call.kind, keeps_types) {
            arguments.iter().for_each(|argument| self.widened.note(&argument.ty, &call.ty));
        }
        Ok(call)
    }

    pub fn cast(&mut self, value: Expr, ty: &Type) -> Result<Expr> {
        match value.kind {
            _ if value.ty == *ty => Ok(value),
            ExprKind::Literal(Value::Null) => Ok(Expr { ty: ty.clone(), ..value }),
            _ => self.call(Function::Cast(ty.clone()), vec![value]),
        }
    }

    pub fn as_boolean(&mut self, value: Expr) -> Result<Expr> {
        match value.ty {
            // The empty map has no struct to be, so its type is `Any`.
            Type::Any if matches!(value.kind, ExprKind::Literal(Value::Map(_))) => {
                Err(errors::wrong_type("a boolean", "Map"))
            }
            Type::Boolean | Type::Null | Type::Any => self.cast(value, &Type::Boolean),
            _ => Err(errors::wrong_type("a boolean", &value.ty)),
        }
    }

    pub fn as_list(&mut self, value: Expr) -> Result<Expr> {
        match &value.ty {
            Type::List(_) => Ok(value),
            open @ (Type::Null | Type::Any) => {
                let ty = Type::list(open.clone());
                self.cast(value, &ty)
            }
            other => Err(errors::wrong_type("a list", other)),
        }
    }
}

/// The type of the items of what [`Binder::as_list`] gave.
pub(in crate::bind) fn item_type(list: &Expr) -> Type {
    match &list.ty {
        Type::List(item) => Type::clone(item),
        _ => Type::Any,
    }
}

//! Reading nodes and relationships: properties, labels, types and ids.

use std::collections::BTreeMap;

use datafusion_cypher_parser::ast::{self, LabelExpr, MapProjectionItem};
use datafusion_cypher_udfs::{Function, Type, Value};

use super::Shared;
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::catalog::describe;
use crate::bind::errors::{self, At};
use crate::plan::{Access, Expr, ExprKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::bind) enum ElementKind {
    Node,
    Relationship,
}

/// Builds an expression over an operand that it may clone.
type Reader<'r, 'a> = &'r dyn Fn(&mut Binder<'a>, Expr) -> Result<Expr>;

impl<'a> Binder<'a> {
    pub fn access(&self, access: Access, element: &Expr) -> Expr {
        let end = |pick: fn((u32, u32)) -> u32| match &element.ty {
            Type::Relationship(tables) => {
                self.catalog.node_type(tables.numbers().iter().map(|table| pick(self.catalog.endpoints(*table))))
            }
            _ => Type::Null,
        };
        let ty = match &access {
            Access::Property(name) => self.catalog.property_type(&element.ty, name).unwrap_or(Type::Null),
            Access::Decimal(..) => Type::Bytes,
            Access::HasLabel(_) => Type::Boolean,
            Access::Labels => Type::list(Type::String),
            Access::Type | Access::ElementId => Type::String,
            Access::DictionaryCode(_) | Access::LabelsCode => element.ty.clone(),
            Access::Presence(_) => Type::Boolean,
            Access::StartNode => end(|(source, _)| source),
            Access::EndNode => end(|(_, target)| target),
        };
        Expr::element(access, element.clone(), ty)
    }

    /// `subject.key`
    pub fn property(&mut self, subject: Expr, key: &str) -> Result<Expr> {
        let access = || Access::Property(key.to_owned());
        let field = |binder: &mut Self, subject| binder.call(Function::Field(key.to_owned()), vec![subject]);
        match &subject.ty {
            Type::Node(_) | Type::Relationship(_) => {
                self.check_property(&subject.ty, key);
                Ok(self.access(access(), &subject))
            }
            Type::Any => self.dispatch(subject, &|binder, element| Ok(binder.access(access(), &element)), &field),
            Type::Path(..) => {
                Err(errors::wrong_type(format!("a node, relationship or map before `.{key}`"), &subject.ty))
            }
            _ => field(self, subject),
        }
    }

    /// `subject[index]`
    pub fn index(&mut self, subject: Expr, index: Expr) -> Result<Expr> {
        let subject = match (&subject.ty, &index.kind) {
            (Type::Node(_) | Type::Relationship(_) | Type::Map(_), ExprKind::Literal(Value::String(key))) => {
                return self.property(subject, key);
            }
            (Type::Node(_) | Type::Relationship(_), _) => self.as_map(subject)?,
            (Type::Any, _) if index.ty != Type::Integer => {
                self.dispatch(subject, &Self::properties, &|_, other| Ok(other))?
            }
            _ => subject,
        };
        self.call(Function::Index, vec![subject, index])
    }

    /// A map as it is, and the properties of a node or relationship.
    pub fn as_map(&mut self, value: Expr) -> Result<Expr> {
        match &value.ty {
            Type::Map(_) | Type::Null => Ok(value),
            Type::Node(_) | Type::Relationship(_) => self.on_element(value, &Self::properties),
            Type::NodeRecord(_) | Type::RelationshipRecord(_) => {
                self.call(Function::Member("properties".into()), vec![value])
            }
            // Merging one map checks that it is one.
            Type::Any => {
                self.dispatch(value, &Self::properties, &|binder, map| binder.call(Function::MergeMaps, vec![map]))
            }
            other => Err(errors::wrong_type("a node, relationship or map", other)),
        }
    }

    fn properties(&mut self, element: Expr) -> Result<Expr> {
        self.usage.add_work(self.catalog.tables_of(&element.ty).iter().map(|table| table.properties.len()).sum())?;
        let map = match self.property_columns(&element)? {
            Some(columns) => self.call(Function::WithoutNulls, vec![columns])?,
            None => Expr::literal(Value::Map(BTreeMap::new())),
        };
        self.unless_null(element, map)
    }

    /// A map with every property of the element's tables, null where absent. `None` if they have none.
    pub fn property_columns(&self, element: &Expr) -> Result<Option<Expr>> {
        let column = |(name, ty): (&str, Type)| {
            (name.to_owned(), Expr::element(Access::Property(name.to_owned()), element.clone(), ty))
        };
        let (keys, values): (Vec<_>, Vec<_>) = self.catalog.properties(&element.ty).into_iter().map(column).unzip();
        (!keys.is_empty()).then(|| Expr::call(Function::Map(keys), values)).transpose()
    }

    pub fn map_projection(&mut self, name: &ast::Name, items: &[MapProjectionItem]) -> Result<Expr> {
        let subject = self.look_up(name, &name.span)?.expr();
        if !matches!(subject.ty, Type::Node(_) | Type::Relationship(_) | Type::Map(_) | Type::Any | Type::Null) {
            return Err(errors::wrong_type("a node, relationship or map", &subject.ty)).at(&name.span);
        }
        let mut entries = Vec::new();
        for item in items {
            let (key, value) = match item {
                MapProjectionItem::AllProperties => continue,
                MapProjectionItem::Property(key) => (key, self.property(subject.clone(), key)?),
                MapProjectionItem::Variable(key) => (key, self.look_up(key, &key.span)?.expr()),
                MapProjectionItem::Entry(key, value) => (key, self.expr(value)?),
            };
            entries.push((key.node.clone(), value));
        }
        let listed = self.map(entries)?;
        if items.contains(&MapProjectionItem::AllProperties) {
            let all = self.as_map(subject)?;
            return self.call(Function::MergeMaps, vec![all, listed]);
        }
        self.unless_null(subject, listed)
    }

    /// `subject:Label`
    pub fn has_labels(&mut self, subject: Expr, labels: &LabelExpr) -> Result<Expr> {
        match subject.ty {
            Type::Node(_) => self.check_labels(labels, ElementKind::Node),
            Type::Relationship(_) => self.check_labels(labels, ElementKind::Relationship),
            _ => {}
        }
        self.on_element(subject, &|binder, element| binder.label_test(&element, labels))
    }

    #[recursive::recursive]
    pub fn label_test(&mut self, element: &Expr, labels: &LabelExpr) -> Result<Expr> {
        let (function, operands) = match labels {
            LabelExpr::Name(name) => return Ok(self.access(Access::HasLabel(name.node.clone()), element)),
            LabelExpr::Wildcard if matches!(element.ty, Type::Relationship(_)) => {
                return self.unless_null(element.clone(), Expr::literal(true));
            }
            LabelExpr::Wildcard => {
                let count = self.call(Function::Size, vec![self.access(Access::Labels, element)])?;
                return self.call(Function::Greater, vec![count, Expr::literal(0_i64)]);
            }
            LabelExpr::Not(inner) => (Function::Not, std::slice::from_ref(inner.as_ref())),
            LabelExpr::And(all) => (Function::And, all.as_slice()),
            LabelExpr::Or(any) => (Function::Or, any.as_slice()),
        };
        let operands = operands.iter().map(|labels| self.label_test(element, labels)).collect::<Result<_>>()?;
        self.call(function, operands)
    }

    /// The value as a node or a relationship. An `Any` is checked when the query runs.
    pub fn as_element(&mut self, value: Expr, kind: ElementKind) -> Result<Expr> {
        match (&value.ty, kind) {
            (Type::Node(_), ElementKind::Node) | (Type::Relationship(_), ElementKind::Relationship) => Ok(value),
            (Type::Any | Type::Null, _) => self.cast(value, &self.widened_type(kind)),
            (other, ElementKind::Node) => Err(errors::wrong_type("a node", other)),
            (other, ElementKind::Relationship) => Err(errors::wrong_type("a relationship", other)),
        }
    }

    /// Reads what must be a node or a relationship.
    pub fn on_element(&mut self, value: Expr, read: Reader<'_, 'a>) -> Result<Expr> {
        let shared_read = |binder: &mut Self, element| {
            let mut shared = Shared::default();
            let element = binder.share(element, &mut shared);
            let result = read(binder, element)?;
            binder.finish_sharing(shared, result)
        };
        match &value.ty {
            Type::Node(_) | Type::Relationship(_) => shared_read(self, value),
            Type::Any | Type::Null => self.dispatch(value, read, &|binder, other| {
                let node = binder.as_element(other, ElementKind::Node)?;
                shared_read(binder, node)
            }),
            other => Err(errors::wrong_type("a node or relationship", other)),
        }
    }

    /// Reads an `Any` in one way where it is a node or a relationship, and in another where it is not.
    pub fn dispatch(&mut self, value: Expr, element: Reader<'_, 'a>, other: Reader<'_, 'a>) -> Result<Expr> {
        if self.widened.is_empty() || value.ty != Type::Any {
            return other(self, value);
        }
        let mut shared = Shared::default();
        let value = self.share(value, &mut shared);
        let mut arguments = Vec::new();
        for kind in [ElementKind::Node, ElementKind::Relationship] {
            let ty = self.widened_type(kind);
            if !self.catalog.tables_of(&ty).is_empty() {
                let narrowed = self.call(Function::Narrow(ty), vec![value.clone()])?;
                arguments.extend([self.call(Function::IsNotNull, vec![narrowed.clone()])?, element(self, narrowed)?]);
            }
        }
        arguments.push(other(self, value)?);
        let case = self.call(Function::Case, arguments)?;
        self.finish_sharing(shared, case)
    }

    /// The type of any such element inside an `Any`.
    pub fn widened_type(&self, kind: ElementKind) -> Type {
        let (nodes, relationships) = self.widened.tables(self.catalog);
        match kind {
            ElementKind::Node => Type::Node(nodes),
            ElementKind::Relationship => Type::Relationship(relationships),
        }
    }

    fn check_property(&mut self, element: &Type, key: &str) {
        let tables = self.catalog.tables_of(element);
        if !tables.is_empty() && !tables.iter().any(|table| table.properties.contains_key(key)) {
            self.warn(|_| {
                let hint = errors::did_you_mean(key, tables.iter().flat_map(|table| table.properties.keys()));
                format!("There is no property `{key}` in {}{hint}", describe(&tables))
            });
        }
    }

    /// Warns of each label or type that the graph does not have.
    #[recursive::recursive]
    pub fn check_labels(&mut self, labels: &LabelExpr, kind: ElementKind) {
        match labels {
            LabelExpr::Name(name) => {
                let (what, known): (_, Vec<_>) = match kind {
                    ElementKind::Node => ("label", self.catalog.labels().collect()),
                    ElementKind::Relationship => ("relationship type", self.catalog.relationship_types().collect()),
                };
                if !known.contains(&name.as_str()) {
                    self.warn(|_| format!("There is no {what} `{}`{}", name.node, errors::did_you_mean(name, known)));
                }
            }
            LabelExpr::Wildcard => {}
            LabelExpr::Not(inner) => self.check_labels(inner, kind),
            LabelExpr::And(parts) | LabelExpr::Or(parts) => parts.iter().for_each(|part| self.check_labels(part, kind)),
        }
    }
}

//! The names of columns. Each ends in a mark and a number, so none can collide, whatever users call things.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use arrow::datatypes::{DataType, Field};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::ident;
use datafusion_cypher_udfs::{Type, Typed, Value};

use super::stored::ElementTable;
use crate::Result;
use crate::plan::{Access, Expr, ExprKind, Query, Var, Variables, any_expression};
use crate::schema::{GraphSchema, embedding_type};

pub(super) struct Names<'a> {
    variables: &'a Variables,
    reads: BTreeMap<Var, Vec<Read>>,
    /// Where each read is in the list of its variable.
    positions: HashMap<Expr, usize>,
    next: Cell<u32>,
}

/// Something that the query reads of a node or relationship variable.
pub(super) struct Read {
    pub column: String,
    pub var: Var,
    pub access: Access,
    /// The variable's type where it is read.
    pub element: Type,
    pub ty: Type,
    /// Its column has the [`embedding_type`], and is widened only where an expression needs that.
    pub is_embedding: bool,
}

impl Read {
    pub fn data_type(&self) -> DataType {
        if self.is_embedding { embedding_type() } else { self.ty.data_type() }
    }

    pub fn null(&self) -> Result<ScalarValue> {
        if self.is_embedding {
            Ok(ScalarValue::try_new_null(&embedding_type())?)
        } else {
            Value::Null.to_scalar(&self.ty)
        }
    }

    pub fn value(&self) -> Result<Typed> {
        if self.is_embedding {
            return Typed::column(ident(&self.column), &Field::new(&self.column, embedding_type(), true));
        }
        Ok(Typed::new(ident(&self.column), self.ty.clone()))
    }
}

impl<'a> Names<'a> {
    pub fn new(query: &'a Query, schema: &GraphSchema) -> Self {
        let mut names =
            Self { variables: &query.variables, reads: BTreeMap::new(), positions: HashMap::new(), next: Cell::new(0) };
        any_expression(&query.steps, &mut |expr| {
            names.add_read(expr, schema);
            false
        });
        names
    }

    fn add_read(&mut self, expr: &Expr, schema: &GraphSchema) {
        let ExprKind::Element(access, operand) = &expr.kind else { return };
        let Some(var) = operand.as_variable().filter(|_| !self.positions.contains_key(expr)) else { return };
        let name = self.variables.name(var);
        let column = self.fresh(&match access {
            Access::Property(property) => format!("{name}.{property}"),
            Access::Decimal(property, _) => format!("exact({name}.{property})"),
            Access::HasLabel(label) => format!("{name}:{label}"),
            Access::DictionaryCode(property) => format!("code({name}.{property})"),
            Access::LabelsCode => format!("code(labels({name}))"),
            Access::Presence(property) => format!("presence({name}.{property})"),
            Access::Labels => format!("labels({name})"),
            Access::Type => format!("type({name})"),
            Access::StartNode => format!("startNode({name})"),
            Access::EndNode => format!("endNode({name})"),
            Access::ElementId => format!("elementId({name})"),
        });
        let is_embedding = matches!(access, Access::Property(name) if expr.ty == Type::list(Type::Float)
            && ElementTable::of(&operand.ty, schema).iter().all(|table| table.has_only_embeddings(name)));
        let reads = self.reads.entry(var).or_default();
        self.positions.insert(expr.clone(), reads.len());
        reads.push(Read {
            column,
            var,
            access: access.clone(),
            element: operand.ty.clone(),
            ty: expr.ty.clone(),
            is_embedding,
        });
    }

    pub fn of(&self, var: Var) -> String {
        format!("{}#{}", self.variables.name(var), var.0)
    }

    pub fn all<'v>(&self, variables: impl IntoIterator<Item = &'v Var>) -> Vec<String> {
        variables.into_iter().map(|var| self.of(*var)).collect()
    }

    pub fn ty(&self, var: Var) -> &Type {
        self.variables.ty(var)
    }

    /// A name for a column that is no variable.
    pub fn fresh(&self, what: &str) -> String {
        format!("{what}~{}", self.next.replace(self.next.get() + 1))
    }

    pub fn read(&self, expr: &Expr) -> Option<&Read> {
        let ExprKind::Element(_, operand) = &expr.kind else { return None };
        self.reads_of(operand.as_variable()?).get(*self.positions.get(expr)?)
    }

    pub fn reads_of(&self, var: Var) -> &[Read] {
        self.reads.get(&var).map_or(&[], Vec::as_slice)
    }
}

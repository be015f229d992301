//! Bound expressions.

use datafusion_cypher_udfs::lambda::Quantifier;
use datafusion_cypher_udfs::{CypherError, Function, Type, Value};

use super::Step;

/// A variable. Each has one definition in the whole query, so scopes end with the binder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Var(pub u32);

/// The name and type of every variable of a query.
#[derive(Debug, Default)]
pub(crate) struct Variables(Vec<(String, Type)>);

impl Variables {
    /// `name` is for plans that people read, and need not be unique.
    pub fn declare(&mut self, name: impl Into<String>, ty: Type) -> Var {
        self.0.push((name.into(), ty));
        Var(self.0.len() as u32 - 1)
    }

    pub fn name(&self, var: Var) -> &str {
        &self.0[var.0 as usize].0
    }

    pub fn ty(&self, var: Var) -> &Type {
        &self.0[var.0 as usize].1
    }

    pub fn set_type(&mut self, var: Var, ty: Type) {
        self.0[var.0 as usize].1 = ty;
    }

    pub fn expr(&self, var: Var) -> Expr {
        Expr { kind: ExprKind::Variable(var), ty: self.ty(var).clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum ExprKind {
    /// A node's or relationship's type here may name fewer tables than its declaration does.
    Variable(Var),
    Literal(Value),
    /// A position in [`Query::parameters`](super::Query::parameters).
    Parameter(usize),
    /// Everything that needs only its arguments' values: operators, `CASE`, lists, maps and functions.
    Call(Function, Vec<Expr>),
    /// Reads the graph. The operand's type is `Node` or `Relationship`; a null gives null.
    Element(Access, Box<Expr>),
    /// The list's type is `List`.
    Iterate {
        item: Var,
        list: Box<Expr>,
        body: Box<Iteration>,
    },
    /// Steps that start from the current row and see its variables.
    Subquery(SubqueryKind, Vec<Step>),
    /// A condition that is true where it would fail. It may thus run on rows that do not reach it, as long as those
    /// that do are checked again. It holds no subquery and no random number.
    Lenient(Leniency, Box<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Leniency {
    /// An error in one row may let others pass too, which is cheaper than finding that row.
    Batch,
    /// Every row without an error gets its own result.
    Row,
}

/// What can be read of a node or relationship.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Access {
    /// Its type unifies the property's types in the operand's tables.
    Property(String),
    /// The exact value of a property that holds decimals, with so many digits after the point.
    Decimal(String, u32),
    /// For a relationship: whether this is its type.
    HasLabel(String),
    Labels,
    Type,
    StartNode,
    EndNode,
    /// The id that users see: table and key, as a string.
    ElementId,
    /// A code for the value of this property: the first node of the operand's one table that has it. Null without a value.
    DictionaryCode(String),
    /// The first element of the operand's table that is sure to have the same labels, or type.
    LabelsCode,
    /// True where the property has a value, and else null.
    Presence(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Iteration {
    Comprehension {
        filter: Option<Expr>,
        map: Expr,
    },
    Quantify(Quantifier, Expr),
    /// `initial`, `step` and the accumulator have one type.
    Fold {
        accumulator: Var,
        initial: Expr,
        step: Expr,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SubqueryKind {
    Exists,
    Count,
    /// A count in which each row stands for as many as this variable says.
    MultiplicitySum(Var),
    /// The variable's values, nulls too.
    Collect(Var),
}

impl Expr {
    pub fn literal(value: impl Into<Value>) -> Self {
        let value = value.into();
        Self { ty: Type::of(&value), kind: ExprKind::Literal(value) }
    }

    pub fn call(function: Function, arguments: Vec<Expr>) -> Result<Self, CypherError> {
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        Ok(Self { ty: function.result_type(&types)?, kind: ExprKind::Call(function, arguments) })
    }

    pub fn element(access: Access, operand: Expr, ty: Type) -> Self {
        Self { kind: ExprKind::Element(access, Box::new(operand)), ty }
    }

    /// Whether this condition is true, which is never null.
    pub fn into_is_true(self) -> Result<Self, CypherError> {
        Self::call(Function::Coalesce, vec![self, Self::literal(false)])
    }

    /// Whether this condition is false or null.
    pub fn into_is_not_true(self) -> Result<Self, CypherError> {
        Self::call(Function::Not, vec![self.into_is_true()?])
    }

    pub fn lenient(self, leniency: Leniency) -> Self {
        Self { kind: ExprKind::Lenient(leniency, Box::new(self)), ty: Type::Boolean }
    }

    pub fn exists(steps: Vec<Step>) -> Self {
        Self { kind: ExprKind::Subquery(SubqueryKind::Exists, steps), ty: Type::Boolean }
    }

    pub fn count(steps: Vec<Step>) -> Self {
        Self { kind: ExprKind::Subquery(SubqueryKind::Count, steps), ty: Type::Integer }
    }

    /// Leaves a null in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::literal(Value::Null))
    }

    /// The arguments, if this calls `function`.
    pub fn arguments_of(&self, function: &Function) -> Option<&[Expr]> {
        match &self.kind {
            ExprKind::Call(called, arguments) if called == function => Some(arguments),
            _ => None,
        }
    }

    /// The variable and the name, if this is `variable.name` on a node or relationship.
    pub fn as_property(&self) -> Option<(Var, &str)> {
        match &self.kind {
            ExprKind::Element(Access::Property(name), operand) => Some((operand.as_variable()?, name)),
            _ => None,
        }
    }

    /// The node, its table and the name, if this is a string property of a node that has one table.
    pub fn as_string_of_one_table(&self) -> Option<(&Expr, u32, &str)> {
        let ExprKind::Element(Access::Property(name), node) = &self.kind else { return None };
        let (Type::String, Type::Node(tables)) = (&self.ty, &node.ty) else { return None };
        if let [table] = tables.numbers() { Some((node, *table, name)) } else { None }
    }

    /// The steps, and whether it is negated, if this is `EXISTS {}` or `NOT EXISTS {}`.
    pub fn as_exists(&self) -> Option<(&[Step], bool)> {
        match &self.kind {
            ExprKind::Subquery(SubqueryKind::Exists, steps) => Some((steps, false)),
            ExprKind::Call(Function::Not, operand) => operand[0].as_exists().map(|(steps, negated)| (steps, !negated)),
            _ => None,
        }
    }

    pub fn as_variable(&self) -> Option<Var> {
        match self.kind {
            ExprKind::Variable(var) => Some(var),
            _ => None,
        }
    }
}

use std::fmt;
use std::hash::{Hash, Hasher};

use arrow::array::ArrayRef;

use crate::budget::Budget;
use crate::error::Result;
use crate::function::check::{check_count, refusal, refused_types};
use crate::function::text::written;
use crate::kernel::text::Mapping;
use crate::kernel::{self, Input, Kernel, reference};
use crate::{CypherError, ErrorKind, Function, Type, Value};

/// One row of the tables of built-in functions.
pub(super) struct Definition {
    pub name: &'static str,
    pub is_random: bool,
    parameters: &'static [Accepts],
    required: usize,
    returns: Returns,
    body: Body,
    takes_nulls: bool,
    mismatch: Mismatch,
    kernel: fn(&[Type]) -> Option<Kernel>,
    keeps: fn(&Type) -> bool,
    check: fn(&[Type]) -> Result<()>,
}

/// Whether a parameter takes a type.
pub(super) type Accepts = fn(&Type) -> bool;
pub(super) type Returns = fn(&[Type]) -> Type;
/// Gives `None` for arguments of types that it does not take.
pub(super) type Evaluate = fn(&[&Value], &Budget) -> Result<Option<Value>>;

pub(super) const ANY: Accepts = |_| true;
pub(super) const INTEGER: Accepts = |ty| *ty == Type::Integer;
pub(super) const NUMBER: Accepts = Type::is_number;
pub(super) const STRING: Accepts = |ty| *ty == Type::String;
pub(super) const LIST: Accepts = |ty| matches!(ty, Type::List(_));
pub(super) const MAP: Accepts = |ty| matches!(ty, Type::Map(_));

enum Body {
    Values(Evaluate),
    Float(fn(f64) -> f64),
    Text(Mapping),
}

/// The kind and code of the error for an argument whose type turns out wrong at run time.
pub(super) type Mismatch = (ErrorKind, &'static str);

impl Definition {
    /// A function that gives null if any argument is null.
    pub const fn new(name: &'static str, parameters: &'static [Accepts], returns: Returns, body: Evaluate) -> Self {
        Self::with_body(name, parameters, returns, Body::Values(body))
    }

    /// A function from a number to a float.
    pub const fn float(name: &'static str, body: fn(f64) -> f64) -> Self {
        Self::with_body(name, &[NUMBER], |_| Type::Float, Body::Float(body))
    }

    /// A function from a string to a string.
    pub const fn text(name: &'static str, body: Mapping) -> Self {
        Self::with_body(name, &[STRING], |_| Type::String, Body::Text(body))
    }

    const fn with_body(name: &'static str, parameters: &'static [Accepts], returns: Returns, body: Body) -> Self {
        Self {
            name,
            is_random: false,
            parameters,
            required: parameters.len(),
            returns,
            body,
            takes_nulls: false,
            mismatch: (ErrorKind::TypeError, "InvalidArgumentType"),
            kernel: |_| None,
            keeps: |_| false,
            check: |_| Ok(()),
        }
    }

    /// The parameters after the first `required` may be left out.
    pub const fn requiring(self, required: usize) -> Self {
        Self { required, ..self }
    }

    /// The body sees nulls. Where it does not take one, the result is null.
    pub const fn taking_nulls(self) -> Self {
        Self { takes_nulls: true, ..self }
    }

    pub const fn random(self) -> Self {
        Self { is_random: true, ..self }
    }

    pub const fn failing_with(self, mismatch: Mismatch) -> Self {
        Self { mismatch, ..self }
    }

    pub const fn with_kernel(self, kernel: fn(&[Type]) -> Option<Kernel>) -> Self {
        Self { kernel, ..self }
    }

    /// An argument of such a type is its own result.
    pub const fn keeping(self, keeps: fn(&Type) -> bool) -> Self {
        Self { keeps, ..self }
    }

    /// A further check of the arguments' types, with an error of its own.
    pub const fn checking(self, check: fn(&[Type]) -> Result<()>) -> Self {
        Self { check, ..self }
    }

    pub fn keeps(&self, ty: &Type) -> bool {
        (self.keeps)(ty)
    }

    pub fn result_type(&self, types: &[Type]) -> Result<Type> {
        check_count(self.name, self.required..=self.parameters.len(), types.len())?;
        if !types.iter().zip(self.parameters).all(|(ty, accepts)| ty.is_open() || accepts(ty)) {
            return Err(refused_types(self.name, types));
        }
        (self.check)(types)?;
        Ok((self.returns)(types))
    }

    pub fn evaluate(&self, args: &[&Value], budget: &Budget) -> Result<Value> {
        let has_null = args.iter().any(|arg| arg.is_null());
        if has_null && !self.takes_nulls {
            return Ok(Value::Null);
        }
        let result = match (&self.body, args) {
            (Body::Values(body), _) => body(args, budget)?,
            (Body::Float(body), [number]) => number.as_f64().map(body).map(Value::Float),
            (Body::Text(body), [Value::String(text)]) => Some(written(|out| body(text, out, budget))?.into()),
            _ => None,
        };
        let result = result.or(has_null.then_some(Value::Null));
        let (kind, code) = self.mismatch;
        result.ok_or_else(|| CypherError::new(kind, code, refusal(self.name, args.iter().map(|arg| arg.type_name()))))
    }

    pub fn kernel(&self, types: &[Type]) -> Option<Kernel> {
        match (&self.body, types) {
            (Body::Float(_), [Type::Integer | Type::Float]) | (Body::Text(_), [Type::String]) => Some(map_body),
            _ => (self.kernel)(types),
        }
    }
}

fn map_body(input: &Input) -> Result<ArrayRef> {
    let definition = if let Function::Named(builtin) = input.function() { builtin.definition() } else { None };
    match definition.map(|definition| &definition.body) {
        Some(Body::Float(body)) => kernel::map_floats(input, body),
        Some(Body::Text(body)) => kernel::text::map(input, *body),
        _ => reference::evaluate(input),
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Definition {}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// An [`Evaluate`] that matches the arguments against patterns, and converts what the arm gives to a value.
macro_rules! body {
    ($($pattern:pat => $result:expr),+ $(,)?) => {
        body!(_budget; $($pattern => $result),+)
    };
    ($budget:ident; $($pattern:pat => $result:expr),+ $(,)?) => {
        |args, $budget| Ok(Some(match args {
            $($pattern => $result.into(),)+
            _ => return Ok(None),
        }))
    };
}
pub(super) use body;

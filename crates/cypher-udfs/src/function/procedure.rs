use std::fmt;
use std::hash::{Hash, Hasher};

use crate::error::Result;
use crate::{CypherError, ErrorKind, Type, Value};

type Body = dyn Fn(&[Value]) -> Result<Vec<Vec<Value>>> + Send + Sync;

/// A function from arguments to rows, for `CALL`. A procedure is equal only to itself.
pub struct Procedure {
    name: String,
    inputs: Vec<(String, Type)>,
    outputs: Vec<(String, Type)>,
    body: Box<Body>,
}

impl Procedure {
    /// `body` gets a value for each input, and gives rows with a value for each output.
    /// An integer is converted where the input is a float.
    pub fn new(
        name: impl Into<String>,
        inputs: Vec<(String, Type)>,
        outputs: Vec<(String, Type)>,
        body: impl Fn(&[Value]) -> Result<Vec<Vec<Value>>, CypherError> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), inputs, outputs, body: Box::new(body) }
    }

    /// The name, with its namespace.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names and types of the arguments.
    pub fn inputs(&self) -> &[(String, Type)] {
        &self.inputs
    }

    /// The names and types of the columns.
    pub fn outputs(&self) -> &[(String, Type)] {
        &self.outputs
    }

    /// The rows as a list of maps.
    pub(super) fn run(&self, args: &[&Value]) -> Result<Value> {
        let args = args.iter().zip(&self.inputs).map(|(arg, (name, ty))| self.argument(arg, name, ty));
        let rows = (self.body)(&args.collect::<Result<Vec<_>>>()?)?;
        rows.into_iter().map(|row| self.record(row)).collect::<Result<_>>().map(Value::List)
    }

    /// Whether an argument of the type `given` may be of the type `input` when the query runs.
    #[doc(hidden)]
    pub fn accepts(input: &Type, given: &Type) -> bool {
        match (input, given) {
            (Type::Any, _) | (_, Type::Any | Type::Null) | (Type::Float, Type::Integer) => true,
            (Type::List(input), Type::List(given)) => Self::accepts(input, given),
            _ => input.unify(given) != Type::Any,
        }
    }

    fn argument(&self, value: &Value, name: &str, ty: &Type) -> Result<Value> {
        match (value, ty) {
            (Value::Integer(number), Type::Float) => Ok(Value::Float(*number as f64)),
            (Value::List(items), Type::List(item)) => {
                items.iter().map(|value| self.argument(value, name, item)).collect::<Result<_>>().map(Value::List)
            }
            _ if *ty == Type::Any || ty.unify(&Type::of(value)) != Type::Any => Ok(value.clone()),
            _ => Err(CypherError::wrong_type(format!(
                "{} takes {ty} for `{name}`, not {}",
                self.name,
                value.type_name()
            ))),
        }
    }

    fn record(&self, row: Vec<Value>) -> Result<Value> {
        if row.len() != self.outputs.len() {
            let message = format!("{} gave {} values for {} outputs", self.name, row.len(), self.outputs.len());
            return Err(CypherError::new(ErrorKind::ProcedureError, "InvalidOutput", message));
        }
        Ok(Value::Map(self.outputs.iter().map(|(name, _)| name.clone()).zip(row).collect()))
    }
}

impl fmt::Debug for Procedure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Procedure {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Procedure {}

impl Hash for Procedure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

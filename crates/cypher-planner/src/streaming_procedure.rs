//! A host's procedure that reads the graph and streams its rows, in Cypher's values.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, UInt32Array};
use datafusion_cypher_algorithms::{self as algorithms, Arguments, Batches, Output, Subgraph};
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type, Value, values_to_array};

use crate::Result;

type Rows = Box<dyn Iterator<Item = Result<Vec<Value>>> + Send>;
type Body = dyn Fn(&Subgraph, Vec<Value>) -> Result<Rows> + Send + Sync;
/// A name and a type. A node has none, since its tables depend on the call.
type Column = (String, Option<Type>);

/// A batch ends after this many rows or this time, so that a `LIMIT` or a deadline stops a slow procedure soon.
const BATCH_ROWS: usize = 1024;
const BATCH_TIME: Duration = Duration::from_millis(2);

/// A procedure for `CALL` that is given a graph, and whose rows are made only as the query asks for them.
///
/// A call has its inputs, and then may have the map of options with which the built-in algorithms choose their graph.
/// To the body, a node is its number in that [`Subgraph`], as an integer. It is equal only to itself.
#[derive(Clone)]
pub struct StreamingProcedure {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Column>,
    pub(crate) outputs: Vec<Column>,
    pub(crate) reads_graph: bool,
    body: Arc<Body>,
}

impl StreamingProcedure {
    /// `body` gets a value for each input, and gives rows with a value for each output. It may block. It should keep no
    /// state, since a plan may call it once for several rows that have the same arguments.
    pub fn new<I>(
        name: impl Into<String>,
        body: impl Fn(&Subgraph, Vec<Value>) -> Result<I> + Send + Sync + 'static,
    ) -> Self
    where
        I: Iterator<Item = Result<Vec<Value>>> + Send + 'static,
    {
        let body = Arc::new(move |graph: &Subgraph, arguments| Ok(Box::new(body(graph, arguments)?) as Rows));
        Self { name: name.into(), inputs: Vec::new(), outputs: Vec::new(), reads_graph: true, body }
    }

    /// Adds an argument. An integer is converted where it is a float.
    #[must_use]
    pub fn input(mut self, name: impl Into<String>, ty: Type) -> Self {
        self.inputs.push((name.into(), Some(ty)));
        self
    }

    /// Adds an argument that is a node. The body gets a null for one that is not in the graph.
    #[must_use]
    pub fn node_input(mut self, name: impl Into<String>) -> Self {
        self.inputs.push((name.into(), None));
        self
    }

    /// Adds a column. A procedure needs at least one.
    #[must_use]
    pub fn output(mut self, name: impl Into<String>, ty: Type) -> Self {
        self.outputs.push((name.into(), Some(ty)));
        self
    }

    /// Adds a column of nodes.
    #[must_use]
    pub fn node_output(mut self, name: impl Into<String>) -> Self {
        self.outputs.push((name.into(), None));
        self
    }

    /// With false, the body gets an empty graph, for which nothing is loaded, and a call has no map of options.
    #[must_use]
    pub fn reads_graph(self, reads_graph: bool) -> Self {
        Self { reads_graph, ..self }
    }

    fn next_batch(&self, rows: &mut Rows) -> Result<Option<Vec<ArrayRef>>> {
        let (start, mut columns) = (Instant::now(), vec![Vec::new(); self.outputs.len()]);
        let mut count = 0;
        while (count == 0 || count < BATCH_ROWS && start.elapsed() < BATCH_TIME)
            && let Some(row) = rows.next().transpose()?
        {
            if row.len() != columns.len() {
                return Err(self.invalid_output(format!("{} values for {} outputs", row.len(), columns.len())));
            }
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
            count += 1;
        }
        let arrays = columns.iter().zip(&self.outputs).map(|(values, output)| self.array(values, output));
        (count > 0).then(|| arrays.collect()).transpose()
    }

    fn array(&self, values: &[Value], (name, ty): &Column) -> Result<ArrayRef> {
        let wrong = |cause: &str| self.invalid_output(format!("a wrong value for `{name}`: {cause}"));
        let node = |value: &Value| match value {
            Value::Null => Ok(None),
            Value::Integer(number) if u32::try_from(*number).is_ok() => Ok(Some(*number as u32)),
            other => Err(wrong(&format!("{other} is not the number of a node"))),
        };
        match ty {
            Some(ty) => values_to_array(values, ty).map_err(|error| wrong(error.message())),
            None => Ok(Arc::new(values.iter().map(node).collect::<Result<UInt32Array>>()?)),
        }
    }

    fn invalid_output(&self, what: String) -> CypherError {
        CypherError::new(ErrorKind::ProcedureError, "InvalidOutput", format!("{} gave {what}", self.name))
    }
}

/// A [`StreamingProcedure`] as the operator calls it.
#[derive(Debug)]
pub(crate) struct InArrays(pub Arc<StreamingProcedure>);

impl algorithms::Procedure for InArrays {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn outputs(&self) -> Vec<(&str, Output)> {
        let output = |ty: &Option<Type>| ty.as_ref().map_or(Output::Node, |ty| Output::Value(ty.data_type()));
        self.0.outputs.iter().map(|(name, ty)| (name.as_str(), output(ty))).collect()
    }

    fn call(&self, graph: &Subgraph, arguments: &Arguments) -> datafusion::common::Result<Batches> {
        let value = |(name, ty): &Column| match (arguments.get(name), ty) {
            (None, _) => Ok(Value::Null),
            (Some(value), Some(ty)) => Value::from_array(&value, ty, 0),
            (Some(id), None) => Ok(graph.numbers(&id)?.iter().next().flatten().into()),
        };
        let rows = (self.0.body)(graph, self.0.inputs.iter().map(value).collect::<Result<_>>()?)?;
        let (procedure, mut rows) = (Arc::clone(&self.0), Box::new(rows.fuse()) as Rows);
        Ok(Box::new(std::iter::from_fn(move || procedure.next_batch(&mut rows).map_err(Into::into).transpose())))
    }
}

impl fmt::Debug for StreamingProcedure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for StreamingProcedure {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for StreamingProcedure {}

impl Hash for StreamingProcedure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

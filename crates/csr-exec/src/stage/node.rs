//! The logical node of every [`Stage`].

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::{DFSchema, DFSchemaRef, Result};
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use super::Stage;
use crate::operator::Keep;

/// A stage with its inputs. It finds their columns by name, so its schema holds however they are rewritten.
#[derive(Clone)]
pub(crate) struct StageNode {
    pub(super) stage: Arc<dyn Stage>,
    pub(super) inputs: Vec<LogicalPlan>,
    pub(super) arguments: Vec<Expr>,
    /// How many of the output columns, from the first on, come from the first input.
    pub(super) carried: usize,
    reads: Arc<[Vec<String>]>,
    schema: DFSchemaRef,
}

/// What a stage reads and gives.
#[derive(Default)]
pub(crate) struct StageShape {
    /// Each input, with the columns that are read from it other than to be passed on.
    pub inputs: Vec<(LogicalPlan, Vec<String>)>,
    /// Expressions over the first input.
    pub arguments: Vec<Expr>,
    /// The columns of the first input that are passed on.
    pub keep: Keep,
    pub own: Vec<Field>,
}

impl StageShape {
    pub fn plan(self, stage: impl Stage) -> Result<LogicalPlan> {
        let (inputs, reads): (Vec<_>, Vec<_>) = self.inputs.into_iter().unzip();
        let offered = inputs.iter().take(1).flat_map(|input| input.schema().iter());
        let mut fields: Vec<_> = offered
            .filter(|(_, field)| self.keep.wants(field.name()))
            .map(|(qualifier, field)| (qualifier.cloned(), Arc::new(field.as_ref().clone().with_nullable(true))))
            .collect();
        let carried = fields.len();
        fields.extend(self.own.into_iter().map(|field| (None, Arc::new(field))));
        let schema = Arc::new(DFSchema::new_with_metadata(fields, HashMap::new())?);
        let node = StageNode {
            stage: Arc::new(stage),
            inputs,
            arguments: self.arguments,
            carried,
            reads: reads.into(),
            schema,
        };
        Ok(LogicalPlan::Extension(Extension { node: Arc::new(node) }))
    }
}

impl StageNode {
    /// Where the columns that are passed on are in the first input.
    pub(super) fn carried_positions(&self) -> Result<Vec<usize>> {
        let position = |column| self.inputs[0].schema().index_of_column(&column);
        self.schema.columns().into_iter().take(self.carried).map(position).collect()
    }

    fn identity(&self) -> (*const (), &[Expr], &[LogicalPlan]) {
        (Arc::as_ptr(&self.stage).cast(), &self.arguments, &self.inputs)
    }
}

impl UserDefinedLogicalNodeCore for StageNode {
    fn name(&self) -> &str {
        self.stage.name().trim_end_matches("Exec")
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn with_exprs_and_inputs(&self, arguments: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        let (stage, reads, schema) = (Arc::clone(&self.stage), Arc::clone(&self.reads), Arc::clone(&self.schema));
        Ok(Self { stage, inputs, arguments, carried: self.carried, reads, schema })
    }

    fn expressions(&self) -> Vec<Expr> {
        self.arguments.clone()
    }

    fn necessary_children_exprs(&self, _output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let mut carried = self.carried_positions().ok()?;
        let needed = self.inputs.iter().zip(self.reads.iter()).map(|(input, names)| {
            let carried = std::mem::take(&mut carried);
            let is_needed = |at: &usize| carried.contains(at) || names.contains(input.schema().field(*at).name());
            (0..input.schema().fields().len()).filter(is_needed).collect()
        });
        Some(needed.collect())
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.stage)
    }
}

impl fmt::Debug for StageNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.stage.name())
    }
}

impl PartialEq for StageNode {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for StageNode {}

impl Hash for StageNode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl PartialOrd for StageNode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.identity().partial_cmp(&other.identity())
    }
}

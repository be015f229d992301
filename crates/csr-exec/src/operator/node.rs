//! The logical node of every [`Operator`].

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Column, DFSchema, DFSchemaRef, Result, plan_err};
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use super::Operator;

/// An operator with its inputs. Rows come from the first; a cursor runs the others itself.
///
/// No filter on a column and no limit is pushed through it: the caller put them where they belong,
/// and a filter that can fail must not see rows that the operator drops.
#[derive(Clone)]
pub(crate) struct OperatorNode {
    pub(super) operator: Arc<dyn Operator>,
    pub(super) arguments: Vec<Expr>,
    pub(super) inputs: Vec<LogicalPlan>,
    /// Positions in the first input of the columns that are passed on.
    pub(super) carried: Vec<usize>,
    pub(super) own: Vec<FieldRef>,
    keep: Keep,
    schema: DFSchemaRef,
}

impl OperatorNode {
    /// Outputs the first input's columns that `keep` wants, then all of `own`.
    pub fn plan(
        operator: impl Operator,
        inputs: Vec<LogicalPlan>,
        arguments: Vec<Expr>,
        own: Vec<Field>,
        keep: &Keep,
    ) -> Result<LogicalPlan> {
        let own = own.into_iter().map(Arc::new).collect();
        let node = Self::new(Arc::new(operator), inputs, arguments, own, keep)?;
        Ok(LogicalPlan::Extension(Extension { node: Arc::new(node) }))
    }

    fn new(
        operator: Arc<dyn Operator>,
        inputs: Vec<LogicalPlan>,
        arguments: Vec<Expr>,
        own: Vec<FieldRef>,
        keep: &Keep,
    ) -> Result<Self> {
        let (mut carried, mut fields) = (Vec::new(), Vec::new());
        for (position, (qualifier, field)) in inputs.iter().take(1).flat_map(|input| input.schema().iter()).enumerate()
        {
            if keep.wants(field.name()) {
                carried.push(position);
                fields.push((qualifier.cloned(), nullable(field)));
            }
        }
        // Pinned by name, so that the output stays the same when the optimizer rewrites the input.
        let keep = Keep::only(fields.iter().map(|(_, field)| field.name()));
        fields.extend(own.iter().map(|field| (None, Arc::clone(field))));
        let schema = Arc::new(DFSchema::new_with_metadata(fields, HashMap::new())?);
        Ok(Self { operator, arguments, inputs, carried, own, keep, schema })
    }
}

/// Logical and physical plans can disagree on nullability, so carried columns claim nothing.
pub(super) fn nullable(field: &FieldRef) -> FieldRef {
    if field.is_nullable() { Arc::clone(field) } else { Arc::new(field.as_ref().clone().with_nullable(true)) }
}

/// The names of the columns that are used above an operator. The default is all.
#[derive(Debug, Clone, Default)]
pub(crate) struct Keep(Option<Arc<HashSet<String>>>);

impl Keep {
    pub fn only(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Some(Arc::new(names.into_iter().map(|name| name.as_ref().to_owned()).collect())))
    }

    pub fn wants(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(name))
    }
}

/// The input's column of this exact name, which must have the given type.
pub(crate) fn column(input: &LogicalPlan, name: &str, expected: &DataType) -> Result<Expr> {
    let (qualifier, field) = input.schema().qualified_field_with_unqualified_name(name)?;
    if field.data_type() != expected {
        return plan_err!("column `{name}` must be {expected}, but is {}", field.data_type());
    }
    Ok(Expr::Column(Column::new(qualifier.cloned(), name)))
}

/// The input's id column of this exact name.
pub(crate) fn id_column(input: &LogicalPlan, name: &str) -> Result<Expr> {
    column(input, name, &DataType::UInt64)
}

impl UserDefinedLogicalNodeCore for OperatorNode {
    fn name(&self) -> &str {
        self.operator.name().trim_end_matches("Exec")
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.arguments.clone()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.operator)
    }

    fn with_exprs_and_inputs(&self, arguments: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        match (self.inputs.first(), inputs.first()) {
            (Some(old), Some(new)) if old.schema() != new.schema() => {
                Self::new(Arc::clone(&self.operator), inputs, arguments, self.own.clone(), &self.keep)
            }
            _ => Ok(Self { arguments, inputs, ..self.clone() }),
        }
    }

    fn necessary_children_exprs(&self, _output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        (self.inputs.len() == 1).then(|| vec![self.carried.clone()])
    }
}

/// Leaves out the inputs: the physical planner formats every extension node it plans.
impl fmt::Debug for OperatorNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for OperatorNode {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.operator, &other.operator) && self.arguments == other.arguments && self.inputs == other.inputs
    }
}

impl Eq for OperatorNode {}

impl PartialOrd for OperatorNode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}

impl Hash for OperatorNode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.operator.name(), &self.arguments, &self.inputs).hash(state);
    }
}

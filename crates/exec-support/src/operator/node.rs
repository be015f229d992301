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

/// An operator with its inputs. Rows come from the first; it runs the others itself.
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
    reads: Arc<[Vec<String>]>,
    keep: Keep,
    schema: DFSchemaRef,
}

/// What an operator reads and gives. Its output is the first input's columns that `keep` wants, then all of `own`.
#[derive(Default)]
pub struct Shape {
    pub inputs: Vec<LogicalPlan>,
    /// Expressions over the first input.
    pub arguments: Vec<Expr>,
    /// For each input, the columns that the operator finds by name. Any other may be pruned, unless it is passed on.
    pub reads: Vec<Vec<String>>,
    pub keep: Keep,
    pub own: Vec<Field>,
}

impl Shape {
    /// The shape of an operator that reads its input only through `arguments`.
    pub fn new(inputs: Vec<LogicalPlan>, arguments: Vec<Expr>, own: Vec<Field>, keep: &Keep) -> Self {
        Self { inputs, arguments, reads: Vec::new(), keep: keep.clone(), own }
    }

    pub fn plan(self, operator: impl Operator) -> Result<LogicalPlan> {
        let own = self.own.into_iter().map(Arc::new).collect();
        let node =
            OperatorNode::new(Arc::new(operator), self.inputs, self.arguments, self.reads.into(), own, &self.keep)?;
        Ok(LogicalPlan::Extension(Extension { node: Arc::new(node) }))
    }
}

impl OperatorNode {
    fn new(
        operator: Arc<dyn Operator>,
        inputs: Vec<LogicalPlan>,
        arguments: Vec<Expr>,
        reads: Arc<[Vec<String>]>,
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
        Ok(Self { operator, arguments, inputs, carried, own, reads, keep, schema })
    }
}

/// Logical and physical plans can disagree on nullability, so carried columns claim nothing.
pub(super) fn nullable(field: &FieldRef) -> FieldRef {
    if field.is_nullable() { Arc::clone(field) } else { Arc::new(field.as_ref().clone().with_nullable(true)) }
}

/// The names of the columns that are used above an operator. The default is all.
#[derive(Debug, Clone, Default)]
pub struct Keep(Option<Arc<HashSet<String>>>);

impl Keep {
    pub fn only(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Some(Arc::new(names.into_iter().map(|name| name.as_ref().to_owned()).collect())))
    }

    pub fn nothing() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn wants(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(name))
    }
}

/// The input's column of this exact name, which must have the given type.
pub fn column(input: &LogicalPlan, name: &str, expected: &DataType) -> Result<Expr> {
    let (qualifier, field) = input.schema().qualified_field_with_unqualified_name(name)?;
    if field.data_type() != expected {
        return plan_err!("column `{name}` must be {expected}, but is {}", field.data_type());
    }
    Ok(Expr::Column(Column::new(qualifier.cloned(), name)))
}

/// The input's id column of this exact name.
pub fn id_column(input: &LogicalPlan, name: &str) -> Result<Expr> {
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
            (Some(old), Some(new)) if old.schema() != new.schema() => Self::new(
                Arc::clone(&self.operator),
                inputs,
                arguments,
                Arc::clone(&self.reads),
                self.own.clone(),
                &self.keep,
            ),
            _ => Ok(Self {
                operator: Arc::clone(&self.operator),
                arguments,
                inputs,
                carried: self.carried.clone(),
                own: self.own.clone(),
                reads: Arc::clone(&self.reads),
                keep: self.keep.clone(),
                schema: Arc::clone(&self.schema),
            }),
        }
    }

    fn necessary_children_exprs(&self, _output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let needed = self.inputs.iter().enumerate().map(|(at, input)| {
            let named = self.reads.get(at).into_iter().flatten();
            let named = named.filter_map(|name| input.schema().index_of_column_by_name(None, name));
            let mut needed: Vec<_> = self.carried.iter().copied().filter(|_| at == 0).chain(named).collect();
            needed.sort_unstable();
            needed.dedup();
            needed
        });
        Some(needed.collect())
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

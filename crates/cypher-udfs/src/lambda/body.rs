//! A lambda's body, cut loose from the plan around it.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::config::ConfigOptions;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, Result};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_expr::{ColumnarValue, Expr, ident};
use datafusion_physical_expr::{PhysicalExpr, create_physical_expr};
use parking_lot::Mutex;

use super::Closed;
use crate::budget::Budget;
use crate::kernel::Column;
use crate::kernel::conversion::Conversion;
use crate::kernel::udf::{Call, scalar_array};
use crate::shared::arrays::{gather, repeated};
use crate::shared::conversion_of;
use crate::temporal::Clock;
use crate::typed::parameter::is_parameter;

/// How many physical plans made from one logical plan keep their compiled body.
const CACHED_PLANS: usize = 16;

/// An expression over the columns `$0`, `$1` and so on: first the parameters, then the captured values.
#[derive(Debug)]
pub(super) struct Body {
    pub expr: Expr,
    parameters: Vec<String>,
    /// Whether equal arguments may give different results within one query.
    pub is_random: bool,
    compiled: Mutex<VecDeque<Plan>>,
}

/// Physical expressions hold the options they were made with, and those hold one execution's parameters.
#[derive(Debug, Clone)]
struct Plan {
    options: Arc<ConfigOptions>,
    schema: SchemaRef,
    expr: Arc<dyn PhysicalExpr>,
}

impl Body {
    /// The body, and the expressions that it captures.
    pub fn close(parameters: Vec<String>, body: Expr) -> Result<(Self, Vec<Expr>)> {
        let mut captures = Vec::new();
        let expr = bind(body, &parameters, &[], &mut captures)?.data;
        let is_random = expr.exists(|expr| Ok(is_random(expr)))?;
        Ok((Self { expr, parameters, is_random, compiled: Mutex::default() }, captures))
    }

    pub fn compile<'a>(
        &self,
        parameters: Vec<DataType>,
        captures: &'a [Column],
        options: &Arc<ConfigOptions>,
    ) -> Result<Compiled<'a>> {
        let captured = captures.iter().map(|capture| capture.array.data_type().clone());
        let types: Vec<_> = parameters.into_iter().chain(captured).collect();
        let fits = |plan: &&Plan| {
            Arc::ptr_eq(&plan.options, options) && plan.schema.fields().iter().map(|field| field.data_type()).eq(&types)
        };
        if let Some(plan) = self.compiled.lock().iter().find(fits) {
            return Ok(Compiled { plan: plan.clone(), captures });
        }
        let fields = types.into_iter().enumerate().map(|(index, ty)| Field::new(format!("${index}"), ty, true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let mut properties = ExecutionProps::new();
        properties.config_options = Some(options.clone());
        let expr = create_physical_expr(&self.expr, &DFSchema::try_from(schema.clone())?, &properties)?;
        let plan = Plan { options: options.clone(), schema, expr };
        let mut compiled = self.compiled.lock();
        compiled.truncate(CACHED_PLANS - 1);
        compiled.push_front(plan.clone());
        Ok(Compiled { plan, captures })
    }
}

fn column(index: usize) -> Expr {
    ident(format!("${index}"))
}

/// Replaces parameters and whatever comes from outside by columns. `inner` are the variables of DataFusion's own
/// lambdas within the body, which stay.
fn bind(expr: Expr, parameters: &[String], inner: &[String], captures: &mut Vec<Expr>) -> Result<Transformed<Expr>> {
    expr.transform_down(|expr| {
        let parameter = match &expr {
            Expr::Lambda(lambda) => {
                let inner = [inner, &lambda.params].concat();
                let bound = expr.map_children(|body| bind(body, parameters, &inner, captures))?;
                return Ok(Transformed::new(bound.data, true, TreeNodeRecursion::Jump));
            }
            Expr::LambdaVariable(variable) if !inner.contains(&variable.name) => {
                parameters.iter().rposition(|name| *name == variable.name)
            }
            Expr::Column(_) | Expr::OuterReferenceColumn(..) | Expr::Placeholder(_) | Expr::ScalarSubquery(_) => None,
            Expr::AggregateFunction(_) | Expr::WindowFunction(_) => None,
            // It is shared before it is repeated for each item.
            Expr::ScalarFunction(call) if conversion_of(&expr) == Some(&Conversion::Share) => match &call.args[0] {
                Expr::Column(_) => None,
                Expr::LambdaVariable(outer) if !parameters.iter().chain(inner).any(|name| *name == outer.name) => None,
                _ => return Ok(Transformed::no(expr)),
            },
            _ => return Ok(Transformed::no(expr)),
        };
        let index = parameter.unwrap_or_else(|| {
            let known = captures.iter().position(|capture| *capture == expr);
            parameters.len()
                + known.unwrap_or_else(|| {
                    captures.push(expr);
                    captures.len() - 1
                })
        });
        Ok(Transformed::new(column(index), true, TreeNodeRecursion::Jump))
    })
}

/// Some functions are volatile only to stay out of constant folding.
pub(crate) fn is_random(expr: &Expr) -> bool {
    let Expr::ScalarFunction(call) = expr else { return false };
    let udf = call.func.inner();
    (udf.downcast_ref::<Call>().map(|call| !call.function.is_deterministic()))
        .or(udf.downcast_ref::<Closed>().map(Closed::is_random))
        .or(udf.downcast_ref::<Clock>().map(|clock| clock.realtime))
        .unwrap_or(expr.is_volatile_node() && !is_parameter(&call.func) && conversion_of(expr).is_none())
}

/// A body that is ready to run over one batch.
pub(super) struct Compiled<'a> {
    plan: Plan,
    captures: &'a [Column],
}

impl Compiled<'_> {
    /// For one evaluation over `items` items.
    pub fn budget(&self, items: usize) -> Budget<'_> {
        Budget::new(&self.plan.options, items)
    }

    /// The captured values of these rows.
    pub fn captures(&self, rows: impl FnOnce() -> Int32Array, budget: &Budget) -> Result<Vec<ArrayRef>> {
        let rows = LazyCell::new(rows);
        self.captures.iter().map(|capture| spread(capture, &rows, budget)).collect()
    }

    pub fn evaluate(&self, mut parameters: Vec<ArrayRef>, captures: &[ArrayRef], budget: &Budget) -> Result<ArrayRef> {
        budget.slot().map_or(Ok(()), ExecutionSlot::check)?;
        parameters.extend_from_slice(captures);
        let batch = RecordBatch::try_new(self.plan.schema.clone(), parameters)?;
        match self.plan.expr.evaluate(&batch)? {
            ColumnarValue::Array(results) => Ok(results),
            ColumnarValue::Scalar(result) => Ok(gather(&scalar_array(result)?, &repeated(batch.num_rows()), budget)?),
        }
    }
}

/// The values of these rows.
pub(super) fn spread(column: &Column, rows: &Int32Array, budget: &Budget) -> Result<ArrayRef> {
    Ok(gather(&column.array, &if column.constant { repeated(rows.len()) } else { rows.clone() }, budget)?)
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        self.expr == other.expr
    }
}

impl Eq for Body {}

impl Hash for Body {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.expr.hash(state);
    }
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.parameters.join(", "), self.expr)
    }
}

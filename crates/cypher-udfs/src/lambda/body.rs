//! A lambda's body, cut loose from the plan around it.

use std::collections::VecDeque;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, DictionaryArray, Int32Array, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::config::ConfigOptions;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, DFSchema, Result};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_expr::Expr;
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_physical_expr::{PhysicalExpr, create_physical_expr};
use parking_lot::Mutex;

use super::Closed;
use crate::Function;
use crate::budget::weight;
use crate::kernel::udf::Call;
use crate::temporal::Clock;

/// How many physical plans made from one logical plan keep their compiled body.
const CACHED_PLANS: usize = 16;

/// An expression over the columns `$0`, `$1` and so on: first the parameters, then the captured values.
#[derive(Debug)]
pub(super) struct Body {
    expr: Expr,
    parameters: Vec<String>,
    /// For each capture, whether the body only looks things up in it, so that it need not be copied for each item.
    looked_up: Vec<bool>,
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
        let looked_up =
            (0..captures.len()).map(|capture| is_only_looked_up(&expr, &column(parameters.len() + capture)));
        let looked_up = looked_up.collect::<Result<_>>()?;
        let is_random = expr.exists(|expr| Ok(is_random(expr)))?;
        Ok((Self { expr, parameters, looked_up, is_random, compiled: Mutex::default() }, captures))
    }

    /// Each of `captures` has a value for every row, or one that stands for all.
    pub fn compile<'a>(
        &self,
        parameters: Vec<DataType>,
        captures: &'a [ArrayRef],
        options: &Arc<ConfigOptions>,
    ) -> Result<Compiled<'a>> {
        let by_key: Vec<bool> = (captures.iter().zip(&self.looked_up))
            .map(|(capture, looked_up)| *looked_up && matches!(capture.data_type(), DataType::List(_)))
            .collect();
        let captured = captures.iter().zip(&by_key).map(|(capture, by_key)| match by_key {
            true => DataType::Dictionary(Box::new(DataType::Int32), Box::new(capture.data_type().clone())),
            false => capture.data_type().clone(),
        });
        let types: Vec<_> = parameters.into_iter().chain(captured).collect();
        let fits = |plan: &&Plan| {
            Arc::ptr_eq(&plan.options, options) && plan.schema.fields().iter().map(|field| field.data_type()).eq(&types)
        };
        if let Some(plan) = self.compiled.lock().iter().find(fits) {
            return Ok(Compiled { plan: plan.clone(), captures, by_key });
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
        Ok(Compiled { plan, captures, by_key })
    }
}

fn column(index: usize) -> Expr {
    Expr::Column(Column::new_unqualified(format!("${index}")))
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

/// Whether every use of `capture` is by a function that also takes it as a dictionary.
fn is_only_looked_up(body: &Expr, capture: &Expr) -> Result<bool> {
    let (mut uses, mut look_ups) = (0, 0);
    body.apply(|expr| {
        uses += usize::from(expr == capture);
        if let Expr::ScalarFunction(call) = expr {
            let udf = call.func.inner();
            let list = match udf.downcast_ref::<Call>().map(|call| &call.function) {
                Some(Function::In) => call.args.get(1),
                Some(Function::Index | Function::Size) => call.args.first(),
                _ => udf.downcast_ref::<Closed>().and(call.args.first()),
            };
            look_ups += usize::from(list == Some(capture));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(uses == look_ups)
}

/// Some functions are volatile only to stay out of constant folding.
fn is_random(expr: &Expr) -> bool {
    let Expr::ScalarFunction(call) = expr else { return false };
    let udf = call.func.inner();
    let is_parameter = udf.name().starts_with('$');
    (udf.downcast_ref::<Call>().map(|call| !call.function.is_deterministic()))
        .or(udf.downcast_ref::<Closed>().map(Closed::is_random))
        .or(udf.downcast_ref::<Clock>().map(|clock| clock.realtime))
        .unwrap_or(expr.is_volatile_node() && !is_parameter)
}

/// A body that is ready to run over one batch.
pub(super) struct Compiled<'a> {
    plan: Plan,
    captures: &'a [ArrayRef],
    by_key: Vec<bool>,
}

impl Compiled<'_> {
    /// The captured values of these rows.
    pub fn captures(&self, rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
        let of_rows = |(capture, by_key): (&ArrayRef, &bool)| {
            if !by_key {
                return spread(capture, rows);
            }
            let keys = rows.values().iter().map(|row| (*row as usize).min(capture.len() - 1));
            let keys: Int32Array = keys.map(|key| capture.is_valid(key).then_some(key as i32)).collect();
            Ok(Arc::new(DictionaryArray::try_new(keys, capture.clone())?) as ArrayRef)
        };
        self.captures.iter().zip(&self.by_key).map(of_rows).collect()
    }

    /// What [`captures`](Self::captures) copies each time `row` occurs.
    pub fn captured_bytes(&self, row: usize) -> usize {
        let copied = self.captures.iter().zip(&self.by_key).filter(|(_, by_key)| !**by_key);
        let bytes = |capture: &ArrayRef| {
            let row = row.min(capture.len() - 1);
            weight(capture, row..row + 1)
        };
        copied.map(|(capture, _)| bytes(capture)).sum()
    }

    pub fn evaluate(&self, mut parameters: Vec<ArrayRef>, captures: &[ArrayRef]) -> Result<ArrayRef> {
        ExecutionSlot::of(&self.plan.options).map_or(Ok(()), ExecutionSlot::check)?;
        parameters.extend_from_slice(captures);
        let batch = RecordBatch::try_new(self.plan.schema.clone(), parameters)?;
        self.plan.expr.evaluate(&batch)?.into_array(batch.num_rows())
    }
}

/// The values of `rows`, from an array that has every row or one that stands for all.
pub(super) fn spread(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    Ok(match array.len() {
        1 if rows.len() == 1 => array.clone(),
        1 => take(array, &UInt32Array::from_value(0, rows.len()), None)?,
        _ => take(array, rows, None)?,
    })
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

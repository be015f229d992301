//! `cypher_all(list, x -> test)`, `cypher_any`, `cypher_none`, `cypher_single` and
//! `cypher_reduce(list, initial, (accumulator, x) -> step)` as higher-order functions for SQL and DataFrames.
//!
//! They are closed in two steps. A rewrite, which runs before type coercion, wraps each call in a marker. The
//! simplifier, which runs after it, then has the marker replace the call.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::config::ConfigOptions;
use datafusion_common::tree_node::Transformed;
use datafusion_common::{DFSchema, Result, exec_err, plan_err};
use datafusion_expr::expr_rewriter::FunctionRewrite;
use datafusion_expr::registry::FunctionRegistry;
use datafusion_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion_expr::type_coercion::binary::type_union_resolution;
use datafusion_expr::{
    ColumnarValue, Expr, HigherOrderFunctionArgs, HigherOrderReturnFieldArgs, HigherOrderSignature, HigherOrderUDFImpl,
    LambdaParametersProgress, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, ValueOrLambda, Volatility, cast,
};

use super::Quantifier::{All, Any, None as NoneOf, Single};
use super::closed::{Closed, Operation};
use super::items::item_type;

/// Adds the functions whose names are still free.
pub(crate) fn register(registry: &mut dyn FunctionRegistry) -> Result<()> {
    let mut added = false;
    for operation in [All, Any, NoneOf, Single].map(Operation::Quantify).into_iter().chain([Operation::Fold]) {
        if registry.higher_order_function(operation.name()).is_err() && registry.udf(operation.name()).is_err() {
            let values = operation.inputs();
            let arguments = [vec![ValueOrLambda::Value(()); values], vec![ValueOrLambda::Lambda(())]].concat();
            let signature = HigherOrderSignature::exact(arguments, Volatility::Volatile);
            registry.register_higher_order_function(Arc::new(Open { operation, signature }.into()))?;
            added = true;
        }
    }
    if added {
        registry.register_function_rewrite(Arc::new(Marker(Signature::any(1, Volatility::Volatile))))?;
    }
    Ok(())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Open {
    operation: Operation,
    signature: HigherOrderSignature,
}

/// A fold that starts from `0` and adds floats accumulates floats.
fn accumulator_type(initial: &FieldRef, step: &FieldRef) -> Result<DataType> {
    let (initial, step) = (initial.data_type(), step.data_type());
    type_union_resolution(&[initial.clone(), step.clone()])
        .map_or_else(|| plan_err!("cypher_reduce starts from {initial}, but its step gives {step}"), Ok)
}

fn field(data_type: DataType) -> FieldRef {
    Arc::new(Field::new("", data_type, true))
}

impl HigherOrderUDFImpl for Open {
    fn name(&self) -> &str {
        self.operation.name()
    }

    fn signature(&self) -> &HigherOrderSignature {
        &self.signature
    }

    fn coerce_value_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn lambda_parameters(
        &self,
        _: usize,
        fields: &[ValueOrLambda<FieldRef, Option<FieldRef>>],
    ) -> Result<LambdaParametersProgress> {
        use ValueOrLambda::{Lambda, Value};
        let item = |list: &FieldRef| item_type(list.data_type()).map(field);
        Ok(match fields {
            [Value(list), Lambda(_)] => LambdaParametersProgress::Complete(vec![vec![item(list)?]]),
            [Value(list), Value(initial), Lambda(None)] => {
                LambdaParametersProgress::Partial(vec![Some(vec![field(initial.data_type().clone()), item(list)?])])
            }
            [Value(list), Value(initial), Lambda(Some(step))] => {
                LambdaParametersProgress::Complete(vec![vec![field(accumulator_type(initial, step)?), item(list)?]])
            }
            _ => return plan_err!("{} takes a list first and a lambda last", self.name()),
        })
    }

    fn return_field_from_args(&self, args: HigherOrderReturnFieldArgs) -> Result<FieldRef> {
        match args.arg_fields {
            [_, ValueOrLambda::Value(initial), ValueOrLambda::Lambda(step)] => {
                accumulator_type(initial, step).map(field)
            }
            [_, ValueOrLambda::Lambda(test)] if matches!(test.data_type(), DataType::Boolean | DataType::Null) => {
                Ok(field(DataType::Boolean))
            }
            _ => plan_err!("the lambda of {} must give a Boolean", self.name()),
        }
    }

    fn invoke_with_args(&self, _: HigherOrderFunctionArgs) -> Result<ColumnarValue> {
        exec_err!("{} needs the analyzer and the simplify_expressions rule", self.name())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Marker(Signature);

fn operation_of(expr: &Expr) -> Option<Operation> {
    let Expr::HigherOrderFunction(call) = expr else { return None };
    (call.func.inner().as_ref() as &dyn std::any::Any).downcast_ref::<Open>().map(|open| open.operation.clone())
}

impl FunctionRewrite for Marker {
    fn name(&self) -> &str {
        "close_cypher_lambdas"
    }

    fn rewrite(&self, expr: Expr, _: &DFSchema, _: &ConfigOptions) -> Result<Transformed<Expr>> {
        Ok(match operation_of(&expr) {
            Some(_) => Transformed::yes(ScalarUDF::from(self.clone()).call(vec![expr])),
            None => Transformed::no(expr),
        })
    }
}

impl ScalarUDFImpl for Marker {
    fn name(&self) -> &str {
        "cypher_lambda"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    fn simplify(&self, mut args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        let expr = args.swap_remove(0);
        let result = context.get_data_type(&expr)?;
        let (operation, mut inputs) = match (operation_of(&expr), expr) {
            (Some(operation), Expr::HigherOrderFunction(call)) => (operation, call.args),
            (_, closed) => return Ok(ExprSimplifyResult::Simplified(closed)),
        };
        let Some(Expr::Lambda(mut lambda)) = inputs.pop() else {
            return plan_err!("{} takes a lambda last", operation.name());
        };
        // A lambda may leave out the parameters that it does not use.
        lambda.params.resize(inputs.len(), "_".to_owned());
        let body = cast(*lambda.body, result.clone());
        Closed::call(operation, lambda.params, inputs, body, result).map(ExprSimplifyResult::Simplified)
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        exec_err!("Cypher's lambdas need the simplify_expressions rule")
    }
}

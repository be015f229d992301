//! The parameters of `cypher()`, and how SQL's placeholders reach them.
//!
//! DataFusion fills in placeholders only in the plan, after it has called a table function. So the function gives a view
//! in which they stand in filters on a hidden column. The optimizer then hands these to the scan, with their values.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::scalar::ScalarStructBuilder;
use datafusion::common::{Column, DFSchema, Result, ScalarValue, plan_datafusion_err, plan_err};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, LogicalPlanBuilder, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, lit, placeholder,
};
use datafusion_cypher_planner::{parameter_names, row_count_parameters};
use datafusion_cypher_udfs::{Typed, export_array};

use crate::{Parameters, Type, Value};

pub(super) const HIDDEN_COLUMN: &str = "cypher parameters";

/// The parameters whose values SQL will give later.
#[derive(Default)]
pub(super) struct Placeholders {
    /// The name of a parameter, or null for the argument that holds several; and the value.
    values: Vec<(ScalarValue, Expr)>,
    /// Values of the same types, by which to tell the types of the columns. Null where SQL does not know the type.
    samples: Parameters,
}

impl Placeholders {
    /// The function's second argument: a struct of parameters, or JSON that may hold any.
    pub fn add_argument(&mut self, argument: &Expr, text: &str, known: &Parameters, host: &dyn Session) -> Result<()> {
        match argument.get_type(&DFSchema::empty())? {
            fields @ DataType::Struct(_) => self.samples = parameters_of(&sample_of(&fields)?, host)?,
            _ => self.samples = missing(text, known).map(|name| (name, Value::Null)).collect(),
        }
        self.values.push((ScalarValue::Null, argument.clone()));
        Ok(())
    }

    /// Any other `$name` in the query is the placeholder of that name.
    pub fn add_missing(&mut self, text: &str, known: &Parameters) {
        for name in missing(text, known) {
            if !self.samples.contains_key(&name) {
                self.values.push((name.as_str().into(), placeholder(format!("${name}"))));
                self.samples.insert(name, Value::Null);
            }
        }
    }

    /// Values with which to check the query `text`. Null may stand anywhere but in `SKIP` and `LIMIT`.
    pub fn samples(&self, text: &str) -> Parameters {
        let mut samples = self.samples.clone();
        for name in row_count_parameters(text) {
            if let Some(sample) = samples.get_mut(&name).filter(|sample| sample.is_null()) {
                *sample = Value::Integer(1);
            }
        }
        samples
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// `table` has the hidden column last, and the view has the others.
    pub fn view_of(self, table: Arc<dyn TableProvider>) -> Result<Arc<dyn TableProvider>> {
        let column = |name: &str| Expr::Column(Column::new_unqualified(name));
        let mut visible: Vec<_> = table.schema().fields().iter().map(|field| column(field.name())).collect();
        visible.pop();
        let carrier = ScalarUDF::from(Carrier(Signature::any(3, Volatility::Immutable)));
        let mut plan = LogicalPlanBuilder::scan("cypher", provider_as_source(table), None)?;
        for (name, value) in self.values {
            plan = plan.filter(carrier.call(vec![column(HIDDEN_COLUMN), lit(name), value]))?;
        }
        Ok(Arc::new(ViewTable::new(plan.project(visible)?.build()?, None)))
    }
}

/// A list has an item, which tells its type. An integer is 1, which suits `SKIP ($page - 1) * 10`.
fn sample_of(data_type: &DataType) -> Result<ScalarValue> {
    match data_type {
        DataType::Struct(fields) => {
            let mut builder = ScalarStructBuilder::new();
            for field in fields {
                let value = sample_of(field.data_type())?;
                builder = builder.with_scalar(Field::new(field.name(), value.data_type(), true), value);
            }
            builder.build()
        }
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            let items = [sample_of(item.data_type())?];
            Ok(ScalarValue::List(ScalarValue::new_list_nullable(&items, &items[0].data_type())))
        }
        _ if data_type.is_integer() => ScalarValue::new_one(data_type),
        _ => ScalarValue::new_default(data_type),
    }
}

fn missing(text: &str, known: &Parameters) -> impl Iterator<Item = String> {
    parameter_names(text).into_iter().filter(|name| !known.contains_key(name))
}

/// The name and the value that a filter of such a view carries.
pub(super) fn carried(filter: &Expr) -> Option<(&Expr, &Expr)> {
    let Expr::ScalarFunction(call) = filter else { return None };
    call.func.inner().is::<Carrier>().then(|| (&call.args[1], &call.args[2]))
}

/// The parameters that `filters` carry. A placeholder that was not filled in gives none.
pub(super) fn filled_in(filters: &[Expr], host: &dyn Session) -> Result<Parameters> {
    let mut parameters = Parameters::new();
    for (name, value) in filters.iter().filter_map(carried) {
        let Some(value) = value.clone().unalias_nested().data.as_literal().cloned() else { continue };
        match name.as_literal().and_then(|name| name.try_as_str()?) {
            Some(name) => drop(parameters.insert(name.to_owned(), to_value(&value, host)?)),
            None => parameters.extend(parameters_of(&value, host)?),
        }
    }
    Ok(parameters)
}

/// The fields of a struct, or the members of a JSON object.
pub(super) fn parameters_of(argument: &ScalarValue, host: &dyn Session) -> Result<Parameters> {
    let json = match to_value(argument, host)? {
        Value::Map(parameters) => return Ok(parameters),
        Value::String(json) => json,
        other => return plan_err!("the parameters of cypher() must be a struct or a JSON object, not {other}"),
    };
    let members: serde_json::Map<_, _> = serde_json::from_str(&json)
        .map_err(|error| plan_datafusion_err!("the parameters of cypher() must be a JSON object: {error}"))?;
    members.into_iter().map(|(name, value)| Ok((name, Value::from_json(&value)?))).collect()
}

/// As a column of that type would be read.
fn to_value(scalar: &ScalarValue, host: &dyn Session) -> Result<Value> {
    let Typed { expr, ty } = Typed::column(lit(scalar.clone()), &Field::new("parameter", scalar.data_type(), true))?;
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let batch = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &one_row)?;
    let array = host.create_physical_expr(expr, &DFSchema::empty())?.evaluate(&batch)?.into_array(1)?;
    Ok(Value::from_array(&array, &ty, 0)?)
}

/// As a result would give it to SQL.
pub(crate) fn to_scalar(value: &Value) -> Result<ScalarValue> {
    let ty = Type::of(value);
    ScalarValue::try_from_array(&export_array(&value.to_scalar(&ty)?.to_array()?, &ty)?, 0)
}

/// A condition that only brings its arguments to the scan.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Carrier(Signature);

impl ScalarUDFImpl for Carrier {
    fn name(&self) -> &str {
        "cypher_parameter"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        plan_err!("placeholders reach cypher() only in a session with the rule push_down_filter")
    }
}

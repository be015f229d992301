//! The aggregates that DataFusion has no equal of, as one UDAF.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility};

use super::Aggregator;
use super::finish::Finish;
use super::gather::{Gather, Keep, Selection};
use super::sum::{FloatSum, IntegerSum, Sum, Summand};
use crate::Type;
use crate::types::item_field;

/// `DISTINCT` is part of the function, not of the call, so that no rule rewrites it with SQL's equality.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Udaf {
    name: String,
    pub finish: Finish,
    pub selection: Selection,
    signature: Signature,
}

impl Udaf {
    #[expect(clippy::new_ret_no_self, reason = "it is only ever used wrapped")]
    pub fn new(aggregator: Aggregator, arguments: Vec<Type>, result: Type, selection: Selection) -> AggregateUDF {
        let suffix = if selection.keep == Keep::Distinct { "_distinct" } else { "" };
        let name = format!("cypher_{}{suffix}", aggregator.name().to_lowercase());
        let signature = Signature::variadic_any(Volatility::Immutable);
        Self { name, finish: Finish { aggregator, arguments, result }, selection, signature }.into()
    }

    /// The type of a sum that needs only a running total.
    fn running_sum(&self) -> Option<&Type> {
        let plain = self.finish.aggregator == Aggregator::Sum && self.selection.keep == Keep::All;
        Some(&self.finish.result).filter(|ty| plain && ty.is_number())
    }
}

impl AggregateUDFImpl for Udaf {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.finish.result.data_type())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let types = match self.running_sum() {
            Some(Type::Integer) => vec![IntegerSum::state_type()],
            Some(_) => vec![FloatSum::state_type()],
            None => {
                args.input_fields.iter().map(|field| DataType::List(item_field(field.data_type().clone()))).collect()
            }
        };
        let field =
            |(index, ty): (usize, _)| Arc::new(Field::new(format_state_name(args.name, &index.to_string()), ty, true));
        Ok(types.into_iter().enumerate().map(field).collect())
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup(parking_lot::Mutex::new(self.create_groups_accumulator(args)?))))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(match self.running_sum() {
            Some(Type::Integer) => Box::new(Sum::<IntegerSum>::new()),
            Some(_) => Box::new(Sum::<FloatSum>::new()),
            None => {
                let types = args.expr_fields.iter().map(|field| field.data_type().clone()).collect();
                Box::new(Gather::new(types, self.selection, self.finish.clone()))
            }
        })
    }
}

/// Aggregation without grouping keys. The lock only makes it `Sync`, as `Accumulator` asks.
struct OneGroup(parking_lot::Mutex<Box<dyn GroupsAccumulator>>);

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.get_mut().update_batch(values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.get_mut().merge_batch(states, &vec![0; states[0].len()], None, 1)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.get_mut().state(EmitTo::First(1))?.iter().map(|state| ScalarValue::try_from_array(state, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.0.get_mut().evaluate(EmitTo::First(1))?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.0.lock().size()
    }
}

impl std::fmt::Debug for OneGroup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OneGroup").finish_non_exhaustive()
    }
}

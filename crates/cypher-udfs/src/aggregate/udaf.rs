//! The aggregates that DataFusion has no equal of, as one UDAF.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type, Int64Type};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion_expr::{Accumulator, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility};

use super::Aggregator;
use super::deviation::{Deviation, Moments};
use super::finish::Finish;
use super::gather::{Gather, Keep, Selection};
use super::percentile::Percentile;
use super::sum::{FloatSum, IntegerSum, Sum, Summand};
use super::total::{Total, Totals};
use crate::Type;
use crate::shared::arrays::plain_type;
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
    pub fn new(aggregator: Aggregator, arguments: Vec<Type>, result: Type, selection: Selection) -> Self {
        let suffix = if selection.keep == Keep::Distinct { "_distinct" } else { "" };
        let name = format!("cypher_{}{suffix}", aggregator.name().to_lowercase());
        let signature = Signature::variadic_any(Volatility::Immutable);
        Self { name, finish: Finish { aggregator, arguments, result }, selection, signature }
    }

    fn method(&self) -> Method {
        use Aggregator::*;
        match (self.selection.keep, self.finish.aggregator, &self.finish.arguments[0]) {
            (Keep::All, Sum, Type::Integer) => Method::IntegerSum,
            (Keep::All, Sum, Type::Float) => Method::FloatSum,
            (Keep::All, Aggregator::DecimalSum, _) => Method::DecimalSum,
            (Keep::All, Sum | Avg, _) => Method::Total,
            (Keep::All, StDev | StDevP, _) => Method::Deviation,
            (Keep::All, PercentileCont | PercentileDisc, Type::Integer | Type::Float) => Method::Percentile,
            _ => Method::Gather,
        }
    }

    /// The fields of the state, for arguments of these types.
    pub fn state_of(&self, name: &str, arguments: Vec<DataType>) -> Vec<FieldRef> {
        let list = |item: &DataType| DataType::List(item_field(plain_type(item)));
        let types = match self.method() {
            Method::IntegerSum => vec![IntegerSum::state_type()],
            Method::FloatSum => vec![FloatSum::state_type()],
            Method::DecimalSum => vec![DataType::Binary],
            Method::Total => Total::state_types(),
            Method::Deviation => vec![DataType::Float64; Moments::PARTS],
            Method::Percentile => vec![list(&arguments[0]), arguments[1].clone()],
            Method::Gather => arguments.iter().map(list).collect(),
        };
        let field =
            |(index, ty): (usize, _)| Arc::new(Field::new(format_state_name(name, &index.to_string()), ty, true));
        types.into_iter().enumerate().map(field).collect()
    }

    pub fn groups_over(&self, arguments: Vec<DataType>) -> Box<dyn GroupsAccumulator> {
        let finish = self.finish.clone();
        match self.method() {
            Method::IntegerSum => Box::new(Sum::<IntegerSum>::new()),
            Method::FloatSum => Box::new(Sum::<FloatSum>::new()),
            Method::DecimalSum => Box::new(super::decimal_sum::DecimalSum::default()),
            Method::Total => Box::new(Totals::new(finish)),
            Method::Deviation => Box::new(Deviation::new(finish)),
            Method::Percentile if finish.arguments[0] == Type::Integer => {
                Box::new(Percentile::<Int64Type>::new(finish))
            }
            Method::Percentile => Box::new(Percentile::<Float64Type>::new(finish)),
            Method::Gather => Box::new(Gather::new(arguments, self.selection, finish)),
        }
    }
}

/// What is kept for each group.
enum Method {
    IntegerSum,
    FloatSum,
    DecimalSum,
    Total,
    Deviation,
    Percentile,
    Gather,
}

/// The states of the emitted groups. Without grouping keys, the one group is emitted even if it has had no row.
pub(super) fn take_groups<T: Default>(groups: &mut Vec<T>, emit_to: EmitTo) -> Vec<T> {
    if let EmitTo::First(count) = emit_to {
        groups.resize_with(count.max(groups.len()), T::default);
    }
    emit_to.take_needed(groups)
}

fn data_types(fields: &[FieldRef]) -> Vec<DataType> {
    fields.iter().map(|field| field.data_type().clone()).collect()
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
        Ok(self.state_of(args.name, data_types(args.input_fields)))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup::new(self.create_groups_accumulator(args)?)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(self.groups_over(data_types(args.expr_fields)))
    }
}

/// Aggregation without grouping keys. The lock only makes it `Sync`, as `Accumulator` asks.
pub(crate) struct OneGroup(parking_lot::Mutex<Box<dyn GroupsAccumulator>>);

impl OneGroup {
    pub fn new(groups: Box<dyn GroupsAccumulator>) -> Self {
        Self(groups.into())
    }
}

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

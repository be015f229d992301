use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::{Result, ScalarValue, not_impl_err};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{Accumulator, AggregateUDFImpl, Signature, Volatility};

use super::{cypher_types, export, export_type};
use crate::aggregate::{Keep, OneGroup, Selection, Udaf};
use crate::budget::Budget;
use crate::kernel::cast::cast_array;
use crate::kernel::import::import_array;
use crate::typed::keys::key_bytes;
use crate::{Aggregator, Type};

/// One of Cypher's aggregating functions, over SQL columns of any type.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct SqlAggregate {
    name: String,
    aggregator: Aggregator,
    signature: Signature,
}

impl SqlAggregate {
    pub fn new(aggregator: Aggregator) -> Self {
        let name = format!("cypher_{}", aggregator.name().to_lowercase());
        Self { name, aggregator, signature: Signature::variadic_any(Volatility::Immutable) }
    }

    /// The function over the imported arguments, and then their key if it selects among the rows.
    fn inner(&self, mut types: Vec<Type>, is_distinct: bool) -> Result<(Udaf, Vec<DataType>)> {
        let result = self.aggregator.result_type(&types)?;
        if self.aggregator == Aggregator::Sum {
            types[0] = result.clone();
        }
        let keep = self.aggregator.keeps(is_distinct);
        let key = (keep != Keep::All).then_some(DataType::LargeBinary);
        let selection = Selection { keep, key: key.as_ref().map_or(0, |_| types.len()), position: None };
        let data_types = types.iter().map(Type::data_type).chain(key).collect();
        Ok((Udaf::new(self.aggregator, types, result, selection), data_types))
    }
}

impl AggregateUDFImpl for SqlAggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(export_type(&self.aggregator.result_type(&cypher_types(types)?)?))
    }

    fn default_value(&self, data_type: &DataType) -> Result<ScalarValue> {
        let ty = cypher_types([data_type])?.remove(0);
        ScalarValue::try_from_array(&export(&self.aggregator.of_no_rows(&ty).to_scalar(&ty)?.to_array()?, &ty)?, 0)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let types = cypher_types(args.input_fields.iter().map(|field| field.data_type()))?;
        let (inner, data_types) = self.inner(types, args.is_distinct)?;
        Ok(inner.state_of(args.name, data_types))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if self.aggregator == Aggregator::Collect && !args.order_bys.is_empty() {
            return not_impl_err!("cypher_collect takes no ORDER BY; array_agg does");
        }
        let types = cypher_types(args.expr_fields.iter().map(|field| field.data_type()))?;
        let (inner, data_types) = self.inner(types.clone(), args.is_distinct)?;
        Ok(Box::new(Importing { group: OneGroup::new(inner.groups_over(data_types)), inner, types }))
    }
}

#[derive(Debug)]
struct Importing {
    inner: Udaf,
    types: Vec<Type>,
    group: OneGroup,
}

impl Importing {
    /// The state, which reading it leaves as it is: a window function goes on after each result.
    fn peek(&mut self) -> Result<Vec<ArrayRef>> {
        let state: Vec<_> = self.group.state()?.iter().map(ScalarValue::to_array).collect::<Result<_>>()?;
        self.group.merge_batch(&state)?;
        Ok(state)
    }
}

impl Accumulator for Importing {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let (budget, wanted) = (&Budget::default(), &self.inner.finish.arguments);
        let imported = values.iter().zip(&self.types).zip(wanted);
        let imported = imported.map(|((array, ty), wanted)| cast_array(&import_array(array, ty)?, ty, wanted, budget));
        let mut arrays = imported.collect::<Result<Vec<_>, _>>()?;
        if self.inner.selection.keep != Keep::All {
            arrays.push(key_bytes(&arrays[0], &wanted[0], budget)?);
        }
        self.group.update_batch(&arrays)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.group.merge_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.group.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let state = self.peek()?;
        let result = self.group.evaluate()?.to_array()?;
        self.group.merge_batch(&state)?;
        ScalarValue::try_from_array(&export(&result, &self.inner.finish.result)?, 0)
    }

    fn size(&self) -> usize {
        self.group.size()
    }
}

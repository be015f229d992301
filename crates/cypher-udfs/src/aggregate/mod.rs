//! Cypher's aggregating functions.

mod decimal_sum;
mod deviation;
mod finish;
mod first;
mod gather;
mod percentile;
mod sum;
mod total;
mod udaf;

use arrow::datatypes::DataType;
use datafusion_expr::{AggregateUDF, Expr, cast, lit};
use datafusion_functions_aggregate::expr_fn::{avg, count, count_distinct, first_value, max, min};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::kernel::conversion::Conversion;
use crate::{Type, Typed, Value, signature};
pub(crate) use finish::Finish;
pub(crate) use first::FirstShared;
pub(crate) use gather::{Keep, Selection};
pub(crate) use udaf::{OneGroup, Udaf};

/// An aggregating function. All but [`CountRows`](Self::CountRows) skip nulls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Aggregator {
    /// `count(*)`
    CountRows,
    /// The number of values.
    Count,
    /// The sum of numbers or durations. An integer sum that does not fit is an error.
    Sum,
    /// The mean of numbers or durations.
    Avg,
    /// The first value in `ORDER BY`'s order.
    Min,
    /// The last value in `ORDER BY`'s order.
    Max,
    /// The values as a list.
    Collect,
    /// The standard deviation of a sample.
    StDev,
    /// The standard deviation of a population.
    StDevP,
    /// A percentile from 0 to 1, interpolated between the two nearest values.
    PercentileCont,
    /// The smallest value that at least a given fraction of the values do not exceed.
    PercentileDisc,
    /// The sum of integers, each taken as often as a second argument says. Only the total must fit. No query can name it.
    WeightedSum,
    /// The sum of the exact values of decimals.
    #[doc(hidden)]
    DecimalSum,
}

impl Aggregator {
    pub(crate) const NAMED: [Self; 10] = {
        use Aggregator::*;
        [Count, Sum, Avg, Min, Max, Collect, StDev, StDevP, PercentileCont, PercentileDisc]
    };

    /// The aggregating function of this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|aggregator| aggregator.name().eq_ignore_ascii_case(name))
    }

    /// Its name in a query.
    pub fn name(&self) -> &'static str {
        match self {
            Self::CountRows | Self::Count => "count",
            Self::Sum | Self::WeightedSum => "sum",
            Self::DecimalSum => "decimal_sum",
            Self::Avg => "avg",
            Self::Min => "min",
            Self::Max => "max",
            Self::Collect => "collect",
            Self::StDev => "stDev",
            Self::StDevP => "stDevP",
            Self::PercentileCont => "percentileCont",
            Self::PercentileDisc => "percentileDisc",
        }
    }

    /// The type of the result, or why the arguments are wrong.
    pub fn result_type(&self, arguments: &[Type]) -> Result<Type> {
        let arity = match self {
            Self::CountRows => 0,
            Self::PercentileCont | Self::PercentileDisc | Self::WeightedSum => 2,
            _ => 1,
        };
        signature::check(self.name(), arity..=arity, arguments, |_, ty| match self {
            Self::CountRows | Self::Count | Self::Min | Self::Max | Self::Collect => true,
            Self::WeightedSum => *ty == Type::Integer,
            Self::DecimalSum => *ty == Type::Bytes,
            Self::Sum | Self::Avg => ty.is_number() || *ty == Type::Duration,
            Self::StDev | Self::StDevP | Self::PercentileCont | Self::PercentileDisc => ty.is_number(),
        })?;
        Ok(match (self, arguments.first()) {
            (Self::CountRows | Self::Count | Self::WeightedSum, _) | (Self::Sum, Some(Type::Null)) => Type::Integer,
            (Self::DecimalSum, _) => Type::Bytes,
            (Self::Collect, Some(ty)) => Type::list(ty.clone()),
            (Self::Sum | Self::Min | Self::Max | Self::PercentileDisc, Some(ty)) => ty.clone(),
            (Self::Avg, Some(ty @ (Type::Duration | Type::Any))) => ty.clone(),
            _ => Type::Float,
        })
    }

    /// One [`Expr::AggregateFunction`]. `order` is a `UInt64` position for each row, which orders a collected list.
    /// `distinct` keeps the first of the values that are equivalent.
    pub fn call(&self, arguments: Vec<Typed>, distinct: bool, order: Option<Expr>) -> Result<Typed> {
        let result = self.result_type(&arguments.iter().map(|argument| argument.ty.clone()).collect::<Vec<_>>())?;
        let mut arguments = arguments.into_iter();
        let Some(value) = arguments.next() else { return Ok(Typed::new(count(lit(1_i64)), result)) };
        // DataFusion's minimum and maximum of floats depend on where in the input a NaN stands.
        let arrow_orders = matches!(
            value.ty,
            Type::Null | Type::Boolean | Type::Integer | Type::String | Type::Bytes | Type::Date | Type::LocalTime
        );
        let value = value.shared_if_repeated();
        let expr = match self {
            Self::WeightedSum => Self::Sum.own(value, arguments.next(), false, None, &result)?,
            Self::Count if distinct => count_distinct(value.group_key()),
            Self::Count => count(value.into_operand()),
            Self::Min | Self::Max if value.is_shared() => self.own(value, None, distinct, None, &result)?,
            Self::Min if arrow_orders => min(value.expr),
            Self::Max if arrow_orders => max(value.expr),
            Self::Avg if !distinct && value.ty.is_number() => avg(cast(value.expr, DataType::Float64)),
            Self::Sum if value.ty == Type::Null => self.own(value.cast(&result)?, None, distinct, None, &result)?,
            _ => self.own(value, arguments.next(), distinct, order.filter(|_| *self == Self::Collect), &result)?,
        };
        Ok(Typed::new(expr, result))
    }

    fn own(
        self,
        value: Typed,
        fraction: Option<Typed>,
        distinct: bool,
        order: Option<Expr>,
        result: &Type,
    ) -> Result<Expr> {
        let keep = self.keeps(distinct);
        // The aggregate drops the repeats of a shared value before it copies any.
        let key = match keep {
            Keep::All => None,
            Keep::Distinct => Some(value.clone().group_key()),
            Keep::Least | Keep::Greatest if value.is_shared() => Some(Conversion::SharedSortKey.apply(value.clone())),
            Keep::Least | Keep::Greatest => Some(value.clone().sort_key()),
        };
        let key = key.filter(|key| *key != value.expr);
        let mut types = vec![value.ty.clone()];
        let mut exprs = vec![if keep == Keep::All { value.expr } else { value.into_operand() }];
        if let Some(fraction) = fraction {
            types.push(fraction.ty);
            exprs.push(fraction.expr);
        }
        let mut add = |expr| {
            exprs.push(expr);
            exprs.len() - 1
        };
        let selection = Selection { keep, key: key.map_or(0, &mut add), position: order.map(add) };
        Ok(AggregateUDF::from(Udaf::new(self, types, result.clone(), selection)).call(exprs))
    }

    pub(crate) fn keeps(self, distinct: bool) -> Keep {
        match self {
            Self::Min => Keep::Least,
            Self::Max => Keep::Greatest,
            _ if distinct => Keep::Distinct,
            _ => Keep::All,
        }
    }

    /// The result over no rows, given the type of the result.
    pub fn of_no_rows(&self, result: &Type) -> Value {
        match (self, result) {
            (Self::Sum, Type::Float) | (Self::StDev | Self::StDevP, _) => Value::Float(0.0),
            (Self::Sum, Type::Duration) => Value::Duration(Default::default()),
            (Self::CountRows | Self::Count | Self::Sum | Self::WeightedSum, _) => Value::Integer(0),
            (Self::DecimalSum, _) => Value::Bytes(crate::decimal::encode(Default::default()).to_vec()),
            (Self::Collect, _) => Value::List(Vec::new()),
            _ => Value::Null,
        }
    }
}

impl Typed {
    /// An aggregate that gives the first of these values in a group, as [`compact`](Self::compact) has them. It brings
    /// back a value that was grouped by its [`group_key`](Self::group_key). `order` is a `UInt64` position for each row.
    pub fn first_in_group(self, order: Option<Expr>) -> Expr {
        let value = self.shared_if_repeated();
        match value.is_shared() {
            true => FirstShared::udaf().call([value.into_operand()].into_iter().chain(order).collect()),
            false => first_value(value.expr, order.into_iter().map(|position| position.sort(true, false)).collect()),
        }
    }
}

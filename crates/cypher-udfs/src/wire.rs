//! This crate's functions as data, for plans that run in another process of the same release.
//!
//! A function holds the types of its arguments, so its name alone does not bring it back. Lambdas and procedures hold
//! code, and have no such form.

use datafusion_expr::{AggregateUDF, ScalarUDF, ScalarUDFImpl, Volatility};
use serde::{Deserialize, Serialize};

use crate::aggregate::{Finish, FirstShared, Selection, Udaf};
use crate::error::Result;
use crate::kernel::conversion::{Conversion, ConversionUdf};
use crate::kernel::udf::Call;
use crate::temporal::{Clock, TemporalFunction, TemporalUdf};
use crate::vector::{VectorFunction, VectorUdf};
use crate::{CypherError, Function, Type};

/// A scalar function that can be serialized. The form may change with any release.
#[derive(Debug, Serialize, Deserialize)]
pub struct SentFunction(Scalar);

#[derive(Debug, Serialize, Deserialize)]
enum Scalar {
    Call { function: Function, types: Vec<Type>, is_volatile: bool, shares_result: bool },
    Conversion(Conversion, Type),
    Temporal(String, Vec<Type>),
    Vector(VectorFunction),
    Clock { realtime: bool },
}

impl SentFunction {
    /// `None` for a lambda, a procedure, or another crate's function.
    pub fn of(udf: &ScalarUDF) -> Option<Self> {
        let udf = udf.inner();
        Some(Self(if let Some(call) = udf.downcast_ref::<Call>() {
            let function =
                Some(call.function.clone()).filter(|function| !matches!(function, Function::Procedure(_)))?;
            let is_volatile = call.signature().volatility == Volatility::Volatile;
            Scalar::Call { function, types: call.types.clone(), is_volatile, shares_result: call.shares_result() }
        } else if let Some(ConversionUdf { conversion, ty, .. }) = udf.downcast_ref() {
            Scalar::Conversion(conversion.clone(), ty.clone())
        } else if let Some(TemporalUdf { function, arguments, .. }) = udf.downcast_ref() {
            Scalar::Temporal(function.name().to_owned(), arguments.clone())
        } else if let Some(VectorUdf { function, .. }) = udf.downcast_ref() {
            Scalar::Vector(*function)
        } else {
            Scalar::Clock { realtime: udf.downcast_ref::<Clock>()?.realtime }
        }))
    }

    /// The function again.
    pub fn into_udf(self) -> Result<ScalarUDF> {
        Ok(match self.0 {
            Scalar::Call { function, types, is_volatile, shares_result } => {
                let volatility = if is_volatile { Volatility::Volatile } else { Volatility::Immutable };
                Call::new(function, types, volatility)?.sharing_result(shares_result).into()
            }
            Scalar::Conversion(conversion, ty) => conversion.udf(ty),
            Scalar::Temporal(name, arguments) => {
                let unknown = || CypherError::internal(format!("there is no function {name}"));
                TemporalFunction::named(&name).ok_or_else(unknown)?.udf(arguments)?.into()
            }
            Scalar::Vector(function) => function.udf(),
            Scalar::Clock { realtime } => Clock::udf(realtime),
        })
    }
}

/// An aggregating function that can be serialized. The form may change with any release.
#[derive(Debug, Serialize, Deserialize)]
pub struct SentAggregate(Aggregate);

#[derive(Debug, Serialize, Deserialize)]
enum Aggregate {
    Own(Finish, Selection),
    FirstShared,
}

impl SentAggregate {
    /// `None` for another crate's function.
    pub fn of(udaf: &AggregateUDF) -> Option<Self> {
        Some(Self(match udaf.inner().downcast_ref::<Udaf>() {
            Some(udaf) => Aggregate::Own(udaf.finish.clone(), udaf.selection),
            None => udaf.inner().downcast_ref::<FirstShared>().map(|_| Aggregate::FirstShared)?,
        }))
    }

    /// The function again.
    pub fn into_udaf(self) -> AggregateUDF {
        match self.0 {
            Aggregate::Own(Finish { aggregator, arguments, result }, selection) => {
                Udaf::new(aggregator, arguments, result, selection).into()
            }
            Aggregate::FirstShared => FirstShared::udaf(),
        }
    }
}

/// For `#[serde(with)]` on an `Arc`. Serde's own `rc` feature would be turned on for all of a user's crates.
pub(crate) mod shared {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize + ?Sized, S: Serializer>(value: &Arc<T>, output: S) -> Result<S::Ok, S::Error> {
        T::serialize(value, output)
    }

    pub fn deserialize<'de, T: ?Sized, D: Deserializer<'de>>(input: D) -> Result<Arc<T>, D::Error>
    where
        Box<T>: Deserialize<'de>,
    {
        Box::deserialize(input).map(Arc::from)
    }
}

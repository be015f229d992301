//! The table of temporal functions, and the UDF that runs them.

use std::ops::RangeInclusive;

use arrow::datatypes::DataType;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use super::between::{Measure, between};
use super::construct::{Kind, duration, from_epoch, from_epoch_millis, zone_named};
use super::instants::Parts;
use super::truncate::truncate;
use super::zone::Zone;
use super::{Clock, DateTime, Layout, Result, component, kernel};
use crate::kernel::reference::by_value;
use crate::kernel::udf::check_typed;
use crate::shared::{Invocation, Memo};
use crate::{CypherError, Type, Typed, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TemporalFunction(&'static str, pub(super) Action);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Construct(Kind),
    QueryStart(Kind),
    Realtime(Kind),
    Truncate(Kind),
    FromEpoch,
    FromEpochMillis,
    Duration,
    Between(Measure),
    Timestamp,
}

macro_rules! table {
    ($($name:literal: $kind:ident),+; $($other:literal: $action:expr),+) => {&[
        $(
            TemporalFunction($name, Action::Construct(Kind::$kind)),
            TemporalFunction(concat!($name, ".statement"), Action::QueryStart(Kind::$kind)),
            TemporalFunction(concat!($name, ".transaction"), Action::QueryStart(Kind::$kind)),
            TemporalFunction(concat!($name, ".realtime"), Action::Realtime(Kind::$kind)),
            TemporalFunction(concat!($name, ".truncate"), Action::Truncate(Kind::$kind)),
        )+
        $(TemporalFunction($other, $action)),+
    ]};
}

const FUNCTIONS: &[TemporalFunction] = table! {
    "date": Date, "localtime": LocalTime, "time": Time, "localdatetime": LocalDateTime, "datetime": DateTime;
    "datetime.fromepoch": Action::FromEpoch,
    "datetime.fromepochmillis": Action::FromEpochMillis,
    "duration": Action::Duration,
    "duration.between": Action::Between(Measure::All),
    "duration.inMonths": Action::Between(Measure::Months),
    "duration.inDays": Action::Between(Measure::Days),
    "duration.inSeconds": Action::Between(Measure::Seconds),
    "timestamp": Action::Timestamp
};

impl TemporalFunction {
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|function| function.0.eq_ignore_ascii_case(name))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        FUNCTIONS.iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn is_deterministic(self) -> bool {
        !matches!(self.1, Action::Realtime(_))
    }

    pub fn result_type(self, arguments: &[Type]) -> Result<Type> {
        let (arity, result): (RangeInclusive<usize>, _) = match self.1 {
            Action::Construct(kind) | Action::QueryStart(kind) | Action::Realtime(kind) => (0..=1, kind.ty()),
            Action::Truncate(kind) => (1..=3, kind.ty()),
            Action::FromEpoch => (2..=2, Type::DateTime),
            Action::FromEpochMillis => (1..=1, Type::DateTime),
            Action::Duration => (1..=1, Type::Duration),
            Action::Between(_) => (2..=2, Type::Duration),
            Action::Timestamp => (0..=0, Type::Integer),
        };
        crate::signature::check(self.0, arity, arguments, |position, ty| self.accepts(position, ty))?;
        Ok(result)
    }

    fn accepts(self, position: usize, ty: &Type) -> bool {
        match (self.1, position) {
            (Action::Construct(_) | Action::Duration, _) => {
                matches!(ty, Type::String | Type::Map(_)) || ty.is_temporal()
            }
            (Action::QueryStart(_) | Action::Realtime(_), _) => matches!(ty, Type::String | Type::Map(_)),
            (Action::Truncate(_), 0) => *ty == Type::String,
            (Action::Truncate(_), 2) => matches!(ty, Type::Map(_)),
            (Action::Truncate(_) | Action::Between(_), _) => ty.is_temporal() && *ty != Type::Duration,
            (Action::FromEpoch | Action::FromEpochMillis | Action::Timestamp, _) => *ty == Type::Integer,
        }
    }

    pub fn call(self, arguments: Vec<Typed>) -> Result<Typed> {
        let (types, mut exprs): (Vec<_>, Vec<_>) =
            arguments.into_iter().map(|typed| (typed.ty.clone(), typed.into_operand())).unzip();
        let result = self.result_type(&types)?;
        if self.may_read_clock(&types) {
            exprs.push(Clock::read(!self.is_deterministic()));
        }
        Ok(Typed::new(ScalarUDF::from(self.udf(types)?).call(exprs), result))
    }

    pub fn udf(self, arguments: Vec<Type>) -> Result<TemporalUdf> {
        let (result, signature) = (self.result_type(&arguments)?, Signature::variadic_any(Volatility::Immutable));
        Ok(TemporalUdf { function: self, arguments, result, signature, memo: Memo::default() })
    }

    /// Calls that cannot are left free to be folded into constants.
    pub fn may_read_clock(self, arguments: &[Type]) -> bool {
        match (self.1, arguments.last()) {
            (Action::QueryStart(_) | Action::Realtime(_) | Action::Timestamp, _) => true,
            (Action::Construct(_), None) => true,
            (Action::Truncate(_), _) if arguments.len() == 1 => true,
            (Action::Construct(_) | Action::Truncate(Kind::Time), Some(Type::Any)) => true,
            (Action::Construct(kind) | Action::Truncate(kind), Some(Type::Map(entries))) => {
                let has_zone = entries.iter().any(|(key, _)| key.eq_ignore_ascii_case("timezone"));
                has_zone && (kind == Kind::Time || (entries.len() == 1 && arguments.len() == 1))
            }
            _ => false,
        }
    }

    pub(super) fn evaluate(self, arguments: &[&Value], now: DateTime) -> Result<Value> {
        if arguments.iter().any(|value| value.is_null()) {
            return Ok(Value::Null);
        }
        let mismatch = || {
            let types: Vec<_> = arguments.iter().map(|value| value.type_name()).collect();
            CypherError::wrong_type(format!("{}() does not take ({})", self.0, types.join(", ")))
        };
        let parts = |value| Parts::of(value).ok_or_else(mismatch);
        match (self.1, arguments) {
            (Action::Construct(kind) | Action::QueryStart(kind) | Action::Realtime(kind), []) => {
                kind.at(now, Zone::UTC)
            }
            (Action::Construct(kind), [argument]) => kind.construct(argument, now),
            (Action::QueryStart(kind) | Action::Realtime(kind), [argument @ Value::Map(map)])
                if map.len() == 1 && map.contains_key("timezone") =>
            {
                kind.construct(argument, now)
            }
            (Action::QueryStart(kind) | Action::Realtime(kind), [zone]) => kind.at(now, zone_named(zone)?),
            (Action::Truncate(kind), [Value::String(unit)]) => truncate(kind, unit, now.into(), None, now),
            (Action::Truncate(kind), [Value::String(unit), input, overrides @ ..]) => {
                truncate(kind, unit, parts(input)?, overrides.first().copied(), now)
            }
            (Action::FromEpoch, [Value::Integer(seconds), Value::Integer(nanos)]) => {
                Ok(from_epoch(*seconds, *nanos)?.into())
            }
            (Action::FromEpochMillis, [Value::Integer(millis)]) => Ok(from_epoch_millis(*millis)?.into()),
            (Action::Duration, [argument]) => Ok(duration(argument)?.into()),
            (Action::Between(measure), [from, to]) => Ok(between(measure, parts(from)?, parts(to)?)?.into()),
            (Action::Timestamp, []) => component(&now.into(), "epochMillis"),
            _ => Err(mismatch()),
        }
    }
}

/// Takes the function's arguments and then, if it may need it, the present time.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct TemporalUdf {
    pub function: TemporalFunction,
    pub arguments: Vec<Type>,
    pub result: Type,
    signature: Signature,
    memo: Memo,
}

impl TemporalUdf {
    pub fn run(
        &self,
        args: Vec<ColumnarValue>,
        rows: usize,
        options: &ConfigOptions,
    ) -> datafusion_common::Result<ColumnarValue> {
        let (result, memo) = (&self.result.data_type(), &self.memo);
        let invocation = Invocation { result, is_deterministic: true, reads_dictionary: &|_| false, memo, options };
        invocation.run(args, rows, &|args, rows, budget| {
            let (args, clock) = args.split_at(self.arguments.len());
            // The definition words every error.
            if let Ok(Some(result)) = kernel::run(self.function.1, args, &self.arguments, rows) {
                return Ok(result);
            }
            let now = clock.first().map(|clock| DateTime::from_array(&clock.array, 0)).transpose()?.flatten();
            let now = now.map_or_else(|| from_epoch(0, 0), Ok)?;
            Ok(by_value(args, &self.arguments, rows, &self.result, budget, |args| self.function.evaluate(args, now))?)
        })
    }
}

impl ScalarUDFImpl for TemporalUdf {
    fn name(&self) -> &str {
        self.function.0
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(self.result.data_type())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        check_typed(self.name(), &args.args)?;
        self.run(args.args, args.number_rows, &args.config_options)
    }
}

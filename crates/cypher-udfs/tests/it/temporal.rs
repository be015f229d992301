use std::sync::Arc;

use arrow::array::{
    ArrayRef, Date64Array, DurationMillisecondArray, RecordBatch, Time32SecondArray, TimestampMicrosecondArray,
};
use datafusion::physical_plan::collect as execute;
use datafusion::prelude::{SessionContext, col};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::temporal::DateTime;
use datafusion_cypher_udfs::{Aggregator, CypherError, Function, Type, Typed, Value, export_array, values_to_array};

use crate::frames::{apply, collect, config, constant, json, named, select, table};

async fn text(typed: Typed) -> Result<String, CypherError> {
    let Value::List(values) = select(&table(config(), [json("[0]")]).0, named("toString", [typed])).await? else {
        unreachable!()
    };
    Ok(if let Value::String(text) = &values[0] { text.clone() } else { values[0].to_string() })
}

/// `date 2020-01-01`, or `date {"year": 2020}`.
fn make(call: &str) -> Typed {
    let (name, argument) = call.split_once(' ').unwrap();
    named(name, [constant(if argument.starts_with('{') { json(argument) } else { argument.into() })])
}

#[tokio::test]
async fn constructors_read_strings_and_maps() {
    for (call, expected) in [
        ("date 2020-W53-7", "2021-01-03"),
        ("date 2024366", "2024-12-31"),
        ("date -0044-03-15", "-0044-03-15"),
        (r#"date {"year": 2024, "quarter": 2, "dayOfQuarter": 91}"#, "2024-06-30"),
        (r#"date {"year": null}"#, "null"),
        ("localtime 070809.5", "07:08:09.5"),
        ("time 07:08-0330", "07:08:00-03:30"),
        ("localdatetime +999999999-12-31T23:59", "+999999999-12-31T23:59:00"),
        ("localdatetime -999999999-01-01", "-999999999-01-01T00:00:00"),
        ("datetime 2021-03-14T02:30[America/New_York]", "2021-03-14T03:30:00-04:00[America/New_York]"),
        ("datetime 2021-11-07T01:30[America/New_York]", "2021-11-07T01:30:00-04:00[America/New_York]"),
        ("datetime 2021-11-07T01:30-05[America/New_York]", "2021-11-07T01:30:00-05:00[America/New_York]"),
        ("datetime 2021-10-31T01:30[Europe/London]", "2021-10-31T01:30:00+01:00[Europe/London]"),
        (r#"datetime {"epochMillis": -1}"#, "1969-12-31T23:59:59.999Z"),
        (r#"datetime {"epochSeconds": 60, "timezone": "Asia/Tokyo"}"#, "1970-01-01T09:01:00+09:00[Asia/Tokyo]"),
        ("duration -P1.5Y2WT0.25S", "P-1Y-6M-14DT-0.25S"),
        (r#"duration {"days": 0.25, "nanoseconds": 9007199254740993}"#, "PT2507H59M59.254740993S"),
    ] {
        assert_eq!(text(make(call)).await.unwrap(), expected, "{call}");
    }
}

#[tokio::test]
async fn bad_input_names_its_fault() {
    for (call, message) in [
        ("date 2023-02-29", "no day 29 of month 2"),
        ("date 202é", "is not a date"),
        ("date +9999999-01-01", "out of range"),
        ("localtime 24:00", "is not a local time"),
        ("time 10:00+19:00", "between -18:00 and +18:00"),
        ("datetime 2021-01-01T00:00+05:00[Europe/Paris]", "does not have the offset"),
        ("datetime 2021-01-01T00:00[Mars/Olympus]", "unknown time zone"),
        (r#"date {"year": 2020, "day": 3}"#, "`month` is missing"),
        (r#"date {"year": 2020, "hour": 3}"#, "`hour` is not a component of a Date"),
        (r#"localtime {"hour": 1, "minute": 60}"#, "`minute` must be from 0 to 59"),
        (r#"datetime {"epochSeconds": 9223372036854775807}"#, "out of range"),
        (r#"duration {"years": 9223372036854775807}"#, "out of range"),
        ("duration P1S", "is not a duration"),
    ] {
        let error = text(make(call)).await.unwrap_err();
        assert!(error.message().contains(message), "{call}: {error}");
    }
}

#[tokio::test]
async fn arithmetic_follows_the_calendar() {
    let before_change = || make("datetime 2021-03-27T12:00[Europe/Paris]");
    for (typed, expected) in [
        (apply(Function::Add, [make("date 2024-01-31"), make("duration P1M")]), "2024-02-29"),
        (apply(Function::Add, [before_change(), make("duration P1D")]), "2021-03-28T12:00:00+02:00[Europe/Paris]"),
        (apply(Function::Add, [before_change(), make("duration PT24H")]), "2021-03-28T13:00:00+02:00[Europe/Paris]"),
        (apply(Function::Subtract, [make("localtime 00:10"), make("duration PT20M")]), "23:50:00"),
        (apply(Function::Divide, [make("duration P3D"), constant(2)]), "P1DT12H"),
        (named("duration.between", [make("date 2020-01-31"), make("localdatetime 2020-03-01T06:00")]), "P1M1DT6H"),
        (
            named("duration.inDays", [make("localdatetime 2020-01-03T06:00"), make("localdatetime 2020-01-01T07:00")]),
            "P-1D",
        ),
        (named("date.truncate", [constant("week"), before_change()]), "2021-03-22"),
    ] {
        assert_eq!(text(typed).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn columns_of_epochs_give_components() {
    let (frame, [millis]) = table(config(), [json("[-1, null, 951782400000]")]);
    let instants = named("datetime", [apply(Function::Map(vec!["epochMillis".into()]), [millis])]);
    for (name, expected) in [
        ("month", "[12, null, 2]"),
        ("day", "[31, null, 29]"),
        ("epochMillis", "[-1, null, 951782400000]"),
        ("offset", r#"["Z", null, "Z"]"#),
    ] {
        assert_eq!(
            select(&frame, apply(Function::Field(name.into()), [instants.clone()])).await.unwrap(),
            json(expected)
        );
    }
}

#[tokio::test]
async fn arrow_sorts_instants_as_cypher_does() {
    let texts = [
        "1960-01-01T00:00Z",
        "2020-01-01T12:00+05:00",
        "2020-01-01T07:00-01:00",
        "2020-01-01T08:00Z",
        "2020-01-01T08:00:00.1Z",
    ];
    let sorted: Vec<DateTime> = texts.iter().map(|text| text.parse().unwrap()).collect();
    assert!(sorted.is_sorted());
    let (frame, [instants]) = table(config(), [sorted.iter().rev().copied().collect::<Vec<_>>().into()]);
    let latest = Aggregator::Max.call(vec![instants.clone()], false, None).unwrap();
    assert_eq!(
        collect(frame.clone().aggregate(vec![], vec![latest.expr]).unwrap(), &latest.ty).await.unwrap(),
        vec![sorted[4]].into()
    );
    assert_eq!(
        collect(frame.sort_by(vec![instants.sort_key()]).unwrap(), &Type::DateTime).await.unwrap(),
        sorted.into()
    );
}

#[tokio::test]
async fn arrow_columns_come_in_and_go_out() {
    let micros = || TimestampMicrosecondArray::from(vec![-1]);
    let columns: [(ArrayRef, &str, &str); 6] = [
        (Arc::new(Date64Array::from(vec![-1])), "1969-12-31", "1969-12-31"),
        (Arc::new(Time32SecondArray::from(vec![61])), "00:01:01", "00:01:01"),
        (Arc::new(micros()), "1969-12-31T23:59:59.999999", "1969-12-31T23:59:59.999999"),
        (Arc::new(micros().with_timezone("UTC")), "1969-12-31T23:59:59.999999Z", "1969-12-31T23:59:59.999999Z"),
        (Arc::new(micros().with_timezone("+01:00")), "1970-01-01T00:59:59.999999+01:00", "1969-12-31T23:59:59.999999Z"),
        (Arc::new(DurationMillisecondArray::from(vec![-1500])), "PT-1.5S", "PT-1.5S"),
    ];
    for (array, inside, outside) in columns {
        let batch = RecordBatch::try_from_iter([("c", array)]).unwrap();
        let typed = Typed::column(col("c"), batch.schema().field(0)).unwrap();
        let frame = SessionContext::new().read_batch(batch).unwrap();
        let texts = frame.clone().select([named("toString", [typed.clone()]).expr]).unwrap();
        assert_eq!(collect(texts, &Type::String).await.unwrap(), vec![inside].into());
        let exported = frame.select([typed.exportable()]).unwrap().collect().await.unwrap();
        assert_eq!(arrow::util::display::array_value_to_string(exported[0].column(0), 0).unwrap(), outside);
    }
    let ancient = values_to_array(&[Value::DateTime("1066-10-14".parse().unwrap())], &Type::DateTime).unwrap();
    assert!(export_array(&ancient, &Type::DateTime).unwrap_err().message().contains("1066-10-14"));
}

#[tokio::test]
async fn the_clock_stands_still_within_one_execution_only() {
    let elapsed =
        named("duration.inSeconds", [named("datetime", []), named("datetime.statement", [constant("+02:00")])]);
    assert_eq!(text(elapsed).await.unwrap(), "PT0S");

    let (slot, mut config) = (ExecutionSlot::new(None), config());
    slot.install(config.options_mut());
    let context = SessionContext::new_with_config(config);
    let plan = context
        .read_empty()
        .unwrap()
        .select([named("datetime", []).expr])
        .unwrap()
        .create_physical_plan()
        .await
        .unwrap();
    let now = async || execute(plan.clone(), context.task_ctx()).await.unwrap();
    let first = now().await;
    std::thread::sleep(std::time::Duration::from_millis(2));
    assert_eq!(now().await, first);
    slot.set_parameters(Vec::new());
    assert_ne!(now().await, first);
}

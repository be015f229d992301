//! Seek and Fetch.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, ListArray, UInt32Array};
use arrow::compute::{cast, concat, take};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::prelude::*;
use datafusion_csr_exec::*;
use rand::prelude::*;

use crate::graph::*;

fn dictionary() -> DataType {
    DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
}

#[tokio::test]
async fn seek_finds_the_same_rows_by_scan_and_by_index() {
    let types = [DataType::Int64, DataType::Int32, DataType::Float64, DataType::Utf8, DataType::Utf8View, dictionary()];
    for (seed, data_type) in types.iter().cycle().take(24).enumerate() {
        let random = &mut StdRng::seed_from_u64(seed as u64);
        let distance = *[1, 100_003].choose(random).unwrap();
        let session = session(*[1, 8192].choose(random).unwrap(), 1);
        let mut value = || Some(random.random_range(-4..5) * distance).filter(|_| random.random_bool(0.9));
        let stored: Vec<_> = (0..40).map(|_| value()).collect();
        let table = table("nodes", vec![("value", cast(&integers(stored.clone()), data_type).unwrap())]);
        let column = table.column(col("value")).unwrap();

        // The first rounds seek one value, and so scan.
        for (round, rows_sought) in [1, 1, 1, 6, 6].into_iter().enumerate() {
            let items = if round == 4 { 4 } else { 1 };
            let sought: Vec<Vec<_>> = (0..rows_sought).map(|_| (0..items).map(|_| value()).collect()).collect();
            let (probe, values) = if items == 1 {
                (Probe::Value(col("x")), cast(&integers(sought.concat()), data_type))
            } else {
                let lists = ListArray::from_iter_primitive::<Int64Type, _, _>(sought.iter().cloned().map(Some));
                (Probe::AnyOf(col("x")), cast(&lists, &DataType::new_large_list(data_type.clone(), true)))
            };
            let input = input(&session, vec![("row", integers(0..rows_sought)), ("x", values.unwrap())]);
            let seek = Seek::new("n").by_column(0, column.clone(), probe.clone()).by_column(2, column.clone(), probe);
            let found = rows(&run(&session, seek.keep(["row", "n"]).build(input).unwrap()).await);

            let mut expected = Vec::new();
            for (row, sought) in sought.iter().enumerate() {
                for node in (0..40).filter(|&node| stored[node].is_some() && sought.contains(&stored[node])) {
                    expected.extend(
                        [0, 2].map(|table| vec![Some(row as i64), Some(element_id(table, node as u32) as i64)]),
                    );
                }
            }
            assert_eq!(sorted(found), sorted(expected), "{data_type}, seed {seed}, round {round}");
        }
    }
}

#[tokio::test]
async fn seek_by_key_takes_a_probe_for_each_table() {
    let (session, graph) = (session(1, 1), Graph::new(&mut StdRng::seed_from_u64(0)));
    let probes = [lit(-2i32), lit(1_000_001i64), lit("12")].map(Probe::Value);
    let seek =
        graph.indexes.iter().zip(probes).fold(Seek::new("n"), |seek, (index, probe)| seek.by_key(index.clone(), probe));
    let expected = [(0, 0), (3, 1), (70_000, 2)].map(|(table, row)| vec![Some(element_id(table, row) as i64)]);
    assert_eq!(rows(&run(&session, seek.build_leaf().unwrap()).await), expected);

    for absent in [lit(i64::MIN), lit(u64::MAX), lit(7), lit(ScalarValue::Null)] {
        let seek = Seek::new("n").by_key(graph.indexes[0].clone(), Probe::Value(absent));
        assert_eq!(run(&session, seek.build_leaf().unwrap()).await, []);
    }
    let error = Seek::new("n").by_key(graph.indexes[0].clone(), Probe::Value(lit("1"))).build_leaf().unwrap_err();
    assert!(error.to_string().contains("cannot match nodes.key"), "{error}");
}

#[tokio::test]
async fn seek_takes_both_zeros_as_equal_and_nan_as_equal_to_nothing() {
    let session = session(8192, 1);
    let floats: ArrayRef = Arc::new(Float64Array::from(vec![0.0, f64::NAN, -0.0]));
    let column = table("nodes", vec![("x", floats.clone())]).column(col("x")).unwrap();
    let seek = Seek::new("n").by_column(0, column, Probe::Value(col("x"))).keep(["n"]);
    let found = run(&session, seek.build(input(&session, vec![("x", floats)])).unwrap()).await;
    assert_eq!(rows(&found).concat(), [0, 2, 0, 2].map(Some));
}

#[tokio::test]
async fn fetch_gives_what_take_gives() {
    use DataType::*;
    let types = [
        Int64,
        Float64,
        Date32,
        Int16,
        Boolean,
        Utf8,
        LargeUtf8,
        Utf8View,
        dictionary(),
        DataType::new_list(Int64, true),
    ];
    for (seed, data_type) in types.iter().cycle().take(120).enumerate() {
        let random = &mut StdRng::seed_from_u64(seed as u64);
        let session = session(*[1, 4, 8192].choose(random).unwrap(), 1);
        // Rows 0 to 11 are table 0, rows 12 to 23 are table 1, and row 24 is the constant of table 2.
        let all = cast(&integers((0..25).map(|row| (row % 5 != 3).then_some(row))), data_type).unwrap();
        let stored =
            |start| FetchSource::Column(table("t", vec![("x", all.slice(start, 12))]).column(col("x")).unwrap());
        let constant = FetchSource::Constant(ScalarValue::try_from_array(&all, 24).unwrap());

        let wanted: Vec<Option<(u32, u32)>> = match seed / types.len() % 3 {
            0 => (1..12).map(|row| Some((1, row))).collect(),
            1 => (0..20).map(|_| Some((0, random.random_range(0..12)))).collect(),
            _ => (0..40)
                .map(|at| (at % 7 != 0).then(|| (random.random_range(0..4), random.random_range(0..13))))
                .collect(),
        };
        let positions = wanted.iter().map(|cell| match (*cell)? {
            (table @ 0..2, row @ 0..12) => Some(table * 12 + row),
            (table, _) => (table == 2).then_some(24),
        });
        let expected = take(&all, &positions.collect::<UInt32Array>(), None).unwrap();

        let ids = ids(wanted.iter().map(|cell| cell.map(|(table, row)| element_id(table, row) as i64)));
        let fetch = Fetch::new().column("x", "n", [(0, stored(0)), (1, stored(12)), (2, constant)]).keep(["x"]);
        let found = run(&session, fetch.build(input(&session, vec![("n", ids)])).unwrap()).await;
        let found = concat(&found.iter().map(|batch| batch.column(0).as_ref()).collect::<Vec<_>>()).unwrap();
        assert_eq!(&found, &expected, "{data_type}, seed {seed}");
    }
}

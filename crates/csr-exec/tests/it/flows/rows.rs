use std::collections::{BTreeMap, HashSet};

use arrow::array::{
    DictionaryArray, Float64Array, Int32Array, Int64Array, ListArray, NullArray, StringArray, StructArray,
    make_comparator,
};
use arrow::compute::SortOptions;
use datafusion::common::ScalarValue;
use datafusion::physical_plan::collect_partitioned;
use datafusion::prelude::{col, lit};
use datafusion_csr_exec::{DistinctIds, RowNumber, Spread, TopCut, Unwind, element_id};
use rand::prelude::*;

use super::*;

fn one_batch(session: &SessionContext, columns: Vec<(&str, ArrayRef)>) -> LogicalPlan {
    plan_of(session.read_batch(RecordBatch::try_from_iter(columns).unwrap()))
}

#[tokio::test]
async fn unwind_numbers_items_in_the_order_of_their_rows() {
    let list =
        |id: u64| (id % 4 != 1).then(|| (0..id % 6 * 3).map(|item| (item != 2).then_some(item)).collect::<Vec<_>>());
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<UInt64Type, _, _>((0..20).map(list)));
    let dictionary: ArrayRef = Arc::new(DictionaryArray::new(Int32Array::from_iter_values(0..20), Arc::clone(&lists)));
    let large = arrow::compute::cast(&lists, &DataType::new_large_list(DataType::UInt64, true)).unwrap();
    let constant = lit(ScalarValue::try_from_array(&lists, 3).unwrap());
    let cases = [
        (col("plain"), None),
        (col("shared"), None),
        (col("large"), None),
        (constant, Some(3)),
        (lit(ScalarValue::Null), Some(1)),
    ];
    for session in sessions() {
        let columns = vec![
            ("id", ids(0..20)),
            ("plain", lists.clone()),
            ("shared", dictionary.clone()),
            ("large", large.clone()),
        ];
        let input = table(&session, columns).into_unoptimized_plan();
        for (expr, same) in cases.clone() {
            let unwind =
                Unwind::new(expr, "item").position("at", vec![col("id").sort(false, false)]).keep(["id", "item", "at"]);
            let plan = plan_of(frame(&session, unwind.build(input.clone()).unwrap()).sort_by(vec![col("at")]));
            assert!(explain(&session, &plan).await.starts_with("RowNumberExec"));
            let items =
                (0..20).rev().flat_map(|id| list(same.unwrap_or(id)).into_iter().flatten().map(move |item| (id, item)));
            let expected: Vec<Row> =
                items.zip(0..).map(|((id, item), at)| vec![vec![id], Vec::from_iter(item), vec![at]]).collect();
            assert_eq!(rows(&session, &plan).await, expected);
        }
        let no_columns = Unwind::new(col("plain"), "item").keep([""; 0]).build(input).unwrap();
        assert_eq!(rows(&session, &no_columns).await.len(), (0..20).filter_map(list).flatten().count());
    }
}

#[tokio::test]
async fn row_numbers_hold_under_another_sort() {
    for session in sessions() {
        let input = table(&session, vec![("id", ids(0..30)), ("other", ids((0..30).map(|id| id * 7 % 30)))]);
        let numbered =
            RowNumber::new("at", vec![col("id").sort(false, false)]).build(input.into_unoptimized_plan()).unwrap();
        let plan = plan_of(frame(&session, numbered).sort_by(vec![col("other")]));
        let mut expected: Vec<Row> = (0..30).map(|id| vec![vec![id], vec![id * 7 % 30], vec![29 - id]]).collect();
        expected.sort_by_key(|row| row[1][0]);
        assert_eq!(rows(&session, &plan).await, expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn spread_gives_each_row_once_and_every_partition_can_take_some() {
    for session in sessions() {
        let plan = Spread::new().build(one_batch(&session, vec![("id", ids(0..100))])).unwrap();
        let physical = session.state().create_physical_plan(&plan).await.unwrap();
        for _ in 0..2 {
            let partitions = collect_partitioned(Arc::clone(&physical), session.task_ctx()).await.unwrap();
            assert_eq!(partitions.len(), session.copied_config().target_partitions());
            assert_eq!(sorted(rows_of(&partitions.concat())), (0..100).map(|id| vec![vec![id]]).collect::<Vec<_>>());
        }
        for partition in 0..session.copied_config().target_partitions() {
            let mut stream = physical.execute(partition, session.task_ctx()).unwrap();
            assert!(futures::StreamExt::next(&mut stream).await.unwrap().unwrap().num_rows() > 0);
        }
    }
}

#[tokio::test]
async fn distinct_ids_agree_with_a_hash_set() {
    let random = &mut StdRng::seed_from_u64(1);
    for (count, most_row) in [(0, 1), (50, 9), (2500, 1_000_000)] {
        let id = |random: &mut StdRng| element_id(random.random_range(0..3) * 1000, random.random_range(0..most_row));
        let few: Vec<_> = (0..count / 2).map(|_| Some(id(random))).chain([None]).collect();
        let values: Vec<_> = (0..count).map(|_| *few.choose(random).unwrap()).collect();
        let columns = vec![("id", ids(values.clone())), ("w", Arc::new(Int64Array::from_iter_values(0..count)) as _)];
        let (mut seen, mut firsts, mut sums) = (HashSet::new(), Vec::new(), BTreeMap::new());
        for (&id, weight) in values.iter().zip(0..) {
            firsts.extend(seen.insert(id).then(|| vec![Vec::from_iter(id), vec![weight]]));
            *sums.entry(id).or_insert(0) += weight;
        }
        for session in [session(1, 1), session(8192, 1)] {
            let input = one_batch(&session, columns.clone());
            assert_eq!(rows(&session, &DistinctIds::new("id").build(input.clone()).unwrap()).await, firsts);
            let summed = rows(&session, &DistinctIds::new("id").weight("w").build(input).unwrap()).await;
            assert_eq!(
                sorted(summed),
                sums.iter().map(|(&id, &sum)| vec![Vec::from_iter(id), vec![sum]]).collect::<Vec<_>>()
            );
        }
        let session = session(64, 3);
        let plan =
            DistinctIds::new("id").keep([""; 0]).build(table(&session, columns).into_unoptimized_plan()).unwrap();
        assert_eq!(rows(&session, &plan).await.len(), seen.len());
    }
    let session = session(8192, 1);
    let input = one_batch(&session, vec![("id", ids([1, 1])), ("w", Arc::new(Int64Array::from(vec![i64::MAX, 1])))]);
    let error = batches(&session, &DistinctIds::new("id").weight("w").build(input).unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("overflow"), "{error}");
}

#[tokio::test]
async fn top_cut_drops_exactly_the_rows_that_k_seen_ones_beat() {
    let random = &mut StdRng::seed_from_u64(2);
    let values: Vec<Option<u64>> =
        (0..40).map(|_| random.random_bool(0.9).then(|| random.random_range(0..16))).collect();
    let floats = [f64::NAN, -0.0, 0.0, 1.5, f64::NEG_INFINITY];
    let text: ArrayRef =
        Arc::new(values.iter().map(|value| value.map(|value| value.to_string())).collect::<StringArray>());
    let keys: [ArrayRef; 6] = [
        ids(values.clone()),
        Arc::new(values.iter().map(|value| value.map(|value| floats[value as usize % 5])).collect::<Float64Array>()),
        Arc::new(ListArray::from_iter_primitive::<UInt64Type, _, _>(
            values.iter().map(|value| value.map(|v| [Some(v % 3), v.checked_sub(8)])),
        )),
        Arc::new(StructArray::try_from(vec![("text", Arc::clone(&text))]).unwrap()),
        Arc::new(NullArray::new(40)),
        text,
    ];
    for (keys, variant) in keys.iter().flat_map(|keys| (0..12).map(move |variant| (keys, variant))) {
        let options = SortOptions { descending: variant & 1 == 0, nulls_first: variant & 2 == 0 };
        let (k, batch_size) = [(0, 8), (3, 1), (7, 9)][variant / 4];
        let session = session(batch_size, 1);
        let input = one_batch(&session, vec![("id", ids(0..40)), ("key", Arc::clone(keys))]);
        let plan = TopCut::new(k, col("key").sort(!options.descending, options.nulls_first))
            .keep(["id"])
            .build(input)
            .unwrap();
        let compare = make_comparator(keys, keys, options).unwrap();
        let seen = |row: usize| 0..(row + 1).next_multiple_of(batch_size).min(40);
        let passing = (0..40).filter(|&row| seen(row).filter(|&other| compare(other, row).is_lt()).count() < k);
        let expected: Vec<Row> = passing.map(|row| vec![vec![row as u64]]).collect();
        assert_eq!(rows(&session, &plan).await, expected, "{} {options} {k}", keys.data_type());
    }
}

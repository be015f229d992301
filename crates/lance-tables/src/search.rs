//! Searches of a dataset's own vector and full-text indexes. Rows that an index does not cover yet are searched too.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err, exec_err};
use datafusion::logical_expr::{ident, lit};
use lance::Dataset;
use lance::dataset::scanner::Scanner;
use lance::index::DatasetIndexExt;
use lance_index::scalar::FullTextSearchQuery;
use lance_index::{IndexDescription, vector::DIST_COL};

use crate::LanceTable;

/// Lance ranks by compressed vectors. This many times the wanted rows are then compared exactly.
const DEFAULT_REFINE: usize = 10;
/// Up to this many permitted rows are all compared, which is exact, and no slower than probing for them.
const FEW_ROWS: usize = 4096;
const SCORE: &str = "_score";

/// A vector or full-text index of a dataset.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LanceIndex {
    /// The index's name.
    pub name: String,
    /// The column that it is built on.
    pub column: String,
    /// What it finds.
    pub kind: IndexKind,
}

/// What a [`LanceIndex`] finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexKind {
    /// The nearest vectors.
    Vector(Metric),
    /// Texts with some words, by BM25.
    Text,
}

/// The distance that a vector index ranks by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The square of the Euclidean distance.
    L2,
    /// One minus the cosine.
    Cosine,
    /// One minus the dot product.
    Dot,
    /// The number of bits that differ.
    Hamming,
}

/// One search. Start from [`Search::near`] or [`Search::words`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Search {
    vector: Vec<f64>,
    text: String,
    /// The most rows to give.
    pub limit: Option<usize>,
    /// The keys of the only rows that may be given, in the key column's type. They apply before the limit.
    pub among: Option<ArrayRef>,
    /// How many of a vector index's partitions to search. By default Lance chooses.
    pub probes: Option<usize>,
    /// How many times `limit` candidates of a vector index are compared exactly. The default is 10.
    pub refine: Option<usize>,
}

/// What a search found, the best first.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Hits {
    /// The key column's values.
    pub keys: ArrayRef,
    /// The distances by the index's [`Metric`], or the BM25 scores.
    pub measures: Vec<f64>,
}

impl Search {
    /// For the rows nearest to a vector.
    pub fn near(vector: Vec<f64>) -> Self {
        Self { vector, ..Self::default() }
    }

    /// For the rows that have any of these words. No character has a special meaning.
    pub fn words(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl LanceIndex {
    pub(crate) async fn all_of(dataset: &Dataset) -> lance::Result<Vec<Self>> {
        let describe = |index: &Arc<dyn IndexDescription>| {
            let column = dataset.schema().field_path(*index.field_ids().first()? as i32).ok()?;
            Some(Self { name: index.name().to_owned(), column, kind: kind_of(index.as_ref())? })
        };
        Ok(dataset.describe_indices(None).await?.iter().filter_map(describe).collect())
    }
}

fn kind_of(index: &dyn IndexDescription) -> Option<IndexKind> {
    if index.type_url().ends_with("InvertedIndexDetails") {
        return Some(IndexKind::Text);
    }
    let details: serde_json::Value = serde_json::from_str(&index.details().ok()?).ok()?;
    Some(IndexKind::Vector(match details["metric_type"].as_str()? {
        "L2" => Metric::L2,
        "COSINE" => Metric::Cosine,
        "DOT" => Metric::Dot,
        "HAMMING" => Metric::Hamming,
        _ => return None,
    }))
}

impl LanceTable {
    /// Searches one of its [`indexes`](Self::indexes), and gives the hits' values in the column `key`.
    pub async fn search(&self, index: &LanceIndex, key: &str, search: Search) -> Result<Hits> {
        let key_type = self.0.schema.field_with_name(key)?.data_type();
        let candidates = search.among.as_ref().map_or(self.rows(), |keys| keys.len());
        let limit = search.limit.map_or(candidates, |limit| limit.min(candidates));
        if limit == 0 {
            return Ok(Hits { keys: arrow::array::new_empty_array(key_type), measures: Vec::new() });
        }
        let mut scanner = self.dataset().scan();
        if let Some(keys) = &search.among {
            let keys = (0..keys.len()).map(|row| ScalarValue::try_from_array(keys, row).map(lit));
            scanner.filter_expr(ident(key).in_list(keys.collect::<Result<_>>()?, false)).prefilter(true);
        }
        let measure = match index.kind {
            IndexKind::Text => {
                let query = FullTextSearchQuery::new(search.text).with_column(index.column.clone());
                let query = query.map(|query| query.limit(search.limit.and(Some(limit as i64))));
                query.and_then(|query| scanner.full_text_search(query)).map_err(|error| self.error(error))?;
                SCORE
            }
            IndexKind::Vector(metric) => {
                self.nearest(&mut scanner, index, metric, &search, limit)?;
                DIST_COL
            }
        };
        scanner.project(&[key, measure]).map_err(|error| self.error(error))?;
        let hits = Box::pin(scanner.try_into_batch()).await.map_err(|error| self.error(error))?;
        let measures = cast(hits.column(1), &DataType::Float64)?;
        let measures = measures.as_primitive::<Float64Type>();
        // A stored vector of zeros has no cosine.
        let mut ranked: Vec<u32> = (0..hits.num_rows() as u32).collect();
        ranked.retain(|&row| measures.is_valid(row as usize) && !measures.value(row as usize).is_nan());
        let badness = |row: &u32| measures.value(*row as usize) * if measure == SCORE { -1.0 } else { 1.0 };
        ranked.sort_by(|a, b| badness(a).total_cmp(&badness(b)));
        ranked.truncate(limit);
        let measures = ranked.iter().map(|&row| measures.value(row as usize)).collect();
        Ok(Hits {
            keys: arrow::compute::take(hits.column(0), &arrow::array::UInt32Array::from(ranked), None)?,
            measures,
        })
    }

    fn nearest(
        &self,
        scanner: &mut Scanner,
        index: &LanceIndex,
        metric: Metric,
        search: &Search,
        limit: usize,
    ) -> Result<()> {
        let column = self.dataset().schema().field(&index.column).map(|field| field.data_type());
        if let Some(DataType::FixedSizeList(_, length)) = column
            && length as usize != search.vector.len()
        {
            return exec_err!("`{}` holds vectors of {length} numbers, not {}", index.column, search.vector.len());
        }
        if metric == Metric::Cosine && search.vector.iter().all(|number| *number == 0.0) {
            return exec_err!("a vector of zeros has no cosine with those in `{}`", index.column);
        }
        if let Some(number) = search.vector.iter().find(|&&number| !(number as f32).is_finite()) {
            return exec_err!("Lance searches with 32-bit floats, which cannot hold {number:e}");
        }
        let item = if metric == Metric::Hamming { DataType::UInt8 } else { DataType::Float32 };
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let vector = cast_with_options(&Float64Array::from(search.vector.clone()), &item, &strict)?;
        let name = format!("{metric:?}").to_lowercase();
        let metric = name.as_str().try_into().map_err(|_| exec_datafusion_err!("Lance has no metric {name}"))?;
        scanner.nearest(&index.column, &vector, limit).map_err(|error| self.error(error))?.distance_metric(metric);
        let refine = search.refine.unwrap_or(DEFAULT_REFINE).min(self.rows().div_ceil(limit));
        scanner.refine(u32::try_from(refine).unwrap_or(u32::MAX).max(1));
        if let Some(probes) = search.probes {
            scanner.nprobes(probes);
        }
        scanner.use_index(search.among.as_ref().is_none_or(|keys| keys.len() > FEW_ROWS));
        Ok(())
    }
}

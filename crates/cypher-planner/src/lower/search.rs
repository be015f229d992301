//! Calls a search index for each row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, ListArray, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::{DataType, Field, Fields};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlanBuilder, ident, lit};
use datafusion_csr_exec::AsyncColumn;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type, Typed, Value};

use super::Lowerer;
use super::element_id::element_id;
use super::expr::lost;
use super::relation::Relation;
use crate::plan::{IndexSearch, Var, VarSet};
use crate::schema::{NodeSchema, SearchMethod, Searchable};
use crate::{Corpus, Result, Search, SearchIndex, SearchKind};

impl Lowerer<'_> {
    pub fn search(&self, hits: Var, search: &IndexSearch, rows: Relation, live: &VarSet) -> Result<Relation> {
        let (index, key_type) = match search.index.own(self.schema) {
            Some(own) => {
                (Arc::clone(own), self.schema.nodes[search.index.tables[0] as usize].key.field.data_type().clone())
            }
            None => (self.text_index(&search.index)?, DataType::Utf8),
        };
        let label = search.index.full_name(self.schema);
        let operators = search.index.method == SearchMethod::Bm25 { operators: true };
        let hit = [("key", key_type), ("score", DataType::Float64)];
        let hit: Fields = hit.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect();
        let stored =
            Field::new(self.names.fresh("hits"), DataType::new_list(DataType::Struct(hit.clone()), true), true);

        let values = std::iter::once(&search.query).chain(search.options.iter().map(|(_, value)| value));
        let arguments = values.map(|value| Ok(self.expr(value, &rows)?.expr)).collect::<Result<_>>()?;
        let options = search.options.iter().map(|(name, _)| *name).collect();
        let caller = Arc::new(Caller { index, query_type: search.query.ty.clone(), operators, options, hit });
        let column = AsyncColumn::new(stored.clone(), label, arguments, move |arguments| {
            let caller = Arc::clone(&caller);
            async move { Ok(caller.hits(&arguments).await?) }
        });
        let column = column.keep(self.keep(&rows, live));
        let converted = Typed::column(ident(stored.name()), &stored)?.expr;
        rows.map(|plan| column.build(plan))?.with_columns(vec![(self.names.of(hits), converted)])
    }

    fn text_index(&self, index: &Searchable) -> Result<Arc<dyn SearchIndex>> {
        let indexer = self.schema.searches.text_indexer.as_ref().ok_or_else(|| lost("a full-text index"))?;
        let mut corpus = Corpus { tables: Vec::new(), properties: index.properties.clone(), scans: Vec::new() };
        for NodeSchema { table, key, .. } in index.tables.iter().map(|table| &self.schema.nodes[*table as usize]) {
            let mut columns = vec![element_id(lit(&table.name), [key.read()?.expr]).alias("id")];
            for (position, name) in index.properties.iter().enumerate() {
                columns.push(table.properties[name].read()?.expr.alias(format!("text {position}")));
            }
            let rows = LogicalPlanBuilder::scan("t", provider_as_source(Arc::clone(&table.provider)), None)?;
            corpus.scans.push(rows.project(columns)?.build()?);
            corpus.tables.push(table.name.clone());
        }
        Ok(indexer.index(corpus))
    }
}

struct Caller {
    index: Arc<dyn SearchIndex>,
    query_type: Type,
    operators: bool,
    /// The names of the arguments after the first.
    options: Vec<&'static str>,
    hit: Fields,
}

impl Caller {
    /// One list, for arguments of one row.
    async fn hits(&self, arguments: &[ArrayRef]) -> Result<ArrayRef> {
        let (search, skip) = self.request(arguments)?;
        let mut hits = StructArray::new_null(self.hit.clone(), 0);
        if search.limit != Some(0) && search.among.as_ref().is_none_or(|keys| !keys.is_empty()) {
            let (keys, scores) = self.index.search(search).await?;
            hits = StructArray::try_new(self.hit.clone(), vec![keys, Arc::new(Float64Array::from(scores))], None)?;
        }
        let hits = hits.slice(skip.min(hits.len()), hits.len().saturating_sub(skip));
        let item = Arc::new(Field::new_list_field(hits.data_type().clone(), true));
        Ok(Arc::new(ListArray::try_new(item, OffsetBuffer::from_lengths([hits.len()]), Arc::new(hits), None)?))
    }

    /// The search, and how many of its hits to skip.
    fn request(&self, arguments: &[ArrayRef]) -> Result<(Search, usize)> {
        let (mut search, mut skip) = (Search { operators: self.operators, ..Search::default() }, 0);
        match (self.index.kind(), Value::from_array(&arguments[0], &self.query_type, 0)?) {
            (SearchKind::Text, Value::String(text)) => search.text = text.to_string(),
            (SearchKind::Vector, Value::List(items)) => {
                search.vector = items.iter().map(coordinate).collect::<Result<_>>()?;
            }
            (_, other) => return Err(invalid(format!("An index cannot be searched for {other}"))),
        }
        for (&name, argument) in self.options.iter().zip(&arguments[1..]) {
            match name {
                "among" => {
                    let lists = argument.as_list::<i32>();
                    let keys = if lists.is_valid(0) { lists.value(0) } else { lists.values().slice(0, 0) };
                    search.among = Some(filter(&keys, &is_not_null(&keys)?)?);
                }
                "limit" => search.limit = Some(count("The number of nodes", argument, 0)?),
                "skip" => skip = count("`skip`", argument, 0)?,
                "probes" => search.probes = Some(count("`probes`", argument, 1)?),
                _ => search.refine = Some(count("`refine`", argument, 1)?),
            }
        }
        search.limit = search.limit.map(|limit| limit.saturating_add(skip));
        Ok((search, skip))
    }
}

fn coordinate(item: &Value) -> Result<f64> {
    match item {
        Value::Integer(number) => Ok(*number as f64),
        Value::Float(number) if number.is_finite() => Ok(*number),
        other => Err(invalid(format!("A vector must hold finite numbers, not {other}"))),
    }
}

fn count(what: &str, argument: &ArrayRef, least: i64) -> Result<usize> {
    match Value::from_array(argument, &Type::Integer, 0)? {
        Value::Integer(number) if number >= least => Ok(usize::try_from(number).unwrap_or(usize::MAX)),
        other => Err(invalid(format!("{what} must be at least {least}, not {other}"))),
    }
}

fn invalid(message: String) -> CypherError {
    CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message)
}

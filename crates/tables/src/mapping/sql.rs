//! Tables that are defined in SQL.

use std::sync::Arc;

use datafusion::catalog::{CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList};
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::context::SQLOptions;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::Optimizer;
use datafusion::optimizer::replace_distinct_aggregate::ReplaceDistinctWithAggregate;
use datafusion::optimizer::simplify_expressions::SimplifyExpressions;
use itertools::Itertools;

use super::{Mapper, Result, quoted};
use crate::data::Origin;
use crate::definition::Table;
use crate::error::{invalid, unsupported};
use crate::{OpenTable, TableError};

impl Mapper<'_> {
    /// Fills in the tables that are views. A view reads any other table by its name; the first of a name counts.
    pub async fn sql_views(&self, tables: &[&Table], open: &mut [Option<OpenTable>]) -> Result<()> {
        let (session, catalog) = self.sql_session()?;
        let mut waiting = Vec::new();
        for (position, table) in tables.iter().enumerate() {
            if let Origin::Sql(text) = &table.data.0 {
                let inputs = inputs(&session, text, tables, position).map_err(|error| error.in_table(&table.name))?;
                waiting.push((position, text, inputs));
            }
        }
        while let Some(&(first, ..)) = waiting.first() {
            let ready = waiting.iter().position(|(.., inputs)| inputs.iter().all(|&input| open[input].is_some()));
            let ready = ready.ok_or_else(|| tables[first].error("its `sql` reads views that read each other"))?;
            let (position, text, inputs) = waiting.remove(ready);
            for input in inputs {
                catalog.deregister_table(&tables[input].name)?;
                if let Some(table) = &open[input] {
                    catalog.register_table(tables[input].name.clone(), Arc::clone(&table.provider))?;
                }
            }
            let view = self.sql_view(&session, text).await;
            open[position] = Some(view.map_err(|error| error.in_table(&tables[position].name))?);
        }
        Ok(())
    }

    /// It has DataFusion's functions, and only the tables that are put into the returned catalog.
    fn sql_session(&self) -> Result<(SessionState, Arc<MemorySchemaProvider>)> {
        let mut config = self.opener.session.config().clone().with_create_default_catalog_and_schema(false);
        // Names are case-sensitive in all of graph.toml.
        config.options_mut().sql_parser.enable_ident_normalization = false;
        let (tables, catalog, catalogs) =
            (Arc::new(MemorySchemaProvider::new()), MemoryCatalogProvider::new(), MemoryCatalogProviderList::new());
        catalog.register_schema(&config.options().catalog.default_schema, Arc::clone(&tables) as _)?;
        catalogs.register_catalog(config.options().catalog.default_catalog.clone(), Arc::new(catalog));
        let session = SessionStateBuilder::new_with_default_features()
            .with_config(config)
            .with_runtime_env(Arc::clone(self.opener.session.runtime_env()))
            .with_catalog_list(Arc::new(catalogs));
        Ok((session.build(), tables))
    }

    async fn sql_view(&self, session: &SessionState, text: &str) -> Result<OpenTable> {
        let plan = session.create_logical_plan(text).await.map_err(invalid_sql)?;
        let only_queries = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        if only_queries.verify_plan(&plan).is_err() || matches!(plan, LogicalPlan::Explain(_) | LogicalPlan::Analyze(_))
        {
            return Err(invalid("its `sql` must be a query"));
        }
        if let Some(name) = plan.schema().fields().iter().map(|field| field.name()).duplicates().next() {
            return Err(invalid(format!("its `sql` gives two columns that are named `{name}`")));
        }
        let plan =
            session.analyzer().execute_and_check(plan, session.config_options(), |_, _| {}).map_err(invalid_sql)?;
        // The sessions that scan the view have no functions to rewrite `DISTINCT ON` with, and each has its own `now()`.
        let rules = Optimizer::with_rules(vec![
            Arc::new(ReplaceDistinctWithAggregate::new()),
            Arc::new(SimplifyExpressions::new()),
        ]);
        let mut session = session.clone();
        session.mark_start_execution();
        let plan = rules.optimize(plan, &session, |_, _| {}).map_err(invalid_sql)?;
        match (repeatability(&plan)?, self.opener.for_workers) {
            (Repeatability::Always, _) | (Repeatability::ButForTies, true) => self.view(plan, None).await,
            (_, false) => self.materialize(plan).await,
            (Repeatability::Never, true) => {
                let cause = "it is random or recursive, or numbers or limits its rows without an ORDER BY";
                Err(unsupported(format!("workers cannot run its `sql`: {cause}")))
            }
        }
    }
}

/// The positions of the tables that the view at `own` reads.
fn inputs(session: &SessionState, text: &str, tables: &[&Table], own: usize) -> Result<Vec<usize>> {
    let statement =
        session.sql_to_statement(text, &session.config_options().sql_parser.dialect).map_err(invalid_sql)?;
    let others = || tables.iter().enumerate().filter(|(position, table)| *position != own && !table.is_implied());
    let mut inputs = Vec::new();
    for reference in session.resolve_table_references(&statement).map_err(invalid_sql)? {
        let name = reference.table();
        match others().find(|(_, table)| table.name == name) {
            Some((position, _)) => inputs.push(position),
            None if session.table_functions().contains_key(name) => {}
            None => {
                let known = quoted(others().map(|(_, table)| &table.name).unique());
                return Err(invalid(format!("its `sql` reads `{name}`, which is not among the other tables: {known}")));
            }
        }
    }
    Ok(inputs)
}

/// Whether two runs of a plan give the same rows. One query may scan a view several times, and the scans must agree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Repeatability {
    Never,
    /// Unless rows are equal in what they are ordered by.
    ButForTies,
    Always,
}

fn repeatability(plan: &LogicalPlan) -> DataFusionResult<Repeatability> {
    use Repeatability::*;
    let mut least = Always;
    plan.apply_with_subqueries(|node| {
        least = least.min(match node {
            LogicalPlan::Limit(limit) if limit.input.exists(|below| Ok(matches!(below, LogicalPlan::Sort(_))))? => {
                ButForTies
            }
            // A recursive plan keeps state that a second run would find.
            LogicalPlan::Limit(_) | LogicalPlan::RecursiveQuery(_) => Never,
            _ => Always,
        });
        node.apply_expressions(|expr| {
            expr.apply(|expr| {
                least = least.min(match expr {
                    _ if expr.is_volatile_node() => Never,
                    Expr::WindowFunction(call)
                        if call.fun.name() == "row_number" && call.params.order_by.is_empty() =>
                    {
                        Never
                    }
                    Expr::WindowFunction(_) | Expr::ScalarSubquery(_) => ButForTies,
                    Expr::AggregateFunction(call)
                        if !["count", "sum", "min", "max", "avg"].contains(&call.func.name()) =>
                    {
                        ButForTies
                    }
                    _ => Always,
                });
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(least)
}

fn invalid_sql(error: DataFusionError) -> TableError {
    match error.find_root() {
        DataFusionError::SQL(cause, _) => invalid(format!("its `sql` is wrong: {cause}")),
        root => invalid(format!("its `sql` is wrong: {}", root.message())),
    }
}

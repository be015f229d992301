//! Plans SQL over a snapshot's tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList, MemorySchemaProvider,
    SchemaProvider,
};
use datafusion::error::DataFusionError;
use datafusion::execution::context::SQLOptions;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion_cypher_exec::ReusablePlan;
use datafusion_cypher_planner::ResultColumns;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::Typed;

use super::Planned;
use crate::host::{CypherFunction, Warnings, to_scalar};
use crate::result::Header;
use crate::snapshot::Snapshot;
use crate::{CypherError, ErrorKind, Parameters, Result};

pub(super) async fn plan(
    snapshot: Arc<Snapshot>,
    text: &str,
    parameters: Parameters,
    slot: ExecutionSlot,
) -> Result<Planned> {
    let mut state = session(&snapshot)?;
    slot.install(state.config_mut().options_mut());
    let warnings = Warnings::default();
    let function = CypherFunction::of_snapshot(snapshot, parameters.clone(), warnings.clone());
    state.register_udtf(CypherFunction::NAME, Arc::new(function));
    let plan = state.create_logical_plan(text).await.map_err(invalid_sql)?;
    let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    read_only.verify_plan(&plan).map_err(|_| {
        CypherError::new(ErrorKind::ReadOnly, "ReadOnly", "Only queries can run here: this statement makes a change")
    })?;
    let plan = with_parameters(plan, &parameters).map_err(invalid_sql)?;
    // Type errors show only here, and are the query's fault.
    let plan = state.analyzer().execute_and_check(plan, state.config_options(), |_, _| {}).map_err(invalid_sql)?;
    let (columns, plan) = in_cypher_types(plan)?;
    let ready = ReusablePlan::new(state, &plan, slot).await?.into();
    Ok(Planned { header: Header::new(columns, &warnings.take()), ready, home: None })
}

/// Fills in SQL's own `$name`s.
fn with_parameters(plan: LogicalPlan, parameters: &Parameters) -> Result<LogicalPlan, DataFusionError> {
    let names = plan.get_parameter_names()?;
    if names.is_empty() {
        return Ok(plan);
    }
    let used = parameters.iter().filter(|(name, _)| names.contains(&format!("${name}")));
    let values = used.map(|(name, value)| Ok((name.clone(), to_scalar(value)?)));
    plan.with_param_values(values.collect::<Result<Vec<_>, DataFusionError>>()?)
}

/// A table is `Name`, and also `nodes.Name`, `relationships.Name` or `tables.Name`, since one name may be of each kind.
fn session(snapshot: &Snapshot) -> Result<SessionState> {
    let all = Arc::new(MemorySchemaProvider::new());
    let mut kinds: BTreeMap<&str, Arc<MemorySchemaProvider>> = BTreeMap::new();
    for (kind, name, table) in &snapshot.version.tables.declared {
        for schema in [&*kinds.entry(kind).or_default(), &all].into_iter().filter(|schema| !schema.table_exist(name)) {
            schema.register_table(name.clone(), Arc::clone(&table.provider))?;
        }
    }
    let mut state = snapshot.setup.sessions.sql()?.clone();
    let names = &mut state.config_mut().options_mut().catalog;
    names.create_default_catalog_and_schema = false;
    let (catalog, catalogs) = (MemoryCatalogProvider::new(), MemoryCatalogProviderList::new());
    for (name, schema) in kinds.into_iter().chain([(names.default_schema.as_str(), all)]) {
        catalog.register_schema(name, schema)?;
    }
    catalogs.register_catalog(names.default_catalog.clone(), Arc::new(catalog));
    Ok(SessionStateBuilder::new_from_existing(state).with_catalog_list(Arc::new(catalogs)).build())
}

/// But for columns of decimals, which keep their type.
fn in_cypher_types(plan: LogicalPlan) -> Result<(ResultColumns, LogicalPlan)> {
    let (mut columns, mut converted, mut decimals) = (Vec::new(), Vec::new(), BTreeMap::new());
    let mut is_unchanged = true;
    for (position, (table, field)) in plan.schema().iter().enumerate() {
        let Typed { mut expr, ty } = Typed::column(Expr::from((table, field)), field)?;
        if field.data_type().is_decimal() {
            decimals.insert(position, field.data_type().clone());
            expr = Expr::from((table, field));
        } else {
            is_unchanged &= ty.data_type() == *field.data_type();
        }
        columns.push((field.name().clone(), ty));
        converted.push(expr.alias(format!("column{position}")));
    }
    let plan = if is_unchanged { plan } else { LogicalPlanBuilder::from(plan).project(converted)?.build()? };
    Ok((ResultColumns::from_iter(columns).with_decimals(decimals), plan))
}

fn invalid_sql(error: DataFusionError) -> CypherError {
    let (kind, message) = match error.find_root() {
        DataFusionError::SQL(cause, _) => (ErrorKind::SyntaxError, cause.to_string()),
        root @ (DataFusionError::Plan(_) | DataFusionError::SchemaError(..)) => {
            (ErrorKind::SemanticError, root.message().into_owned())
        }
        _ => return error.into(),
    };
    CypherError::new(kind, "InvalidSql", message)
}

//! A planned query, and the ways to give it parameters.

use std::fmt;
use std::sync::OnceLock;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type, Typed, Value};

use crate::constant::default_slot;
use crate::lower::lower;
use crate::plan::Query;
use crate::{Mode, Parameters, Planner, Result};

/// Below this estimate, in rows, handing work to other threads costs more than it saves.
const SMALL_WORK: f64 = 30_000.0;

/// A query planned for parameters of certain types.
///
/// The columns of its plans have the layouts of their [`Type`]s. [`Typed::exportable`] makes them plain Arrow.
pub struct PlannedQuery {
    query: Query,
    planner: Planner,
    template: LogicalPlan,
    columns: Vec<(String, Type)>,
    /// The parameters whose values shaped the plan.
    fixed: Parameters,
    mode: Mode,
    work: f64,
    graph_plan: OnceLock<String>,
}

impl PlannedQuery {
    pub(crate) fn new(planner: &Planner, query: Query, mode: Mode, work: f64, values: &Parameters) -> Result<Self> {
        let slots = query.parameters.iter().enumerate();
        let slots = slots.map(|(index, (name, ty))| Typed::parameter(index, name, ty.clone())).collect();
        let fixed = query.literal_parameters.iter().filter_map(|name| values.get_key_value(name));
        Ok(Self {
            template: lower(&query, planner, slots)?,
            columns: query.columns.iter().map(|(name, var)| (name.clone(), query.variables.ty(*var).clone())).collect(),
            fixed: fixed.map(|(name, value)| (name.clone(), value.clone())).collect(),
            planner: planner.clone().with_slot(default_slot()),
            graph_plan: OnceLock::new(),
            query,
            mode,
            work,
        })
    }

    /// The unoptimized plan. It reads its parameters from the session's `ExecutionSlot`, so it can be run many times.
    pub fn template(&self) -> &LogicalPlan {
        &self.template
    }

    /// What the slot must hold for the [`template`](Self::template) to run with these parameters.
    pub fn slot_values(&self, parameters: &Parameters) -> Result<Vec<ScalarValue>> {
        self.query.parameters.iter().map(|(name, ty)| given(parameters, name)?.to_scalar(ty)).collect()
    }

    /// The unoptimized plan with the parameters as literals, which table providers can push down.
    pub fn with_literals(&self, parameters: &Parameters) -> Result<LogicalPlan> {
        if self.query.parameters.is_empty() {
            return Ok(self.template.clone());
        }
        let literals = self.query.parameters.iter().map(|(name, ty)| Typed::literal(given(parameters, name)?, ty));
        lower(&self.query, &self.planner, literals.collect::<Result<_>>()?)
    }

    /// Whether it also serves these parameters: they have the same types, and the same values where an operator
    /// needs a literal, as `LIMIT` does.
    pub fn fits(&self, parameters: &Parameters) -> bool {
        let has_type = |(name, ty): &(String, Type)| parameters.get(name).is_some_and(|value| Type::of(value) == *ty);
        self.query.parameters.iter().all(has_type)
            && self.fixed.iter().all(|(name, value)| parameters.get(name) == Some(value))
    }

    /// The name and type of each column.
    pub fn columns(&self) -> &[(String, Type)] {
        &self.columns
    }

    /// What is probably a mistake, such as a label that the graph does not have.
    pub fn warnings(&self) -> &[String] {
        &self.query.warnings
    }

    /// Whether the text starts with `EXPLAIN` or `PROFILE`.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Whether it calls a procedure.
    pub fn calls_procedures(&self) -> bool {
        self.query.calls_procedures
    }

    /// Whether it is estimated to be so little work that one thread is the quickest.
    pub fn is_small(&self) -> bool {
        self.work < SMALL_WORK
    }

    /// The planner's estimate of its work, in rows.
    #[doc(hidden)]
    pub fn estimated_work(&self) -> f64 {
        self.work
    }

    /// The steps that the query became, as text for people.
    pub fn graph_plan(&self) -> &str {
        self.graph_plan.get_or_init(|| self.query.explain(&self.planner.schema))
    }
}

fn given<'a>(parameters: &'a Parameters, name: &str) -> Result<&'a Value> {
    parameters.get(name).ok_or_else(|| {
        let message = format!("No value is given for the parameter `${name}`");
        CypherError::new(ErrorKind::ParameterMissing, "MissingParameter", message)
    })
}

impl fmt::Debug for PlannedQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlannedQuery").field("columns", &self.columns).finish_non_exhaustive()
    }
}

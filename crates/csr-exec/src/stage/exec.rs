//! The execution plan of every [`Stage`].

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::projection::ProjectionMapping;
use datafusion::physical_expr::{
    EquivalenceProperties, LexOrdering, OrderingRequirements, PhysicalExpr, PhysicalSortExpr, create_physical_expr,
};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet, Time};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};

use super::{Flow, Job, Stage, StageNode};

/// Runs a stage. Clones are the same plan; new children make a new one, with no state.
#[derive(Clone)]
pub(crate) struct StageExec(Arc<Parts>);

struct Parts {
    fixed: Arc<Fixed>,
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    properties: Arc<PlanProperties>,
    state: OnceLock<Box<dyn Any + Send + Sync>>,
    metrics: ExecutionPlanMetricsSet,
    /// Registered on first use only, so that a reused plan does not grow.
    meters: Vec<OnceLock<(Count, Time)>>,
}

struct Fixed {
    stage: Arc<dyn Stage>,
    flow: Flow,
    order: Option<LexOrdering>,
    carried: Vec<usize>,
    schema: SchemaRef,
    least_partitions: usize,
}

impl StageExec {
    pub fn plan(node: &StageNode, inputs: &[Arc<dyn ExecutionPlan>], session: &SessionState) -> Result<Self> {
        let flow = node.stage.flow();
        let keys = node.arguments.iter().zip(&flow.order).map(|(key, &options)| {
            let key = create_physical_expr(key, node.inputs[0].schema(), session.execution_props())?;
            Ok(PhysicalSortExpr::new(key, options))
        });
        let fixed = Fixed {
            stage: Arc::clone(&node.stage),
            order: LexOrdering::new(keys.collect::<Result<Vec<_>>>()?),
            carried: node.carried_positions()?,
            schema: Arc::clone(datafusion::logical_expr::UserDefinedLogicalNodeCore::schema(node).inner()),
            least_partitions: if flow.spread { session.config().target_partitions() } else { 1 },
            flow,
        };
        Self::new(Arc::new(fixed), inputs.to_vec())
    }

    fn new(fixed: Arc<Fixed>, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Self> {
        let inputs = fixed.stage.adopt(inputs)?;
        let properties = Arc::new(fixed.properties(&inputs)?);
        Ok(Self::fresh(fixed, inputs, properties))
    }

    fn fresh(fixed: Arc<Fixed>, inputs: Vec<Arc<dyn ExecutionPlan>>, properties: Arc<PlanProperties>) -> Self {
        let meters = vec![OnceLock::new(); properties.partitioning.partition_count()];
        Self(Arc::new(Parts { fixed, inputs, properties, state: OnceLock::new(), metrics: Default::default(), meters }))
    }

    /// A plain projection in place of a stage that would deal rows out to one partition.
    pub fn without_spreading(&self) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let Fixed { flow, least_partitions, carried, schema, .. } = self.0.fixed.as_ref();
        if !flow.spread || *least_partitions > 1 {
            return Ok(None);
        }
        let names = schema.fields().iter().map(|field| field.name());
        let columns = carried.iter().zip(names).map(|(&at, name)| (Arc::new(Column::new(name, at)) as _, name.clone()));
        Ok(Some(Arc::new(ProjectionExec::try_new(columns, Arc::clone(self.input(0)?))?)))
    }

    pub fn stage<S: Stage>(&self) -> Option<&S> {
        (self.0.fixed.stage.as_ref() as &dyn Any).downcast_ref()
    }

    pub fn is_stateful(&self) -> bool {
        self.0.fixed.flow.stateful
    }

    pub fn input(&self, index: usize) -> Result<&Arc<dyn ExecutionPlan>> {
        self.0.inputs.get(index).ok_or_else(|| internal_datafusion_err!("{} has no input {index}", self.name()))
    }

    pub(super) fn carried(&self) -> &[usize] {
        &self.0.fixed.carried
    }

    /// What the partitions of this plan share. The first to ask makes it.
    pub fn state<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Result<&T> {
        let state = self.0.state.get_or_init(|| Box::new(make())).downcast_ref();
        state.ok_or_else(|| internal_datafusion_err!("{} has another kind of state", self.name()))
    }

    pub(super) fn meters(&self, partition: usize) -> Result<&(Count, Time)> {
        let cell = self.0.meters.get(partition).ok_or_else(|| internal_datafusion_err!("no partition {partition}"))?;
        let builder = || MetricBuilder::new(&self.0.metrics);
        Ok(cell.get_or_init(|| (builder().output_rows(partition), builder().elapsed_compute(partition))))
    }
}

impl Fixed {
    fn properties(&self, inputs: &[Arc<dyn ExecutionPlan>]) -> Result<PlanProperties> {
        let column = |at: usize, name: &str| Arc::new(Column::new(name, at)) as Arc<dyn PhysicalExpr>;
        let mut known = EquivalenceProperties::new(Arc::clone(&self.schema));
        if let Some(input) = inputs.first().filter(|input| self.flow.one_to_one && input.output_ordering().is_some()) {
            let names = self.schema.fields().iter().map(|field| field.name());
            let carried = self.carried.iter().zip(names).map(|(&at, name)| (column(at, name), name.clone()));
            let mapping = ProjectionMapping::try_new(carried, &input.schema())?;
            known = input.equivalence_properties().project(&mapping, Arc::clone(&self.schema));
        }
        if let Some((at, field)) = self.schema.fields().iter().enumerate().next_back().filter(|_| self.flow.numbered) {
            known.add_ordering([PhysicalSortExpr::new_default(column(at, field.name())).nulls_last()]);
        }
        let partitions = inputs.first().map_or(1, |input| input.output_partitioning().partition_count());
        let partitioning = Partitioning::UnknownPartitioning(partitions.max(self.least_partitions));
        let boundedness = inputs.first().map_or(Boundedness::Bounded, |input| input.boundedness());
        let emission = inputs.first().map_or(EmissionType::Incremental, |input| input.pipeline_behavior());
        Ok(PlanProperties::new(known, partitioning, emission, boundedness)
            .with_scheduling_type(SchedulingType::Cooperative))
    }
}

/// Its statistics are unknown, and no sort, filter or limit is pushed through it.
impl ExecutionPlan for StageExec {
    fn name(&self) -> &str {
        self.0.fixed.stage.name()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.0.inputs.iter().collect()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.0.properties
    }

    fn required_input_distribution(&self) -> Vec<Distribution> {
        let mut required = vec![Distribution::UnspecifiedDistribution; self.0.inputs.len()];
        if let Some(first) = required.first_mut().filter(|_| self.0.fixed.flow.serial) {
            *first = Distribution::SinglePartition;
        }
        required
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        let mut first = self.0.fixed.order.clone().map(OrderingRequirements::from);
        self.0.inputs.iter().map(|_| first.take()).collect()
    }

    /// DataFusion pushes a sort through a plan that says so by column position, which is right only if no column is
    /// dropped and no other input has the positions after them. A position must not be given after another sort.
    fn maintains_input_order(&self) -> Vec<bool> {
        let Fixed { flow, carried, .. } = self.0.fixed.as_ref();
        let maintains = |(at, input): (usize, &Arc<dyn ExecutionPlan>)| {
            at == 0 && flow.one_to_one && !flow.serial && input.schema().fields().len() == carried.len()
        };
        self.0.inputs.iter().enumerate().map(maintains).collect()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.0.inputs.len()]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let fixed = Arc::clone(&self.0.fixed);
        if self.0.inputs.iter().zip(&children).all(|(old, new)| Arc::ptr_eq(old.properties(), new.properties())) {
            return Ok(Arc::new(Self::fresh(fixed, children, Arc::clone(&self.0.properties))));
        }
        Ok(Arc::new(Self::new(fixed, children)?))
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        Arc::clone(&self.0.fixed.stage).execute(Job::new(self.clone(), partition, task)?)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.0.metrics.clone_inner())
    }
}

impl DisplayAs for StageExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if format != DisplayFormatType::TreeRender {
            write!(f, "{}: ", self.name())?;
        }
        self.0.fixed.stage.fmt(f)
    }
}

impl fmt::Debug for StageExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

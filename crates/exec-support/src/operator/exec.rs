//! The execution plan of every [`Operator`].

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{DFSchema, Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::projection::ProjectionMapping;
use datafusion::physical_expr::{
    EquivalenceProperties, LexOrdering, OrderingRequirements, PhysicalExpr, PhysicalSortExpr, create_physical_expr,
};
use datafusion::physical_plan::execution_plan::{Boundedness, CardinalityEffect, EmissionType, SchedulingType};
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet, Time};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};

use super::node::nullable;
use super::{Flow, Operator, OperatorNode, RowMapping, Run};

/// Runs an operator. Clones are the same plan; new children make a new one, with no state.
#[derive(Clone)]
pub struct OperatorExec(Arc<Parts>);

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
    operator: Arc<dyn Operator>,
    flow: Flow,
    arguments: Vec<Arc<dyn PhysicalExpr>>,
    carried: Vec<usize>,
    schema: SchemaRef,
    least_partitions: usize,
}

impl OperatorExec {
    pub(crate) fn plan(
        node: &OperatorNode,
        inputs: &[Arc<dyn ExecutionPlan>],
        session: &SessionState,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let no_columns = DFSchema::empty();
        let input_schema = node.inputs.first().map_or(&no_columns, |input| input.schema());
        let compile = |argument| create_physical_expr(argument, input_schema, session.execution_props());
        let arguments = node.arguments.iter().map(compile).collect::<Result<_>>()?;

        let mut fields = Vec::new();
        if let Some(input) = inputs.first() {
            fields.extend(input.schema().project(&node.carried)?.fields().iter().map(nullable));
        }
        fields.extend(node.own.iter().cloned());
        let schema = Arc::new(Schema::new(fields));
        let flow = node.operator.flow();
        let least_partitions = if flow.parallel { session.config().target_partitions() } else { 1 };
        let (operator, carried) = (Arc::clone(&node.operator), node.carried.clone());
        let fixed = Fixed { operator, flow, arguments, carried, schema, least_partitions };
        match inputs {
            // There is nothing to share out among one partition.
            [input] if fixed.flow.parallel && least_partitions == 1 && fixed.flow.clustered.is_none() => {
                Ok(Arc::new(ProjectionExec::try_new(fixed.carried_columns(), Arc::clone(input))?))
            }
            _ => Ok(Arc::new(Self::new(Arc::new(fixed), inputs.to_vec())?)),
        }
    }

    /// The plan of an operator that has no logical node, and passes no column on.
    pub(crate) fn over(
        operator: impl Operator,
        arguments: Vec<Arc<dyn PhysicalExpr>>,
        schema: SchemaRef,
        input: Arc<dyn ExecutionPlan>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (flow, operator) = (operator.flow(), Arc::new(operator));
        let fixed = Fixed { operator, flow, arguments, carried: Vec::new(), schema, least_partitions: 1 };
        Ok(Arc::new(Self::new(Arc::new(fixed), vec![input])?))
    }

    fn new(fixed: Arc<Fixed>, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Self> {
        let inputs = fixed.operator.adopt(inputs)?;
        let properties = Arc::new(fixed.properties(&inputs)?);
        Ok(Self::fresh(fixed, inputs, properties))
    }

    fn fresh(fixed: Arc<Fixed>, inputs: Vec<Arc<dyn ExecutionPlan>>, properties: Arc<PlanProperties>) -> Self {
        let meters = vec![OnceLock::new(); properties.partitioning.partition_count()];
        Self(Arc::new(Parts { fixed, inputs, properties, state: OnceLock::new(), metrics: Default::default(), meters }))
    }

    pub fn operator<T: Operator>(&self) -> Option<&T> {
        (self.0.fixed.operator.as_ref() as &dyn Any).downcast_ref()
    }

    /// The values of the arguments for a batch of the first input.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        self.0.fixed.arguments.iter().map(|argument| argument.evaluate(batch)?.into_array(batch.num_rows())).collect()
    }

    pub(crate) fn flow(&self) -> &Flow {
        &self.0.fixed.flow
    }

    pub(super) fn is_leaf(&self) -> bool {
        self.0.inputs.is_empty()
    }

    pub fn is_stateful(&self) -> bool {
        self.0.fixed.flow.stateful
    }

    pub fn input(&self, index: usize) -> Result<&Arc<dyn ExecutionPlan>> {
        self.0.inputs.get(index).ok_or_else(|| internal_datafusion_err!("{} has no input {index}", self.name()))
    }

    pub(crate) fn carried(&self) -> &[usize] {
        &self.0.fixed.carried
    }

    /// What the partitions of this plan share. The first to ask makes it.
    pub fn state<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Result<&T> {
        let state = self.0.state.get_or_init(|| Box::new(make())).downcast_ref();
        state.ok_or_else(|| internal_datafusion_err!("{} has another kind of state", self.name()))
    }

    /// Counts as its own the spills of an operator that has taken over its work.
    pub(crate) fn include_spills(&self, other: &dyn ExecutionPlan) {
        let metrics = other.metrics().unwrap_or_default();
        let spills = metrics.iter().filter(|metric| metric.value().name().starts_with("spill"));
        spills.for_each(|metric| self.0.metrics.register(Arc::clone(metric)));
    }

    pub(super) fn meters(&self, partition: usize) -> Result<&(Count, Time)> {
        let cell = self.0.meters.get(partition).ok_or_else(|| internal_datafusion_err!("no partition {partition}"))?;
        let builder = || MetricBuilder::new(&self.0.metrics);
        Ok(cell.get_or_init(|| (builder().output_rows(partition), builder().elapsed_compute(partition))))
    }
}

impl Fixed {
    /// The input's columns that are passed on, each with its name.
    fn carried_columns(&self) -> impl Iterator<Item = (Arc<dyn PhysicalExpr>, String)> {
        let names = self.schema.fields().iter().map(|field| field.name());
        self.carried.iter().zip(names).map(|(&at, name)| (Arc::new(Column::new(name, at)) as _, name.clone()))
    }

    /// The input's orderings, but not its unique keys: an operator may repeat rows.
    fn carried_orderings(&self, input: Option<&Arc<dyn ExecutionPlan>>) -> Result<EquivalenceProperties> {
        let is_in_order = matches!(self.flow.rows, RowMapping::InOrder | RowMapping::OneToOne);
        let tells = |known: &EquivalenceProperties| !known.oeq_class().is_empty() || !known.eq_group().is_empty();
        match input.filter(|input| is_in_order && tells(input.equivalence_properties())) {
            Some(input) => {
                let mapping = ProjectionMapping::try_new(self.carried_columns(), &input.schema())?;
                let known = input.equivalence_properties().project(&mapping, Arc::clone(&self.schema));
                Ok(known.with_constraints(Default::default()))
            }
            None => Ok(EquivalenceProperties::new(Arc::clone(&self.schema))),
        }
    }

    fn properties(&self, inputs: &[Arc<dyn ExecutionPlan>]) -> Result<PlanProperties> {
        let mut known = self.carried_orderings(inputs.first())?;
        if let Some((at, field)) = self.schema.fields().iter().enumerate().next_back().filter(|_| self.flow.numbered) {
            known.add_ordering([PhysicalSortExpr::new_default(Arc::new(Column::new(field.name(), at))).nulls_last()]);
        }
        let partitions = inputs.first().map_or(1, |input| input.output_partitioning().partition_count());
        let partitioning = Partitioning::UnknownPartitioning(partitions.max(self.least_partitions));
        let boundedness = inputs.first().map_or(Boundedness::Bounded, |input| input.boundedness());
        let emission = inputs.first().map_or(EmissionType::Incremental, |input| input.pipeline_behavior());
        Ok(PlanProperties::new(known, partitioning, emission, boundedness)
            .with_scheduling_type(SchedulingType::Cooperative))
    }
}

/// Its statistics are unknown, and no filter or limit is pushed through it.
impl ExecutionPlan for OperatorExec {
    fn name(&self) -> &str {
        self.0.fixed.operator.name()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.0.inputs.iter().collect()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.0.properties
    }

    fn required_input_distribution(&self) -> Vec<Distribution> {
        let mut required = vec![Distribution::UnspecifiedDistribution; self.0.inputs.len()];
        let Fixed { flow, arguments, .. } = self.0.fixed.as_ref();
        match (required.first_mut(), &arguments[..flow.partitioned_by]) {
            (Some(first), _) if flow.serial => *first = Distribution::SinglePartition,
            (Some(first), keys @ [_, ..]) => *first = Distribution::HashPartitioned(keys.to_vec()),
            _ => {}
        }
        required
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        let Fixed { flow, arguments, .. } = self.0.fixed.as_ref();
        let keys = flow.order.iter().map(|&(at, options)| PhysicalSortExpr::new(Arc::clone(&arguments[at]), options));
        let mut first = LexOrdering::new(keys).map(OrderingRequirements::from);
        self.0.inputs.iter().map(|_| first.take()).collect()
    }

    /// DataFusion pushes a sort through a plan that says so by column position, which is right only if no column is
    /// dropped and no other input has the positions after them. A position must not be given after another sort.
    fn maintains_input_order(&self) -> Vec<bool> {
        let Fixed { flow, carried, .. } = self.0.fixed.as_ref();
        let keeps_order = match flow.rows {
            RowMapping::Any | RowMapping::Moved => false,
            RowMapping::InOrder => self.0.inputs.len() == 1 && !flow.precedes_sort,
            RowMapping::OneToOne => true,
        };
        let maintains = |(at, input): (usize, &Arc<dyn ExecutionPlan>)| {
            at == 0 && keeps_order && !flow.serial && input.schema().fields().len() == carried.len()
        };
        self.0.inputs.iter().enumerate().map(maintains).collect()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.0.inputs.len()]
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        let flow = &self.0.fixed.flow;
        let is_projection = flow.rows == RowMapping::OneToOne && !flow.serial && self.0.inputs.len() == 1;
        if is_projection { CardinalityEffect::Equal } else { CardinalityEffect::Unknown }
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let fixed = Arc::clone(&self.0.fixed);
        if self.0.inputs.iter().zip(&children).all(|(old, new)| Arc::ptr_eq(old.properties(), new.properties())) {
            return Ok(Arc::new(Self::fresh(fixed, children, Arc::clone(&self.0.properties))));
        }
        Ok(Arc::new(Self::new(fixed, children)?))
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        Arc::clone(&self.0.fixed.operator).execute(Run::new(self.clone(), partition, task)?)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.0.metrics.clone_inner())
    }
}

impl DisplayAs for OperatorExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if format != DisplayFormatType::TreeRender {
            write!(f, "{}: ", self.name())?;
        }
        self.0.fixed.operator.fmt(f)
    }
}

impl fmt::Debug for OperatorExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

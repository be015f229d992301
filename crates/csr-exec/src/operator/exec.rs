//! The execution plan of every [`Operator`].

use std::fmt;
use std::sync::{Arc, OnceLock};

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
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};

use super::node::nullable;
use super::stream::OperatorStream;
use super::{Operator, OperatorNode};

/// Runs an operator. It holds nothing of an execution but the metrics, which add up.
pub(crate) struct OperatorExec {
    shared: Arc<Shared>,
    properties: Arc<PlanProperties>,
}

/// What the streams of one plan share.
pub(super) struct Shared {
    pub operator: Arc<dyn Operator>,
    pub arguments: Vec<Arc<dyn PhysicalExpr>>,
    pub inputs: Vec<Arc<dyn ExecutionPlan>>,
    pub carried: Vec<usize>,
    pub schema: SchemaRef,
    metrics: ExecutionPlanMetricsSet,
    partitions: Vec<OnceLock<Meters>>,
}

pub(super) struct Meters {
    pub rows: Count,
    pub time: Time,
}

impl Shared {
    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    /// Registers a partition's metrics on first use only, so that a reused plan does not grow.
    pub fn meters(&self, partition: usize) -> Result<&Meters> {
        let meters = self.partitions.get(partition);
        let meters = meters.ok_or_else(|| internal_datafusion_err!("there is no partition {partition}"))?;
        Ok(meters.get_or_init(|| Meters {
            rows: MetricBuilder::new(&self.metrics).output_rows(partition),
            time: MetricBuilder::new(&self.metrics).elapsed_compute(partition),
        }))
    }
}

impl OperatorExec {
    pub fn plan(node: &OperatorNode, inputs: &[Arc<dyn ExecutionPlan>], session: &SessionState) -> Result<Self> {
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
        let partitions = if node.operator.is_parallel_leaf() { session.config().target_partitions() } else { 1 };
        Self::new(Arc::clone(&node.operator), arguments, inputs.to_vec(), node.carried.clone(), schema, partitions)
    }

    fn new(
        operator: Arc<dyn Operator>,
        arguments: Vec<Arc<dyn PhysicalExpr>>,
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        carried: Vec<usize>,
        schema: SchemaRef,
        leaf_partitions: usize,
    ) -> Result<Self> {
        let (equivalences, partitions, emission, boundedness) = match inputs.first() {
            Some(input) => (
                carry_orderings(input, &carried, &schema)?,
                input.output_partitioning().partition_count(),
                input.pipeline_behavior(),
                input.boundedness(),
            ),
            None => (
                EquivalenceProperties::new(Arc::clone(&schema)),
                leaf_partitions,
                EmissionType::Incremental,
                Boundedness::Bounded,
            ),
        };
        let properties =
            PlanProperties::new(equivalences, Partitioning::UnknownPartitioning(partitions), emission, boundedness);
        let shared = Shared {
            operator,
            arguments,
            inputs,
            carried,
            schema,
            metrics: ExecutionPlanMetricsSet::new(),
            partitions: (0..partitions).map(|_| OnceLock::new()).collect(),
        };
        let properties = Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative));
        Ok(Self { shared: Arc::new(shared), properties })
    }

    /// One value for each input.
    fn for_inputs<T: Clone>(&self, first: T, others: T) -> Vec<T> {
        std::iter::once(first).chain(std::iter::repeat(others)).take(self.shared.inputs.len()).collect()
    }
}

/// Keeps the input's orderings, but not its unique keys: an operator may repeat rows.
fn carry_orderings(
    input: &Arc<dyn ExecutionPlan>,
    carried: &[usize],
    schema: &SchemaRef,
) -> Result<EquivalenceProperties> {
    let known = input.equivalence_properties();
    if known.oeq_class().is_empty() && known.eq_group().is_empty() {
        return Ok(EquivalenceProperties::new(Arc::clone(schema)));
    }
    let columns = carried.iter().zip(schema.fields()).map(|(&position, field)| {
        (Arc::new(Column::new(field.name(), position)) as Arc<dyn PhysicalExpr>, field.name().clone())
    });
    let mapping = ProjectionMapping::try_new(columns, &input.schema())?;
    Ok(known.project(&mapping, Arc::clone(schema)).with_constraints(Default::default()))
}

impl ExecutionPlan for OperatorExec {
    fn name(&self) -> &str {
        self.shared.operator.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.shared.inputs.iter().collect()
    }

    fn required_input_distribution(&self) -> Vec<Distribution> {
        let serial = self.shared.operator.serial_order().is_some();
        let first = if serial { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution };
        self.for_inputs(first, Distribution::UnspecifiedDistribution)
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        let keys = self.shared.operator.serial_order().into_iter().flatten().filter_map(|(argument, options)| {
            Some(PhysicalSortExpr::new(Arc::clone(self.shared.arguments.get(argument)?), options))
        });
        self.for_inputs(LexOrdering::new(keys).map(OrderingRequirements::from), None)
    }

    /// Order is always kept. But DataFusion pushes a sort through a plan that says so by column
    /// position, which is right only if no column is dropped.
    fn maintains_input_order(&self) -> Vec<bool> {
        let carries_all =
            matches!(&self.shared.inputs[..], [input] if input.schema().fields().len() == self.shared.carried.len());
        self.for_inputs(carries_all && self.shared.operator.serial_order().is_none(), false)
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        self.for_inputs(false, false)
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        if self.shared.operator.is_one_to_one() { CardinalityEffect::Equal } else { CardinalityEffect::Unknown }
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let Shared { operator, arguments, carried, schema, partitions, .. } = self.shared.as_ref();
        let (operator, schema) = (Arc::clone(operator), Arc::clone(schema));
        Ok(Arc::new(Self::new(operator, arguments.clone(), children, carried.clone(), schema, partitions.len())?))
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        Ok(Box::pin(OperatorStream::new(Arc::clone(&self.shared), partition, task)?))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.shared.metrics.clone_inner())
    }
}

impl DisplayAs for OperatorExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => write!(f, "{}", self.shared.operator),
            _ => write!(f, "{}: {}", self.name(), self.shared.operator),
        }
    }
}

impl fmt::Debug for OperatorExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

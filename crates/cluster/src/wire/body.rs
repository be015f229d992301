//! Encodes the operators of one stage, with Cypher's functions, and without the stages that it reads.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DataFusionError, Result, internal_datafusion_err, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_cypher_planner::SentFunction;
use datafusion_cypher_udfs::wire::SentAggregate;
use datafusion_distributed::{DistributedCodec, NetworkBoundaryExt};
use datafusion_proto::physical_plan::{AsExecutionPlan, PhysicalExtensionCodec};
use datafusion_proto::protobuf::PhysicalPlanNode;
use prost::Message;

use crate::share::{Corrections, ShareExec};

type Plan = Arc<dyn ExecutionPlan>;

/// The first byte of an encoded operator.
const INPUT: u8 = 0;
const SHARE: u8 = 1;
const DISTRIBUTED: u8 = 2;

/// The bytes, and the operators that read from other stages.
pub(super) fn encode(body: Plan) -> Result<(Vec<u8>, Vec<Plan>)> {
    let mut inputs = Vec::new();
    let body = body.transform_down(|node| {
        if !node.is_network_boundary() {
            return Ok(Transformed::no(node));
        }
        let input = InputExec { position: inputs.len() as u32, properties: Arc::clone(node.properties()) };
        inputs.push(node);
        Ok(Transformed::new(Arc::new(input) as Plan, true, TreeNodeRecursion::Jump))
    })?;
    let mut bytes = Vec::new();
    BodyCodec(Vec::new()).write(body.data.transform_up(spell_out_join)?.data, &mut bytes)?;
    Ok((bytes, inputs))
}

/// Protobuf drops a join's limit, and reads its empty list of columns as all of them.
fn spell_out_join(join: Plan) -> Result<Transformed<Plan>> {
    if !(join.is::<HashJoinExec>() || join.is::<NestedLoopJoinExec>()) {
        return Ok(Transformed::no(join));
    }
    let mut plan = join;
    if let Some(rows) = plan.fetch() {
        plan = Arc::new(LocalLimitExec::new(plan, rows));
    }
    if plan.schema().fields().is_empty() {
        plan = Arc::new(ProjectionExec::try_new(Vec::<ProjectionExpr>::new(), plan)?);
    }
    Ok(Transformed::yes(plan))
}

pub(super) fn decode(bytes: &[u8], inputs: &[Plan], task: &TaskContext) -> Result<Plan> {
    BodyCodec(inputs.to_vec()).read(bytes, task)
}

/// It holds the stage's inputs while it decodes.
#[derive(Debug)]
struct BodyCodec(Vec<Plan>);

impl BodyCodec {
    fn write(&self, plan: Plan, bytes: &mut Vec<u8>) -> Result<()> {
        PhysicalPlanNode::try_from_physical_plan(plan, self)?.try_encode(bytes)
    }

    fn read(&self, bytes: &[u8], task: &TaskContext) -> Result<Plan> {
        PhysicalPlanNode::try_decode(bytes)?.try_into_physical_plan(task, self)
    }
}

impl PhysicalExtensionCodec for BodyCodec {
    fn try_encode(&self, node: Plan, bytes: &mut Vec<u8>) -> Result<()> {
        if let Some(input) = node.downcast_ref::<InputExec>() {
            bytes.push(INPUT);
            bytes.extend(input.position.to_le_bytes());
            return Ok(());
        }
        if let Some(share) = node.downcast_ref::<ShareExec>() {
            bytes.push(SHARE);
            bytes.extend(share.corrections.encode_length_delimited_to_vec());
            return self.write(Arc::clone(&share.scan), bytes);
        }
        bytes.push(DISTRIBUTED);
        DistributedCodec.try_encode(node, bytes)
    }

    fn try_decode(&self, bytes: &[u8], children: &[Plan], task: &TaskContext) -> Result<Plan> {
        let node = match bytes {
            &[INPUT, a, b, c, d] => self.0.get(u32::from_le_bytes([a, b, c, d]) as usize).cloned(),
            [SHARE, share @ ..] => {
                let mut rest = share;
                let corrections = Corrections::decode_length_delimited(&mut rest)
                    .map_err(|error| internal_datafusion_err!("{error}"))?;
                ShareExec::corrected(&self.read(rest, task)?, corrections)
            }
            [DISTRIBUTED, node @ ..] => Some(DistributedCodec.try_decode(node, children, task)?),
            _ => None,
        };
        node.ok_or_else(|| internal_datafusion_err!("a stage has an unknown operator"))
    }

    /// A function that writes nothing is found by its name.
    fn try_encode_udf(&self, udf: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        SentFunction::of(udf).map_or(Ok(()), |function| serde_json::to_writer(bytes, &function).map_err(garbled))
    }

    fn try_decode_udf(&self, _name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        Ok(Arc::new(serde_json::from_slice::<SentFunction>(bytes).map_err(garbled)?.into_udf()?))
    }

    fn try_encode_udaf(&self, udaf: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        SentAggregate::of(udaf).map_or(Ok(()), |function| serde_json::to_writer(bytes, &function).map_err(garbled))
    }

    fn try_decode_udaf(&self, _name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        Ok(Arc::new(serde_json::from_slice::<SentAggregate>(bytes).map_err(garbled)?.into_udaf()))
    }
}

fn garbled(error: serde_json::Error) -> DataFusionError {
    internal_datafusion_err!("a function did not get to a worker: {error}")
}

/// Stands for an input of the stage while it is encoded.
#[derive(Debug)]
struct InputExec {
    position: u32,
    properties: Arc<PlanProperties>,
}

impl ExecutionPlan for InputExec {
    fn name(&self) -> &str {
        "InputExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _children: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn execute(&self, _partition: usize, _task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        internal_err!("{} is only for encoding", self.name())
    }
}

impl DisplayAs for InputExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

//! The scalar functions in this crate's plans as data, for a process of the same release.

use datafusion::logical_expr::ScalarUDF;
use datafusion_cypher_udfs::wire;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::lower::{ElementId, KeyId, Pinned, RowKey};

/// A scalar function of a [distributed](crate::Planner::distributed) plan. The form may change with any release.
#[derive(Debug, Serialize, Deserialize)]
pub struct SentFunction(Scalar);

#[derive(Debug, Serialize, Deserialize)]
enum Scalar {
    Cypher(wire::SentFunction),
    KeyId { table: u32, owner: Option<String> },
    ElementId,
    RowKey,
    Pinned,
}

impl SentFunction {
    /// `None` for a lambda, a procedure, or a function that is not this project's.
    pub fn of(udf: &ScalarUDF) -> Option<Self> {
        let inner = udf.inner();
        Some(Self(if let Some(KeyId { table, owner, .. }) = inner.downcast_ref() {
            Scalar::KeyId { table: *table, owner: owner.clone() }
        } else if inner.is::<ElementId>() {
            Scalar::ElementId
        } else if inner.is::<RowKey>() {
            Scalar::RowKey
        } else if inner.is::<Pinned>() {
            Scalar::Pinned
        } else {
            Scalar::Cypher(wire::SentFunction::of(udf)?)
        }))
    }

    /// The function again.
    pub fn into_udf(self) -> Result<ScalarUDF> {
        Ok(match self.0 {
            Scalar::Cypher(function) => function.into_udf()?,
            Scalar::KeyId { table, owner } => KeyId::udf(table, owner),
            Scalar::ElementId => ElementId::udf(),
            Scalar::RowKey => RowKey::udf(),
            Scalar::Pinned => Pinned::udf(),
        })
    }
}

//! `rand()` and `randomUUID()`.

use std::sync::Arc;

use arrow::array::{Float64Array, StringArray};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::definition::{Definition as D, body};
use crate::error::Result;
use crate::{CypherError, Type};

pub(super) const FUNCTIONS: &[D] = &[
    D::new("rand", &[], |_| Type::Float, body! { [] => generator()?.random::<f64>() }).random().with_kernel(|_| {
        Some(|input| Ok(Arc::new(Float64Array::from_iter_values(generator()?.random_iter().take(input.rows)))))
    }),
    D::new("randomUUID", &[], |_| Type::String, body! { [] => uuid(generator()?.random()) }).random().with_kernel(
        |_| {
            Some(|input| {
                let uuids: Vec<String> = generator()?.random_iter().take(input.rows).map(uuid).collect();
                Ok(Arc::new(StringArray::from(uuids)))
            })
        },
    ),
];

/// Seeded for each batch. A generator that is kept would give the same numbers in every child of a forked process.
pub(super) fn generator() -> Result<StdRng> {
    StdRng::try_from_os_rng().map_err(|error| CypherError::internal(format!("no random numbers: {error}")))
}

fn uuid(bytes: [u8; 16]) -> String {
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
}

//! Errors keep their kind and code on the way. The transport keeps only the text of an error that is not DataFusion's.

use std::error::Error;

use datafusion::error::DataFusionError;
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use serde::{Deserialize, Serialize};
use tonic::Status;
use url::Url;

const MARK: &str = "cypher error ";

#[derive(Serialize, Deserialize)]
struct SentError {
    kind: ErrorKind,
    code: String,
    message: String,
    names_its_worker: bool,
}

impl SentError {
    fn find(error: &DataFusionError) -> Option<Self> {
        let DataFusionError::Execution(text) = error.find_root() else { return None };
        serde_json::from_str(text.strip_prefix(MARK)?).ok()
    }

    fn of(error: DataFusionError) -> Self {
        Self::find(&error).unwrap_or_else(|| {
            let error = CypherError::from(error);
            let (code, message) = (error.code().to_owned(), error.message().to_owned());
            Self { kind: error.kind(), code, message, names_its_worker: false }
        })
    }

    fn send(self) -> DataFusionError {
        DataFusionError::Execution(format!("{MARK}{}", serde_json::to_string(&self).unwrap_or(self.message)))
    }
}

pub(crate) fn to_wire(error: DataFusionError) -> DataFusionError {
    SentError::of(error).send()
}

pub(crate) fn from_wire(error: DataFusionError) -> DataFusionError {
    SentError::find(&error).map_or(error, |sent| CypherError::new(sent.kind, sent.code, sent.message).into())
}

/// Names the worker that an error came from, unless the fault is the query's or another worker's.
pub(crate) fn of_worker(url: &Url, error: DataFusionError) -> DataFusionError {
    let worker = url.as_str().trim_end_matches('/');
    let causes = || std::iter::successors(Some(&error as &(dyn Error + 'static)), |&cause| cause.source());
    if let Some(status) = causes().find_map(|cause| cause.downcast_ref::<Status>()) {
        let root = causes().last().filter(|root| !root.is::<Status>());
        let message = format!("Worker {worker} failed: {}", root.map_or(status.message().into(), ToString::to_string));
        let code = "WorkerFailed".to_owned();
        return SentError { kind: ErrorKind::DataError, code, message, names_its_worker: true }.send();
    }
    let mut sent = SentError::of(error);
    if matches!(sent.kind, ErrorKind::DataError | ErrorKind::MemoryLimit | ErrorKind::Internal)
        && !sent.names_its_worker
    {
        (sent.message, sent.names_its_worker) = (format!("Worker {worker}: {}", sent.message), true);
    }
    sent.send()
}

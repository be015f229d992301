//! The path searches. They are `async` so that they can stop anywhere, to hand over a batch or to yield.

mod both_ends;
mod cycle;
mod halves;
mod levels;
mod node_set;
mod searcher;
mod trail;

use datafusion::common::Result;
pub(super) use searcher::Searcher;

use super::graph::{NO_PATH, Node, Path};

/// The most edges that a search handles between two calls of [`Sink::spend`].
const QUANTUM: usize = 4096;

/// Takes what a search finds, and sets its pace.
pub(super) trait Sink: Send {
    /// Whether [`push`](Self::push) reads its path.
    fn wants_paths(&self) -> bool;

    /// Takes a path. True means that the search must pause.
    #[must_use]
    fn push(&mut self, end: Node, length: usize, path: &Path) -> bool;

    /// Counts edges that were looked at. True means that the search must pause.
    #[must_use]
    fn spend(&mut self, work: usize) -> bool;

    fn pause(&mut self) -> impl Future<Output = Result<()>> + Send;

    /// Takes a path of which only the end and the length are wanted.
    fn emit_end(&mut self, end: Node, length: usize) -> impl Future<Output = Result<()>> + Send {
        async move { if self.push(end, length, &NO_PATH) { self.pause().await } else { Ok(()) } }
    }
}

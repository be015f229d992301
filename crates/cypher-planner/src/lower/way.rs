//! The seam between the two ways to hop.

use datafusion::logical_expr::LogicalPlan;
use datafusion_csr_exec::PathGraph;

use super::names::Read;
use crate::Result;
use crate::plan::{Expansion, PatternNode, Route};

/// The names of the columns that later steps use. A plan may have others as well.
pub(super) type Keep = std::collections::BTreeSet<String>;

pub(super) trait Way {
    fn scan(&self, node: &PatternNode, keep: &Keep) -> Result<LogicalPlan>;

    fn expand(&self, input: LogicalPlan, expansion: &Expansion, keep: &Keep) -> Result<LogicalPlan>;

    /// Adds the columns of `reads`, which `keep` names too.
    fn fetch(&self, input: LogicalPlan, reads: &[&Read], keep: &Keep) -> Result<LogicalPlan>;

    fn path_graph(&self, routes: &[Route]) -> Result<PathGraph>;
}

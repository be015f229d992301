//! One decorrelation for every subquery: its steps run over numbered outer rows, and are joined back by that number.

use std::rc::Rc;

use datafusion::logical_expr::{JoinType, LogicalPlan, ident, lit, when};
use datafusion_csr_exec::{Apply, ApplyMode, Chunk, ExpandOutput, SharedInput, Unmatched};
use datafusion_cypher_udfs::{Function, Type, Typed};
use itertools::Itertools;

use super::access_method::Keep;
use super::relation::{Relation, extend, join};
use super::steps::Wanted;
use super::workers::{JoinKeys, KeyedSubquery, join_by_keys};
use super::{Lowerer, shared_values};
use crate::plan::{
    ExprKind, FactorizedCount, Lookup, PathMode, Step, SubqueryKind, Var, VarSet, any_expression, any_step, live_before,
};
use crate::{FastPath, Result};

/// The rows that a subquery runs for.
pub(super) struct Outer {
    pub row_number: String,
    pub chunk: Chunk,
    /// The subquery lists paths by length until it has enough, so its rows must stream, and keep their order.
    lists_by_length: bool,
    leaf: LogicalPlan,
}

impl Outer {
    /// Distinct rows from a plan of their own, with a column that tells them apart.
    pub fn repeated(row_number: String, leaf: LogicalPlan) -> Rc<Self> {
        Rc::new(Self { row_number, chunk: Chunk::All, lists_by_length: false, leaf })
    }

    /// The rows before the subquery's first step.
    pub fn start(self: &Rc<Self>) -> Relation {
        Relation { plan: self.leaf.clone(), outer: Some(Rc::clone(self)), ..Relation::unit() }
    }
}

/// How inner rows find their outer rows.
enum Correlation {
    Shared {
        input: SharedInput,
        chunk: Chunk,
        /// Whether the subquery gives the same rows for the same node, which is all that it reads.
        depends_on_one_node: bool,
    },
    /// The inner rows are remembered for each value of the input, and agree with an outer row in these columns.
    Remembered(SharedInput, Vec<String>),
    Keys(JoinKeys),
}

impl Lowerer<'_> {
    /// `CALL {}` and `OPTIONAL MATCH`.
    pub fn apply(&self, steps: &[Step], optional: bool, mut rows: Relation, after: &Wanted) -> Result<Relation> {
        let own: VarSet = after.variables.iter().copied().filter(|var| !rows.has(&self.names.of(*var))).collect();
        let (correlation, inner) =
            self.inner(steps, &rows, Wanted { variables: own.clone(), order: after.order }, true)?;
        if !inner.order.is_empty() {
            rows = self.numbered(rows)?.0;
        }
        // What was fetched inside for an outer variable would be null in a row without a match.
        let mut keep: Keep = self.keep(&rows, &after.variables).into_iter().filter(|name| rows.has(name)).collect();
        keep.extend(self.columns_of(&own));
        let mut order = inner.order;
        let mut copies = Vec::new();
        for column in &mut order {
            let name = std::mem::replace(&mut column.name, self.names.fresh("sort key"));
            copies.push((column.name.clone(), ident(name)));
            keep.insert(column.name.clone());
        }
        rows.order.extend(order);
        let mode = if optional { ApplyMode::OptionalJoin } else { ApplyMode::Join };
        self.join_back(rows, correlation, extend(inner.plan, copies, |_| true)?, mode, keep)
    }

    pub fn filter_by_subquery(&self, steps: &[Step], negated: bool, rows: Relation, live: &VarSet) -> Result<Relation> {
        let output = if negated { ExpandOutput::NotMatched } else { ExpandOutput::Matched };
        if let Some(rows) = self.by_one_expansion(steps, &rows, output, live)? {
            return Ok(rows);
        }
        let name = self.names.fresh("exists");
        let rows = self.summarize(steps, SubqueryKind::Exists, &name, rows, live)?;
        rows.filter(if negated { !ident(name) } else { ident(name) })
    }

    pub fn define_by_subquery(
        &self,
        var: Var,
        kind: SubqueryKind,
        steps: &[Step],
        rows: Relation,
        live: &VarSet,
    ) -> Result<Relation> {
        let name = self.names.of(var);
        let output = match kind {
            SubqueryKind::Exists => Some(ExpandOutput::Exists(name.clone())),
            SubqueryKind::Count => {
                Some(ExpandOutput::Count { name: name.clone(), weight: None, unmatched: Unmatched::Zero })
            }
            SubqueryKind::MultiplicitySum(_) | SubqueryKind::Collect(_) => None,
        };
        match output.map(|output| self.by_one_expansion(steps, &rows, output, live)).transpose()?.flatten() {
            Some(rows) => Ok(rows),
            None => self.summarize(steps, kind, &name, rows, live),
        }
    }

    pub fn factorized_count(&self, factor: &FactorizedCount, rows: Relation, live: &VarSet) -> Result<Relation> {
        let product = self.names.of(factor.product);
        let unmatched = if factor.optional { Unmatched::One } else { Unmatched::Drop };
        let output = ExpandOutput::Count {
            name: product.clone(),
            weight: factor.multiplicity.map(|var| self.names.of(var)),
            unmatched,
        };
        if let Some(rows) = self.by_one_expansion(&factor.steps, &rows, output, live)? {
            return Ok(rows);
        }
        let name = self.names.fresh("count");
        let kind = factor.inner_multiplicity.map_or(SubqueryKind::Count, SubqueryKind::MultiplicitySum);
        let live = live.iter().copied().chain(factor.multiplicity).collect();
        let mut rows = self.summarize(&factor.steps, kind, &name, rows, &live)?;
        let (mut count, has_match) = (ident(&name), ident(&name).gt(lit(0_i64)));
        if factor.optional {
            count = when(has_match, count).otherwise(lit(1_i64))?;
        } else {
            rows = rows.filter(has_match)?;
        }
        if let Some(multiplicity) = factor.multiplicity {
            count = Function::Multiply
                .call(vec![self.variable(multiplicity, &rows)?, Typed::new(count, Type::Integer)])?
                .expr;
        }
        rows.with_columns(vec![(product, count)])
    }

    /// One expansion counts and tests its own matches, with no subquery.
    fn by_one_expansion(
        &self,
        steps: &[Step],
        rows: &Relation,
        output: ExpandOutput,
        live: &VarSet,
    ) -> Result<Option<Relation>> {
        let [Step::Expand(expansion)] = steps else { return Ok(None) };
        let Some(expand) = self.backend.summarizing_expansion(expansion) else { return Ok(None) };
        let expand = expand.output(output).keep(self.keep(rows, live));
        rows.clone().map(|plan| expand.build(plan)).map(Some)
    }

    /// Adds the column `name`, which sums up the rows that `steps` give for each row.
    fn summarize(
        &self,
        steps: &[Step],
        kind: SubqueryKind,
        name: &str,
        rows: Relation,
        live: &VarSet,
    ) -> Result<Relation> {
        let wanted =
            Wanted { variables: kind.reads().into_iter().collect(), order: matches!(kind, SubqueryKind::Collect(_)) };
        let (correlation, inner) = self.inner(steps, &rows, wanted, !matches!(kind, SubqueryKind::Collect(_)))?;
        let (mut inner, position) = self.positioned(inner)?;
        let mut keep = self.keep(&rows, live);
        let name = name.to_owned();
        keep.insert(name.clone());
        let mode = match kind {
            SubqueryKind::Exists => ApplyMode::Exists { name },
            SubqueryKind::Count => ApplyMode::Count { name, weight: None },
            SubqueryKind::MultiplicitySum(multiplicity) => {
                ApplyMode::Count { name, weight: Some(self.names.of(multiplicity)) }
            }
            SubqueryKind::Collect(var) => {
                let value = self.names.of(var);
                if shared_values::is_shared(&value, &inner) {
                    let plain = self.variable(var, &inner)?.expr;
                    inner = inner.with_columns(vec![(value.clone(), plain)])?;
                }
                ApplyMode::Collect { name, value, position }
            }
        };
        self.join_back(rows, correlation, inner.plan, mode, keep)
    }

    fn inner(
        &self,
        steps: &[Step],
        rows: &Relation,
        wanted: Wanted,
        may_join: bool,
    ) -> Result<(Correlation, Relation)> {
        if let [Step::Lookup(lookup)] = steps {
            return self.remembered(lookup, rows, wanted);
        }
        let mut read = live_before(steps, wanted.variables.clone());
        read.retain(|var| rows.has(&self.names.of(*var)));
        let must_stream = rows.outer.as_ref().is_some_and(|outer| outer.lists_by_length);
        let chunk = match self.chunk(steps) {
            Chunk::All if must_stream => Chunk::Batch,
            chunk => chunk,
        };
        if may_join
            && !must_stream
            && chunk != Chunk::Row
            && let Some(KeyedSubquery { keys, inner }) =
                self.backend.subquery_by_join(self, steps, rows, &read, &wanted)?
        {
            return Ok((Correlation::Keys(keys), inner));
        }
        let depends_on_one_node = self.fast_paths.contains(&FastPath::OncePerNode)
            && read.iter().exactly_one().is_ok_and(|var| matches!(self.names.ty(*var), Type::Node(_)))
            && !any_expression(
                steps,
                &mut |expr| matches!(&expr.kind, ExprKind::Call(call, _) if !call.is_deterministic()),
            );
        let (input, outer) = self.shared_input(&read, chunk, lists_by_length(steps), rows)?;
        Ok((Correlation::Shared { input, chunk, depends_on_one_node }, self.steps(steps, outer.start(), wanted)?))
    }

    fn remembered(&self, lookup: &Lookup, rows: &Relation, wanted: Wanted) -> Result<(Correlation, Relation)> {
        let variables: VarSet = wanted.variables.iter().chain(&lookup.keys).copied().collect();
        let (input, outer) =
            self.shared_input(&live_before(&lookup.steps, variables.clone()), Chunk::Batch, false, rows)?;
        let start = if lookup.correlated { outer.start() } else { Relation::unit() };
        let inner = self.steps(&lookup.steps, start, Wanted { variables, order: false })?;
        Ok((Correlation::Remembered(input, self.names.all(&lookup.keys)), inner))
    }

    fn shared_input(
        &self,
        read: &VarSet,
        chunk: Chunk,
        lists_by_length: bool,
        rows: &Relation,
    ) -> Result<(SharedInput, Rc<Outer>)> {
        let row_number = self.names.fresh("row");
        let input = SharedInput::new(&row_number, self.columns_of(read).into_iter().filter(|name| rows.has(name)));
        let leaf = input.build(&rows.plan)?;
        Ok((input, Rc::new(Outer { row_number, chunk, lists_by_length, leaf })))
    }

    fn join_back(
        &self,
        rows: Relation,
        correlation: Correlation,
        inner: LogicalPlan,
        mode: ApplyMode,
        keep: Keep,
    ) -> Result<Relation> {
        match correlation {
            Correlation::Shared { input, chunk, depends_on_one_node } => {
                let apply = Apply::new(input, inner, mode).chunk(chunk).once_per_id(depends_on_one_node);
                rows.map(|plan| apply.keep(keep).build(plan))
            }
            Correlation::Remembered(input, keys) => {
                rows.map(|plan| Apply::new(input, inner, mode).remembered(keys).keep(keep).build(plan))
            }
            Correlation::Keys(keys) => rows.map(|plan| join_by_keys(plan, inner, keys, &mode, &keep, self.names)),
        }
    }

    fn chunk(&self, steps: &[Step]) -> Chunk {
        let reads_tables = |step: &Step| match step {
            Step::Paths(walk) => walk.has_edges() || self.backend.scans_tables(),
            Step::Join(_) | Step::Call(_) => true,
            Step::Expand(_) => self.backend.scans_tables(),
            _ => false,
        };
        let fetches_by_join =
            self.backend.scans_tables() && any_expression(steps, &mut |expr| self.names.read(expr).is_some());
        if lists_by_length(steps) || needs_single_rows(steps, !self.backend.scans_tables()) {
            Chunk::Row
        } else if fetches_by_join || any_step(steps, &reads_tables) {
            Chunk::All
        } else {
            Chunk::Batch
        }
    }

    /// Brings back the outer variables that a grouping or a union dropped. With `all_outer_rows`, an outer row that
    /// has no inner row gets one of nulls.
    pub fn rejoin_outer(&self, rows: Relation, live: &VarSet, all_outer_rows: bool) -> Result<Relation> {
        let Some(outer) = rows.outer.clone() else { return Ok(rows) };
        let start = self.share_variables(outer.start(), live)?;
        let missing: Keep =
            self.columns_of(live).into_iter().filter(|name| start.has(name) && !rows.has(name)).collect();
        if missing.is_empty() && !all_outer_rows {
            return Ok(rows);
        }
        let (row, inner_row) = (&outer.row_number, self.names.fresh("row"));
        let left = extend(start.plan, Vec::new(), |name| name == row || missing.contains(name))?;
        let kind = if all_outer_rows { JoinType::Left } else { JoinType::Inner };
        rows.map(|plan| {
            let right = extend(plan, vec![(inner_row.clone(), ident(row))], |name| name != row)?;
            join(left, right, kind, &[(row.clone(), inner_row)])
        })
    }
}

/// Whether one of `steps` lists paths by length. A search with a graph for each row is a subquery of its own.
fn lists_by_length(steps: &[Step]) -> bool {
    let is_search = |step: &Step| matches!(step, Step::Paths(walk) if walk.range.search == PathMode::TrailsByLength);
    steps.iter().any(|step| match step {
        Step::Apply { steps, .. } => matches!(&steps[..], [only] if is_search(only)),
        step => is_search(step),
    })
}

/// Whether a search in `steps` has a graph of its own for each outer row, or must be ended by that row's limit.
#[recursive::recursive]
fn needs_single_rows(steps: &[Step], starts_cheaply: bool) -> bool {
    let is_limited = steps.iter().any(|step| matches!(step, Step::Slice { limit: Some(_), .. }));
    steps.iter().any(|step| match step {
        Step::Paths(walk) => {
            let is_endless = walk.range.search == PathMode::Trails && (starts_cheaply || walk.range.max.is_none());
            is_limited && is_endless || walk.is_correlated()
        }
        Step::Union { branches, .. } => branches.iter().any(|(steps, _)| needs_single_rows(steps, starts_cheaply)),
        _ => false,
    })
}

//! `UNION ALL`. Where order matters, the rows of each branch follow those of the one before.

use datafusion::logical_expr::{ident, lit};

use super::Lowerer;
use super::relation::{OrderColumn, Relation, concatenate, project};
use super::shared_values::is_shared;
use super::steps::Wanted;
use crate::Result;
use crate::plan::{Step, Var};

impl Lowerer<'_> {
    pub fn union(
        &self,
        branches: &[(Vec<Step>, Vec<Var>)],
        outputs: &[Var],
        start: Relation,
        after: &Wanted,
    ) -> Result<Relation> {
        let (branch_column, position_column) = (self.names.fresh("branch"), self.names.fresh("position"));
        let mut lowered = Vec::new();
        for (steps, variables) in branches {
            let wanted = Wanted { variables: variables.iter().copied().collect(), order: after.order };
            lowered.push((self.positioned(self.steps(steps, start.clone(), wanted)?)?, variables));
        }
        // A column is a dictionary in all branches or in none.
        let is_shared = |at: usize| lowered.iter().any(|((rows, _), own)| is_shared(&self.names.of(own[at]), rows));
        let are_shared: Vec<bool> = (0..outputs.len()).map(is_shared).collect();
        let mut plans = Vec::new();
        let mut has_positions = false;
        for (number, ((rows, position), variables)) in (0_u64..).zip(lowered) {
            let mut columns: Vec<_> = start.outer_row().into_iter().map(ident).collect();
            for ((var, output), is_shared) in variables.iter().zip(outputs).zip(&are_shared) {
                let value = self.variable(*var, &rows)?.cast(self.names.ty(*output))?;
                columns
                    .push(if *is_shared { value.shared().compact() } else { value.expr }.alias(self.names.of(*output)));
            }
            has_positions |= position.is_some();
            columns.extend([
                lit(number).alias(&branch_column),
                position.map_or(lit(0_u64), ident).alias(&position_column),
            ]);
            plans.push(project(rows.plan, columns)?);
        }
        let order = [(branch_column, after.order), (position_column, has_positions)];
        let order = order.into_iter().filter(|(_, matters)| *matters).map(|(name, _)| OrderColumn::ascending(name));
        self.rejoin_outer(
            Relation { plan: concatenate(plans)?, order: order.collect(), ..start },
            &after.variables,
            false,
        )
    }
}

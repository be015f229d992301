//! Groups by a string property without reading a string for each row.
//!
//! ```text
//! Define k = n.name; Aggregate by k   =>   Define m = code of n.name; Aggregate by m; Define k = m.name
//! ```
//! The code of a string is the first node that has it.
//! It is valid when nothing before the grouping reads the string, and `n` has one table.

use super::Statistics;
use crate::plan::{Access, Expr, ExprKind, Step, VarSet, Variables};

pub(super) fn group_by_dictionary_code(steps: &mut Vec<Step>, variables: &mut Variables, statistics: &Statistics) {
    for mut step in std::mem::take(steps) {
        let mut read: VarSet = step.expressions().into_iter().flat_map(Expr::free_variables).collect();
        let mut later = Vec::new();
        if let Step::Aggregate { keys, .. } = &mut step {
            for earlier in steps.iter_mut().rev() {
                let Step::Define(var, value) = earlier else { break };
                read.extend(value.free_variables());
                if let Some(key) = keys.iter_mut().find(|key| **key == *var && !read.contains(key))
                    && let Some((node, table, name)) = value.as_string_of_one_table()
                    && statistics.has_few_values(table, name)
                {
                    *key = variables.declare("code", node.ty.clone());
                    let kind = ExprKind::Element(Access::Property(name.to_owned()), Box::new(variables.expr(*key)));
                    later.push(Step::Define(*var, Expr { kind, ty: value.ty.clone() }));
                    let code = Expr::element(Access::DictionaryCode(name.to_owned()), node.clone(), node.ty.clone());
                    *earlier = Step::Define(*key, code);
                }
            }
        }
        steps.push(step);
        steps.append(&mut later);
    }
}

//! Reading one value in several places.
//!
//! Copying an operand would grow a nested expression exponentially, and would draw a random number twice.
//! So all but small, plain operands are bound once, as in `[v IN [operand] | body][0]`.

use datafusion_cypher_udfs::Function;

use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::plan::{Expr, ExprKind, Var};

/// The largest expression that is copied.
const COPY_SIZE: usize = 24;

/// The operands that [`Binder::finish_sharing`] has yet to bind.
#[derive(Default)]
pub(in crate::bind) struct Shared(Vec<(Var, Expr)>);

impl Binder<'_> {
    /// An expression for `value` that may be cloned into the body given to [`Self::finish_sharing`].
    pub fn share(&mut self, value: Expr, shared: &mut Shared) -> Expr {
        if is_copyable(&value, &mut 0) {
            return value;
        }
        let var = self.declare("value", value.ty.clone());
        shared.0.push((var, value));
        self.var(var)
    }

    pub fn finish_sharing(&mut self, shared: Shared, body: Expr) -> Result<Expr> {
        shared.0.into_iter().rev().try_fold(body, |body, (var, value)| {
            let list = Expr::call(Function::List, vec![value])?;
            self.first(Self::comprehend(var, list, None, body))
        })
    }

    /// The first item of a list, or null.
    pub fn first(&mut self, list: Expr) -> Result<Expr> {
        self.call(Function::Index, vec![list, Expr::literal(0_i64)])
    }
}

fn is_copyable(expr: &Expr, size: &mut usize) -> bool {
    *size += 1;
    *size <= COPY_SIZE
        && match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Literal(_) | ExprKind::Parameter(_) => true,
            ExprKind::Element(_, operand) => is_copyable(operand, size),
            ExprKind::Call(function, arguments) => {
                function.is_deterministic() && arguments.iter().all(|argument| is_copyable(argument, size))
            }
            _ => false,
        }
}

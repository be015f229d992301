//! Which expressions can fail. Such an error counts only for a row that reaches the expression as the query is written.

use datafusion_cypher_udfs::{Aggregator, CypherError, Function, Outcomes, Type};
use recursive::recursive;

use super::{Expr, ExprKind, Step};

impl Expr {
    /// Whether some values make it an error. A rewrite must not move it onto more rows.
    pub fn can_fail(&self) -> bool {
        self.outcomes().is_none()
    }

    #[recursive]
    fn outcomes(&self) -> Option<Outcomes<'_>> {
        match &self.kind {
            ExprKind::Literal(value) => Some(Outcomes::of(value)),
            ExprKind::Call(function, arguments) => {
                let outcomes: Vec<_> = arguments.iter().map(Self::outcomes).collect::<Option<_>>()?;
                let types: Vec<_> = arguments.iter().map(|argument| argument.ty.clone()).collect();
                function.outcomes(&types, &outcomes)
            }
            ExprKind::Lenient(..) => Some(Outcomes::default()),
            ExprKind::Subquery(_, steps) => (!steps.iter().any(Step::can_fail)).then(Outcomes::default),
            _ => (!self.children().into_iter().any(Self::can_fail)).then(Outcomes::default),
        }
    }

    /// Whether it has a part that can fail and that an operator computes, outside the branches and loops around it.
    #[recursive]
    pub fn has_graph_read_that_can_fail(&self) -> bool {
        match &self.kind {
            ExprKind::Subquery(..) | ExprKind::Element(..) => self.can_fail(),
            _ => self.children().into_iter().any(Self::has_graph_read_that_can_fail),
        }
    }

    /// Whether it can become [`Lenient`](ExprKind::Lenient), and be evaluated a second time.
    pub fn can_be_lenient(&self) -> bool {
        self.is_deterministic()
            && !self.any(&mut |expr| matches!(expr.kind, ExprKind::Subquery(..)))
            && !self.has_graph_read_that_can_fail()
    }

    /// The parts that can fail, if they read no variable and are in no branch: then it fails for every row or for none.
    pub fn constants_that_can_fail(&self) -> Option<Vec<&Self>> {
        let mut constants = Vec::new();
        self.add_failing_constants(&mut constants).map(|_| constants)
    }

    #[recursive]
    fn add_failing_constants<'a>(&'a self, constants: &mut Vec<&'a Self>) -> Option<Outcomes<'a>> {
        if let Some(outcomes) = self.outcomes() {
            return Some(outcomes);
        }
        if self.is_deterministic() && self.free_variables().is_empty() {
            constants.push(self);
            return Some(Outcomes::default());
        }
        let ExprKind::Call(function, arguments) = &self.kind else { return None };
        if is_conditional(function) && arguments[1..].iter().any(Self::can_fail) {
            return None;
        }
        let outcomes = arguments.iter().map(|argument| argument.add_failing_constants(constants));
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        function.outcomes(&types, &outcomes.collect::<Option<Vec<_>>>()?)
    }

    /// A condition that is true unless one of the constants fails.
    pub fn true_unless_one_fails(constants: Vec<&Self>) -> Result<Self, CypherError> {
        let tests = constants.into_iter().map(|constant| Self::call(Function::IsNull, vec![constant.clone()]));
        let count = Self::call(Function::Size, vec![Self::call(Function::List, tests.collect::<Result<_, _>>()?)?])?;
        Self::call(Function::Greater, vec![count, Self::literal(0)])
    }

    /// The operands of a call that evaluates those after its first only for some rows.
    pub fn as_conditional_mut(&mut self) -> Option<(&Function, &mut [Self])> {
        match &mut self.kind {
            ExprKind::Call(function, arguments) if is_conditional(function) => Some((function, arguments)),
            _ => None,
        }
    }

    /// Whether `conditional` goes on past this operand, which in a `CASE` is the condition of a `WHEN`.
    pub fn into_leaves_open(self, conditional: &Function) -> Result<Self, CypherError> {
        match conditional {
            Function::And => Self::call(Function::Not, vec![self])?.into_is_not_true(),
            Function::Or | Function::Case => self.into_is_not_true(),
            _ => Self::call(Function::IsNull, vec![self]),
        }
    }
}

fn is_conditional(function: &Function) -> bool {
    matches!(function, Function::And | Function::Or | Function::Case | Function::Coalesce)
}

impl Step {
    #[recursive]
    pub fn can_fail(&self) -> bool {
        let fails_itself = match self {
            Self::Search(..) | Self::Call(_) => true,
            Self::Aggregate { aggregates, .. } => aggregates.iter().any(|(_, call)| match call.function {
                Aggregator::CountRows | Aggregator::Count | Aggregator::Min | Aggregator::Max | Aggregator::Collect => {
                    false
                }
                Aggregator::Avg | Aggregator::StDev | Aggregator::StDevP => {
                    !matches!(call.arguments[0].ty, Type::Integer | Type::Float)
                }
                Aggregator::DecimalSum => false,
                Aggregator::Sum => call.arguments[0].ty != Type::Float,
                _ => true,
            }),
            _ => false,
        };
        fails_itself
            || self.expressions().into_iter().any(Expr::can_fail)
            || self.lists().into_iter().flatten().any(Self::can_fail)
    }
}

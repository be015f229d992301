use super::definition::{ANY, Definition as D, LIST, STRING, body};
use crate::Value::{Integer, List, String};
use crate::budget::Budget;
use crate::error::Result;
use crate::function::positions::Steps;
use crate::function::text::{self, written};
use crate::kernel::lists::{cut, pick, range, reverse};
use crate::{ErrorKind, Type, Value};

pub(super) const FUNCTIONS: &[D] = &[
    D::new("head", &[LIST], |types| types[0].item(), body! { [List(items)] => items.first().cloned() })
        .with_kernel(|types| LIST(&types[0]).then_some(|input| pick(input, |_| Some(0)))),
    D::new("last", &[LIST], |types| types[0].item(), body! { [List(items)] => items.last().cloned() })
        .with_kernel(|types| LIST(&types[0]).then_some(|input| pick(input, |_| Some(-1)))),
    D::new(
        "tail",
        &[LIST],
        |types| types[0].clone(),
        body! { [List(items)] => items.get(1..).unwrap_or_default().to_vec() },
    )
    .with_kernel(|types| LIST(&types[0]).then_some(|input| cut(input, |_| Some((1, i64::MAX))))),
    D::new(
        "reverse",
        &[|ty| LIST(ty) || STRING(ty)],
        |types| types[0].clone(),
        body! { budget;
            [List(items)] => List(items.iter().rev().cloned().collect()),
            [String(text)] => written(|out| text::reverse(text, out, budget))?,
        },
    )
    .with_kernel(|types| match types[0] {
        Type::String => Some(|input| crate::kernel::text::map(input, text::reverse)),
        _ => LIST(&types[0]).then_some(reverse),
    }),
    // The TCK wants an argument of the wrong type to fail at run time.
    D::new(
        "range",
        &[ANY, ANY, ANY],
        |_| Type::list(Type::Integer),
        body! { budget;
            [Integer(start), Integer(end)] => items(&Steps::new(*start, *end, 1)?, budget)?,
            [Integer(start), Integer(end), Integer(step)] => items(&Steps::new(*start, *end, *step)?, budget)?,
        },
    )
    .requiring(2)
    .failing_with((ErrorKind::ArgumentError, "InvalidArgumentType"))
    .with_kernel(|types| types.iter().all(|ty| *ty == Type::Integer).then_some(range)),
];

fn items(steps: &Steps, budget: &Budget) -> Result<Value> {
    let mut items = budget.allocate(steps.len)?;
    for index in 0..steps.len {
        budget.tick()?;
        items.push(Integer(steps.nth(index)));
    }
    Ok(List(items))
}

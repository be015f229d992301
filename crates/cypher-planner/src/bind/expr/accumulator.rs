//! Lets the step of a `reduce` read the nodes and relationships in its accumulator.
//!
//! The step is a lambda, which cannot fetch. So each element that flows into the accumulator is first made a map of
//! its id and of all that the step reads of any such element. The map is *carried* in its place.
//!
//! ```text
//! reduce(best = a, x IN list | CASE WHEN x.size > best.size THEN x ELSE best END)   =>
//! reduce(best = {id: a, 0: a.size}, x IN list | CASE WHEN x.size > best.0 THEN {id: x, 0: x.size} ELSE best END).id
//! ```
//! Where that is not possible, as for a pattern that starts at the accumulator, the fold stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use datafusion_cypher_udfs::{CypherError, Function, Type, Value};
use recursive::recursive;

use super::{Shared, item_type};
use crate::bind::binder::Binder;
use crate::bind::{Result, errors};
use crate::plan::{Access, Expr, ExprKind, Iteration, Var};

const ID: &str = "id";
const CANNOT_CARRY: &str = "CannotCarry";

impl Binder<'_> {
    /// `fold`, or an equal expression whose step does not read the graph at its accumulator.
    pub(super) fn carry_reads(&mut self, fold: Expr) -> Result<Expr> {
        let mut carrier = Carrier { binder: self, reads: BTreeSet::new(), carried: BTreeMap::new() };
        if let ExprKind::Iterate { body, .. } = &fold.kind
            && let Iteration::Fold { accumulator, step, .. } = &**body
        {
            find_reads(step, &mut BTreeSet::from([*accumulator]), &mut carrier.reads);
        }
        if carrier.reads.is_empty() {
            return Ok(fold);
        }
        match carrier.iteration(&fold, false).and_then(|carried| carrier.unwrap(carried, &fold.ty)) {
            Err(error) if error.code() == CANNOT_CARRY => Ok(fold),
            result => result,
        }
    }
}

/// What is read, with whether it is read of a node.
type Reads = BTreeSet<(bool, Access)>;

/// Finds what is read of values that depend on these variables. The variables of a loop that reads one join them.
#[recursive]
fn find_reads(expr: &Expr, dependent: &mut BTreeSet<Var>, reads: &mut Reads) {
    if expr.free_variables().is_disjoint(dependent) {
        return;
    }
    match &expr.kind {
        ExprKind::Element(access, element) => {
            reads.insert((matches!(element.ty, Type::Node(_)), access.clone()));
        }
        ExprKind::Iterate { item, body, .. } => {
            dependent.insert(*item);
            if let Iteration::Fold { accumulator, .. } = &**body {
                dependent.insert(*accumulator);
            }
        }
        _ => {}
    }
    expr.children().into_iter().for_each(|child| find_reads(child, dependent, reads));
}

struct Carrier<'b, 'a> {
    binder: &'b mut Binder<'a>,
    reads: Reads,
    /// For each variable that depends on the accumulator, the one that has maps in place of its elements.
    carried: BTreeMap<Var, Var>,
}

impl Carrier<'_, '_> {
    fn is_dependent(&self, expr: &Expr) -> bool {
        expr.free_variables().iter().any(|var| self.carried.contains_key(var))
    }

    /// The value of `expr`, with a map in place of each element.
    #[recursive]
    fn carry(&mut self, expr: &Expr) -> Result<Expr> {
        self.binder.usage.add_work(1)?;
        if !self.is_dependent(expr) {
            return self.wrap(expr.clone());
        }
        match &expr.kind {
            ExprKind::Variable(var) => Ok(self.binder.var(self.carried[var])),
            ExprKind::Element(access, element) => {
                let read = (matches!(element.ty, Type::Node(_)), access.clone());
                let key = self.reads.iter().position(|known| *known == read).ok_or_else(cannot_carry)?;
                Expr::call(Function::Field(key.to_string()), vec![self.carry(element)?])
            }
            ExprKind::Call(function, arguments) => self.call(function, arguments, &expr.ty),
            ExprKind::Iterate { .. } => self.iteration(expr, true),
            _ => Err(cannot_carry()),
        }
    }

    /// The value of `expr` as it is.
    fn plain(&mut self, expr: &Expr) -> Result<Expr> {
        if !self.is_dependent(expr) {
            return Ok(expr.clone());
        }
        let carried = self.carry(expr)?;
        self.unwrap(carried, &expr.ty)
    }

    fn call(&mut self, function: &Function, arguments: &[Expr], ty: &Type) -> Result<Expr> {
        use Function as F;
        let ignores_elements = matches!(function, F::Field(_) | F::Size | F::IsNull | F::IsNotNull);
        if !ty.holds_elements() && !ignores_elements {
            return Expr::call(function.clone(), arguments.iter().map(|each| self.plain(each)).collect::<Result<_>>()?);
        }
        // These only move elements around. None may end up inside an `Any`, where its map would pass for a map.
        let keeps = |argument: &Expr| match (function, &argument.ty, ty) {
            (F::Case | F::Coalesce | F::Cast(_), from, to) | (F::Add, from @ Type::List(_), to) => {
                stays_typed(from, to)
            }
            (F::List | F::Add, from, Type::List(item)) => stays_typed(from, item),
            (F::Index, from, _) => !matches!(from, Type::Map(_)),
            (F::Named(_), ..) => matches!(function.name(), "head" | "last" | "tail" | "reverse"),
            _ => ignores_elements || matches!(function, F::Map(_) | F::Slice { .. }),
        };
        if !arguments.iter().all(keeps) {
            return Err(cannot_carry());
        }
        let function = if let F::Cast(to) = function { F::Cast(self.carried_type(to)?) } else { function.clone() };
        Expr::call(function, arguments.iter().map(|each| self.carry(each)).collect::<Result<_>>()?)
    }

    /// A loop inside the step carries its items too, since it could not be run ahead to fetch what it reads.
    fn iteration(&mut self, expr: &Expr, carries_items: bool) -> Result<Expr> {
        let ExprKind::Iterate { item, list, body } = &expr.kind else { return Err(cannot_carry()) };
        let (list, item) = if carries_items {
            let list = self.carry(list)?;
            let item = self.redeclare(*item, item_type(&list));
            (list, item)
        } else {
            (Expr::clone(list), *item)
        };
        let (ty, body) = match &**body {
            Iteration::Comprehension { filter, map } => {
                let filter = filter.as_ref().map(|filter| self.plain(filter)).transpose()?;
                return Ok(Binder::comprehend(item, list, filter, self.carry(map)?));
            }
            Iteration::Quantify(quantifier, condition) => {
                (Type::Boolean, Iteration::Quantify(*quantifier, self.plain(condition)?))
            }
            Iteration::Fold { accumulator, initial, step } => {
                let ty = self.carried_type(&expr.ty)?;
                let initial = self.carry(initial).and_then(|initial| self.binder.cast(initial, &ty))?;
                let accumulator = self.redeclare(*accumulator, ty.clone());
                let step = self.carry(step).and_then(|step| self.binder.cast(step, &ty))?;
                (ty, Iteration::Fold { accumulator, initial, step })
            }
        };
        Ok(Expr { kind: ExprKind::Iterate { item, list: Box::new(list), body: Box::new(body) }, ty })
    }

    fn redeclare(&mut self, var: Var, ty: Type) -> Var {
        let name = self.binder.output.variables.name(var).to_owned();
        let carried = self.binder.declare(&name, ty);
        self.carried.insert(var, carried);
        carried
    }

    fn carried_type(&mut self, ty: &Type) -> Result<Type> {
        Ok(self.wrap(Expr { kind: ExprKind::Literal(Value::Null), ty: ty.clone() })?.ty)
    }

    /// Puts a map in place of each element. A path stays as it is.
    #[recursive]
    fn wrap(&mut self, value: Expr) -> Result<Expr> {
        let ty = value.ty.clone();
        let is_node = match ty {
            Type::Node(_) => true,
            Type::Relationship(_) => false,
            _ => return self.map_parts(value, &ty, |carrier, part, _| carrier.wrap(part)),
        };
        self.map_of(value, |carrier, element| {
            let mut entries = vec![(ID.to_owned(), element.clone())];
            for (key, (of_node, access)) in carrier.reads.clone().into_iter().enumerate() {
                if of_node == is_node {
                    entries.push((key.to_string(), carrier.wrap(carrier.binder.access(access, element))?));
                }
            }
            Ok(entries)
        })
    }

    /// Undoes [`wrap`](Self::wrap) for a value that had this type.
    #[recursive]
    fn unwrap(&mut self, carried: Expr, ty: &Type) -> Result<Expr> {
        match ty {
            Type::Node(_) | Type::Relationship(_) => Expr::call(Function::Field(ID.to_owned()), vec![carried]),
            _ => self.map_parts(carried, ty, Self::unwrap),
        }
    }

    /// Converts the items of a list or the entries of a map, if its plain type `ty` holds elements.
    fn map_parts(
        &mut self,
        value: Expr,
        ty: &Type,
        convert: fn(&mut Self, Expr, &Type) -> Result<Expr>,
    ) -> Result<Expr> {
        self.binder.usage.add_work(1)?;
        match ty {
            Type::List(inner) if ty.holds_elements() => {
                let item = self.binder.declare("item", item_type(&value));
                let converted = convert(self, self.binder.var(item), inner)?;
                Ok(Binder::comprehend(item, value, None, converted))
            }
            Type::Map(entries) if ty.holds_elements() => self.map_of(value, |carrier, map| {
                let entry = |(key, ty): &(String, Type)| {
                    let value = Expr::call(Function::Field(key.clone()), vec![map.clone()])?;
                    Ok((key.clone(), convert(carrier, value, ty)?))
                };
                entries.iter().map(entry).collect()
            }),
            _ => Ok(value),
        }
    }

    /// A map of entries that read `value`, or null if that is.
    fn map_of(
        &mut self,
        value: Expr,
        entries: impl FnOnce(&mut Self, &Expr) -> Result<Vec<(String, Expr)>>,
    ) -> Result<Expr> {
        let mut shared = Shared::default();
        let value = self.binder.share(value, &mut shared);
        let (keys, values) = entries(self, &value)?.into_iter().unzip();
        let map = self.binder.unless_null(value, Expr::call(Function::Map(keys), values)?)?;
        self.binder.finish_sharing(shared, map)
    }
}

/// Whether the elements in a value of type `from` are just those that the wider type `to` shows.
fn stays_typed(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::List(from), Type::List(to)) => stays_typed(from, to),
        (Type::Map(from), Type::Map(to)) => {
            from.iter().zip(to.iter()).all(|((_, from), (_, to))| stays_typed(from, to))
        }
        (Type::Any, other) | (other, Type::Any) => !other.holds_elements(),
        _ => true,
    }
}

/// It only ends the attempt. `lift_lambdas` words the error, if the fold does need what could not be carried.
fn cannot_carry() -> CypherError {
    errors::syntax(CANNOT_CARRY, "")
}

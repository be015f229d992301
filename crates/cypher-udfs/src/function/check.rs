//! The checks that are made before a query runs.

use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;

use super::{Procedure, arithmetic};
use crate::error::Result;
use crate::{CypherError, ErrorKind, Function, Tables, Type, Value, spatial, temporal};

impl Function {
    /// The type of a call with arguments of these types, or the reason why no such call can succeed.
    /// `Any` and `Null` pass every check.
    pub fn result_type(&self, types: &[Type]) -> Result<Type> {
        match self {
            Self::Named(builtin) => return builtin.result_type(types),
            _ => check_count(self.name(), self.arity(), types.len())?,
        }
        match (self, types) {
            (Self::Field(name), [ty]) => field_type(ty, name),
            _ => self.infer(types).ok_or_else(|| refused_types(self.name(), types)),
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        use Function::*;
        let exactly = match self {
            List => return 0..=usize::MAX,
            And | Or | Xor | Coalesce | MergeMaps | Case => return 1..=usize::MAX,
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | In | Index | Path | PathRecord => 2,
            Add | Subtract | Multiply | Divide | Modulo | Power | StartsWith | EndsWith | Contains | Matches => 2,
            NodeRecord => 3,
            RelationshipRecord | Embed => 5,
            Slice { from, to } => 1 + usize::from(*from) + usize::from(*to),
            Map(keys) => keys.len(),
            Decimal(function) => function.arity(),
            Procedure(procedure) => procedure.inputs().len(),
            _ => 1,
        };
        exactly..=exactly
    }

    fn infer(&self, types: &[Type]) -> Option<Type> {
        use {Function as F, Type as T};
        let is = |ty: &T, wanted: T| ty.is_open() || *ty == wanted;
        let is_list = |ty: &T| ty.is_open() || matches!(ty, T::List(_));
        let is_map = |ty: &T| ty.is_open() || matches!(ty, T::Map(_));
        Some(match (self, types) {
            (F::And | F::Or | F::Xor | F::Not, _) if types.iter().all(|ty| is(ty, T::Boolean)) => T::Boolean,
            (F::Equal | F::NotEqual | F::Less | F::LessOrEqual | F::Greater | F::GreaterOrEqual, _) => T::Boolean,
            (F::IsNull | F::IsNotNull | F::StartsWith | F::EndsWith | F::Contains | F::Matches, _) => T::Boolean,
            (F::Add | F::Subtract | F::Multiply | F::Divide | F::Modulo | F::Power, [a, b]) => {
                arithmetic::result_type(self, a, b)?
            }
            (F::Negate | F::Plus, [ty]) if ty.is_number() || is(ty, T::Duration) => ty.clone(),
            (F::In, [_, list]) if is_list(list) => T::Boolean,
            // A wrong index is an error only when it is evaluated.
            (F::Index, [T::Map(entries), _]) => unify_all(entries.iter().map(|(_, ty)| ty)),
            (F::Index, [list, _]) => list.item(),
            (F::Slice { .. }, [list, bounds @ ..]) if is_list(list) && bounds.iter().all(|ty| is(ty, T::Integer)) => {
                list.clone()
            }
            (F::List, _) => T::list(unify_all(types)),
            (F::Map(keys), _) => T::map(keys.iter().cloned().zip(types.iter().cloned())),
            (F::Case, [branches @ .., default]) if branches.len() % 2 == 0 => {
                branches.iter().step_by(2).all(|ty| is(ty, T::Boolean)).then_some(())?;
                unify_all(branches.iter().skip(1).step_by(2)).unify(default)
            }
            (F::Coalesce, _) => unify_all(types),
            (F::Decimal(function), _) => function.result_type(types)?,
            (F::Cast(to), _) | (F::Narrow(to @ (T::Node(_) | T::Relationship(_))), _) => to.clone(),
            (F::InTables(_), [T::Node(_) | T::Relationship(_) | T::Any | T::Null]) => T::Boolean,
            (F::Size, [ty]) if is_list(ty) || *ty == T::String => T::Integer,
            (F::Length, [T::Path(..) | T::Any | T::Null]) => T::Integer,
            (F::Nodes, [T::Path(nodes, _)]) => T::list(T::Node(nodes.clone())),
            (F::Relationships, [T::Path(_, relationships)]) => T::list(T::Relationship(relationships.clone())),
            (F::Nodes | F::Relationships, [ty]) if ty.is_open() => T::list(ty.clone()),
            (F::Path | F::PathRecord | F::MergeMaps | F::WithoutNulls, _) if types.contains(&T::Null) => T::Null,
            (F::Path, [nodes, relationships]) => match (nodes.item(), relationships.item()) {
                (T::Node(nodes), T::Relationship(relationships)) => T::Path(nodes, relationships),
                (T::Node(nodes), T::Null) => T::Path(nodes.clone(), Tables::new(nodes.ids(), [])),
                _ => return None,
            },
            (F::WithoutNulls | F::MergeMaps, _) if types.iter().all(is_map) => T::Any,
            (F::NodeRecord, [.., properties]) if is_map(properties) => T::NodeRecord(Arc::new(properties.clone())),
            (F::RelationshipRecord, [.., properties]) if is_map(properties) => {
                T::RelationshipRecord(Arc::new(properties.clone()))
            }
            (F::PathRecord, [nodes, relationships]) => {
                T::PathRecord(properties_type(nodes.item()), properties_type(relationships.item()))
            }
            (F::Member(name), [record]) => record.members().into_iter().find(|(own, _)| own == name)?.1,
            (F::NodesIn(tables), _) => T::list(T::Node(tables.clone())),
            (F::RelationshipsIn(tables), _) => T::list(T::Relationship(tables.clone())),
            (F::Embed, _) => T::Any,
            (F::Procedure(procedure), _) => {
                procedure
                    .inputs()
                    .iter()
                    .zip(types)
                    .all(|((_, input), ty)| Procedure::accepts(input, ty))
                    .then_some(())?;
                T::list(T::map(procedure.outputs().iter().cloned()))
            }
            _ => return None,
        })
    }

    /// The error for arguments whose types were not known before the query ran.
    pub(super) fn refuses(&self, args: &[&Value]) -> CypherError {
        CypherError::wrong_type(refusal(self.name(), args.iter().map(|arg| arg.type_name())))
    }
}

fn unify_all<'a>(types: impl IntoIterator<Item = &'a Type>) -> Type {
    types.into_iter().fold(Type::Null, |all, ty| all.unify(ty))
}

fn properties_type(record: Type) -> Arc<Type> {
    match record {
        Type::NodeRecord(properties) | Type::RelationshipRecord(properties) => properties,
        other => Arc::new(other),
    }
}

fn field_type(ty: &Type, name: &str) -> Result<Type> {
    match ty {
        Type::Map(entries) => Ok(entries.iter().find(|(key, _)| key == name).map_or(Type::Null, |(_, ty)| ty.clone())),
        Type::NodeRecord(properties) | Type::RelationshipRecord(properties) => field_type(properties, name),
        Type::Point => spatial::component_type(name),
        _ if ty.is_open() => Ok(ty.clone()),
        _ if ty.is_temporal() => temporal::component_type(ty, name),
        _ => Err(has_no_fields(&ty.to_string(), name)),
    }
}

pub(super) fn has_no_fields(ty: &str, name: &str) -> CypherError {
    CypherError::wrong_type(format!(
        "Cannot read `{name}` of {ty}: expected a node, relationship, map, point or temporal value"
    ))
}

pub(super) fn check_count(name: &str, expected: RangeInclusive<usize>, given: usize) -> Result<()> {
    let count = match (*expected.start(), *expected.end()) {
        _ if expected.contains(&given) => return Ok(()),
        (1, 1) => "1 argument".to_owned(),
        (1, usize::MAX) => "at least 1 argument".to_owned(),
        (least, most) if least == most => format!("{least} arguments"),
        (least, most) => format!("{least} to {most} arguments"),
    };
    let message = format!("`{name}` takes {count}, but got {given}");
    Err(CypherError::new(ErrorKind::SyntaxError, "InvalidNumberOfArguments", message))
}

pub(super) fn refused_types(name: &str, types: &[Type]) -> CypherError {
    CypherError::new(ErrorKind::SyntaxError, "InvalidArgumentType", refusal(name, types.iter().map(Type::to_string)))
}

pub(super) fn refusal(name: &str, types: impl Iterator<Item = String>) -> String {
    format!("Type mismatch: `{name}` cannot be applied to {}", types.format(" and "))
}

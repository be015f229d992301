//! The clauses that write.

use super::{Parser, Precedence};
use crate::ast::pattern_calls::{HAS_LABELS, arguments};
use crate::ast::{Expr, ExprKind, SetItem, Update};
use crate::error::{ParseErrorKind, Result};

/// The words after which a `CREATE` is a command.
#[rustfmt::skip]
const OBJECTS: &[&str] = &[
    "INDEX", "RANGE", "TEXT", "POINT", "LOOKUP", "FULLTEXT", "VECTOR", "BTREE", "CONSTRAINT", "DATABASE", "COMPOSITE",
    "ALIAS", "USER", "ROLE", "OR",
];
const COMMANDS: &[&str] = &["DROP", "ALTER", "RENAME", "GRANT", "DENY", "REVOKE"];

impl Parser<'_> {
    pub(super) fn update(&mut self) -> Result<Update> {
        self.refuse_command()?;
        match () {
            () if self.eat("CREATE") || self.eat("INSERT") => {
                self.separated(",", Self::path_pattern).map(Update::Create)
            }
            () if self.eat("MERGE") => self.merge(),
            () if self.eat("SET") => self.separated(",", Self::set_item).map(Update::Set),
            () if self.eat("REMOVE") => self.separated(",", Self::remove_item).map(Update::Remove),
            () if self.eat_all(&["DETACH", "DELETE"]) => self.delete(true),
            () if self.eat("DELETE") || self.eat_all(&["NODETACH", "DELETE"]) => self.delete(false),
            () if self.eat("FOREACH") => self.foreach(),
            () => Err(self.expected("a clause such as `MATCH`, `WITH` or `RETURN`")),
        }
    }

    /// The commands for indexes, constraints, databases and users have no syntax tree.
    fn refuse_command(&self) -> Result<()> {
        let next = self.position + 1;
        let creates_object = self.at("CREATE") && self.is_any(next, OBJECTS) && !self.is(next + 1, "=");
        let is_command = creates_object || self.is_any(self.position, COMMANDS) && self.is_name(next);
        if !is_command {
            return Ok(());
        }
        let span = self.start()..self.token(next).span.end;
        let noun = if self.is(next + 1, "INDEX") { " INDEX" } else { "" };
        let command = format!("{} {:.60}{noun}", self.text_at(self.position), self.text_at(next)).to_uppercase();
        let message = format!("{command} changes the database, which is read-only");
        Err(self.error_at(span, ParseErrorKind::UpdatingCommand, &message))
    }

    fn merge(&mut self) -> Result<Update> {
        let pattern = self.path_pattern()?;
        let (mut on_create, mut on_match) = (Vec::new(), Vec::new());
        while self.eat("ON") {
            let items = match () {
                () if self.eat("CREATE") => &mut on_create,
                () if self.eat("MATCH") => &mut on_match,
                () => return Err(self.expected("`CREATE` or `MATCH`")),
            };
            self.expect("SET")?;
            items.extend(self.separated(",", Self::set_item)?);
        }
        Ok(Update::Merge { pattern, on_create, on_match })
    }

    fn set_item(&mut self) -> Result<SetItem> {
        let target = self.expression_from(Precedence::Postfix)?;
        match target.node {
            ExprKind::HasLabels(..) => Ok(SetItem::Labels(target)),
            _ if arguments(&target, HAS_LABELS).is_some() => Ok(SetItem::Labels(target)),
            _ if self.eat("=") => self.expression().map(|value| SetItem::Assign(target, value)),
            _ if self.eat("+=") => self.expression().map(|value| SetItem::Extend(target, value)),
            _ => Err(self.expected("`=`, `+=` or a label")),
        }
    }

    fn remove_item(&mut self) -> Result<Expr> {
        let item = self.expression_from(Precedence::Postfix)?;
        match item.node {
            ExprKind::HasLabels(..) | ExprKind::Property(..) => Ok(item),
            _ if arguments(&item, HAS_LABELS).is_some() => Ok(item),
            _ => Err(self.error_at(item.span, ParseErrorKind::UnexpectedSyntax, "expected a property or labels")),
        }
    }

    fn delete(&mut self, detach: bool) -> Result<Update> {
        self.separated(",", Self::expression).map(|targets| Update::Delete { detach, targets })
    }

    fn foreach(&mut self) -> Result<Update> {
        self.expect("(")?;
        let (variable, list) = self.variable_in_list()?;
        self.expect("|")?;
        let body = self.nested(Self::clauses)?;
        self.expect(")")?;
        Ok(Update::Foreach { variable, list, body })
    }
}

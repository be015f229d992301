//! `SHOW`, which becomes a call of a reserved procedure. Its arguments are the words before the subject, and whether all
//! columns are wanted.
//!
//! ```text
//! SHOW VECTOR INDEXES YIELD name WHERE c   =>   CALL show.indexes('VECTOR', true) YIELD name WITH * WHERE c
//! ```

use super::Parser;
use crate::ast::{Clause, ClauseKind, ExprKind, Literal, ProcedureCall, Query, Yield, YieldItem};
use crate::error::Result;

/// What can be shown: its singular, its plural, and the words that may come before it.
const SUBJECTS: [(&str, &str, &str); 5] = [
    ("INDEX", "INDEXES", "ALL RANGE FULLTEXT TEXT POINT LOOKUP VECTOR"),
    ("CONSTRAINT", "CONSTRAINTS", "ALL NODE REL RELATIONSHIP PROPERTY UNIQUE UNIQUENESS EXIST EXISTENCE KEY TYPE"),
    ("PROCEDURE", "PROCEDURES", ""),
    ("FUNCTION", "FUNCTIONS", "ALL BUILT IN USER DEFINED"),
    ("DATABASE", "DATABASES", "DEFAULT HOME"),
];
/// As in `NODE PROPERTY UNIQUENESS`.
const MOST_QUALIFIERS: usize = 3;

impl Parser<'_> {
    pub(super) fn show(&mut self) -> Result<Query> {
        let start = self.start();
        self.expect("SHOW")?;
        let (subject, qualifiers) = self.shown_subject()?;
        let name = self.spanned(start, format!("show.{}", subject.to_lowercase()));
        let has_yield = self.eat("YIELD");
        let arguments = [Literal::String(qualifiers), Literal::Boolean(has_yield)];
        let arguments = Some(arguments.map(|literal| self.spanned(start, ExprKind::Literal(literal))).into());
        let mut call = ProcedureCall { optional: false, name, arguments, yields: None };
        if has_yield && !self.eat("*") {
            let items = self.separated(",", |parser| {
                Ok(YieldItem {
                    field: parser.name("the name of a column")?,
                    alias: parser.after("AS", Self::variable)?,
                })
            })?;
            call.yields = Some(Yield::Items { items, filter: None });
        }
        let mut clauses = vec![self.spanned(start, ClauseKind::CallProcedure(call))];
        if self.at("WHERE") || has_yield && self.is_any(self.position, &["ORDER", "SKIP", "OFFSET", "LIMIT"]) {
            clauses.push(self.nested(Self::shown_rows)?);
        }
        if has_yield && self.at("RETURN") {
            clauses.extend(self.clauses()?);
        }
        Ok(Query { parts: vec![clauses], union_all: false })
    }

    /// The subject's plural, and the words that narrow it. After `DATABASE` that may be a name.
    fn shown_subject(&mut self) -> Result<(&'static str, String)> {
        let subject_at = |index| SUBJECTS.into_iter().find(|(one, many, _)| self.is_any(index, &[one, many]));
        let found = (0..=MOST_QUALIFIERS).find_map(|count| Some((count, subject_at(self.position + count)?)));
        let Some((count, (_, subject, allowed))) = found else {
            return Err(self.expected("`INDEXES`, `CONSTRAINTS`, `PROCEDURES`, `FUNCTIONS` or `DATABASES`"));
        };
        let mut words = Vec::new();
        for _ in 0..count {
            let word = allowed.split_whitespace().find(|word| self.eat(word));
            words.push(word.ok_or_else(|| self.expected(&format!("`{subject}`")))?);
        }
        self.advance();
        let qualifiers = match subject {
            "DATABASES"
                if count == 0 && self.is_name(self.position) && !self.is_any(self.position, &["YIELD", "WHERE"]) =>
            {
                self.dotted_name("a database's name")?.node
            }
            "DATABASES" => String::new(),
            _ => words.into_iter().filter(|word| *word != "ALL").collect::<Vec<_>>().join(" "),
        };
        // Everybody may run everything.
        if matches!(subject, "PROCEDURES" | "FUNCTIONS")
            && self.eat("EXECUTABLE")
            && self.eat("BY")
            && !self.eat_all(&["CURRENT", "USER"])
        {
            self.name("a user's name")?;
        }
        Ok((subject, qualifiers))
    }

    fn shown_rows(&mut self) -> Result<Clause> {
        let start = self.start();
        let projection = self.order_and_limits(false, true, Vec::new())?;
        let filter = self.filter()?;
        Ok(self.spanned(start, ClauseKind::With { projection, filter }))
    }
}

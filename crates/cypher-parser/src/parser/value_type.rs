//! The types in type predicates. A type is read into its text without synonyms, which is how `valueType()` writes it.

use super::Parser;
use crate::error::{ParseErrorKind, Result};

/// Each spelling of a type that has no type inside, with its name. A spelling comes before those that it starts with.
const SPELLINGS: &[(&[&str], &str)] = &[
    (&["NOTHING"], "NOTHING"),
    (&["NULL"], "NULL"),
    (&["BOOLEAN"], "BOOLEAN"),
    (&["BOOL"], "BOOLEAN"),
    (&["STRING"], "STRING"),
    (&["VARCHAR"], "STRING"),
    (&["INTEGER"], "INTEGER"),
    (&["INT"], "INTEGER"),
    (&["SIGNED", "INTEGER"], "INTEGER"),
    (&["INTEGER64"], "INTEGER"),
    (&["INT64"], "INTEGER"),
    (&["FLOAT"], "FLOAT"),
    (&["FLOAT64"], "FLOAT"),
    (&["DATE"], "DATE"),
    (&["LOCAL", "TIME"], "LOCAL TIME"),
    (&["TIME", "WITHOUT", "TIME", "ZONE"], "LOCAL TIME"),
    (&["TIME", "WITHOUT", "TIMEZONE"], "LOCAL TIME"),
    (&["ZONED", "TIME"], "ZONED TIME"),
    (&["TIME", "WITH", "TIME", "ZONE"], "ZONED TIME"),
    (&["TIME", "WITH", "TIMEZONE"], "ZONED TIME"),
    (&["LOCAL", "DATETIME"], "LOCAL DATETIME"),
    (&["TIMESTAMP", "WITHOUT", "TIME", "ZONE"], "LOCAL DATETIME"),
    (&["TIMESTAMP", "WITHOUT", "TIMEZONE"], "LOCAL DATETIME"),
    (&["ZONED", "DATETIME"], "ZONED DATETIME"),
    (&["TIMESTAMP", "WITH", "TIME", "ZONE"], "ZONED DATETIME"),
    (&["TIMESTAMP", "WITH", "TIMEZONE"], "ZONED DATETIME"),
    (&["DURATION"], "DURATION"),
    (&["POINT"], "POINT"),
    (&["NODE"], "NODE"),
    (&["VERTEX"], "NODE"),
    (&["ANY", "NODE"], "NODE"),
    (&["ANY", "VERTEX"], "NODE"),
    (&["RELATIONSHIP"], "RELATIONSHIP"),
    (&["EDGE"], "RELATIONSHIP"),
    (&["ANY", "RELATIONSHIP"], "RELATIONSHIP"),
    (&["ANY", "EDGE"], "RELATIONSHIP"),
    (&["MAP"], "MAP"),
    (&["ANY", "MAP"], "MAP"),
    (&["PATH"], "PATH"),
    (&["PATHS"], "PATH"),
    (&["PROPERTY", "VALUE"], "PROPERTY VALUE"),
    (&["ANY", "PROPERTY", "VALUE"], "PROPERTY VALUE"),
    (&["ANY", "VALUE"], "ANY"),
    (&["ANY"], "ANY"),
];

const LISTS: [&str; 2] = ["LIST", "ARRAY"];
const NOT_NULL: &str = " NOT NULL";

/// Whether this is a word of a type's name, in capitals.
pub(crate) fn is_type_word(word: &str) -> bool {
    LISTS.contains(&word) || SPELLINGS.iter().any(|(words, _)| words.contains(&word))
}

impl Parser<'_> {
    pub(super) fn value_type(&mut self) -> Result<String> {
        self.union_members().map(|members| members.join(" | "))
    }

    fn union_members(&mut self) -> Result<Vec<String>> {
        self.nested(|parser| {
            let start = parser.start();
            let mut members = parser.type_with_suffixes()?;
            while parser.projection_bar != Some(parser.position) && parser.eat("|") {
                members.extend(parser.type_with_suffixes()?);
            }
            let is_nullable = |member: &String| !member.ends_with(NOT_NULL) && member != "NOTHING";
            if members.iter().any(is_nullable) && members.iter().any(|member| member.ends_with(NOT_NULL)) {
                let message = "either all the types of a union are `NOT NULL`, or none is";
                return Err(parser.error_at(parser.spanned(start, ()).span, ParseErrorKind::UnexpectedSyntax, message));
            }
            Ok(members)
        })
    }

    /// `INTEGER NOT NULL LIST` and the like. Only `ANY<A | B>` has several members.
    fn type_with_suffixes(&mut self) -> Result<Vec<String>> {
        let mut members = self.type_name()?;
        loop {
            if self.eat_all(&["NOT", "NULL"]) || self.eat("!") {
                members.iter_mut().filter(|member| !member.ends_with(NOT_NULL)).for_each(|member| *member += NOT_NULL);
            }
            if !self.is_any(self.position, &LISTS) {
                return Ok(members);
            }
            self.deepen()?;
            self.advance();
            members = vec![list_of(&members)];
        }
    }

    fn type_name(&mut self) -> Result<Vec<String>> {
        if self.eat_all(&["ANY", "<"]) || self.eat_all(&["ANY", "VALUE", "<"]) {
            return self.inner_type();
        }
        if self.is_any(self.position, &LISTS) {
            self.advance();
            if !self.eat("<") {
                return Err(self.expected("the type of the items, as in `LIST<ANY>`"));
            }
            return self.inner_type().map(|members| vec![list_of(&members)]);
        }
        match SPELLINGS.iter().find(|(words, _)| self.eat_all(words)) {
            Some((_, name)) => Ok(vec![(*name).to_owned()]),
            None => Err(self.expected(
                "a type: BOOLEAN, STRING, INTEGER, FLOAT, DATE, LOCAL TIME, ZONED TIME, LOCAL DATETIME, ZONED DATETIME, \
                 DURATION, POINT, NODE, RELATIONSHIP, MAP, LIST<...>, PATH, PROPERTY VALUE, ANY, NULL or NOTHING",
            )),
        }
    }

    /// What follows a `<`. No `|` before the `>` starts a projection.
    fn inner_type(&mut self) -> Result<Vec<String>> {
        let members = self.before_bar(None, Self::union_members)?;
        self.expect(">")?;
        Ok(members)
    }

    /// Whether the `|` at `index` stands between two types in capitals, as in `[x IN xs WHERE x :: INTEGER | FLOAT]`.
    pub(super) fn is_bar_between_types(&self, index: usize) -> bool {
        (is_type_word(self.text_at(index - 1)) || self.is_any(index - 1, &[">", "!"]))
            && is_type_word(self.text_at(index + 1))
            && !(self.is(index - 1, "NULL") && self.is(index + 1, "NULL"))
            && !self.is_any(index + 2, &[".", "(", "[", "{"])
    }
}

fn list_of(members: &[String]) -> String {
    format!("LIST<{}>", members.join(" | "))
}

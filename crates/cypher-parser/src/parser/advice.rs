//! What to write instead, for the syntax that people and language models bring along from SQL and older Cypher.

use super::Parser;

const NOT_FIRST: &str = "`NOT` comes before the whole test, as in `NOT x IN list`";
const PATTERN_MATCH: &str = "Cypher matches text with `CONTAINS`, `STARTS WITH`, `ENDS WITH` or `=~` and a regular \
                             expression, as in `toLower(n.name) CONTAINS 'ann'`";

/// The tokens at which parsing stopped, and the advice for them.
const AT_TOKENS: &[(&[&str], &str)] = &[
    (
        &["GROUP", "BY"],
        "Cypher has no `GROUP BY`: a `RETURN` or `WITH` groups by its columns that do not aggregate, as in \
         `RETURN n.city, count(*)`",
    ),
    (&["HAVING"], "Filter groups in a `WITH`, as in `WITH n.city AS city, count(*) AS total WHERE total > 1`"),
    (&["LIKE"], PATTERN_MATCH),
    (&["ILIKE"], PATTERN_MATCH),
    (&["NOT", "LIKE"], PATTERN_MATCH),
    (&["NOT", "ILIKE"], PATTERN_MATCH),
    (&["NOT", "IN"], NOT_FIRST),
    (&["NOT", "CONTAINS"], NOT_FIRST),
    (&["NOT", "STARTS"], NOT_FIRST),
    (&["NOT", "ENDS"], NOT_FIRST),
    (&["BETWEEN"], "Write a range as `low <= x <= high`"),
    (&["SELECT"], "This is SQL. Cypher reads a table as in `MATCH (n:Label) WHERE n.key = 1 RETURN n.name`"),
    (&["JOIN"], "Cypher joins by a pattern, as in `MATCH (a)-[:TYPE]->(b)`"),
    (&["OVER", "("], "Cypher has no window functions. Sort in a `WITH`, `collect()` each group, and slice the list"),
    (&["NULLS"], "Nulls sort as the largest values. To move them, sort by `x IS NULL` first"),
    (
        &["WHERE"],
        "`WHERE` follows a `MATCH`, a `WITH` or a `YIELD`. Elsewhere, write `WITH * WHERE` before the `RETURN`",
    ),
    (&["USE"], "There is only one graph, so leave `USE` out"),
    (&["&", "&"], "Write `AND`"),
    (&["!"], "Write `NOT`"),
];

/// Functions whose arguments are no expressions.
const IN_CALLS: [(&str, &str); 3] = [
    ("cast", "Convert with `toInteger()`, `toFloat()`, `toString()`, `toBoolean()` or `date()`"),
    ("extract", "Map a list with `[x IN list | value]`, and read a part of a date as in `value.year`"),
    ("filter", "Filter a list with `[x IN list WHERE condition]`"),
];

impl Parser<'_> {
    /// Advice for an error at the next token.
    pub(super) fn advice(&self) -> Option<&'static str> {
        if self.at("=") && self.text[..self.start()].ends_with('=') {
            return Some("Compare with a single `=`");
        }
        let in_call = self.enclosing_call().and_then(|name| IN_CALLS.iter().find(|(known, _)| self.is(name, known)));
        let at_tokens = || AT_TOKENS.iter().find(|(tokens, _)| self.at_all(tokens)).map(|(_, advice)| *advice);
        in_call.map(|(_, advice)| *advice).or_else(at_tokens)
    }

    /// The index of the token before the innermost bracket that is still open, if that is a `(`.
    fn enclosing_call(&self) -> Option<usize> {
        let opener = (0..self.position).rev().find(|&index| self.token(index).next_sibling > self.position)?;
        opener.checked_sub(1).filter(|_| self.is(opener, "("))
    }
}

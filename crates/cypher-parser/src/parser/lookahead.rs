//! Choices between constructs that start alike. None looks inside a nested bracket
//! beyond its first few tokens, so together they stay linear.

use super::Parser;
use crate::lexer::{DASHES, LEFT_ARROWHEADS, RIGHT_ARROWHEADS, TokenKind};

/// Words that can be variables, but whose place in the grammar is tried first.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "AND", "AS", "ASC", "ASCENDING", "CALL", "CASE", "CONTAINS", "CREATE", "DELETE", "DESC", "DESCENDING", "DETACH",
    "DISTINCT", "ELSE", "END", "ENDS", "FALSE", "FOREACH", "IN", "IS", "LIMIT", "LOAD", "MATCH", "MERGE", "NOT", "NULL",
    "OFFSET", "OPTIONAL", "OR", "ORDER", "REMOVE", "RETURN", "SET", "SKIP", "STARTS", "THEN", "TRUE", "UNION", "UNWIND",
    "WHEN", "WHERE", "WITH", "XOR", "YIELD",
];

/// Words that start a clause where one can start, and are ordinary variables everywhere else.
const UNRESERVED_CLAUSES: &[&str] = &["FILTER", "FINISH", "INSERT", "LET", "NEXT"];

pub(crate) fn is_reserved(word: &str) -> bool {
    RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(word))
}

/// What a `[` starts. A comprehension comes with the index of the `|` before its projection.
pub(super) enum Bracket {
    List,
    ListComprehension(Option<usize>),
    PatternComprehension(usize),
}

impl Parser<'_> {
    /// Whether an operand starts at `index`, which makes a `NOT`, `CASE` or `DISTINCT` before it a keyword.
    pub(super) fn starts_operand(&self, index: usize) -> bool {
        match self.token(index).kind {
            TokenKind::End => false,
            TokenKind::Symbol => self.is_any(index, &["(", "[", "{", "-", "+"]),
            _ => !self.is(index, "AS"),
        }
    }

    /// Whether the next word is a keyword with its own operand, as `RETURN` is in `WHERE RETURN n`.
    pub(super) fn at_misplaced_keyword(&self) -> bool {
        let next = self.position + 1;
        !matches!(self.token(next).kind, TokenKind::End | TokenKind::Symbol)
            && is_reserved(self.text_at(self.position))
            && !is_reserved(self.text_at(next))
            && !self.is_any(next, UNRESERVED_CLAUSES)
    }

    /// Whether the token at `index` starts a value and cannot follow a variable. So in `count(ALL x)`, `ALL` is a keyword.
    pub(super) fn starts_value(&self, index: usize) -> bool {
        match self.token(index).kind {
            TokenKind::End | TokenKind::Symbol => false,
            _ if self.is_any(index, UNRESERVED_CLAUSES) => self.is_any(index + 1, &[".", ")", ","]),
            _ => !is_reserved(self.text_at(index)) || self.is_any(index, &["CASE", "NOT", "NULL", "TRUE", "FALSE"]),
        }
    }

    /// Takes `DISTINCT` or its opposite `ALL`, where they are keywords, and tells whether it was `DISTINCT`.
    pub(super) fn distinct_or_all(&mut self) -> bool {
        let next = self.position + 1;
        let is_before_star =
            self.is(next, "*") && !self.starts_value(next + 1) && !self.is_any(next + 1, &["(", "[", "{", "-", "+"]);
        if (self.starts_value(next) || is_before_star) && self.eat("ALL") {
            return false;
        }
        (self.starts_operand(next) || self.is(next, "*")) && self.eat("DISTINCT")
    }

    pub(super) fn at_function_call(&self) -> bool {
        let mut index = self.position + 1;
        while self.is(index, ".") && self.is_name(index + 1) {
            index += 2;
        }
        self.is(index, "(")
    }

    pub(super) fn is_name_before(&self, index: usize, spelling: &str) -> bool {
        self.is_name(index) && self.is(index + 1, spelling)
    }

    pub(super) fn is_dash(&self, index: usize) -> bool {
        self.is_one_of(index, DASHES)
    }

    pub(super) fn is_left_arrowhead(&self, index: usize) -> bool {
        self.is_one_of(index, LEFT_ARROWHEADS)
    }

    pub(super) fn is_right_arrowhead(&self, index: usize) -> bool {
        self.is_one_of(index, RIGHT_ARROWHEADS)
    }

    fn is_one_of(&self, index: usize, characters: &str) -> bool {
        self.token(index).kind == TokenKind::Symbol && self.text_at(index).chars().all(|c| characters.contains(c))
    }

    /// Whether `(a)-->(b)` starts at `index`, as opposed to arithmetic such as `(a) - -(1)`.
    pub(super) fn starts_pattern(&self, index: usize) -> bool {
        self.starts_node(index) && self.node_after_relationship(self.token(index).next_sibling).is_some()
    }

    /// Where the node starts that a whole relationship at `index` leads to.
    pub(super) fn node_after_relationship(&self, mut index: usize) -> Option<usize> {
        index += usize::from(self.is_left_arrowhead(index));
        index = self.is_dash(index).then_some(index + 1)?;
        if self.is(index, "[") {
            index = self.token(index).next_sibling;
        }
        index = self.is_dash(index).then_some(index + 1)?;
        index += usize::from(self.is_right_arrowhead(index));
        if self.is_any(index, &["{", "+", "*"]) {
            index = self.token(index).next_sibling;
        }
        self.starts_node(index).then_some(index)
    }

    fn starts_node(&self, index: usize) -> bool {
        let after_variable = index + 1 + usize::from(self.is_name(index + 1));
        // Not in `($p + 1)` or `(NOT $p)`.
        let has_properties = (self.is(after_variable, "{") || self.token(after_variable).kind == TokenKind::Parameter)
            && !self.is(index + 1, "NOT")
            && self.is_any(self.token(after_variable).next_sibling, &[")", "WHERE"]);
        self.is(index, "(")
            && (self.is_any(after_variable, &[")", ":", "WHERE", "IS"])
                || self.is_any(index + 1, &["WHERE", "IS"])
                || has_properties)
    }

    /// What the `[` just taken starts.
    pub(super) fn bracket(&self) -> Bracket {
        let first = self.position;
        if self.is_name_before(first, "IN") && !self.is_any(first, &["NULL", "TRUE", "FALSE"]) {
            // `[x IN xs, 1]` is a list. A comma after `CASE` may belong to a `WHEN`.
            let find = |spellings| self.siblings().find(|&index| self.is_any(index, spellings));
            let is_list = match (find(&[","]), find(&["WHERE", "|"])) {
                (Some(comma), Some(tail)) => comma < tail && find(&["CASE"]).is_none_or(|case| comma < case),
                (comma, _) => comma.is_some(),
            };
            return if is_list { Bracket::List } else { Bracket::ListComprehension(self.find_projection_bar()) };
        }
        let pattern = if self.is_name_before(first, "=") { first + 2 } else { first };
        if (self.starts_pattern(pattern) || self.starts_shortest_path(pattern))
            && let Some(bar) = self.find_projection_bar()
        {
            return Bracket::PatternComprehension(bar);
        }
        Bracket::List
    }

    pub(super) fn starts_shortest_path(&self, index: usize) -> bool {
        self.is_any(index, &["shortestPath", "allShortestPaths"]) && self.is(index + 1, "(")
    }

    /// The first `|` that no label follows, or else the last: `[x IN xs WHERE x:A|B | x.name]`.
    fn find_projection_bar(&self) -> Option<usize> {
        let bars = || self.siblings().filter(|&index| self.is(index, "|") && !self.is_bar_between_types(index));
        let label_follows = |bar: usize| {
            self.is_any(bar + 1, &["!", "%", "("])
                || self.is_name(bar + 1) && !self.is_any(bar + 2, &[".", "(", "[", "{", ":"])
        };
        bars().find(|&bar| !label_follows(bar)).or_else(|| bars().last())
    }

    /// The indexes of the tokens up to the enclosing bracket's end, without those in nested brackets.
    fn siblings(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.position), |&index| Some(self.token(index).next_sibling))
            .take_while(|&index| self.token(index).kind != TokenKind::End && !self.is_any(index, &[")", "]", "}"]))
    }
}

use std::fmt::{self, Display, Formatter};

use super::expr::{before_bar, tight};
use super::pieces::{commas, dotted_name, filter, joined, name, optional, string, variable, when};
use crate::ast::{
    ClauseKind, Imports, LoadCsv, Match, Mode, Name, ProcedureCall, Projection, ProjectionItem, Query, SetItem,
    SortItem, Statement, SubqueryCall, Update, Yield, YieldItem,
};
use crate::encoded::{Composition, Shorthand};

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let prefix = match self.mode {
            Mode::Run => "",
            Mode::Explain => "EXPLAIN ",
            Mode::Profile => "PROFILE ",
        };
        write!(f, "{prefix}{}", self.query)
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let union = if self.union_all { " UNION ALL " } else { " UNION " };
        joined(self.parts.iter().map(|clauses| joined(clauses, " ")), union).fmt(f)
    }
}

impl Display for ClauseKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(shorthand) = Shorthand::of(self) {
            return shorthand.fmt(f);
        }
        if let Some(composition) = Composition::of(self) {
            return composition.fmt(f);
        }
        match self {
            Self::Match(clause) => clause.fmt(f),
            Self::Unwind { list, variable: item } => write!(f, "UNWIND {list} AS {}", variable(item)),
            Self::With { projection, filter: condition } => write!(f, "WITH {projection}{}", filter(condition)),
            Self::Return(projection) => write!(f, "RETURN {projection}"),
            Self::CallProcedure(call) => call.fmt(f),
            Self::CallSubquery(call) => call.fmt(f),
            Self::LoadCsv(load) => load.fmt(f),
            Self::Update(update) => update.fmt(f),
        }
    }
}

impl Display for Match {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (is_repeatable, condition) = crate::ast::pattern_calls::match_mode(self.filter.as_ref());
        let mode = when(is_repeatable, "REPEATABLE ELEMENTS ");
        write!(f, "{}MATCH {mode}{}{}", when(self.optional, "OPTIONAL "), commas(&self.patterns), filter(&condition))
    }
}

impl Display for Projection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let star = when(self.star, if self.items.is_empty() { "*" } else { "*, " });
        write!(f, "{}{star}{}", when(self.distinct, "DISTINCT "), commas(&self.items))?;
        write!(f, "{}{}", when(!self.order_by.is_empty(), " ORDER BY "), commas(&self.order_by))?;
        write!(f, "{}{}", optional(" SKIP ", self.skip.as_ref()), optional(" LIMIT ", self.limit.as_ref()))
    }
}

fn alias(alias: &Option<Name>) -> impl Display {
    optional(" AS ", alias.as_ref().map(|alias| variable(alias)))
}

impl Display for ProjectionItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.expr, alias(&self.alias))
    }
}

impl Display for SortItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.expr, when(self.descending, " DESC"))
    }
}

impl Display for ProcedureCall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}CALL {}", when(self.optional, "OPTIONAL "), dotted_name(&self.name))?;
        if let Some(arguments) = &self.arguments {
            write!(f, "({})", commas(arguments))?;
        }
        match &self.yields {
            None => Ok(()),
            Some(Yield::All) => f.write_str(" YIELD *"),
            Some(Yield::Items { items, filter: condition }) => {
                write!(f, " YIELD {}{}", commas(items), filter(condition))
            }
        }
    }
}

impl Display for YieldItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", name(&self.field), alias(&self.alias))
    }
}

impl Display for SubqueryCall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}CALL ", when(self.optional, "OPTIONAL "))?;
        match &self.imports {
            Imports::LeadingWith => {}
            Imports::All => f.write_str("(*) ")?,
            Imports::Variables(names) => write!(f, "({}) ", commas(names.iter().map(|name| variable(name))))?,
        }
        write!(f, "{{ {} }}", self.query)
    }
}

impl Display for LoadCsv {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let headers = when(self.with_headers, "WITH HEADERS ");
        let terminator = optional(" FIELDTERMINATOR ", self.field_terminator.as_deref().map(string));
        write!(f, "LOAD CSV {headers}FROM {} AS {}{terminator}", self.url, variable(&self.variable))
    }
}

impl Display for Update {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.keyword())?;
        match self {
            Self::Create(patterns) => commas(patterns).fmt(f),
            Self::Merge { pattern, on_create, on_match } => {
                write!(f, "{pattern}{}{}", when(!on_create.is_empty(), " ON CREATE SET "), commas(on_create))?;
                write!(f, "{}{}", when(!on_match.is_empty(), " ON MATCH SET "), commas(on_match))
            }
            Self::Set(items) => commas(items).fmt(f),
            Self::Remove(targets) | Self::Delete { targets, .. } => commas(targets).fmt(f),
            Self::Foreach { variable: item, list, body } => {
                write!(f, "({} IN {} | {})", variable(item), before_bar(list), joined(body, " "))
            }
        }
    }
}

impl Display for SetItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assign(target, value) => write!(f, "{} = {value}", tight(target)),
            Self::Extend(target, value) => write!(f, "{} += {value}", tight(target)),
            Self::Labels(labels) => labels.fmt(f),
        }
    }
}

//! What is left of a query without its literals, its variables' names and its spacing. Texts of one shape share plans.
//!
//! ```text
//! MATCH (p:Person {id: 7}) RETURN p.age + 1 AS next   =>   MATCH (v0:Person {id: $‹i›}) RETURN v0.age + $‹i› AS v1
//! ```
//!
//! A plan *lifts* some literals, which it then reads as parameters, and fits only texts that agree in the others. At
//! first it lifts those that a property is compared with. Any other stays a literal, for the planner and DataFusion to
//! make use of, until a text comes in which it differs.

mod walk;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::mem;

use datafusion_cypher_parser::ast::{ClauseKind, Expr, ExprKind, Literal, Mode, ProjectionItem, Spanned, Statement};
use datafusion_cypher_parser::parse;
use datafusion_cypher_udfs::Value;

use crate::Parameters;
use walk::{Role, Visitor, Walk};

/// Starts the name of a parameter that stands for a literal.
const MARK: char = '‹';
/// More comparisons than this are a list of values written out, which the planner gathers better as literals.
const MAX_LIFTED_AT_FIRST: usize = 16;
/// A list's length is an estimate of rows, so lists share a plan only within this factor.
const LIST_LENGTH_FACTOR: usize = 8;

/// A text's shape, with what sets the text apart from others of that shape.
#[derive(Debug)]
pub struct QueryShape {
    key: String,
    mode: Mode,
    /// Each with whether the first plan of the shape lifts it.
    constants: Vec<(ExprKind, bool)>,
    /// `None` where the shape keeps the names.
    columns: Option<Vec<String>>,
}

/// What one plan does with each literal of its shape.
#[derive(Debug, Clone)]
pub struct Lifting(Vec<Treatment>);

#[derive(Debug, Clone)]
enum Treatment {
    Kept(ExprKind),
    /// Into the parameter of this name.
    Lifted(String),
    /// Into the parameter of the equal literal at this earlier position, since the binder must see that two
    /// expressions are the same.
    LiftedWith(usize),
}

impl QueryShape {
    /// `None` for a text that does not parse, or whose plan is not for sharing.
    pub fn of(text: &str) -> Option<Self> {
        let shape = Self::abstracted(text, true)?;
        // `RETURN *` orders its columns by their names.
        if shape.columns.is_some() { Some(shape) } else { Self::abstracted(text, false) }
    }

    fn abstracted(text: &str, renames: bool) -> Option<Self> {
        let Statement { mode, mut query } = parse(text).ok()?;
        let ClauseKind::Return(result) = &query.parts.first()?.last()?.node else { return None };
        let columns = result.items.iter().map(|item| item.column_name.clone()).collect();
        let mut found = Abstraction { names: renames.then(HashMap::new), ..Abstraction::default() };
        Walk(&mut found).query(&mut query);
        // Who uses parameters has put into them what varies.
        if found.has_parameters
            || found.constants.iter().filter(|(_, at_first)| *at_first).count() > MAX_LIFTED_AT_FIRST
        {
            found.constants.iter_mut().for_each(|(_, at_first)| *at_first = false);
        }
        let columns = (renames && !found.returns_star).then_some(columns);
        (!found.is_private).then(|| Self { key: query.to_string(), mode, constants: found.constants, columns })
    }

    /// Equal for the texts of one shape, with or without `EXPLAIN` or `PROFILE`.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Whether the text starts with `EXPLAIN` or `PROFILE`.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The names of this text's columns, if another text's plan may have others.
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    /// What a new plan for this text should lift, given the `earlier` plans of its shape.
    pub fn lifting<'a>(&self, earlier: impl Iterator<Item = &'a Lifting> + Clone) -> Lifting {
        let mut first_with_value = HashMap::new();
        let treat = |(at, (constant, at_first)): (usize, &(ExprKind, bool))| {
            let is_kept_by = |plan: &Lifting| matches!(&plan.0[at], Treatment::Kept(kept) if kept == constant);
            if !at_first && earlier.clone().all(is_kept_by) {
                return Treatment::Kept(constant.clone());
            }
            match *first_with_value.entry(constant.clone()).or_insert(at) {
                first if first == at => Treatment::Lifted(format!("{MARK}{at}›")),
                first => Treatment::LiftedWith(first),
            }
        };
        Lifting(self.constants.iter().enumerate().map(treat).collect())
    }

    /// `given` and the literals that a plan of this shape has lifted. `None` if the text differs in one that it kept.
    pub fn parameters<'a>(&self, lifting: &Lifting, given: &'a Parameters) -> Option<Cow<'a, Parameters>> {
        let mut parameters = Cow::Borrowed(given);
        for (treatment, (constant, _)) in lifting.0.iter().zip(&self.constants) {
            match treatment {
                Treatment::Kept(kept) if kept == constant => {}
                Treatment::LiftedWith(first) if self.constants[*first].0 == *constant => {}
                Treatment::Lifted(name) => drop(parameters.to_mut().insert(name.clone(), value_of(constant))),
                _ => return None,
            }
        }
        Some(parameters)
    }

    /// Writes the lifted literals back into the description of a plan.
    pub fn restore_literals(&self, lifting: &Lifting, mut description: String) -> String {
        for (treatment, (constant, _)) in lifting.0.iter().zip(&self.constants) {
            if let Treatment::Lifted(name) = treatment {
                let literal = value_of(constant).to_string();
                description =
                    description.replace(&format!("${name}()"), &literal).replace(&format!("${name}"), &literal);
            }
        }
        description
    }
}

impl Lifting {
    /// The syntax tree of `text`, which has this shape, with parameters in place of the lifted literals.
    pub fn apply(&self, text: &str) -> Option<Statement> {
        struct Lift<'a>(&'a [Treatment], usize);
        impl Visitor for Lift<'_> {
            fn constant(&mut self, constant: &mut Expr, role: Role) {
                if role != Role::Structural {
                    let own = &self.0[self.1];
                    self.1 += 1;
                    let treatment = if let Treatment::LiftedWith(first) = own { &self.0[*first] } else { own };
                    if let Treatment::Lifted(name) = treatment {
                        constant.node = ExprKind::Parameter(name.clone());
                    }
                }
            }
        }
        let mut statement = parse(text).ok()?;
        Walk(&mut Lift(&self.0, 0)).query(&mut statement.query);
        Some(statement)
    }
}

/// Whether a parameter of this name stands for a literal.
pub(crate) fn is_lifted_literal(parameter: &str) -> bool {
    parameter.starts_with(MARK)
}

/// The names of the parameters that a text reads. One that does not parse has none.
pub fn parameter_names(text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    parse(text).into_iter().for_each(|mut statement| Walk(&mut names).query(&mut statement.query));
    names
}

/// The names of the parameters that a `SKIP` or a `LIMIT` of the text reads.
pub fn row_count_parameters(text: &str) -> BTreeSet<String> {
    struct InRowCounts(BTreeSet<String>);
    impl Visitor for InRowCounts {
        fn clause(&mut self, clause: &ClauseKind) {
            if let ClauseKind::With { projection, .. } | ClauseKind::Return(projection) = clause {
                for mut count in projection.skip.clone().into_iter().chain(projection.limit.clone()) {
                    Walk(&mut self.0).expr(&mut count, Role::Structural);
                }
            }
        }
    }
    let mut names = InRowCounts(BTreeSet::new());
    parse(text).into_iter().for_each(|mut statement| Walk(&mut names).query(&mut statement.query));
    names.0
}

impl Visitor for BTreeSet<String> {
    fn parameter(&mut self, name: &str) {
        self.insert(name.to_owned());
    }
}

#[derive(Default)]
struct Abstraction {
    /// The number of each name. `None` keeps the names.
    names: Option<HashMap<String, usize>>,
    constants: Vec<(ExprKind, bool)>,
    has_parameters: bool,
    returns_star: bool,
    is_private: bool,
}

impl Visitor for Abstraction {
    fn constant(&mut self, constant: &mut Expr, role: Role) {
        if role == Role::Structural {
            return;
        }
        let (kind, at_first) = match &constant.node {
            ExprKind::List(items) => (format!("{MARK}l{}›", items.len().ilog(LIST_LENGTH_FACTOR)), false),
            ExprKind::Literal(Literal::Integer(_)) => (format!("{MARK}i›"), role == Role::Compared),
            ExprKind::Literal(Literal::Float(_)) => (format!("{MARK}f›"), role == Role::Compared),
            _ => (format!("{MARK}s›"), role == Role::Compared),
        };
        self.constants.push((mem::replace(&mut constant.node, ExprKind::Parameter(kind)), at_first));
    }

    fn parameter(&mut self, name: &str) {
        self.has_parameters = true;
        self.is_private |= is_lifted_literal(name);
    }

    fn variable(&mut self, name: &mut String) {
        if let Some(names) = &mut self.names {
            let next = names.len();
            *name = format!("v{}", names.entry(mem::take(name)).or_insert(next));
        }
    }

    /// A name that nothing has declared may mean something by its spelling.
    fn variable_in_expression(&mut self, name: &mut String) {
        let spelling = self.names.as_ref().is_some_and(|names| !names.contains_key(name)).then(|| name.clone());
        self.variable(name);
        name.extend(spelling.map(|spelling| format!("_{spelling}")));
    }

    /// A column's name is a variable, even where it is the text of an expression.
    fn column(&mut self, item: &mut ProjectionItem) {
        let mut name = mem::take(&mut item.column_name);
        self.variable(&mut name);
        let mark = if item.alias.is_some() { "a" } else { "e" };
        item.alias = Some(Spanned { node: format!("{mark}{name}"), span: 0..0 });
    }

    fn clause(&mut self, clause: &ClauseKind) {
        match clause {
            ClauseKind::Return(projection) => self.returns_star |= projection.star,
            ClauseKind::CallProcedure(_) | ClauseKind::LoadCsv(_) | ClauseKind::Update(_) => self.is_private = true,
            _ => {}
        }
    }
}

fn value_of(constant: &ExprKind) -> Value {
    match constant {
        ExprKind::List(items) => Value::List(items.iter().map(|item| value_of(item)).collect()),
        ExprKind::Literal(Literal::Integer(number)) => Value::Integer(*number),
        ExprKind::Literal(Literal::Float(number)) => Value::Float(*number),
        ExprKind::Literal(Literal::String(text)) => Value::String(text.clone()),
        _ => unreachable!("only numbers, strings and lists of them are constants"),
    }
}

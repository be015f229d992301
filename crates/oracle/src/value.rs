//! The interpreter's values, and Cypher's rules for comparing them.

use std::cmp::Ordering;
use std::rc::Rc;

/// Why the interpreter gives no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoAnswer {
    /// Cypher allows several answers, as when `LIMIT` cuts between tied rows.
    Undetermined,
    TooMuchWork,
    /// A row reaches a division by zero. The engine need not notice, if it has no use for that value.
    Fails,
    /// A name or a type is wrong. Shrinking makes such queries.
    Invalid,
}

pub type Result<T> = std::result::Result<T, NoAnswer>;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(String),
    List(Vec<Value>),
    /// A list whose order the engine is free to choose. Equal bags hold their items in the same order.
    Bag(Rc<[Value]>),
    Node(usize),
    Relationship(usize),
    /// Nodes, and the relationships between them.
    Path(Vec<usize>, Vec<usize>),
    /// One of several shortest paths, of which only the length is known.
    TiedPath(usize),
}

impl Value {
    pub fn bag(mut items: Vec<Self>) -> Self {
        if items.windows(2).all(|pair| pair[0] == pair[1]) {
            return Self::List(items);
        }
        items.sort_by_cached_key(|item| format!("{item:?}"));
        Self::Bag(items.into())
    }

    pub fn from_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::Null, Self::Boolean)
    }

    pub fn count(count: usize) -> Self {
        Self::Integer(count as i64)
    }

    pub fn truth(&self) -> Result<Option<bool>> {
        match self {
            Self::Null => Ok(None),
            Self::Boolean(truth) => Ok(Some(*truth)),
            _ => Err(NoAnswer::Invalid),
        }
    }

    /// The items of a list, or nothing for null.
    pub fn items(&self) -> Result<Option<&[Self]>> {
        match self {
            Self::Null => Ok(None),
            Self::List(items) => Ok(Some(items)),
            Self::Bag(items) => Ok(Some(items)),
            _ => Err(NoAnswer::Invalid),
        }
    }

    /// Generated numbers are small, so a float holds them exactly.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Whether the value, or one inside it, passes the test.
    pub fn holds(&self, test: fn(&Self) -> bool) -> bool {
        test(self) || self.items().ok().flatten().is_some_and(|items| items.iter().any(|item| item.holds(test)))
    }

    /// Whether `DISTINCT` keeps only one of two values that hold the same items, in whatever order.
    pub fn groups_with(&self, other: &Self) -> Result<bool> {
        match (self, other) {
            (Self::Bag(a), Self::Bag(b)) if Rc::ptr_eq(a, b) => Ok(true),
            (Self::Bag(_) | Self::TiedPath(_), _) | (_, Self::Bag(_) | Self::TiedPath(_)) => {
                Err(NoAnswer::Undetermined)
            }
            (Self::List(a), Self::List(b)) => {
                a.iter().zip(b).try_fold(a.len() == b.len(), |same, (a, b)| Ok(same && a.groups_with(b)?))
            }
            _ => Ok(self == other),
        }
    }

    /// `=`
    pub fn equals(&self, other: &Self) -> Result<Option<bool>> {
        Ok(match (self, other) {
            (Self::Null, _) | (_, Self::Null) => None,
            (Self::Bag(_) | Self::TiedPath(_), _) | (_, Self::Bag(_) | Self::TiedPath(_)) => {
                return Err(NoAnswer::Undetermined);
            }
            (Self::List(a), Self::List(b)) if a.len() == b.len() => {
                all(&a.iter().zip(b).map(|(a, b)| a.equals(b)).collect::<Result<Vec<_>>>()?)
            }
            _ => Some(self == other || self.number().is_some_and(|number| Some(number) == other.number())),
        })
    }

    /// `<` and its kin: nothing, unless both are of one kind.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::String(a), Self::String(b)) => Some(a.cmp(b)),
            (Self::Boolean(a), Self::Boolean(b)) => Some(a.cmp(b)),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }

    /// The place of the value's kind in `ORDER BY`. Only scalars are sorted here.
    pub fn rank(&self) -> Result<u8> {
        match self {
            Self::String(_) => Ok(0),
            Self::Boolean(_) => Ok(1),
            Self::Integer(_) | Self::Float(_) => Ok(2),
            Self::Null => Ok(3),
            _ => Err(NoAnswer::Undetermined),
        }
    }

    /// `ORDER BY`, for values that have a [`rank`](Self::rank).
    pub fn order(&self, other: &Self) -> Ordering {
        self.compare(other).unwrap_or_else(|| self.rank().ok().cmp(&other.rank().ok()))
    }
}

/// `AND` in three-valued logic.
pub fn all(truths: &[Option<bool>]) -> Option<bool> {
    if truths.contains(&Some(false)) { Some(false) } else { (!truths.contains(&None)).then_some(true) }
}

/// `OR` in three-valued logic.
pub fn any(truths: &[Option<bool>]) -> Option<bool> {
    if truths.contains(&Some(true)) { Some(true) } else { (!truths.contains(&None)).then_some(false) }
}

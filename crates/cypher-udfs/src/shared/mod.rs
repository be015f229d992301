//! Values that many rows have in common.
//!
//! A shared column is a `Dictionary(Int32, T)` whose key is null wherever its value is, so repeating a row copies only
//! a key. A [`Typed`] always has its type's plain layout: a shared one is `copy(dictionary)`. Whatever can work on the
//! dictionary takes the `copy` off, and the rest gets a copy that is counted against the memory limit.
//!
//! ```text
//! size(tail(copy(ids)))   =>   size(copy(tail(ids)))   =>   size(tail(ids))
//! ```

pub(crate) mod arrays;
mod invoke;
mod memo;

use datafusion_expr::Expr;

pub(crate) use invoke::Invocation;
pub(crate) use memo::Memo;

use crate::kernel::conversion::{Conversion, ConversionUdf};
use crate::{Type, Typed};

/// A copy of a smaller value for each row of a batch is within the bytes that a batch may have.
pub(crate) const LARGE_VALUE_BYTES: usize = 1024;

impl Type {
    /// Whether one value can be of any size, and so is worth [sharing](Typed::shared) between rows.
    pub fn is_unbounded(&self) -> bool {
        match self {
            Self::Map(entries) => entries.iter().any(|(_, ty)| ty.is_unbounded()),
            Self::String | Self::Bytes | Self::List(_) | Self::Any => true,
            Self::NodeRecord(_) | Self::RelationshipRecord(_) | Self::PathRecord(..) => true,
            _ => false,
        }
    }
}

impl Typed {
    /// The values of a column that [`compact`](Self::compact) made a dictionary of.
    pub fn from_dictionary(dictionary: Expr, ty: Type) -> Self {
        Self::new(Conversion::Copy.apply(Self::new(dictionary, ty.clone())), ty)
    }

    /// The same values, for rows that are about to be repeated. If they are [unbounded](Type::is_unbounded), they and
    /// the results of functions over them are not copied for each row.
    #[must_use]
    pub fn shared(self) -> Self {
        if self.is_shared() || !self.ty.is_unbounded() {
            return self;
        }
        let (ty, share) =
            (self.ty.clone(), if self.reads_rows() { Conversion::Share } else { Conversion::ShareConstant });
        Self::from_dictionary(share.apply(self), ty)
    }

    /// The expression to make a column of. It is a dictionary for [shared](Self::shared) values, and for a constant that
    /// may be large.
    pub fn compact(self) -> Expr {
        self.shared_if_repeated().into_operand()
    }

    /// DataFusion copies a constant for each row when it needs an array.
    pub(crate) fn shared_if_repeated(self) -> Self {
        if self.may_be_large_constant() { self.shared() } else { self }
    }

    pub(crate) fn may_be_large_constant(&self) -> bool {
        match &self.expr {
            _ if !self.ty.is_unbounded() => false,
            Expr::Literal(scalar, _) => !scalar.is_null() && scalar.size() > LARGE_VALUE_BYTES,
            _ => !self.reads_rows(),
        }
    }

    fn reads_rows(&self) -> bool {
        use datafusion_common::tree_node::TreeNode;
        self.expr.exists(|expr| Ok(matches!(expr, Expr::Column(_) | Expr::LambdaVariable(_)))).unwrap_or(true)
    }

    pub(crate) fn is_shared(&self) -> bool {
        conversion_of(&self.expr) == Some(&Conversion::Copy)
    }

    /// The expression for an argument of one of this crate's functions, which all take dictionaries.
    pub(crate) fn into_operand(self) -> Expr {
        match (self.is_shared(), self.expr) {
            (true, Expr::ScalarFunction(mut copy)) => copy.args.swap_remove(0),
            (_, plain) => plain,
        }
    }

    /// The result of a call, which is a dictionary if `is_shared`.
    pub(crate) fn of_call(call: Expr, ty: Type, is_shared: bool) -> Self {
        if is_shared { Self::from_dictionary(call, ty) } else { Self::new(call, ty) }
    }
}

pub(crate) fn conversion_of(expr: &Expr) -> Option<&Conversion> {
    let Expr::ScalarFunction(call) = expr else { return None };
    call.func.inner().downcast_ref::<ConversionUdf>().map(|udf| &udf.conversion)
}

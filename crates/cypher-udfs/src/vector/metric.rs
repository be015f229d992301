//! The inner loops. They add in `f64`, so that a result does not depend on how a column is stored.

use std::str::FromStr;

use multiversion::multiversion;

use super::column::Vector;
use crate::CypherError;
use crate::error::Result;

/// Separate sums, since the compiler may not reorder float additions itself.
const LANES: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Metric {
    L2,
    Cosine,
    Dot,
}

impl FromStr for Metric {
    type Err = CypherError;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "l2" => Ok(Self::L2),
            "cosine" => Ok(Self::Cosine),
            "dot" => Ok(Self::Dot),
            _ => Err(CypherError::wrong_value(format!("unknown metric '{name}': expected 'l2', 'cosine' or 'dot'"))),
        }
    }
}

impl Metric {
    /// The squared distance, the cosine or the dot product. A zero vector has no cosine. `right_squares` is the dot
    /// product of `right` with itself, if that is known.
    pub fn measure(self, left: Vector, right: Vector, right_squares: Option<f64>) -> Result<Option<f64>> {
        if left.len() != right.len() {
            let (left, right) = (left.len(), right.len());
            return Err(CypherError::wrong_value(format!("the vectors have different lengths, {left} and {right}")));
        }
        Ok(match (left, right) {
            (Vector::Single(left), Vector::Single(right)) => measure(self, left, right, right_squares),
            (Vector::Single(left), Vector::Double(right)) => measure(self, left, right, right_squares),
            (Vector::Double(left), Vector::Single(right)) => measure(self, left, right, right_squares),
            (Vector::Double(left), Vector::Double(right)) => measure(self, left, right, right_squares),
        })
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn measure<A: Copy + Into<f64>, B: Copy + Into<f64>>(
    metric: Metric,
    left: &[A],
    right: &[B],
    right_squares: Option<f64>,
) -> Option<f64> {
    match metric {
        Metric::L2 => Some(sum(left, right, |a, b| (a - b) * (a - b))),
        Metric::Dot => Some(sum(left, right, |a, b| a * b)),
        Metric::Cosine => {
            // A pass for each sum. In one loop, the compiler shuffles the two into shared registers, which is slower.
            let dot = sum(left, right, |a, b| a * b);
            let left_squares = sum(left, left, |a, _| a * a);
            let right_squares = match right_squares {
                Some(known) => known,
                None => sum(right, right, |b, _| b * b),
            };
            let lengths = (left_squares * right_squares).sqrt();
            (lengths != 0.0).then_some((dot / lengths).clamp(-1.0, 1.0))
        }
    }
}

/// Always inlined, so that it is compiled for its caller's instruction set.
#[inline(always)]
fn sum<A: Copy + Into<f64>, B: Copy + Into<f64>>(left: &[A], right: &[B], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        prefetch_later_rows(left);
        prefetch_later_rows(right);
        for lane in 0..LANES {
            sums[lane] += term(left[lane].into(), right[lane].into());
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(a, b)| term((*a).into(), (*b).into()));
    sums.into_iter().chain(rest).sum()
}

/// A column is read faster than the processor fetches ahead by itself. This saves about a third of a scan's time.
#[inline(always)]
#[allow(unsafe_code)]
fn prefetch_later_rows<T>(numbers: &[T; LANES]) {
    let later: *const i8 = numbers.as_ptr().wrapping_byte_add(4096).cast();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it is a hint that cannot fault at any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(later);
    }
    let _ = later;
}

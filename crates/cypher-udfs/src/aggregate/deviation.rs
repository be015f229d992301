//! Standard deviations from three numbers for each group, by Welford's method.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array};
use arrow::datatypes::Float64Type;
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::Aggregator;
use super::finish::Finish;
use super::gather::for_counted_rows;
use super::udaf::take_groups;

#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    count: f64,
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    pub const PARTS: usize = 3;

    pub fn of(number: f64) -> Self {
        Self { count: 1.0, mean: number, squares: 0.0 }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        if self.count == 0.0 {
            *self = other;
        } else if other.count > 0.0 {
            let (count, distance) = (self.count + other.count, other.mean - self.mean);
            let mean = self.mean + distance * other.count / count;
            // An infinite number leaves no deviation, whichever side it is on.
            let between =
                if mean.is_finite() { distance * distance * self.count * other.count / count } else { f64::NAN };
            *self = Self { count, mean, squares: self.squares + other.squares + between };
        }
    }

    pub fn deviation(self, aggregator: Aggregator) -> f64 {
        let freedom = self.count - f64::from(aggregator == Aggregator::StDev);
        if self.count < 2.0 { 0.0 } else { (self.squares / freedom).sqrt() }
    }
}

pub(super) struct Deviation {
    finish: Finish,
    groups: Vec<Moments>,
}

impl Deviation {
    pub fn new(finish: Finish) -> Self {
        Self { finish, groups: Vec::new() }
    }
}

fn column(groups: &[Moments], part: impl Fn(&Moments) -> f64) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(groups.iter().map(part)))
}

impl GroupsAccumulator for Deviation {
    fn update_batch(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups.resize(total, Moments::default());
        let numbers = self.finish.floats(&args[0])?;
        for_counted_rows(&args[0], filter, |row| self.groups[groups[row]].add(Moments::of(numbers.value(row))));
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups.resize(total, Moments::default());
        let [counts, means, squares] = [0, 1, 2].map(|part| states[part].as_primitive::<Float64Type>().values());
        for_counted_rows(&states[0], filter, |row| {
            self.groups[groups[row]].add(Moments { count: counts[row], mean: means[row], squares: squares[row] });
        });
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(column(&take_groups(&mut self.groups, emit_to), |group| group.deviation(self.finish.aggregator)))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let groups = take_groups(&mut self.groups, emit_to);
        Ok(vec![column(&groups, |g| g.count), column(&groups, |g| g.mean), column(&groups, |g| g.squares)])
    }

    fn size(&self) -> usize {
        self.groups.capacity() * size_of::<Moments>()
    }
}

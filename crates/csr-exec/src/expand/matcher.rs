//! The matches of one input row.
//!
//! One side, the driver, is read from end to end, and the others are probed for each of its neighbours.

use std::ops::Range;

use arrow::array::UInt64Array;
use datafusion::common::Result;
use datafusion_cypher_exec::operator::{Input, Run};

use super::columns::load_ahead;
use super::side::{Marks, Role, SEARCH_COST, Side, count_between};
use super::{ExpandOperator, ROW_WORK, id_arguments, id_at};
use crate::store::{Csr, HopIndex};

pub(super) struct Matcher<'a> {
    pub expand: &'a ExpandOperator,
    /// The legs, then the tests of adjacency.
    pub sides: Vec<Side<'a>>,
    /// Whether two legs that must differ start at one node. Only then can they share a relationship.
    pub legs_collide: bool,
    /// List entries visited so far.
    pub work: usize,
    /// For each leg, its relationships to the target last listed.
    pub relationships: Vec<Vec<u64>>,
    first_leg: &'a HopIndex,
    ids: Vec<&'a UInt64Array>,
    row: usize,
    /// The lists of the rows before this one were brought into the cache.
    loaded_until: usize,
}

const ROWS_AHEAD: usize = 128;

impl<'a> Matcher<'a> {
    pub fn new(expand: &'a ExpandOperator, input: &'a Input, marks: &'a mut Vec<Marks>) -> Result<Self> {
        marks.resize_with(expand.legs.len() + expand.adjacent.len(), Marks::default);
        let legs = expand.legs.iter().map(|leg| (Role::Leg, leg.from, &leg.hops));
        let tests = expand
            .adjacent
            .iter()
            .map(|test| (if test.wanted { Role::Required } else { Role::Forbidden }, test.from, &test.hops));
        let sides = legs.chain(tests).zip(marks);
        let sides = sides.map(|((role, from, hops), marks)| Ok(Side::new(role, from, hops.index()?, marks)));
        Ok(Self {
            expand,
            sides: sides.collect::<Result<_>>()?,
            legs_collide: false,
            work: 0,
            relationships: vec![Vec::new(); expand.legs.len()],
            first_leg: expand.legs[0].hops.index()?,
            ids: id_arguments(input),
            row: 0,
            loaded_until: 0,
        })
    }

    /// Goes to an input row. False if it plainly has no match.
    #[inline]
    pub fn move_to(&mut self, row: usize) -> bool {
        self.row = row;
        self.work += ROW_WORK;
        if row >= self.loaded_until {
            self.loaded_until = self.ids[self.sides[0].argument].len().min(row + ROWS_AHEAD);
            for side in &self.sides {
                load_ahead(side.index, &self.ids[side.argument].values()[row..self.loaded_until]);
            }
        }
        if let Some(target) = self.bound_target() {
            let from = self.id(self.sides[0].argument);
            if count_between(self.first_leg.leaving(from), from, target) == 0 {
                return false;
            }
        }
        for side in &mut self.sides {
            side.move_to(id_at(self.ids[side.argument], row));
            if side.degree == 0 && side.role != Role::Forbidden {
                return false;
            }
        }
        let mut legs = self.expand.legs.iter().zip(&self.sides).skip(1);
        self.legs_collide =
            legs.any(|(leg, side)| leg.differing_legs().any(|other| self.sides[other].node == side.node));
        true
    }

    /// An argument's value in the current row.
    #[inline]
    pub fn id(&self, argument: usize) -> u64 {
        id_at(self.ids[argument], self.row)
    }

    #[inline]
    pub fn bound_target(&self) -> Option<u64> {
        self.expand.bound_target.map(|argument| self.id(argument))
    }

    /// The cheapest side to read, of those that may be.
    pub fn choose_driver(&self, may_drive: impl Fn(Role) -> bool) -> usize {
        let cost = |&driver: &usize| -> usize {
            let probes = self.sides[driver].degree;
            let others = self.sides.iter().enumerate().filter(|&(side, _)| side != driver);
            let cost =
                |side: &Side| if side.repeats { probes } else { (probes * SEARCH_COST).min(2 * side.degree + probes) };
            others.map(|(_, side)| cost(side)).sum()
        };
        (0..self.sides.len()).filter(|&side| may_drive(self.sides[side].role)).min_by_key(cost).unwrap_or(0)
    }

    /// Sets `hits` to those of some positions of the driver's lists that may lead to a match.
    pub fn candidates(
        &mut self,
        driver: usize,
        lists: &Csr,
        positions: Range<usize>,
        hits: &mut Vec<u32>,
        run: &mut Run,
    ) -> Result<()> {
        let (table, mut filtered) = (lists.neighbour_table(), false);
        self.work += positions.len();
        for (_, side) in self.sides.iter_mut().enumerate().filter(|&(side, _)| side != driver) {
            side.expect(table, if filtered { hits.len() } else { positions.len() }, run)?;
            if !filtered && side.role != Role::Forbidden {
                side.filter(lists, positions.clone(), hits);
                filtered = true;
            }
        }
        if !filtered {
            hits.clear();
            hits.extend(positions.map(|at| at as u32));
        }
        self.work += hits.len() * ROW_WORK;
        Ok(())
    }

    /// The matches at a target, as if nothing had to differ, and without counting the driver's relationships.
    #[inline]
    pub fn weight(&self, target: u64, driver: Option<usize>) -> u64 {
        let mut weight = 1u64;
        for (_, side) in self.sides.iter().enumerate().filter(|&(side, _)| Some(side) != driver) {
            match (side.role, side.count(target)) {
                (Role::Leg | Role::Required, 0) | (Role::Forbidden, 1..) => return 0,
                (Role::Leg, count) => weight = weight.saturating_mul(count as u64),
                _ => {}
            }
        }
        weight
    }

    #[inline]
    pub fn is_excluded(&self, target: u64) -> bool {
        self.expand.target_differs.iter().any(|&other| self.id(other) == target)
    }

    /// Lists each leg's allowed relationships to a target, and gives the number of ways to pick one of each.
    /// `driver` fixes the relationship of one leg.
    pub fn list(&mut self, target: u64, driver: Option<(usize, u64)>) -> u64 {
        let mut tests = self.sides[self.expand.legs.len()..].iter();
        if self.is_excluded(target) || tests.any(|side| (side.count(target) > 0) != (side.role == Role::Required)) {
            return 0;
        }
        let mut combinations = 1u64;
        for (position, (leg, ids)) in self.expand.legs.iter().zip(&mut self.relationships).enumerate() {
            ids.clear();
            match driver {
                Some((driver, relationship)) if driver == position => ids.push(relationship),
                _ => self.sides[position].relationships(target, ids),
            }
            self.work += ids.len();
            for other in leg.differing_arguments().map(|other| id_at(self.ids[other], self.row)) {
                ids.retain(|&id| id != other);
            }
            combinations = combinations.saturating_mul(ids.len() as u64);
        }
        combinations
    }

    /// Sets `picked` to one of the listed combinations. False if two legs that must differ do not.
    #[inline]
    pub fn pick(&self, mut combination: u64, picked: &mut Vec<u64>) -> bool {
        picked.clear();
        for ids in &self.relationships {
            if let [only] = ids[..] {
                picked.push(only);
            } else {
                picked.push(ids[(combination % ids.len() as u64) as usize]);
                combination /= ids.len() as u64;
            }
        }
        let mut legs = self.expand.legs.iter().zip(&*picked);
        !self.legs_collide || legs.all(|(leg, &id)| leg.differing_legs().all(|other| picked[other] != id))
    }
}

//! The product of the graph and the automaton. Its edges are worked out as they are asked for.

use std::ops::Range;
use std::slice;
use std::sync::Arc;

use super::automaton::{Automaton, State, Transition};
use super::chains::Chains;
use crate::Direction;
use crate::id::row_of;
use crate::paths::ids::Id;
use crate::store::{Csr, HopIndex, Link};

pub(super) struct Product {
    pub automaton: Arc<Automaton>,
    /// By [`Transition::action`].
    pub actions: Vec<Action>,
}

/// A [`PatternMove`](super::PatternMove) that is ready to be made.
pub(super) enum Action {
    Hops(Arc<HopIndex>),
    InTables(Vec<u32>),
    Chains(Arc<Chains>),
}

pub(super) type Vertex<'g> = (Id<'g>, State);

/// An edge of the product.
pub(super) struct Move<'g> {
    pub to: Vertex<'g>,
    pub transition: &'g Transition,
    via: Via<'g>,
}

enum Via<'g> {
    Nothing,
    Stored(&'g Csr, usize),
    Chain(&'g Chains, u32, Direction),
}

impl<'g> Move<'g> {
    /// Each relationship that it takes, with the node that this leads to.
    #[inline]
    pub fn steps(&self) -> impl Iterator<Item = (Id<'g>, Id<'g>)> {
        (0..self.transition.width).filter_map(move |place| match self.via {
            Via::Nothing => None,
            Via::Stored(lists, position) => Some((Id::Row(lists.relationship_id(position)), self.to.0)),
            Via::Chain(chains, row, direction) => Some(chains.step(row, place, direction)),
        })
    }
}

/// Iterates over the moves from one node by some transitions.
pub(super) struct Moves<'g> {
    product: &'g Product,
    direction: Direction,
    node: Id<'g>,
    transitions: slice::Iter<'g, Transition>,
    current: Option<(&'g Transition, Choices<'g>)>,
}

/// What is left to try of one transition.
enum Choices<'g> {
    Stay(bool),
    Stored { row: u32, links: &'g [Link], positions: Range<usize> },
    Chains(&'g Chains, Option<u32>),
}

impl<'g> Moves<'g> {
    #[inline]
    pub fn new(product: &'g Product, node: Id<'g>, transitions: &'g [Transition], direction: Direction) -> Self {
        Self { product, direction, node, transitions: transitions.iter(), current: None }
    }

    fn choices(&self, transition: &Transition) -> Choices<'g> {
        match (transition.action.map(|action| &self.product.actions[action]), self.node) {
            (None, _) => Choices::Stay(true),
            (Some(Action::InTables(tables)), node) => Choices::Stay(tables.contains(&node.table())),
            (Some(Action::Chains(chains)), node) => Choices::Chains(chains, chains.first_row(node, self.direction)),
            (Some(Action::Hops(hops)), Id::Row(id)) => {
                let links = if self.direction == Direction::Forward { hops.leaving(id) } else { hops.entering(id) };
                let positions = links.first().map_or(0..0, |link| link.out.positions(row_of(id)));
                Choices::Stored { row: row_of(id), links, positions }
            }
            (Some(Action::Hops(_)), Id::Key(_)) => Choices::Stay(false),
        }
    }
}

impl<'g> Choices<'g> {
    #[inline]
    fn next(&mut self, from: Id<'g>, width: usize, direction: Direction) -> Option<(Id<'g>, Via<'g>)> {
        match self {
            Self::Stay(is_allowed) => std::mem::take(is_allowed).then_some((from, Via::Nothing)),
            Self::Stored { row, links, positions } => loop {
                let (link, later) = links.split_first()?;
                if let Some(position) = positions.next() {
                    return Some((Id::Row(link.out.neighbour_id(position)), Via::Stored(&link.out, position)));
                }
                (*links, *positions) = (later, later.first()?.out.positions(*row));
            },
            Self::Chains(chains, next) => {
                let (chains, row) = (*chains, (*next)?);
                *next = chains.next_row(row, direction);
                let end = width.checked_sub(1).map_or(from, |last| chains.step(row, last, direction).1);
                Some((end, Via::Chain(chains, row, direction)))
            }
        }
    }
}

impl<'g> Iterator for Moves<'g> {
    type Item = Move<'g>;

    #[inline]
    fn next(&mut self) -> Option<Move<'g>> {
        loop {
            if let Some((transition, choices)) = &mut self.current
                && let Some((node, via)) = choices.next(self.node, transition.width, self.direction)
            {
                return Some(Move { to: (node, transition.to), transition, via });
            }
            let transition = self.transitions.next()?;
            self.current = Some((transition, self.choices(transition)));
        }
    }
}

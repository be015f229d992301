//! A pattern as states and transitions. Repetitions are unrolled, so that a state means the same in both directions.

use datafusion::common::{Result, plan_err, resources_err};

use super::builder::Segment;
use crate::Direction;

pub(super) type State = u32;

/// Where every match starts.
pub(super) const FIRST: State = 0;
/// Each state multiplies the nodes that a search may visit.
const MOST_STATES: usize = 100_000;

pub(super) struct Automaton {
    /// For each state those that leave it, then those that enter it. The ones that take no relationship come first.
    transitions: Vec<[Vec<Transition>; 2]>,
    /// Where every match ends.
    pub last: State,
    pub segments: usize,
    /// The bounds on the hops of a whole match, which the transitions alone do not keep.
    pub min: usize,
    pub max: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Transition {
    pub to: State,
    pub segment: usize,
    /// The position among the moves of all segments. Without one, the transition is always possible.
    pub action: Option<usize>,
    /// How many relationships it takes.
    pub width: usize,
}

impl Automaton {
    pub fn new(segments: &[Segment]) -> Result<Self> {
        let transitions = vec![Default::default()];
        let mut automaton = Self { transitions, last: FIRST, segments: segments.len(), min: 0, max: 0 };
        // The length of the whole then bounds the only segment that varies, which thus needs no state for each count.
        let has_one_range = segments.iter().filter(|segment| segment.max != Some(segment.min)).count() == 1;
        let (mut actions, mut ends_in_loop) = (0.., false);
        for (segment, Segment { moves, min, max }) in segments.iter().enumerate() {
            let widths = moves.iter().map(|each| each.width());
            let body: Vec<_> = widths
                .zip(&mut actions)
                .map(|(width, action)| Transition { to: FIRST, segment, action: Some(action), width })
                .collect();
            let width: usize = body.iter().map(|transition| transition.width).sum();
            if body.is_empty() || width == 0 && (*min, *max) != (1, Some(1)) {
                return plan_err!("a segment of a path pattern needs a move, and can only repeat a relationship");
            }
            if max.is_some_and(|max| max < *min) {
                return Ok(Self { min: 1, max: 0, ..automaton });
            }
            automaton.min = automaton.min.saturating_add(min.saturating_mul(width));
            automaton.max = automaton.max.saturating_add(max.unwrap_or(usize::MAX).saturating_mul(width));
            for _ in 0..*min {
                automaton.append(&body, None)?;
                ends_in_loop = false;
            }
            match max {
                Some(max) if max == min => {}
                Some(max) if !has_one_range => {
                    automaton.append_optional(&body, max - min)?;
                    ends_in_loop = false;
                }
                _ => {
                    // Two loops on one state could be taken in any order.
                    if ends_in_loop {
                        automaton.append(&[skip(segment)], None)?;
                    }
                    automaton.append(&body, Some(automaton.last))?;
                    ends_in_loop = true;
                }
            }
        }
        automaton.transitions.iter_mut().flatten().for_each(|list| list.sort_by_key(|transition| transition.width));
        Ok(automaton)
    }

    #[inline]
    pub fn transitions(&self, state: State, direction: Direction) -> &[Transition] {
        &self.transitions[state as usize][usize::from(direction == Direction::Backward)]
    }

    /// The transitions that take no relationship, and the others.
    #[inline]
    pub fn split_transitions(&self, state: State, direction: Direction) -> (&[Transition], &[Transition]) {
        let all = self.transitions(state, direction);
        all.split_at(all.partition_point(|transition| transition.width == 0))
    }

    /// Leads from the last state over `body` to a new one, or to `end`, which is then the last.
    fn append(&mut self, body: &[Transition], end: Option<State>) -> Result<()> {
        for (position, transition) in body.iter().enumerate() {
            let to = match end.filter(|_| position + 1 == body.len()) {
                Some(end) => end,
                None => self.add_state()?,
            };
            self.transitions[self.last as usize][0].push(Transition { to, ..*transition });
            self.transitions[to as usize][1].push(Transition { to: self.last, ..*transition });
            self.last = to;
        }
        Ok(())
    }

    fn append_optional(&mut self, body: &[Transition], most: usize) -> Result<()> {
        let (exit, skip) = (self.add_state()?, [skip(body[0].segment)]);
        for _ in 0..most {
            let before = self.last;
            self.append(&skip, Some(exit))?;
            self.last = before;
            self.append(body, None)?;
        }
        self.append(&skip, Some(exit))
    }

    fn add_state(&mut self) -> Result<State> {
        if self.transitions.len() == MOST_STATES {
            return resources_err!("the repetitions of a path pattern spell out more than {MOST_STATES} steps");
        }
        self.transitions.push(Default::default());
        Ok(self.transitions.len() as State - 1)
    }
}

fn skip(segment: usize) -> Transition {
    Transition { to: FIRST, segment, action: None, width: 0 }
}

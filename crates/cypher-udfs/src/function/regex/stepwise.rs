//! Matches a byte at a time, and looks at the deadline on the way.

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::{Anchored, Input};
use regex_syntax::hir::Hir;

use super::{MOST_UNINTERRUPTED_STEPS, invalid};
use crate::budget::Budget;
use crate::error::Result;

pub(super) struct Stepwise {
    dfa: DFA,
    cache: Cache,
}

impl Stepwise {
    /// `anchored` matches only at the end of a text.
    pub fn new(anchored: &Hir) -> Result<Self> {
        let nfa = NFA::compiler().build_from_hir(anchored).map_err(invalid)?;
        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).map_err(invalid)?;
        Ok(Self { cache: dfa.create_cache(), dfa })
    }

    pub fn matches(&mut self, text: &[u8], budget: &Budget) -> Result<bool> {
        self.by_dfa(text, budget)?.map_or_else(|| by_nfa(self.dfa.get_nfa(), text, budget), Ok)
    }

    /// `None` if the pattern has a word boundary and the text is not ASCII, which a DFA cannot decide.
    fn by_dfa(&mut self, text: &[u8], budget: &Budget) -> Result<Option<bool>> {
        let Self { dfa, cache } = self;
        let mut state = dfa.start_state_forward(cache, &Input::new(text).anchored(Anchored::Yes)).map_err(invalid)?;
        for chunk in text.chunks(1 + MOST_UNINTERRUPTED_STEPS / 4 / dfa.get_nfa().states().len()) {
            budget.spend(MOST_UNINTERRUPTED_STEPS)?;
            for byte in chunk {
                state = dfa.next_state(cache, state, *byte).map_err(invalid)?;
                if state.is_dead() || state.is_quit() {
                    return Ok(state.is_dead().then_some(false));
                }
            }
        }
        Ok(Some(dfa.next_eoi_state(cache, state).map_err(invalid)?.is_match()))
    }
}

/// Follows all states that the text so far can lead to.
fn by_nfa(nfa: &NFA, text: &[u8], budget: &Budget) -> Result<bool> {
    let mut last_visit = vec![usize::MAX; nfa.states().len()];
    let (mut now, mut next) = (vec![nfa.start_anchored()], Vec::new());
    for at in 0..=text.len() {
        while let Some(id) = now.pop() {
            budget.tick()?;
            if std::mem::replace(&mut last_visit[id.as_usize()], at) == at {
                continue;
            }
            match nfa.state(id) {
                State::ByteRange { trans } => next.extend(trans.matches(text, at).then_some(trans.next)),
                State::Sparse(transitions) => next.extend(transitions.matches(text, at)),
                State::Dense(transitions) => next.extend(transitions.matches(text, at)),
                State::Look { look, next } => now.extend(nfa.look_matcher().matches(*look, text, at).then_some(*next)),
                State::Union { alternates } => now.extend_from_slice(alternates),
                State::BinaryUnion { alt1, alt2 } => now.extend([*alt1, *alt2]),
                State::Capture { next, .. } => now.push(*next),
                State::Fail => {}
                State::Match { .. } => return Ok(true),
            }
        }
        if next.is_empty() {
            break;
        }
        std::mem::swap(&mut now, &mut next);
    }
    Ok(false)
}

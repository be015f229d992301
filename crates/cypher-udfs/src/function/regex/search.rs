//! Finds the matches of a pattern inside a text, with their groups.

use std::ops::Range;
use std::rc::Rc;

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::captures::Captures;
use regex_automata::util::primitives::{NonMaxUsize, StateID};
use regex_automata::{Input, PatternID};
use regex_syntax::hir::{Hir, HirKind};

use super::{MOST_UNINTERRUPTED_STEPS, Matcher, invalid};
use crate::budget::Budget;
use crate::error::Result;

/// Up to here, what a search needs for its groups is not counted, like the compiled pattern itself.
const UNCOUNTED_BYTES: usize = 4 << 20;

type Visit<'a> = &'a mut dyn FnMut(Range<usize>, &Captures) -> Result<()>;

impl Matcher {
    /// Visits the first `limit` matches. As in Java, an empty match may follow right after another.
    pub fn search(&mut self, text: &str, pattern: &str, limit: usize, budget: &Budget, visit: Visit) -> Result<()> {
        let pattern = self.compiled(pattern, false, budget)?;
        let (mut found, width) = (pattern.regex.create_captures(), width(&pattern.hir));
        let bytes = pattern.states.saturating_mul(2 * size_of_val(found.slots()));
        budget.reserve(if bytes > UNCOUNTED_BYTES { bytes } else { 0 })?;
        let (mut from, mut stepwise) = (0, None);
        for _ in 0..limit {
            let steps = (text.len() - from).saturating_mul(width);
            if steps <= MOST_UNINTERRUPTED_STEPS {
                budget.scan(steps)?;
                pattern.regex.search_captures(&Input::new(text).range(from..), &mut found);
            } else {
                let stepwise = match &mut stepwise {
                    Some(stepwise) => stepwise,
                    none => none.insert(Simulation::new(&pattern.hir)?),
                };
                stepwise.search(text, from, &mut found, budget)?;
            }
            let Some(range) = found.get_match().map(|whole| whole.range()) else { break };
            visit(range.clone(), &found)?;
            from = match text[range.end..].chars().next() {
                _ if !range.is_empty() => range.end,
                Some(skipped) => range.end + skipped.len_utf8(),
                None => break,
            };
        }
        Ok(())
    }
}

/// How many places of a pattern a search can be in at once. A class is one place, however many states it takes.
/// The parser limits the depth.
fn width(hir: &Hir) -> usize {
    let inside = hir.kind().subs().iter().map(width).fold(1, usize::saturating_add);
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repetition) => {
            inside.saturating_mul(repetition.max.unwrap_or(repetition.min).max(1) as usize)
        }
        _ => inside,
    }
}

/// A state, and where each group has begun and ended on the way to it.
type Thread = (StateID, Rc<Vec<Option<NonMaxUsize>>>);

/// Pike's simulation of the automaton, which can look at the deadline on its way through a long text.
struct Simulation {
    nfa: NFA,
    /// For each state, the step in which a thread was last there.
    last_visit: Vec<u64>,
    step: u64,
}

impl Simulation {
    fn new(hir: &Hir) -> Result<Self> {
        let nfa = NFA::compiler().build_from_hir(hir).map_err(invalid)?;
        Ok(Self { last_visit: vec![0; nfa.states().len()], nfa, step: 0 })
    }

    fn search(&mut self, text: &str, from: usize, found: &mut Captures, budget: &Budget) -> Result<()> {
        found.clear();
        let (bytes, unset) = (text.as_bytes(), Rc::new(found.slots().to_vec()));
        let (mut threads, mut advanced) = (Vec::<Thread>::new(), Vec::<Thread>::new());
        for at in from..=text.len() {
            if found.is_match() && advanced.is_empty() {
                break;
            }
            self.step += 1;
            // The thread on top has the highest priority, and one that starts here the lowest.
            let starts = !found.is_match() && text.is_char_boundary(at);
            threads.extend(starts.then(|| (self.nfa.start_anchored(), Rc::clone(&unset))));
            threads.extend(advanced.drain(..).rev());
            while let Some((id, mut slots)) = threads.pop() {
                budget.spend(1 + slots.len() / 16)?;
                if std::mem::replace(&mut self.last_visit[id.as_usize()], self.step) == self.step {
                    continue;
                }
                let to = |id| (id, Rc::clone(&slots));
                match self.nfa.state(id) {
                    State::ByteRange { trans } => advanced.extend(trans.matches(bytes, at).then(|| to(trans.next))),
                    State::Sparse(ranges) => advanced.extend(ranges.matches(bytes, at).map(to)),
                    State::Dense(table) => advanced.extend(table.matches(bytes, at).map(to)),
                    State::Look { look, next } => {
                        threads.extend(self.nfa.look_matcher().matches(*look, bytes, at).then(|| to(*next)));
                    }
                    State::Union { alternates } => threads.extend(alternates.iter().rev().copied().map(to)),
                    State::BinaryUnion { alt1, alt2 } => threads.extend([*alt2, *alt1].map(to)),
                    State::Capture { next, slot, .. } => {
                        Rc::make_mut(&mut slots)[slot.as_usize()] = NonMaxUsize::new(at);
                        threads.push((*next, slots));
                    }
                    State::Fail => {}
                    State::Match { .. } => {
                        found.set_pattern(Some(PatternID::ZERO));
                        found.slots_mut().copy_from_slice(&slots);
                        threads.clear();
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::super::Pattern;
    use super::*;

    #[test]
    fn the_simulation_finds_what_the_library_finds() {
        let patterns =
            ["", "a|ab", "ab|a", "(a*)(b?)", r"(\w+?)(\d)", r"\b(é|b)\b", "(a)|(b)", "^a", "b$", "(?:(a)|b)+"];
        for (pattern, text) in iproduct!(patterns, ["", "ab", "bab", "xé é1 aab2", "😀b"]) {
            let pattern = Pattern::compile(pattern, false).unwrap();
            let mut simulation = Simulation::new(&pattern.hir).unwrap();
            let [mut found, mut expected] = [(); 2].map(|()| pattern.regex.create_captures());
            for from in (0..=text.len()).filter(|at| text.is_char_boundary(*at)) {
                simulation.search(text, from, &mut found, &Budget::default()).unwrap();
                pattern.regex.search_captures(&Input::new(text).range(from..), &mut expected);
                assert!(found.iter().eq(expected.iter()), "{} in {text:?} from {from}", pattern.text);
            }
        }
    }
}

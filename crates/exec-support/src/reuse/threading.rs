//! Whether a reused plan runs on the caller's thread or on all of them. An estimate decides at first, and then its runs.

use std::time::Duration;

/// Below this, in seconds, handing work to other threads costs more than it can save.
const WORTH_THREADS: f64 = 300e-6;
/// Above this, what threads cost to start does not matter.
const SURELY_WORTH_THREADS: f64 = 3e-3;
/// A page fault or the scheduler can hold up even the smallest query for this long.
const LONGEST_STALL: f64 = 10e-3;
/// The time of the choice that is not made shrinks by this at each run, so that it is tried again some time.
const FADING: f64 = 0.99;
/// The share of the latest run in the recent time, so that one outlier does not turn the choice.
const LATEST_SHARE: f64 = 1.0 / 3.0;

/// The choice for one query.
#[derive(Debug)]
pub struct Threading {
    /// Whether its next run should be on one thread.
    pub is_small: bool,
    /// The recent time of a run with threads, then of one without.
    seconds: [Option<f64>; 2],
    /// Whether the last run may have been a stall.
    was_slow: bool,
}

impl Threading {
    /// Starts with an estimate.
    pub fn new(is_small: bool) -> Self {
        Self { is_small, seconds: [None; 2], was_slow: false }
    }

    /// Learns from a run.
    pub fn record(&mut self, was_small: bool, time: Duration) {
        let time = time.as_secs_f64();
        let is_slow = was_small && (WORTH_THREADS..LONGEST_STALL).contains(&time);
        let was_slow = std::mem::replace(&mut self.was_slow, is_slow);
        if is_slow && !was_slow && self.seconds[1].is_none_or(|small| small < WORTH_THREADS) {
            return;
        }
        let [threaded, small] = &mut self.seconds;
        let (taken, other) = if was_small { (small, threaded) } else { (threaded, small) };
        *taken = Some(taken.map_or(time, |recent| recent + LATEST_SHARE * (time - recent)));
        *other = other.map(|recent| recent * FADING);
        self.is_small = match self.seconds {
            [_, Some(small)] if was_small && small < WORTH_THREADS => true,
            [Some(threaded), _] if !was_small && threaded > SURELY_WORTH_THREADS => false,
            [Some(threaded), Some(small)] => small < threaded,
            _ => !was_small,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 100 runs are on one thread, when they take these times in microseconds.
    fn small_runs(estimated_small: bool, small: u64, threaded: u64) -> usize {
        let mut threading = Threading::new(estimated_small);
        let runs = (0..100).filter(|_| {
            let is_small = threading.is_small;
            threading.record(is_small, Duration::from_micros(if is_small { small } else { threaded }));
            is_small
        });
        runs.count()
    }

    #[test]
    fn one_stall_does_not_move_a_small_query_to_threads() {
        let mut threading = Threading::new(true);
        for time in [3000, 10, 10, 3000, 10, 3000] {
            threading.record(true, Duration::from_micros(time));
            assert!(threading.is_small);
        }
        threading.record(true, Duration::from_micros(3000));
        assert!(!threading.is_small);
    }

    #[test]
    fn runs_correct_a_wrong_estimate() {
        assert_eq!(small_runs(true, 50, 400), 100);
        assert_eq!(small_runs(false, 50, 400), 99);
        assert_eq!(small_runs(true, 20_000, 11_000), 1);
        assert_eq!(small_runs(false, 20_000, 11_000), 0);
        assert!(small_runs(true, 2000, 1200) < 10);
        assert!(small_runs(false, 500, 800) > 90);
    }
}

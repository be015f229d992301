//! Damages valid messages at random, as the fuzz target `bolt` does for longer.

use datafusion_cypher_serve::fuzz;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// One value of each kind.
const VALUES: &[&[u8]] = &[
    b"\xC0",
    b"\xC3",
    b"\xF0",
    b"\xC8\x80",
    b"\xC9\x80\x00",
    b"\xCA\x7F\xFF\xFF\xFF",
    b"\xCB\x80\x00\x00\x00\x00\x00\x00\x00",
    b"\xC1\x7F\xF8\x00\x00\x00\x00\x00\x00",
    b"\x83\xE2\x82\xAC",
    b"\xD1\x00\x02ab",
    b"\xCC\x02\x00\xFF",
    b"\x92\x01\x91\x02",
    b"\xD6\x00\x00\x00\x01\x01",
    b"\xA2\x81a\x01\x81b\xA0",
    b"\xB1D\xCA\x7F\xFF\xFF\xFF",
    b"\xB1t\xCB\x00\x00\x4E\x94\x91\x4E\xFF\xFF",
    b"\xB2T\x01\xC9\x0E\x10",
    b"\xB2d\xCB\x00\x00\xA8\xBF\xFF\xFF\xFF\xFF\x01",
    b"\xB3I\xCB\x00\x00\x00\x00\x65\x00\x00\x00\x01\xC9\x0E\x10",
    b"\xB3i\xCB\x00\x00\x00\x00\x65\x00\x00\x00\x01\x8DEurope/Berlin",
    b"\xB4E\x01\xCB\x00\x00\x00\x00\x65\x00\x00\x00\xF1\x04",
    b"\xB3X\xC9\x10\xE6\xC1\x40\x20\0\0\0\0\0\0\xC1\x40\x40\0\0\0\0\0\0",
];

/// A `RUN` whose parameter is `value`.
fn run(value: &[u8]) -> Vec<u8> {
    [b"\xB3\x10\x89RETURN $x\xA1\x81x", value, b"\xA0"].concat()
}

#[test]
fn every_kind_of_value_survives_and_none_of_its_beginnings_is_one() {
    for value in VALUES {
        let message = run(value);
        assert!(fuzz(&message), "{value:X?}");
        assert!((0..message.len()).all(|end| !fuzz(&message[..end])), "{value:X?}");
    }
}

#[test]
fn nesting_and_claimed_sizes_are_bounded() {
    let nested = |depth| run(&[vec![0x91; depth], vec![1]].concat());
    assert!(fuzz(&nested(64)));
    assert!(!fuzz(&nested(65)) && !fuzz(&nested(100_000)));
    for marker in [0xCE, 0xD2, 0xD6, 0xDA] {
        assert!(!fuzz(&run(&[marker, 0xFF, 0xFF, 0xFF, 0xFF])));
    }
}

#[test]
fn damaged_messages_are_read_or_refused() {
    let rounds = std::env::var("DFCYPHER_FUZZ_ROUNDS").map_or(30_000, |rounds| rounds.parse().unwrap());
    let (mut random, mut read) = (StdRng::seed_from_u64(0), 0);
    for _ in 0..rounds {
        let mut value = VALUES[random.random_range(..VALUES.len())].to_vec();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(..value.len());
            match random.random_range(0..4) {
                0 => value[at] = random.random(),
                1 => value[at] = [0x00, 0x7F, 0x80, 0xFF][random.random_range(0..4)],
                2 => value[at] ^= 1 << random.random_range(0..8),
                _ => drop(value.splice(at..=at, VALUES[random.random_range(..VALUES.len())].iter().copied())),
            }
        }
        let message = run(&value);
        read += usize::from(fuzz(&message));
        fuzz(&[&(message.len() as u16).to_be_bytes()[..], &message, &[0, 0], &value].concat());
    }
    assert!(read > rounds / 10 && read < rounds, "{read}");
}

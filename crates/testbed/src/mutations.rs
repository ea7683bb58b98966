//! Seeded mutations of sample files. `GEMMCROWD_FUZZ_ROUNDS` makes a run longer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

const QUICK_ROUNDS: u64 = 2_000;
/// Split at spaces.
const TOKENS: &str = "0 2 16 1000 -1 1e308 1e-320 4294967295 4294967296 4096M NaN -Infinity null true \"\" \" \\ \\u0000 \
    [ ] { } [] {} , . ; : | \t \n \r \0 é \u{feff} ``` 1,234 113 3232 ms_5 -precision \
    [[0,1e19]] ( ) % / * - = == && x K 1048577 18446744073709551615";

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + rng.usize(..24));
    let token = rng.choice(TOKENS.split(' ').collect::<Vec<_>>()).unwrap().bytes().collect();
    let (range, new): (_, Vec<u8>) = match rng.u8(..12) {
        0 => (start..bytes.len(), vec![]),
        1 => (start..end, vec![]),
        2 => (start..start, bytes[start..end].repeat(rng.usize(..8))),
        3 | 4 => (start..end.min(start + 1), vec![rng.u8(..)]),
        5 | 6 => (start..start, token),
        // A whole value is replaced most often, as the file then still parses.
        _ => {
            let is_numeric = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
            let start = start + bytes[start..].iter().take_while(|byte| !is_numeric(byte)).count();
            (start..start + bytes[start..].iter().take_while(is_numeric).count(), token)
        }
    };
    bytes.splice(range, new);
}

/// Gives `read` mutations of the samples. It checks what it accepts, and returns whether it accepted anything.
pub fn fuzz(samples: &[impl AsRef<[u8]>], mut read: impl FnMut(&[u8]) -> bool) {
    let rounds = std::env::var("GEMMCROWD_FUZZ_ROUNDS").map_or(QUICK_ROUNDS, |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(samples).unwrap().as_ref().to_vec();
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
        let verdict = catch_unwind(AssertUnwindSafe(|| read(&bytes)));
        accepted += u64::from(verdict.unwrap_or_else(|_| panic!("seed {seed} gave \"{}\"", bytes.escape_ascii())));
    }
    assert!(accepted > rounds / 50, "only {accepted} inputs were accepted, so the checks saw little");
}

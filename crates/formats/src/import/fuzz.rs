//! Seeded mutations of small files. `GEMMCROWD_FUZZ_ROUNDS` makes the run longer.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::*;
use crate::{
    clblast_table, kernel_tuner,
    samples::{DIRECT, TABLE, XGEMM, cache, gzip, tuner_file, zip},
};

const QUICK_ROUNDS: u64 = 2_000;
const PATIENCE: Duration = Duration::from_secs(10);
/// Split at spaces.
const TOKENS: &str = "0 -1 1e308 1e-320 4294967295 4294967296 4096M NaN -Infinity null true \"\" \" \\ \\u0000 [ ] { } \
    [] {} , . ; : | \t \n \r \0 é \u{feff} ``` 1,234 113 3232 ms_5 -precision [[0,1e19]]";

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

#[test]
fn mutated_files_give_valid_results_or_a_reason() {
    let rounds = std::env::var("GEMMCROWD_FUZZ_ROUNDS").map_or(QUICK_ROUNDS, |rounds| rounds.parse().unwrap());
    let texts = [
        TABLE.into(),
        TABLE.replace('.', ",").replace(';', "\t"),
        tuner_file(&[(XGEMM, 1.5), (DIRECT, 2.5)]),
        cache("Xgemm", &format!("{XGEMM} PRECISION=32")),
        cache("matmul", "tile=4").replace("2.5", "2.5, \"times\": [[0, 4.0], 6.0]"),
    ];
    let mut samples = texts.map(String::into_bytes).to_vec();
    samples.extend([gzip(&samples[3]), zip(&[("a", &samples[0]), ("b.gz", &gzip(&samples[4]))])]);
    let given = Given {
        device_name: Some("T4".into()),
        precision: Some(Precision::S),
        k: Some(64),
        trans: Some(Transposes::NN),
    };

    let mut accepted = 0;
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(&samples).unwrap().clone();
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
        let started = Instant::now();
        read_content("file", &bytes[..], &given, &mut |_, reading| match reading {
            Reading::Read { imports, .. } => {
                accepted += 1;
                assert!(!imports.is_empty(), "seed {seed}");
                for import in imports {
                    assert!(import.device.validate().is_ok() && !import.results.is_empty(), "seed {seed}");
                    assert!(import.results.iter().all(|result| result.validate().is_ok()), "seed {seed}");
                }
            }
            Reading::Skipped(reason) | Reading::Refused(reason) => {
                assert!(!reason.is_empty() && !reason.contains(char::is_control), "seed {seed}");
            }
        });
        // `plot` and `simulate` use these two without the checks of an import.
        for entry in clblast_table::read(&decode(&bytes), given.precision).unwrap_or_default() {
            assert!(entry.problem.check_time(entry.time_ms).is_ok(), "seed {seed}");
        }
        for entry in kernel_tuner::read(&bytes).map(|cache| cache.entries).unwrap_or_default() {
            assert!(entry.time_ms.is_none_or(|time_ms| time_ms.is_finite() && time_ms > 0.0), "seed {seed}");
        }
        assert!(started.elapsed() < PATIENCE, "seed {seed}");
    }
    assert!(accepted > rounds / 20, "only {accepted} files were read, so the checks saw little");
}

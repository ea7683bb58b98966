//! Every reader of this crate, on mutations of small files.

use gemmcrowd_mutations::fuzz;

use super::*;
use crate::{
    clblast_table, kernel_tuner,
    samples::{DIRECT, TABLE, XGEMM, cache, gzip, tuner_file, zip},
};

#[test]
fn mutated_files_give_valid_results_or_a_reason() {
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

    fuzz(&samples, |bytes| {
        let mut accepted = false;
        read_content("file", bytes, &given, &mut |_, reading| match reading {
            Reading::Read { imports, .. } => {
                accepted = true;
                assert!(!imports.is_empty());
                for import in imports {
                    assert!(import.device.validate().is_ok() && !import.results.is_empty());
                    assert!(import.results.iter().all(|result| result.validate().is_ok()));
                }
            }
            Reading::Skipped(reason) | Reading::Refused(reason) => {
                assert!(!reason.is_empty() && !reason.contains(char::is_control));
            }
        });
        // `plot` and `simulate` use these two without the checks of an import.
        for time in clblast_table::read(&decode(bytes), given.precision).unwrap_or_default() {
            assert!(time.problem.check_time(time.time_ms).is_ok());
        }
        for trial in kernel_tuner::read(bytes).map(|cache| cache.trials).unwrap_or_default() {
            assert!(trial.time_ms.is_none_or(|time_ms| time_ms.is_finite() && time_ms > 0.0));
        }
        accepted
    });
}

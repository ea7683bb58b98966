//! Every reader of this crate, on mutations of small files.

use gemmcrowd_core::Problem;
use gemmcrowd_testbed::fuzz;

use super::*;
use crate::{
    clblast_table, kernel_tuner,
    samples::{DIRECT, TABLE, XGEMM, cache, database, device, gzip, our_t4_file, section, t4_file, tuner_file, zip},
};

#[test]
fn mutated_files_give_valid_results_or_a_reason() {
    let texts = [
        TABLE.into(),
        TABLE.replace('.', ",").replace(';', "\t"),
        tuner_file(&[(XGEMM, 1.5), (DIRECT, 2.5)]),
        cache("Xgemm", &format!("{XGEMM} PRECISION=32")),
        cache("matmul", "tile=4").replace("2.5", "2.5, \"times\": [[0, 4.0], 6.0], \"GFLOP/s\": 6.7"),
        database(&[section("copy", "R9", "COPY_VW=2", 0.5), section("xgemm", "R9", XGEMM, 1.5)]),
        t4_file(&format!("{XGEMM} PRECISION=32")).to_string(),
        our_t4_file(&device("AMD", "R9", None), Problem::COMMON),
    ];
    let mut samples = texts.map(String::into_bytes).to_vec();
    samples.extend([gzip(&samples[3]), zip(&[("a", &samples[0]), ("b.gz", &gzip(&samples[4]))])]);
    let given = Given {
        device_name: Some("T4".into()),
        precision: Some(Precision::S),
        size: Some([512, 256, 64]),
        k: None,
        trans: Some(Transposes::NN),
    };

    fuzz(&samples, |bytes| {
        let mut accepted = false;
        read_content("file", bytes, &given, &mut |_, reading| match reading {
            Reading::Read { imports, .. } => {
                accepted = true;
                let imports: Vec<_> = imports.collect();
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

#[test]
fn a_mutated_table_of_shapes_gives_problems_or_a_reason() {
    let samples = [
        "m\tn\tk\ttrans\tbatch\tprecision\n2048\t16\t512\ttn\t4\th",
        "K;N;M;transA\n\"1.024\";8;8,0;T",
        "[0]:m,n,k,A,B,C,heads\n8,8,8,f16:row,f16:row,f16:row,2",
        "rocblas-bench -f gemm -r f32_r \\\n -m 8 -n 8 -k=8\n- { function: matmul, M: 8, N: 8, K: 8 }",
    ];
    fuzz(&samples, |bytes| match crate::shapes::read(&decode(bytes), false) {
        Ok(list) => {
            assert!(!list.summary().contains(char::is_control));
            assert!(list.rows.iter().all(|row| row.combinations(&Problem::COMMON).next().is_some()));
            true
        }
        Err(reason) => {
            assert!(!reason.0.contains(char::is_control), "{reason:?}");
            false
        }
    });
}

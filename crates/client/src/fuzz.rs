//! The client's own readers, on mutations of small inputs.

use gemmcrowd_core::{Precision, Sizes};
use gemmcrowd_testbed::fuzz;

use crate::{commands::options::duration, journal::read_runs, plotting, tuning::named_config::NamedConfig};

#[test]
fn a_mutated_journal_is_refused_or_survives_being_written_and_read_again() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rewritten = |bytes: &[u8]| {
        std::fs::write(&file, bytes).unwrap();
        let mut out = Vec::new();
        read_runs(file.path(), |_| true, |run| run.write(&mut out)).map(|()| out)
    };
    fuzz(&[include_str!("../tests/client/format-1/journal.jsonl")], |bytes| {
        let Ok(once) = rewritten(bytes) else { return false };
        assert_eq!(rewritten(&once).unwrap(), once);
        true
    });
}

#[test]
fn a_mutated_report_is_refused_or_drawn() {
    let case = |size, library| {
        format!(
            r#"{{"problem":{{"precision":"s","m":{size},"n":{size},"k":{size},"trans":"nn"}},"library":"{library}",
                 "time_ms":{{"median":1.5,"low":1.25,"high":2.0}}}}"#
        )
    };
    let report =
        format!(r#"{{"device":{{"name":"T4"}},"results":[{},{},{}]}}"#, case(64, "a"), case(64, "b"), case(128, "a"));
    let folder = tempfile::tempdir().unwrap();
    let figure = folder.path().join("figure.svg");
    fuzz(&[report], |bytes| {
        let is_drawn = plotting::draw_report(bytes, &figure).is_ok();
        // A name that holds these letters is drawn as it is.
        let is_named_so = String::from_utf8_lossy(bytes).contains("NaN");
        assert!(!is_drawn || is_named_so || !std::fs::read_to_string(&figure).unwrap().contains("NaN"));
        is_drawn
    });
}

#[test]
fn a_mutated_flag_is_refused_or_within_the_limits() {
    fuzz(&["4Kx64x4096", "128:1024:128", "1h 30m", "3232", "tiled tile_m=64,split_k=2"], |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let sizes = text.parse::<Sizes>().inspect(|sizes| {
            assert!((1..=gemmcrowd_core::limits::PROBLEMS).contains(&sizes.0.len()));
            assert!(sizes.0.iter().all(|&size| gemmcrowd_core::Problem::COMMON.with_size(size).validate().is_ok()));
        });
        let time = duration(&text).inspect(|time| assert!(!time.is_zero()));
        sizes.is_ok() | time.is_ok() | text.parse::<Precision>().is_ok() | text.parse::<NamedConfig>().is_ok()
    });
}

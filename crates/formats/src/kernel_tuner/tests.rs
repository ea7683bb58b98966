use super::*;
use crate::samples::gzip;

const HEADER: &str = r#"{
"device_name": "NaN {Infinity} \" GPU",
"kernel_name": "Xgemm",
"problem_size": [512, 256],
"tune_params_keys": ["MWG", "SA"],
"tune_params": {"MWG": [16, 32, 128], "SA": [0, 1]},
"cache": {
"#;
const TWO_TRIALS: &str = r#""32,1": {"SA": 1, "MWG": 32, "time": 2.0, "times": [1.5, 2.5], "GFLOP/s": NaN},
"128,0": {"MWG": 128, "SA": 0, "time": 4}"#;

fn file(trials: &str) -> String {
    format!("{HEADER}{trials}}}\n}}\n")
}

/// A cache of one trial with these fields beside its parameters.
fn read_one(fields: &str) -> Result<Cache, Invalid> {
    read(file(&format!(r#""16,0": {{"MWG": 16, "SA": 0, {fields}}}"#)).as_bytes())
}

#[test]
fn trials_keep_the_order_of_the_file_and_values_that_of_the_parameters() {
    let cache = read(file(TWO_TRIALS).as_bytes()).unwrap();
    assert_eq!((cache.device_name.as_str(), cache.kernel_name.as_str()), ("NaN {Infinity} \" GPU", "Xgemm"));
    assert_eq!((cache.problem_size, cache.parameters), (vec![512, 256], vec!["MWG".into(), "SA".into()]));
    let trial = |key: &str, values: [u32; 2], time_ms, samples_ms| Trial {
        key: key.into(),
        values: values.into(),
        time_ms: Some(time_ms),
        samples_ms,
        operations: None,
        failure: None,
    };
    assert_eq!(cache.trials, [trial("32,1", [32, 1], 2.0, vec![1.5, 2.5]), trial("128,0", [128, 0], 4.0, vec![])]);
    assert!(cache.warnings.is_empty());
}

#[test]
fn gzipped_interrupted_and_windows_files_read_like_a_plain_one() {
    let plain = file(TWO_TRIALS);
    let interrupted = format!("{HEADER}{TWO_TRIALS},\n");
    let windows = format!("\u{feff}{}", interrupted.replace('\n', "\r\n"));
    for bytes in [gzip(plain.as_bytes()), gzip(windows.as_bytes()), interrupted.into(), windows.into()] {
        assert_eq!(read(&bytes), read(plain.as_bytes()));
    }
    assert_eq!(read(HEADER.as_bytes()).unwrap().trials, []);
}

#[test]
fn a_file_cut_anywhere_gives_its_whole_trials_or_an_error() {
    let whole = file(TWO_TRIALS);
    let trials = read(whole.as_bytes()).unwrap().trials;
    for length in 0..whole.len() {
        match read(&whole.as_bytes()[..length]) {
            Ok(cache) => assert!(trials.starts_with(&cache.trials)),
            Err(error) => assert!(length < HEADER.trim_end().len(), "{length}: {error}"),
        }
    }
    let cut = read(&whole.as_bytes()[..whole.len() - 12]).unwrap();
    assert_eq!(cut.trials.len(), 1);
    assert!(cut.warnings[0].contains("line 9"), "{:?}", cut.warnings);
}

#[test]
fn failures_have_no_time() {
    for (fields, word) in [
        (r#""time": "CompilationFailedConfig""#, Some("CompilationFailedConfig")),
        (r#""__error__": "InvalidConfig""#, Some("InvalidConfig")),
        (r#""time": 1.0, "times": [1.0], "__error__": "ErrorConfig""#, Some("ErrorConfig")),
        (r#""time": NaN, "times": [NaN]"#, None),
        (r#""time": -Infinity"#, None),
        (r#""time": 1e20"#, None),
    ] {
        let trial = read_one(fields).unwrap().trials.remove(0);
        assert_eq!((trial.time_ms, trial.failure.as_deref(), trial.samples_ms), (None, word, vec![]), "{fields}");
    }
}

#[test]
fn pairs_in_times_restore_the_halved_time_with_a_warning() {
    let cache = read_one(r#""time": 2.0, "times": [[0, 3.0], [0.0, 5.0]]"#).unwrap();
    assert_eq!((cache.trials[0].time_ms, &cache.trials[0].samples_ms[..]), (Some(4.0), &[3.0, 5.0][..]));
    assert!(cache.warnings[0].contains("[0, t] pairs") && cache.warnings[0].contains("\"16,0\""));
}

#[test]
fn a_time_that_contradicts_its_samples_stands_with_a_warning() {
    let cache = read_one(r#""time": 2.0, "times": [3.0, 5.0]"#).unwrap();
    assert_eq!(cache.trials[0].time_ms, Some(2.0));
    assert!(cache.warnings[0].contains("not the mean"));
}

#[test]
fn errors_name_the_key_or_the_line() {
    let error = |text: String| read(text.as_bytes()).unwrap_err().to_string();
    assert_eq!(error(file(r#""16,0": {"MWG": 16, "time": 1}"#)), r#"cache entry "16,0": SA is missing"#);
    assert!(error(file(r#""x": {"MWG": 1.5, "SA": 0, "time": 1}"#)).contains("MWG is not a whole number"));
    assert!(error(file(r#""16,0": {"MWG": 16, "SA": 0}"#)).contains("time is missing"));
    assert!(error(file(r#""16,0": {"MWG" 16}"#)).contains("line 8"));
    assert!(error("{}".into()).contains("kernel_name"));
    assert!(read(&gzip(file(TWO_TRIALS).as_bytes())[..40]).unwrap_err().to_string().contains("gzip"));
}

#[test]
fn the_limit_holds_for_the_unpacked_size() {
    let limit = 1 << 20;
    let spaces = vec![b' '; limit as usize + 1];
    assert_eq!(content::unpack(&gzip(&spaces)[..], limit), Err(invalid!("the file is larger than 1 MiB unpacked")));
    assert!(content::unpack(&spaces[..], limit).is_err() && content::unpack(&spaces[1..], limit).is_ok());
}

#[test]
fn a_time_in_quotes_is_a_time_and_not_a_failure() {
    assert_eq!(read_one(r#""time": "2.0", "times": ["1.5", "2.5"]"#), read_one(r#""time": 2.0, "times": [1.5, 2.5]"#));
}

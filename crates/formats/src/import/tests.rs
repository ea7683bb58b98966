mod databases;
mod grids;
mod paths;
mod sweeps;
mod t4;
mod tables;
mod tuners;

use gemmcrowd_core::import::Import;

use super::*;

fn flags() -> Given {
    Given { device_name: Some("Tesla T4".into()), k: Some(128), ..Given::default() }
}

fn reading(text: &str, given: &Given) -> Reading {
    file::read("file", text.as_bytes(), given)
}

fn read_all(bytes: impl AsRef<[u8]>, given: &Given) -> (Vec<Import>, Vec<String>) {
    match file::read("file", bytes.as_ref(), given) {
        Reading::Read { imports, warnings } => (imports.collect(), warnings),
        other => panic!("{other:?} from {}", decode(bytes.as_ref())),
    }
}

/// A file of one device.
fn read(text: &str, given: &Given) -> (Import, Vec<String>) {
    let (imports, warnings) = read_all(text, given);
    let [import] = imports.try_into().unwrap();
    (import, warnings)
}

fn skip_reason(text: &str) -> String {
    match reading(text, &flags()) {
        Reading::Skipped(reason) => reason,
        other => panic!("{other:?} from {text}"),
    }
}

fn refusal(text: &str, given: &Given) -> String {
    match reading(text, given) {
        Reading::Refused(reason) => reason,
        other => panic!("{other:?} from {text}"),
    }
}

fn problems(import: &Import) -> Vec<String> {
    import.results.iter().map(|result| result.problem.to_string()).collect()
}

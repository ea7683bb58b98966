mod paths;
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

fn read(text: &str, given: &Given) -> (Import, Vec<String>) {
    match reading(text, given) {
        Reading::Read { mut imports, warnings } if imports.len() == 1 => (imports.remove(0), warnings),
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

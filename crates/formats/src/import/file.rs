//! Tells by its content what wrote a file.

use gemmcrowd_core::Invalid;

use super::{Given, Reading, cache, decode, table, tuner};

pub(super) fn read(name: &str, bytes: &[u8], given: &Given) -> Reading {
    let mut parts = name.rsplit(['/', '\\']);
    if parts.next().is_some_and(|file| file.starts_with("._")) || parts.any(|folder| folder == "__MACOSX") {
        return Reading::Skipped("macOS's notes on another file".into());
    }
    read_text(&decode(bytes), given).unwrap_or_else(Reading::from)
}

/// JSON is told by its keys before it is parsed, so that damage in another kernel's file troubles nobody.
fn read_text(text: &str, given: &Given) -> Result<Reading, Invalid> {
    let skipped = |reason: String| Ok(Reading::Skipped(reason));
    let json = json_in(text);
    let has = |key: &str| value_at(&json, key).is_some();
    if has("kernel_family") || has("best_parameters") {
        match string_at(&json, "kernel_family") {
            Some(family) if !tuner::is_gemm(family) => {
                skipped(format!("CLBlast's tuning of {family:?}, not of a GEMM kernel"))
            }
            _ => tuner::read(&json, given),
        }
    } else if has("tune_params_keys") || (has("kernel_name") && has("problem_size")) {
        match string_at(&json, "kernel_name") {
            Some(kernel) if !cache::is_gemm(kernel, has("MDIMC") || has("MDIMCD")) => {
                skipped(format!("a cache of the kernel {kernel:?}, which is not named like a plain GEMM"))
            }
            _ => cache::read(json, given),
        }
    } else if text.contains('\0') {
        skipped("not text, gzip or zip".into())
    } else if text.trim().is_empty() {
        skipped("it is empty".into())
    } else {
        table::read(text, given)
    }
}

/// From the first line that opens an object up to the last Markdown fence. Every line keeps its number, for errors.
fn json_in(text: &str) -> String {
    let mut blank_lines = String::new();
    let mut rest = text;
    for line in text.split_inclusive('\n') {
        if line.trim_start_matches(['[', ' ', '\t', '\r']).starts_with('{') {
            break;
        }
        blank_lines.push('\n');
        rest = &rest[line.len()..];
    }
    let json = rest.rsplit_once("\n```").map_or(rest, |(json, _)| json);
    blank_lines + json
}

/// All that follows a key, in JSON that may not parse.
fn value_at<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    json.split(&format!("\"{key}\"")).skip(1).find_map(|rest| rest.trim_start().strip_prefix(':'))
}

fn string_at<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    const LONGEST: usize = 200;
    let (value, _) = value_at(json, key)?.trim_start().strip_prefix('"')?.split_once('"')?;
    Some(&value[..value.floor_char_boundary(LONGEST)])
}

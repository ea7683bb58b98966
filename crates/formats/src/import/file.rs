//! Tells by its content what wrote a file.

use gemmcrowd_core::{Invalid, invalid};

use super::{Given, Reading, cache, database, decode, t4, table, tuner};
use crate::kernel_tuner;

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
    let has = |key: &str| values_at(&json, key).next().is_some();
    let is_t4 = has("results") && has("configuration") && (has("invalidity") || has("schema_version"));
    if has("sections") && has("kernel_family") {
        database::read(&json, given)
    } else if has("kernel_family") || has("best_parameters") {
        let families: Vec<_> = strings_at(&json, "kernel_family").collect();
        match families[..] {
            [first, ..] if !families.iter().copied().any(tuner::is_gemm) => {
                skipped(format!("CLBlast's tuning of {first:?}, not of a GEMM kernel"))
            }
            [_, _, ..] => Err(invalid!("it joins several of the tuner's files: each must stay a file of its own")),
            _ => tuner::read(&json, given),
        }
    } else if is_t4 || has("tune_params_keys") || (has("kernel_name") && has("problem_size")) {
        let kernel = strings_at(&json, "kernel_name").next();
        match kernel {
            Some(kernel) if !cache::is_gemm(kernel, has("MDIMC") || has("MDIMCD")) => {
                skipped(format!("results of the kernel {kernel:?}, which is not named like a plain GEMM"))
            }
            _ if is_t4 => t4::read(json, given),
            _ => cache::read(kernel_tuner::parse(json)?, given),
        }
    } else if has("client_version") && has("machine") {
        skipped("a journal of gemmcrowd, which `upload` takes as it is".into())
    } else if has("results") && has("problem") && has("time_ms") {
        skipped(
            "the JSON of `bench` or `tune`: import what `bench --format clblast` or `export --format t4` writes".into(),
        )
    } else if text.contains('\0') {
        skipped("it holds NUL bytes, and is neither gzip, zip nor UTF-16 with a byte order mark".into())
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

/// What follows each use of a key, in JSON that may not parse.
fn values_at<'a>(json: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    json.match_indices(key).filter_map(move |(start, _)| {
        let rest = json[start + key.len()..].strip_prefix('"').filter(|_| json[..start].ends_with('"'))?;
        rest.trim_start().strip_prefix(':')
    })
}

fn strings_at<'a>(json: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    const LONGEST: usize = 200;
    values_at(json, key).filter_map(|value| {
        let (text, _) = value.trim_start().strip_prefix('"')?.split_once('"')?;
        Some(&text[..text.floor_char_boundary(LONGEST)])
    })
}

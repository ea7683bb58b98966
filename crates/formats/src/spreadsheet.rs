//! CSV that a spreadsheet can open safely.

use gemmcrowd_core::ProblemFields;
use serde::Serialize;
use serde_json::Value;

/// A name, the value's place in a row's JSON, and its meaning.
pub type Column = (&'static str, &'static str, &'static str);

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        // A spreadsheet would run this as a formula. The apostrophe is its own mark for text.
        Some(Value::String(text))
            if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) =>
        {
            format!("'{text}")
        }
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

/// Arrays and objects are written as JSON.
pub fn encode(groups: &[&[Column]], rows: impl IntoIterator<Item: Serialize>, with_header: bool) -> Vec<u8> {
    let columns = groups.concat();
    let header = with_header.then(|| columns.iter().map(|(name, ..)| (*name).to_owned()).collect::<Vec<_>>());
    let records = rows.into_iter().map(|row| {
        let mut json = serde_json::to_value(row).expect("a row is plain data");
        // JSON leaves out a batch of 1. An empty cell would drop the row from a group-by.
        if let Some(Value::Object(problem)) = json.get_mut("problem") {
            problem.entry("batch").or_insert(1.into());
        }
        columns.iter().map(|(_, pointer, _)| cell(json.pointer(pointer))).collect()
    });
    let mut writer = csv::Writer::from_writer(Vec::new());
    header
        .into_iter()
        .chain(records)
        .for_each(|record| writer.write_record(record).expect("every record has every column"));
    writer.into_inner().expect("writing to memory cannot fail")
}

pub const PROBLEM: &[Column] = ProblemFields::COLUMNS;
pub const CONFIG: &[Column] = &[
    ("family", "/family", "The kernel family"),
    ("revision", "/revision", "The family's revision"),
    ("config", "/config", "The parameters, as a JSON object"),
];
pub const TIMING: &[Column] = &[
    ("time_ms", "/time_ms/median", "Median time of the whole routine, in milliseconds"),
    ("time_ms_low", "/time_ms/low", "Its 95% bootstrap interval's lower end"),
    ("time_ms_high", "/time_ms/high", "And its upper end"),
    ("gflops", "/gflops/median", "2mnk, or 8mnk if complex, over the median time, in GFLOP/s"),
    ("gflops_low", "/gflops/low", "Its 95% interval's lower end"),
    ("gflops_high", "/gflops/high", "And its upper end"),
    ("gbs", "/gbs/median", "The bytes of the three matrices over the median time, in GB/s"),
    ("gbs_low", "/gbs/low", "Its 95% interval's lower end"),
    ("gbs_high", "/gbs/high", "And its upper end"),
];
pub const IDENTITY: &[Column] = &[
    ("id", "/id", "The measurement's id"),
    ("measured_at", "/measured_at", "When it was made, by the volunteer's clock"),
];
pub const OUTCOME: &[Column] = &[
    ("purpose", "/purpose", "hint, search, random, control (the default kernel) or final"),
    ("final_id", "/final_id", "Shared by the kernels that were timed side by side in one final"),
    ("status", "/outcome/status", "timed, abandoned as slow, or failed"),
    ("failure", "/outcome/kind", "The kind of failure"),
    ("detail", "/outcome/detail", "What the driver or the check said about it"),
    ("estimate_ms", "/outcome/estimate_ms", "An abandoned kernel's unchecked time"),
];
pub const SAMPLING: &[Column] = &[
    ("clock", "/outcome/clock", "events or wall"),
    ("error", "/outcome/error", "The worst element's error as a share of its bound"),
    ("on_battery", "/on_battery", "Whether the computer ran on its battery"),
    ("drifted", "/drifted", "Whether the machine's speed changed around it; such results do not rank"),
    ("samples_ms", "/outcome/samples_ms", "Every sample in milliseconds, as a JSON array"),
];

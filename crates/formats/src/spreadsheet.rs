//! CSV that a spreadsheet can open safely.

use serde::Serialize;
use serde_json::Value;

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

/// Each column is a name, and a JSON pointer into a row. Arrays and objects are written as JSON.
pub fn encode(columns: &[(&str, &str)], rows: impl IntoIterator<Item: Serialize>, with_header: bool) -> Vec<u8> {
    let header = with_header.then(|| columns.iter().map(|(name, _)| (*name).to_owned()).collect::<Vec<_>>());
    let records = rows.into_iter().map(|row| {
        let json = serde_json::to_value(row).expect("a row is plain data");
        columns.iter().map(|(_, pointer)| cell(json.pointer(pointer))).collect()
    });
    let mut writer = csv::Writer::from_writer(Vec::new());
    header
        .into_iter()
        .chain(records)
        .for_each(|record| writer.write_record(record).expect("every record has every column"));
    writer.into_inner().expect("writing to memory cannot fail")
}

pub const PROBLEM: [(&str, &str); 5] = [
    ("precision", "/problem/precision"),
    ("m", "/problem/m"),
    ("n", "/problem/n"),
    ("k", "/problem/k"),
    ("trans", "/problem/trans"),
];
pub const CONFIG: [(&str, &str); 3] = [("family", "/family"), ("revision", "/revision"), ("config", "/config")];
pub const TIMING: [(&str, &str); 9] = [
    ("time_ms", "/time_ms/median"),
    ("time_ms_low", "/time_ms/low"),
    ("time_ms_high", "/time_ms/high"),
    ("gflops", "/gflops/median"),
    ("gflops_low", "/gflops/low"),
    ("gflops_high", "/gflops/high"),
    ("gbs", "/gbs/median"),
    ("gbs_low", "/gbs/low"),
    ("gbs_high", "/gbs/high"),
];

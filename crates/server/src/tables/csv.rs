//! Rows as CSV.

use serde_json::Value;

use super::{Column, Table};

fn columns<T: Table>() -> impl Iterator<Item = &'static Column> {
    T::COLUMNS.iter().copied().flatten()
}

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

fn write(records: impl Iterator<Item = Vec<String>>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    records.for_each(|record| writer.write_record(record).expect("every record has every column"));
    writer.into_inner().expect("writing to memory cannot fail")
}

pub(crate) fn encode<T: Table>(rows: &[T::Row], with_header: bool) -> Vec<u8> {
    let header = with_header.then(|| columns::<T>().map(|(name, ..)| (*name).to_owned()).collect());
    let record = |row: &T::Row| {
        let json = serde_json::to_value(row).expect("a row is plain data");
        columns::<T>().map(|(_, pointer, _)| cell(json.pointer(pointer))).collect()
    };
    write(header.into_iter().chain(rows.iter().map(record)))
}

/// A line for each column: the file, the column and its meaning.
pub(crate) fn dictionary<T: Table>() -> Vec<u8> {
    write(
        columns::<T>()
            .map(|(name, _, meaning)| vec![format!("{}.csv", T::NAME), (*name).to_owned(), (*meaning).to_owned()]),
    )
}

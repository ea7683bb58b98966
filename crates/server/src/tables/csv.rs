//! Rows as CSV.

use gemmcrowd_formats::spreadsheet;

use super::Table;

pub(crate) fn encode<T: Table>(rows: &[T::Row], with_header: bool) -> Vec<u8> {
    spreadsheet::encode(T::COLUMNS, rows, with_header)
}

/// A line for each column of the table.
pub(crate) fn dictionary<T: Table>(with_header: bool) -> Vec<u8> {
    let lines = T::COLUMNS.concat().into_iter().map(|(name, _, meaning)| (format!("{}.csv", T::NAME), name, meaning));
    let columns = [("file", "/0", "A table"), ("column", "/1", "One of its columns"), ("meaning", "/2", "In words")];
    spreadsheet::encode(&[&columns], lines, with_header)
}

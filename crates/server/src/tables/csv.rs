//! Rows as CSV.

use gemmcrowd_formats::spreadsheet;

use super::{Column, Table};

fn columns<T: Table>() -> impl Iterator<Item = &'static Column> {
    T::COLUMNS.iter().copied().flatten()
}

pub(crate) fn encode<T: Table>(rows: &[T::Row], with_header: bool) -> Vec<u8> {
    spreadsheet::encode(
        &columns::<T>().map(|&(name, pointer, _)| (name, pointer)).collect::<Vec<_>>(),
        rows,
        with_header,
    )
}

/// A line for each column: the file, the column and its meaning.
pub(crate) fn dictionary<T: Table>(with_header: bool) -> Vec<u8> {
    let lines = columns::<T>().map(|(name, _, meaning)| (format!("{}.csv", T::NAME), name, meaning));
    spreadsheet::encode(&[("file", "/0"), ("column", "/1"), ("meaning", "/2")], lines, with_header)
}

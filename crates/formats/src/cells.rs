//! The lines and cells of a table, as programs print it and as spreadsheets, mail and Markdown write it again.

use std::{
    collections::HashMap,
    io::{Cursor, SeekFrom},
};

pub(crate) const SEPARATORS: [u8; 4] = [b';', b'\t', b',', b'|'];
/// As a separator, this stands for any run of blanks.
pub(crate) const BLANKS: u8 = b' ';

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub(crate) number: u64,
    pub(crate) text: &'a str,
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    // Mail and Markdown quote with `>`, and joined files keep their byte order marks.
    lines.zip(1..).map(|(line, number)| Line { number, text: line.trim_start_matches(['>', ' ', '\u{feff}']) })
}

/// Splits single rows, because these files mix tables of different separators with prose.
#[derive(Default)]
pub(crate) struct CellReader {
    /// One for each separator. Building one costs far more than reading a row.
    readers: HashMap<u8, csv::Reader<Cursor<Vec<u8>>>>,
}

impl CellReader {
    /// The cells without their padding, quotes and Markdown's emphasis.
    pub(crate) fn split(&mut self, row: &str, separator: u8) -> Vec<String> {
        let reader = self.readers.entry(separator).or_insert_with(|| {
            let mut builder = csv::ReaderBuilder::new();
            builder.has_headers(false).flexible(true).delimiter(separator).from_reader(Cursor::default())
        });
        let row = if separator == BLANKS { row.replace(char::is_whitespace, " ") } else { row.to_owned() };
        *reader.get_mut() = Cursor::new(row.into_bytes());
        let mut record = csv::ByteRecord::new();
        let rewound = reader.seek_raw(SeekFrom::Start(0), csv::Position::new());
        rewound.and_then(|()| reader.read_byte_record(&mut record)).expect("reading from memory cannot fail");
        let bare = |cell| String::from_utf8_lossy(cell).trim().trim_matches(['"', '`', '*']).trim().to_owned();
        record.iter().filter(|cell| separator != BLANKS || !cell.is_empty()).map(bare).collect()
    }
}

/// The number of cells up to the last that holds something.
pub(crate) fn width(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_leaves_nothing_behind_for_the_next() {
        let mut reader = CellReader::default();
        for (row, separator, expected) in [
            (" a ,\"b,\"\"c\"\" d\",,**e**", b',', &["a", "b,\"c\" d", "", "e"][..]),
            ("\"never, closed", b',', &["never, closed"]),
            ("", b',', &[]),
            ("1,2", b',', &["1", "2"]),
            ("  \"conv 1\" \t 2 ", BLANKS, &["conv 1", "2"]),
        ] {
            assert_eq!(reader.split(row, separator), expected);
        }
    }
}

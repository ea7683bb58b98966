//! Numbers in a table's cells, with a decimal point or a decimal comma.

use std::collections::HashSet;

use gemmcrowd_core::{Invalid, invalid};

/// Each of these marks decimals in some languages, and groups thousands in the others.
const MARKS: [char; 2] = ['.', ','];
/// These only ever group thousands.
const GROUPING: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '_'];

const NOT_WHOLE: &str = "not a whole number such as 1024";

/// How one table writes its numbers.
#[derive(Clone, Copy)]
pub(crate) struct Notation {
    /// If the table's cells show it, and agree.
    decimal_mark: Option<char>,
    /// Failing that, whether `2,000` is still known to be two thousand.
    comma_groups: bool,
}

impl Notation {
    pub(crate) fn of(cells: impl IntoIterator<Item: AsRef<str>>, separator: u8) -> Self {
        let (mut shown, mut comma_groups) = (HashSet::new(), separator == b',');
        for cell in cells {
            let cell = cell.as_ref();
            shown.extend(decimal_mark(cell));
            // A spreadsheet that writes decimal commas separates by semicolons. Elsewhere `2,048` is English.
            comma_groups |= separator != b';' && cell.contains(',') && is_ambiguous(cell) && !cell.ends_with(",000");
        }
        Self { decimal_mark: shown.iter().copied().next().filter(|_| shown.len() == 1), comma_groups }
    }

    /// A size or a code, such as `1024`, `1K`, `1024.0`, `1,024` or `1.024E+03`. `name` is its column's.
    pub(crate) fn whole(self, name: &str, cell: &str) -> Result<u32, Invalid> {
        let mark = match decimal_mark(cell).or(self.decimal_mark) {
            Some(mark) => mark,
            None if !is_ambiguous(cell) || (cell.contains(',') && self.comma_groups) => '.',
            None => return Err(ambiguous(name, cell)),
        };
        whole(cell, mark).map_err(|reason| invalid!("{name} is {cell:?}, {reason}"))
    }

    /// A measured figure, with all its decimals, as Rust parses it. Programs print a point, so that is the default.
    pub(crate) fn real(self, name: &str, cell: &str) -> Result<String, Invalid> {
        let mark = decimal_mark(cell).or(self.decimal_mark);
        if mark.is_none() && cell.contains(',') && is_ambiguous(cell) {
            return Err(ambiguous(name, cell));
        }
        plain(cell, mark.unwrap_or('.')).ok_or_else(|| invalid!("{name} is {cell:?}, not a number such as 1.25"))
    }
}

/// Whether it is a whole number in some notation.
pub(crate) fn may_be_whole(cell: &str) -> bool {
    MARKS.into_iter().any(|mark| whole(cell, mark).is_ok())
}

/// Whether it is a number, and in no notation a whole one.
pub(crate) fn is_fraction(cell: &str) -> bool {
    decimal_mark(cell).is_some() && !may_be_whole(cell)
}

fn ambiguous(name: &str, cell: &str) -> Invalid {
    let mark = if cell.contains(',') { "comma" } else { "point" };
    invalid!(
        "{name} is {cell:?}, whose {mark} may mark decimals or thousands: write thousands without a mark, or a fraction with four decimals"
    )
}

fn is_ambiguous(cell: &str) -> bool {
    cell.contains(MARKS) && MARKS.into_iter().all(|mark| plain(cell, mark).is_some())
}

/// The decimal mark of a number that can only be read one way, as `1,5` and `1.000.000` can and `1,500` cannot.
fn decimal_mark(cell: &str) -> Option<char> {
    if !cell.contains(MARKS) {
        return None;
    }
    let mut possible = MARKS.into_iter().filter(|&mark| plain(cell, mark).is_some());
    possible.next().filter(|_| possible.next().is_none())
}

/// A number with this decimal mark, as Rust parses it.
fn plain(cell: &str, mark: char) -> Option<String> {
    let (digits, decimals) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
    let groups: Vec<_> = digits.split(|c| MARKS.contains(&c) || GROUPING.contains(&c)).collect();
    let (first, thousands) = groups.split_first()?;
    let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let is_grouped = starts_well && thousands.iter().all(|group| group.len() == 3 && is_digits(group));
    let text = groups.concat() + &decimals.replacen(mark, ".", 1);
    ((thousands.is_empty() || is_grouped) && text.parse::<f64>().is_ok()).then_some(text)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|digit| digit.is_ascii_digit())
}

/// The error completes a sentence that begins with the cell.
fn whole(cell: &str, mark: char) -> Result<u32, &'static str> {
    let (text, unit) = match (cell.strip_suffix(['K', 'k']), cell.strip_suffix(['M', 'm'])) {
        (Some(count), _) if is_digits(count) => (count.to_owned(), 1 << 10),
        (_, Some(count)) if is_digits(count) => (count.to_owned(), 1 << 20),
        _ => (plain(cell, mark).ok_or(NOT_WHOLE)?, 1),
    };
    let value = text.parse::<f64>().map_err(|_| NOT_WHOLE)? * f64::from(unit);
    if value.fract() != 0.0 || value < 0.0 {
        return Err(NOT_WHOLE);
    }
    // A spreadsheet rounds 2048 to 2.05E+03, but a person who writes 1e6 means it.
    if let Some((mantissa, exponent)) = text.split_once(['e', 'E'])
        && let Some((_, decimals)) = mantissa.split_once('.')
        && exponent.parse().is_ok_and(|exponent: usize| decimals.len() < exponent)
    {
        return Err("which may have lost digits to rounding: write the whole number");
    }
    u32::try_from(value as u64).map_err(|_| "which is too large")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `cell` among `others`.
    fn whole(cell: &str, others: &[&str], separator: u8) -> Result<u32, Invalid> {
        Notation::of(others.iter().chain([&cell]), separator).whole("m", cell)
    }

    #[test]
    fn every_spelling_of_a_whole_number_is_read() {
        for cell in ["2048", "2K", "2048.0", "2048,000", "2,048.00", "2.048,0", "2 048", "2'048", "2_048", "2,048E+03"]
        {
            assert_eq!(whole(cell, &[], b';'), Ok(2048), "{cell}");
        }
        for cell in ["1e6", "1.000.000", "1,000,000"] {
            assert_eq!(whole(cell, &[], b';'), Ok(1_000_000), "{cell}");
        }
    }

    #[test]
    fn a_mark_before_three_digits_is_read_as_the_table_shows() {
        assert_eq!([whole("64.000", &["0.5"], b';'), whole("64.000", &["0,5"], b';')], [Ok(64), Ok(64_000)]);
        assert_eq!([whole("64,000", &[], b','), whole("64,000", &["2,048"], b'|')], [Ok(64_000), Ok(64_000)]);
        for (cell, others, separator) in [
            ("123.456", &[][..], b','),
            ("64.000", &["0.5", "0,5"], b';'),
            ("64,000", &[], b'\t'),
            ("123,456", &[], b';'),
        ] {
            assert!(whole(cell, others, separator).unwrap_err().0.contains("decimals or thousands"), "{cell}");
        }
    }

    #[test]
    fn anything_else_is_refused_with_its_reason() {
        for cell in ["1234.567", "1.5", "0.125", "12 34", "1.5K", "-8", "nan", "inf", "K", "", "1e-1"] {
            assert_eq!(whole(cell, &[], b',').unwrap_err().0, format!("m is {cell:?}, {NOT_WHOLE}"));
        }
        assert!(whole("2.048", &["0.5"], b',').unwrap_err().0.ends_with(NOT_WHOLE));
        assert!(whole("2.05E+03", &[], b',').unwrap_err().0.contains("lost digits"));
        assert!(whole("1e10", &[], b',').unwrap_err().0.contains("too large"));
    }
}

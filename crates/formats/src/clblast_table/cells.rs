//! Cells as the client prints them, and as spreadsheets and Markdown write them again.

/// The client's own, then those of a spreadsheet and of Markdown.
pub(super) const SEPARATORS: [char; 4] = [';', '\t', ',', '|'];

/// Marks that only ever group thousands.
const GROUPING: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\''];

pub(super) fn split(line: &str, separator: char) -> Vec<&str> {
    let mut quoted = false;
    let ends_cell = |c| {
        quoted ^= c == '"';
        c == separator && !quoted
    };
    line.split(ends_cell).map(|cell| cell.trim().trim_matches(['"', '`', '*']).trim()).collect()
}

/// The cells up to the last that holds something.
pub(super) fn width(cells: &[&str]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// A size or a code, such as `1024`, `1K`, `1024.0` or `1,024`.
pub(super) fn whole(cell: &str) -> Option<u32> {
    let (digits, unit) = if let Some(digits) = cell.strip_suffix(['K', 'k']) {
        (digits, 1 << 10)
    } else if let Some(digits) = cell.strip_suffix(['M', 'm']) {
        (digits, 1 << 20)
    } else {
        (cell, 1)
    };
    let digits = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| digits.strip_suffix(zeros)).unwrap_or(digits);
    // `64.000` may be 64 or 64000, and `1.024K` is no whole number.
    let marks: &[char] = if digits.ends_with("000") || unit > 1 { &[] } else { &['.', ','] };
    ungrouped(digits, marks)?.parse::<u32>().ok()?.checked_mul(unit)
}

/// `digits` without what groups their thousands, unless the groups are not of three.
fn ungrouped(digits: &str, marks: &[char]) -> Option<String> {
    let groups: Vec<_> = digits.split(|c| marks.contains(&c) || GROUPING.contains(&c)).collect();
    let (first, rest) = groups.split_first()?;
    let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let is_grouped = starts_well && rest.iter().all(|group| group.len() == 3);
    (rest.is_empty() || is_grouped).then(|| groups.concat())
}

/// The decimal mark of a number that can only be read one way, as `1,5` can and `1,500` cannot.
pub(super) fn decimal_mark(cell: &str) -> Option<char> {
    let mark = cell.chars().rfind(|c| ['.', ','].contains(c))?;
    let may_group_thousands = ungrouped(cell, &[mark]).is_some_and(|digits| !digits.contains(['.', ',']));
    (!may_group_thousands && plain(cell, mark).is_some()).then_some(mark)
}

/// A number with this decimal mark, as Rust parses it.
pub(super) fn plain(cell: &str, mark: char) -> Option<String> {
    let (whole, decimals) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
    let text = ungrouped(whole, &['.', ','])? + &decimals.replacen(mark, ".", 1);
    text.parse::<f64>().is_ok().then_some(text)
}

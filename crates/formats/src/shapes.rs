//! A table of shapes, as a program logs it or as someone types it or saves it from a spreadsheet.

mod header;
mod number;
#[cfg(test)]
mod tests;

use gemmcrowd_core::{Invalid, ProblemFields, invalid, limits};
use header::Header;

/// Rows may repeat, so a table can have many more of them than problems.
const MOST_ROWS: usize = 100 * limits::PROBLEMS;

/// How a spreadsheet's errors begin. They are cells, although they look like comments.
const SPREADSHEET_ERRORS: [&str; 7] = ["#REF!", "#N/A", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"];

/// Each row's fields. Those that the table lacks are left open.
pub fn read(text: &str) -> Result<Vec<ProblemFields>, Invalid> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = (1..).zip(text.lines());
    let (mut header, mut rows) = (None::<Header>, Vec::new());
    while let Some((number, line)) = lines.next() {
        let at_line = |cause| invalid!("line {number}: {cause}");
        match &header {
            // A header may stand in a comment, but a comment below the true header is only that.
            Some(current) if is_a_comment(line) && (!current.is_commented || !rows.is_empty()) => {}
            Some(current) if !is_a_comment(line) && line.contains(char::is_alphanumeric) => {
                let row = current.whole_row(line, lines.by_ref().map(|(_, line)| line)).map_err(at_line)?;
                match current.fields(&row) {
                    Ok(fields) => rows.push(fields),
                    // Tables that were joined each bring their header.
                    Err(cause) => header = Some(Header::of(line).ok_or_else(|| at_line(cause))?),
                }
            }
            _ => header = Header::of(line).or(header),
        }
        if rows.len() > MOST_ROWS {
            return Err(invalid!("it has more than {MOST_ROWS} rows"));
        }
    }
    match header {
        None => Err(invalid!("no line names the columns m, n and k")),
        Some(_) if rows.is_empty() => Err(invalid!("it has no rows below its header")),
        Some(_) => Ok(rows),
    }
}

fn is_a_comment(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '"']);
    line.starts_with('#') && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error))
}

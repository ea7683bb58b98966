//! The tables that CLBlast's benchmark client prints, as saved or as pasted.

mod cells;
mod rows;
#[cfg(test)]
mod tests;
mod time;

use std::{collections::BTreeMap, mem};

use gemmcrowd_core::{Invalid, Precision, Problem, invalid};
pub(crate) use rows::Lacking;

/// Whose times the columns that end in `_1` to `_5` hold.
pub const LIBRARIES: [&str; 6] = ["CLBlast", "clBLAS", "CPU BLAS", "cuBLAS", crate::sweep::OURS, "CLBlast-tuned"];

/// Columns that only the clients of other routines print.
const FOREIGN_COLUMNS: [&str; 7] = ["incx", "offx", "side", "triangle", "diagonal", "batch_num", "channels"];

/// One library's figure in one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    /// Column-major, whatever the row's layout.
    pub problem: Problem,
    pub library: &'static str,
    /// The fastest run of the whole routine, by the wall clock.
    pub time_ms: f64,
}

pub(crate) struct Table<'a> {
    /// The header's line.
    pub(crate) line: u64,
    separator: char,
    /// In lower case, up to the last that has a name.
    columns: Vec<String>,
    /// What follows each option's lower-case name.
    options: BTreeMap<String, &'a str>,
    /// With their line numbers.
    rows: Vec<(u64, &'a str)>,
}

/// Reads every table in `text`. `precision` serves those that have no list of options to name theirs.
pub fn read(text: &str, precision: Option<Precision>) -> Result<Vec<Entry>, Invalid> {
    let tables = find(text);
    if tables.is_empty() {
        return Err(invalid!("no CLBlast table found: it needs a header such as `m; n; k; ms_1`"));
    }
    let mut entries = Vec::new();
    for table in tables {
        if !table.is_gemm() {
            return Err(table.error("the table is of another routine than GEMM"));
        }
        let unnamed = || table.error("the table does not name its precision: pass --precision");
        let precision = table.precision()?.or(precision).ok_or_else(unnamed)?;
        entries.extend(table.entries(Lacking { precision, k: None, trans: None })?.entries);
    }
    if entries.is_empty() { Err(invalid!("the CLBlast table has no rows")) } else { Ok(entries) }
}

pub(crate) fn find(text: &str) -> Vec<Table<'_>> {
    let mut options = BTreeMap::new();
    let mut tables: Vec<Table> = Vec::new();
    let lines = text.lines().flat_map(|line| line.split('\r'));
    // Mail and Markdown quote with `>`, and joined files keep their byte order marks.
    let lines = lines.map(|line| line.trim_start_matches(['>', ' ', '\u{feff}']));
    for (line, number) in lines.zip(1_u64..).filter(|(line, _)| !line.contains("[DEBUG]")) {
        // A spreadsheet quotes these lines and fills them up with separators.
        let bare = line.trim_matches(|c: char| c.is_whitespace() || c == '"' || cells::SEPARATORS.contains(&c));
        if line.contains("Options given") {
            options.clear();
        } else if let Some(option) = bare.strip_prefix('-').filter(|rest| rest.starts_with(char::is_alphabetic)) {
            options
                .extend(option.split_once(char::is_whitespace).map(|(name, rest)| (name.to_lowercase(), rest.trim())));
        } else if let Some((separator, columns)) = header(line) {
            // A list of options describes one run: the next table may be of another precision.
            tables.push(Table { line: number, separator, columns, options: mem::take(&mut options), rows: Vec::new() });
        } else if let Some(table) = tables.last_mut() {
            let cells = cells::split(line, table.separator);
            if cells.len() > 1 && cells.iter().any(|cell| cells::whole(cell).is_some()) {
                table.rows.push((number, line));
            }
        }
    }
    tables
}

/// The separator and columns of a header. Prose has commas too, so only between semicolons are m, n and k proof enough.
fn header(line: &str) -> Option<(char, Vec<String>)> {
    cells::SEPARATORS.into_iter().filter(|separator| line.contains(*separator)).find_map(|separator| {
        let cells = cells::split(line, separator);
        let columns: Vec<_> =
            cells[..cells::width(&cells)].iter().map(|cell| cell.to_lowercase().replace([' ', '-'], "_")).collect();
        let has_sizes = ["m", "n", "k"].iter().all(|name| columns.iter().any(|column| column == name));
        (columns.iter().any(|column| is_figure(column)) || separator == ';' && has_sizes)
            .then_some((separator, columns))
    })
}

fn is_figure(column: &str) -> bool {
    matches!(column.rsplit_once('_'), Some(("ms" | "min_ms" | "gflops" | "gbs", "1" | "2" | "3" | "4" | "5")))
}

impl Table<'_> {
    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column == name)
    }

    pub(crate) fn is_gemm(&self) -> bool {
        let copies_a_matrix = self.has_column("ldb") && !self.has_column("ldc") && !self.has_column("k");
        !copies_a_matrix && !FOREIGN_COLUMNS.iter().any(|name| self.has_column(name))
    }

    /// Whether a column or the list of options gives this setting.
    pub(crate) fn states(&self, name: &str) -> bool {
        self.has_column(name) || self.options.contains_key(name)
    }

    pub(crate) fn precision(&self) -> Result<Option<Precision>, Invalid> {
        self.option("precision").map(str::parse).transpose().map_err(|error: Invalid| self.error(&error.0))
    }

    /// Only the tables that `bench` writes name a device.
    pub(crate) fn device_name(&self) -> Option<&str> {
        self.options.get("device_name").copied()
    }

    /// Without the remarks that follow the value.
    fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name)?.split_whitespace().next()
    }

    fn error(&self, message: &str) -> Invalid {
        invalid!("line {}: {message}", self.line)
    }
}

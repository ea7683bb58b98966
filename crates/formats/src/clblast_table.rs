//! The tables that CLBlast's benchmark client prints, as saved or as pasted.

mod rows;
#[cfg(test)]
mod tests;
mod time;

use std::{collections::BTreeMap, mem};

use gemmcrowd_core::{Invalid, Precision, Problem, import::ImportedDevice, invalid};
pub(crate) use rows::Fallbacks;

use crate::{
    cells::{self, CellReader, Line, SEPARATORS},
    numbers,
};

/// Whose times the columns that end in `_1` to `_6` hold.
pub const LIBRARIES: [&str; 6] = ["CLBlast", "clBLAS", "CPU BLAS", "cuBLAS", crate::sweep::OURS, "CLBlast-tuned"];

/// Columns that only the clients of other routines print.
const FOREIGN_COLUMNS: [&str; 7] = ["incx", "offx", "side", "triangle", "diagonal", "batch_num", "channels"];

/// One library's time in one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LibraryTime {
    /// Column-major, whatever the row's layout.
    pub problem: Problem,
    pub library: &'static str,
    /// The fastest run of the whole routine by the wall clock, or the median run if `bench` wrote the table.
    pub time_ms: f64,
}

pub(crate) struct Table<'a> {
    /// The header's line.
    pub(crate) line: u64,
    separator: u8,
    /// In lower case, up to the last that has a name.
    columns: Vec<String>,
    /// What follows each option's lower-case name.
    options: BTreeMap<String, &'a str>,
    rows: Vec<Line<'a>>,
}

pub fn is_in(text: &str) -> bool {
    !find(text).is_empty()
}

/// Reads every table in `text`. `precision` serves those that have no list of options to name theirs.
pub fn read(text: &str, precision: Option<Precision>) -> Result<Vec<LibraryTime>, Invalid> {
    let tables = find(text);
    if tables.is_empty() {
        return Err(invalid!("no CLBlast table found: it needs a header such as `m; n; k; ms_1`"));
    }
    let mut times = Vec::new();
    for table in tables {
        if !table.is_gemm() {
            return Err(table.error("the table is of another routine than GEMM"));
        }
        let unnamed = || table.error("the table does not name its precision: pass --precision");
        let precision = table.precision()?.or(precision).ok_or_else(unnamed)?;
        times.extend(table.read(Fallbacks { precision, k: None, trans: None })?.times);
    }
    if times.is_empty() { Err(invalid!("the CLBlast table has no rows")) } else { Ok(times) }
}

pub(crate) fn find(text: &str) -> Vec<Table<'_>> {
    let mut options = BTreeMap::new();
    let mut tables: Vec<Table> = Vec::new();
    let mut reader = CellReader::default();
    for line in cells::lines(text).filter(|line| !line.text.contains("[DEBUG]")) {
        if line.text.contains("Options given") {
            options.clear();
        } else if let Some(option) = option_in(line.text) {
            if let Some((name, rest)) = option.split_once(char::is_whitespace) {
                options.insert(name.to_lowercase(), rest.trim());
            }
        } else if let Some((separator, columns)) = header(line.text, &mut reader) {
            // A list of options describes one run: the next table may be of another precision.
            let options = mem::take(&mut options);
            tables.push(Table { line: line.number, separator, columns, options, rows: Vec::new() });
        } else if let Some(table) = tables.last_mut()
            && is_row(&reader.split(line.text, table.separator))
        {
            table.rows.push(line);
        }
    }
    tables
}

/// What follows the dash in a line such as `-precision 32 (single)`.
fn option_in(line: &str) -> Option<&str> {
    // A spreadsheet quotes these lines and fills them up with separators.
    let bare = line.trim_matches(|c: char| c.is_whitespace() || c == '"' || SEPARATORS.map(char::from).contains(&c));
    bare.strip_prefix('-').filter(|rest| rest.starts_with(char::is_alphabetic))
}

/// The separator and columns of a header.
fn header(line: &str, reader: &mut CellReader) -> Option<(u8, Vec<String>)> {
    for separator in SEPARATORS.into_iter().filter(|separator| line.as_bytes().contains(separator)) {
        let cells = reader.split(line, separator);
        let named = &cells[..cells::width(&cells)];
        let columns: Vec<_> = named.iter().map(|cell| column_name(cell)).collect();
        let has_figures = columns.iter().any(|column| is_figure(column));
        let has_sizes = ["m", "n", "k"].map(String::from).iter().all(|name| columns.contains(name));
        // Prose has commas too, so only between semicolons are m, n and k proof enough.
        if has_figures || (separator == b';' && has_sizes) {
            return Some((separator, columns));
        }
    }
    None
}

/// People retype `ms_1` as `ms 1`, and `transA` as `trans A`.
fn column_name(cell: &str) -> String {
    cell.to_lowercase().replace([' ', '-'], "_").replace("trans_", "trans")
}

fn is_row(cells: &[String]) -> bool {
    cells.len() > 1 && cells.iter().any(|cell| numbers::may_be_whole(cell))
}

fn is_figure(column: &str) -> bool {
    let is_library = |number: &str| number.parse().is_ok_and(|number| (1..=LIBRARIES.len()).contains(&number));
    matches!(column.rsplit_once('_'), Some(("ms" | "min_ms" | "gflops" | "gbs", number)) if is_library(number))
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

    /// Whether `bench` wrote it. Its columns show that even where the options were cut off.
    pub(crate) fn is_ours(&self) -> bool {
        let is_our_figure = |column: &String| is_figure(column) && column.ends_with(['5', '6']);
        self.option("version") == Some(crate::sweep::OURS) || self.columns.iter().any(is_our_figure)
    }

    /// Only the tables that `bench` writes describe a device, and the first release's give just its name.
    pub(crate) fn device(&self) -> ImportedDevice {
        let text = |name: &str| self.options.get(name).map(|text| (*text).to_owned());
        ImportedDevice {
            name: text("device_reported_name").or(text("device_name")).unwrap_or_default(),
            vendor: text("device_vendor"),
            kind: self.option("device_type").and_then(|kind| kind.parse().ok()),
            architecture: text("device_architecture"),
            compute_units: self
                .option("device_compute_units")
                .and_then(|units| units.parse().ok())
                .filter(|units| *units > 0),
        }
    }

    /// Without the remarks that follow the value.
    fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name)?.split_whitespace().next()
    }

    fn error(&self, message: &str) -> Invalid {
        invalid!("line {}: {message}", self.line)
    }
}

//! The tables that CLBlast's benchmark client prints, as saved or as pasted.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, mem};

use gemmcrowd_core::{Invalid, Precision, Problem, Transpose, Transposes, invalid};

/// Whose times the columns that end in `_1` to `_4` hold.
pub const LIBRARIES: [&str; 5] = ["CLBlast", "clBLAS", "CPU BLAS", "cuBLAS", crate::sweep::OURS];

/// The client's own, then those of a spreadsheet.
const SEPARATORS: [char; 3] = [';', '\t', ','];

/// One library's figure in one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    /// Column-major, whatever the row's layout.
    pub problem: Problem,
    pub library: &'static str,
    /// The fastest run of the whole routine, by the wall clock.
    pub time_ms: f64,
}

/// Values by lower-case name.
type Options<'a> = BTreeMap<String, &'a str>;

struct Table<'a> {
    separator: char,
    columns: Vec<String>,
    options: Options<'a>,
    precision: Precision,
}

/// Reads every table in `text`. `precision` serves those that have no list of options to name theirs.
pub fn read(text: &str, precision: Option<Precision>) -> Result<Vec<Entry>, Invalid> {
    let mut options = Options::new();
    let mut table: Option<Table> = None;
    let mut entries = Vec::new();
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.zip(1_u64..).filter(|(line, _)| !line.trim_start().starts_with("[DEBUG]")) {
        let at_line = |error: Invalid| invalid!("line {number}: {error}");
        if line.contains("Options given") {
            options.clear();
        } else if let Some(option) = line.trim().strip_prefix('-').filter(|rest| rest.starts_with(char::is_alphabetic))
        {
            let mut words = option.split_whitespace();
            options.extend(words.next().map(str::to_lowercase).zip(words.next()));
        } else if let Some(separator) = SEPARATORS.into_iter().find(|&separator| is_header(line, separator)) {
            // A list of options describes one run: the next table may be of another precision.
            table = Some(Table::new(line, separator, mem::take(&mut options), precision).map_err(at_line)?);
        } else if let Some(table) = &table {
            entries.extend(table.row(line).map_err(at_line)?);
        }
    }
    match table {
        None => Err(invalid!("no CLBlast table found: it needs a header such as `m; n; k; ms_1`")),
        Some(_) if entries.is_empty() => Err(invalid!("the CLBlast table has no rows")),
        Some(_) => Ok(entries),
    }
}

fn cells(line: &str, separator: char) -> Vec<&str> {
    line.split(separator).map(|cell| cell.trim().trim_matches('"').trim()).collect()
}

/// Prose has commas too, so only between semicolons is a dimension's name proof enough.
fn is_header(line: &str, separator: char) -> bool {
    let is_column = |cell: &&str| is_figure(cell) || separator == ';' && ["m", "n", "k"].contains(cell);
    line.contains(separator) && cells(&line.to_lowercase(), separator).iter().any(is_column)
}

fn is_figure(column: &str) -> bool {
    matches!(column.rsplit_once('_'), Some(("ms" | "min_ms" | "gflops" | "gbs", "1" | "2" | "3" | "4")))
}

fn size(cell: &str) -> Option<u32> {
    let (digits, unit) = [(['K', 'k'], 1 << 10), (['M', 'm'], 1 << 20)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((cell.strip_suffix(suffix)?, unit)))
        .unwrap_or((cell, 1));
    digits.parse::<u32>().ok()?.checked_mul(unit)
}

impl<'a> Table<'a> {
    fn new(header: &str, separator: char, options: Options<'a>, precision: Option<Precision>) -> Result<Self, Invalid> {
        let columns: Vec<_> = cells(header, separator).into_iter().map(str::to_lowercase).collect();
        let has = |name: &str| columns.iter().any(|column| column == name);
        if let Some(name) = ["m", "n", "k"].into_iter().find(|name| !has(name)) {
            return Err(invalid!("the table has no column {name}, so it is not a whole table of GEMM"));
        }
        if has("batch_num") {
            return Err(invalid!("the table is of batched GEMM, which is another routine"));
        }
        if !columns.iter().any(|column| is_figure(column)) {
            return Err(invalid!("the table has no column of times or rates, such as ms_1 or GFLOPS_1"));
        }
        let precision = match options.get("precision") {
            Some(named) => named.parse()?,
            None => precision.ok_or_else(|| invalid!("the table does not name its precision: pass --precision"))?,
        };
        Ok(Self { separator, columns, options, precision })
    }

    /// Nothing, for a line that is no row.
    fn row(&self, line: &str) -> Result<Vec<Entry>, Invalid> {
        let cells = cells(line, self.separator);
        let has_size = cells.len() > 1 && cells.iter().any(|cell| size(cell).is_some());
        if !has_size {
            return Ok(Vec::new());
        }
        // The header or the row may have a trailing separator that the other lacks.
        let width = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let named = self.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if cells.len() != self.columns.len() && width != named {
            return Err(invalid!("the row has {width} cells, and its header {named}"));
        }
        let cell = |name: &str| self.columns.iter().position(|column| column == name).map(|index| cells[index]);
        let dimension = |name| {
            let text = cell(name).unwrap_or_default();
            size(text).ok_or_else(|| invalid!("{name} is {text:?}, which is not a size"))
        };
        // Where a column was removed, the options hold, or else the client's default.
        let setting = |name: &str, default| cell(name).or(self.options.get(name).copied()).unwrap_or(default);
        let transpose = |name: &str| match setting(&name.to_lowercase(), "111") {
            "111" => Ok(Transpose::N),
            "112" => Ok(Transpose::T),
            "113" => Ok(Transpose::C),
            other => Err(invalid!("{name} is {other:?}, not 111, 112 or 113")),
        };
        let (m, n, k) = (dimension("m")?, dimension("n")?, dimension("k")?);
        let (a, b) = (transpose("transA")?, transpose("transB")?);
        let problem = match setting("layout", "101") {
            // Row-major C = AB is column-major C' = B'A'.
            "101" => Problem::new(self.precision, [n, m, k], Transposes { a: b, b: a }),
            "102" => Problem::new(self.precision, [m, n, k], Transposes { a, b }),
            other => return Err(invalid!("layout is {other:?}, not 101 or 102")),
        };
        problem.validate()?;
        if cell("alpha").is_some_and(|alpha| alpha.ends_with('i')) && !self.precision.is_complex() {
            return Err(invalid!("alpha is complex, so the precision is c or z, not {}", self.precision));
        }

        let mut entries = Vec::new();
        for (library, index) in LIBRARIES.into_iter().zip(1..) {
            let figure = |name: &str| {
                let column = format!("{name}_{index}");
                let text = cell(&column.to_lowercase()).filter(|text| !text.is_empty());
                text.map(|text| {
                    Rounded::parse(text).ok_or_else(|| invalid!("{column} is {text:?}, not a number such as 1.25"))
                })
                .transpose()
            };
            let (ms, gflops, gbs) = (figure("ms")?.or(figure("min_ms")?), figure("GFLOPS")?, figure("GBs")?);
            if ms.or(gflops).or(gbs).is_some() {
                let time_ms = time_ms(&problem, ms, gflops, gbs)
                    .ok_or_else(|| invalid!("the figures of {library} are zero, so its time is unknown"))?;
                entries.push(Entry { problem, library, time_ms });
            }
        }
        Ok(entries)
    }
}

/// A printed number, and how far rounding may have moved it.
#[derive(Clone, Copy)]
struct Rounded {
    value: f64,
    error: f64,
}

impl Rounded {
    fn parse(text: &str) -> Option<Self> {
        let value = text.parse().ok().filter(|value| (0.0..1e12).contains(value))?;
        let decimals = text.split_once('.').map_or(0, |(_, decimals)| decimals.len().min(15));
        Some(Self { value, error: 0.5 / 10_f64.powi(decimals as i32) })
    }

    /// The time in ms in which `amount` is done at this many billions a second.
    fn time_for(self, amount: f64) -> Self {
        let value = amount / self.value / 1e6;
        Self { value, error: value * self.error / self.value }
    }
}

/// `ms` has two decimals, which on a GPU may be one digit or none, but the rates come from the unrounded time.
/// Takes whichever has the most digits, among those that agree with `ms`.
fn time_ms(problem: &Problem, ms: Option<Rounded>, gflops: Option<Rounded>, gbs: Option<Rounded>) -> Option<f64> {
    let [m, n, k] = problem.size().map(f64::from);
    let operations = m * n * if problem.precision.is_complex() { 8.0 * k - 2.0 } else { 2.0 * k - 1.0 };
    let operations_before_2021 = 2.0 * m * n * k;
    let bytes = (m * k + k * n + 2.0 * m * n) * f64::from(problem.precision.bytes());
    let fits = |time: &Rounded| {
        time.value.is_normal() && ms.is_none_or(|ms| (time.value - ms.value).abs() <= ms.error + time.error)
    };
    let by_gflops = gflops
        .and_then(|rate| [operations, operations_before_2021].map(|count| rate.time_for(count)).into_iter().find(fits));
    let times = [ms, by_gflops, gbs.map(|rate| rate.time_for(bytes))];
    times
        .into_iter()
        .flatten()
        .filter(fits)
        .min_by(|one, other| one.error.total_cmp(&other.error))
        .map(|time| time.value)
}

//! The problems and times in a table's rows.

use gemmcrowd_core::{Invalid, Precision, Problem, Transpose, Transposes, invalid};

use super::{
    Entry, LIBRARIES, Table, cells, is_figure,
    time::{Rounded, time},
};

const ROW_MAJOR: u32 = 101;
const COLUMN_MAJOR: u32 = 102;

/// What rows do not say, or may have lost with a column.
#[derive(Clone, Copy)]
pub(crate) struct Lacking {
    pub(crate) precision: Precision,
    pub(crate) k: Option<u32>,
    /// Of the column-major problem.
    pub(crate) trans: Option<Transposes>,
}

#[derive(Default)]
pub(crate) struct Rows {
    pub(crate) entries: Vec<Entry>,
    /// The first line with a rate that does not follow from its time.
    pub(crate) contradiction: Option<u64>,
}

struct Row<'a> {
    table: &'a Table<'a>,
    cells: Vec<&'a str>,
    /// The table's decimal mark, if any of its numbers shows it.
    mark: Option<char>,
}

impl Table<'_> {
    pub(crate) fn entries(&self, lacking: Lacking) -> Result<Rows, Invalid> {
        let is_known = |name: &str| self.has_column(name) || name == "k" && lacking.k.is_some();
        if let Some(name) = ["m", "n", "k"].into_iter().find(|name| !is_known(name)) {
            return Err(self.error(&format!("the table has no column {name}, so it is not a whole table of GEMM")));
        }
        if !self.columns.iter().any(|column| is_figure(column)) {
            return Err(self.error("the table has no column of times or rates, such as ms_1 or GFLOPS_1"));
        }
        let split = |line| cells::split(line, self.separator);
        let mark = self.rows.iter().flat_map(|(_, line)| split(line)).find_map(cells::decimal_mark);
        let mut rows = Rows::default();
        for &(number, line) in &self.rows {
            let row = Row { table: self, cells: split(line), mark };
            let contradicted =
                row.read(lacking, &mut rows.entries).map_err(|error| invalid!("line {number}: {error}"))?;
            rows.contradiction = rows.contradiction.or(contradicted.then_some(number));
        }
        Ok(rows)
    }
}

impl Row<'_> {
    /// Adds an entry for each library, and tells whether a rate contradicts its time.
    fn read(&self, lacking: Lacking, entries: &mut Vec<Entry>) -> Result<bool, Invalid> {
        // The header or the row may have a trailing separator that the other lacks.
        let (width, named) = (cells::width(&self.cells), self.table.columns.len());
        if self.cells.len() < named || width > named {
            return Err(invalid!("the row has {width} cells, and its header {named}"));
        }
        let problem = self.problem(lacking)?;
        let mut contradicted = false;
        for (library, index) in LIBRARIES.into_iter().zip(1..) {
            let figure = |name, decimals| self.figure(&format!("{name}_{index}"), decimals);
            let (ms, gflops, gbs) =
                (figure("ms", 2)?.or(figure("min_ms", 3)?), figure("GFLOPS", 1)?, figure("GBs", 1)?);
            if ms.or(gflops).or(gbs).is_some() {
                let time = time(&problem, ms, gflops, gbs)
                    .ok_or_else(|| invalid!("the figures of {library} are zero, so its time is unknown"))?;
                problem.check_time(time.ms)?;
                contradicted |= time.contradicted;
                entries.push(Entry { problem, library, time_ms: time.ms });
            }
        }
        Ok(contradicted)
    }

    fn cell(&self, name: &str) -> Option<&str> {
        self.table.columns.iter().position(|column| column.eq_ignore_ascii_case(name)).map(|index| self.cells[index])
    }

    fn problem(&self, Lacking { precision, k, trans }: Lacking) -> Result<Problem, Invalid> {
        let whole = |name: &str, text: &str| {
            cells::whole(text).ok_or_else(|| invalid!("{name} is {text:?}, not a whole number such as 1024"))
        };
        let size = |name| whole(name, self.cell(name).unwrap_or_default());
        // Where a column was removed, the options hold, or else the client's default.
        let setting = |name: &str| {
            self.cell(name)
                .or_else(|| self.table.option(&name.to_lowercase()))
                .map(|text| whole(name, text))
                .transpose()
        };
        let transpose = |name| match setting(name)? {
            None => Ok(None),
            Some(111) => Ok(Some(Transpose::N)),
            Some(112) => Ok(Some(Transpose::T)),
            Some(113) => Ok(Some(Transpose::C)),
            Some(other) => Err(invalid!("{name} is {other}, not 111, 112 or 113")),
        };
        let k = k.filter(|_| self.cell("k").is_none()).map_or_else(|| size("k"), Ok)?;
        let (m, n, a, b) = (size("m")?, size("n")?, transpose("transA")?, transpose("transB")?);
        let (m, n, a, b) = match setting("layout")?.unwrap_or(ROW_MAJOR) {
            // Row-major C = AB is column-major C' = B'A'.
            ROW_MAJOR => (n, m, b, a),
            COLUMN_MAJOR => (m, n, a, b),
            other => return Err(invalid!("layout is {other}, not {ROW_MAJOR} or {COLUMN_MAJOR}")),
        };
        let trans = trans.unwrap_or(Transposes::NN);
        let problem =
            Problem::new(precision, [m, n, k], Transposes { a: a.unwrap_or(trans.a), b: b.unwrap_or(trans.b) });
        problem.validate()?;
        if self.cell("alpha").is_some_and(|alpha| alpha.ends_with('i')) && !precision.is_complex() {
            return Err(invalid!("alpha is complex, so the precision is c or z, not {precision}"));
        }
        Ok(problem)
    }

    fn figure(&self, column: &str, decimals: usize) -> Result<Option<Rounded>, Invalid> {
        let Some(text) = self.cell(column).filter(|text| !text.is_empty()) else { return Ok(None) };
        let mark = cells::decimal_mark(text).or(self.mark);
        if mark.is_none() && text.contains(',') {
            return Err(invalid!(
                "{column} is {text:?}, whose comma may mark decimals or thousands: write it as 1234.5"
            ));
        }
        let figure = cells::plain(text, mark.unwrap_or('.')).and_then(|plain| Rounded::parse(&plain, decimals));
        figure.map(Some).ok_or_else(|| invalid!("{column} is {text:?}, not a number such as 1.25"))
    }
}

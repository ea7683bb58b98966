//! The problems and times in a table's rows.

use gemmcrowd_core::{Invalid, Precision, Problem, Transpose, Transposes, invalid};

use super::{
    LIBRARIES, LibraryTime, Table, is_figure,
    time::{Rounded, Work, time},
};
use crate::{
    cells::{self, CellReader},
    clblast::{COLUMN_MAJOR, ROW_MAJOR, transpose_code},
    numbers::Notation,
};

/// What rows do not say, or may have lost with a column.
#[derive(Clone, Copy)]
pub(crate) struct Fallbacks {
    pub(crate) precision: Precision,
    pub(crate) k: Option<u32>,
    /// Of the column-major problem.
    pub(crate) trans: Option<Transposes>,
}

#[derive(Default)]
pub(crate) struct TableTimes {
    pub(crate) times: Vec<LibraryTime>,
    /// The first line with a rate that does not follow from its time.
    pub(crate) contradiction: Option<u64>,
}

struct Row<'a> {
    table: &'a Table<'a>,
    cells: Vec<String>,
    notation: Notation,
}

impl Table<'_> {
    pub(crate) fn read(&self, fallbacks: Fallbacks) -> Result<TableTimes, Invalid> {
        let is_known = |name: &str| self.has_column(name) || (name == "k" && fallbacks.k.is_some());
        if let Some(name) = ["m", "n", "k"].into_iter().find(|name| !is_known(name)) {
            return Err(self.error(&format!("the table has no column {name}, so it is not a whole table of GEMM")));
        }
        if !self.columns.iter().any(|column| is_figure(column)) {
            return Err(self.error("the table has no column of times or rates, such as ms_1 or GFLOPS_1"));
        }
        let mut reader = CellReader::default();
        let all_cells = self.rows.iter().flat_map(|line| reader.split(line.text, self.separator));
        let notation = Notation::of(all_cells, self.separator);
        let mut found = TableTimes::default();
        for line in &self.rows {
            let row = Row { table: self, cells: reader.split(line.text, self.separator), notation };
            let contradicted =
                row.read(fallbacks, &mut found.times).map_err(|error| invalid!("line {}: {error}", line.number))?;
            if contradicted {
                found.contradiction.get_or_insert(line.number);
            }
        }
        Ok(found)
    }
}

impl Row<'_> {
    /// Adds a time for each library, and tells whether a rate contradicts its time.
    fn read(&self, fallbacks: Fallbacks, times: &mut Vec<LibraryTime>) -> Result<bool, Invalid> {
        // The header or the row may have a trailing separator that the other lacks.
        let (width, named) = (cells::width(&self.cells), self.table.columns.len());
        if self.cells.len() < named || width > named {
            return Err(invalid!("the row has {width} cells, and its header {named}"));
        }
        let problem = self.problem(fallbacks)?;
        let work = if self.table.is_ours() { Work::as_we_count(&problem) } else { Work::as_clblast_counts(&problem) };
        let mut contradicted = false;
        for (library, index) in LIBRARIES.into_iter().zip(1..) {
            let figure = |name, decimals| self.figure(&format!("{name}_{index}"), decimals);
            let ms = figure("ms", 2)?.or(figure("min_ms", 3)?);
            let gflops = figure("GFLOPS", 1)?;
            let gbs = figure("GBs", 1)?;
            if ms.or(gflops).or(gbs).is_some() {
                let time = time(&work, ms, gflops, gbs)
                    .ok_or_else(|| invalid!("the figures of {library} are zero, so its time is unknown"))?;
                problem.check_time(time.ms)?;
                contradicted |= time.contradicted;
                times.push(LibraryTime { problem, library, time_ms: time.ms });
            }
        }
        Ok(contradicted)
    }

    fn cell(&self, name: &str) -> Option<&str> {
        self.table.columns.iter().position(|column| column.eq_ignore_ascii_case(name)).map(|index| &*self.cells[index])
    }

    fn problem(&self, Fallbacks { precision, k, trans }: Fallbacks) -> Result<Problem, Invalid> {
        let k = match k {
            Some(k) if self.cell("k").is_none() => k,
            _ => self.size("k")?,
        };
        let (m, n) = (self.size("m")?, self.size("n")?);
        let (a, b) = (self.transpose("transA")?, self.transpose("transB")?);
        let (m, n, a, b) = match self.setting("layout")?.unwrap_or(ROW_MAJOR) {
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

    fn size(&self, name: &str) -> Result<u32, Invalid> {
        self.notation.whole(name, self.cell(name).unwrap_or_default())
    }

    /// Where its column was removed, the options hold.
    fn setting(&self, name: &str) -> Result<Option<u32>, Invalid> {
        let text = self.cell(name).or_else(|| self.table.option(&name.to_lowercase()));
        text.map(|text| self.notation.whole(name, text)).transpose()
    }

    fn transpose(&self, name: &str) -> Result<Option<Transpose>, Invalid> {
        let Some(code) = self.setting(name)? else { return Ok(None) };
        let found = [Transpose::N, Transpose::T, Transpose::C].into_iter().find(|&known| transpose_code(known) == code);
        found.map(Some).ok_or_else(|| invalid!("{name} is {code}, not 111, 112 or 113"))
    }

    /// The client prints this column with `decimals` decimals.
    fn figure(&self, column: &str, decimals: usize) -> Result<Option<Rounded>, Invalid> {
        let Some(text) = self.cell(column).filter(|text| !text.is_empty()) else { return Ok(None) };
        let figure = Rounded::parse(&self.notation.real(column, text)?, decimals);
        figure.map(Some).ok_or_else(|| invalid!("{column} is {text:?}, not a number such as 1.25"))
    }
}

//! A table's header, and the rows below it.

use std::rc::Rc;

use gemmcrowd_core::{Invalid, invalid};

use super::{
    Record,
    columns::{Column, Role},
};
use crate::cells::{self, BLANKS, CellReader, Line, SEPARATORS};

/// How a spreadsheet's errors begin. They are cells, although they look like comments.
const SPREADSHEET_ERRORS: [&str; 8] = ["#REF!", "#N/A", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"];

pub(super) fn is_a_comment(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '"']);
    line.starts_with("```")
        || (line.starts_with('#') && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error)))
}

pub(super) struct Header {
    separator: u8,
    columns: Vec<Rc<Column>>,
    /// The positions of m, n and k.
    sizes: [usize; 3],
    /// Only a benchmark prints alpha, and it prints messages between its rows.
    is_a_benchmarks: bool,
    /// Every column from the first that gives no field is such a one, so blanks in them move no field.
    ends_in_text: bool,
    pub(super) is_commented: bool,
}

impl Header {
    pub(super) fn of(line: &str, reader: &mut CellReader) -> Option<Self> {
        let text =
            Some(without_number(line.trim_start_matches(['#', ' ']))).filter(|text| text.contains(['k', 'K']))?;
        SEPARATORS.into_iter().chain([BLANKS]).find_map(|separator| {
            let names = reader.split(text, separator);
            let columns = Column::all(&if separator == BLANKS { with_units(names) } else { names });
            let position = |size| columns.iter().position(|column| column.role("") == size);
            let gives_a_field = |column: &&Rc<Column>| column.role("").gives_a_field();
            let mut text_columns = columns.iter().skip_while(gives_a_field).peekable();
            Some(Self {
                separator,
                sizes: [position(Role::M)?, position(Role::N)?, position(Role::K)?],
                is_a_benchmarks: columns.iter().any(|column| column.name == "alpha"),
                ends_in_text: text_columns.peek().is_some() && !text_columns.any(|column| gives_a_field(&column)),
                is_commented: is_a_comment(line),
                columns,
            })
        })
    }

    /// Those of the line, and of the lines after it that a cell in quotes runs over.
    pub(super) fn cells<'a>(
        &self,
        line: &str,
        later: &mut impl Iterator<Item = Line<'a>>,
        reader: &mut CellReader,
    ) -> Result<Vec<String>, Invalid> {
        let has_odd_quotes = |line: &str| line.matches('"').count() % 2 == 1;
        let mut row = line.to_owned();
        // A quote within a cell, as for inches, opens nothing.
        let mut is_open = has_odd_quotes(line) && line.split(char::from(self.separator)).any(|it| it.starts_with('"'));
        while is_open {
            let next = later.next().ok_or_else(|| invalid!("a quote opens and is never closed"))?;
            row.extend(["\n", next.text]);
            is_open = !has_odd_quotes(next.text);
        }
        Ok(reader.split(&row, self.separator))
    }

    pub(super) fn has_sizes(&self, cells: &[String]) -> bool {
        self.sizes.iter().all(|&at| cells.get(at).is_some_and(|cell| cell.starts_with(|c: char| c.is_ascii_digit())))
    }

    pub(super) fn is_a_message(&self, cells: &[String]) -> bool {
        self.is_a_benchmarks && 2 * cells::width(cells) <= self.columns.len() && !self.has_sizes(cells)
    }

    /// Refuses a row whose cells may have moved into other columns.
    pub(super) fn record(&self, line: u64, mut cells: Vec<String>) -> Result<Record, Invalid> {
        if cells.get(self.columns.len()).is_some_and(|extra| extra.starts_with('#')) {
            cells.truncate(self.columns.len());
        }
        let (width, named) = (cells::width(&cells), self.columns.len());
        if self.separator != BLANKS && width > named {
            return Err(invalid!(
                "it has more cells than the header: name each column, and put quotes around a cell that holds a {:?}",
                char::from(self.separator)
            ));
        }
        if self.separator == BLANKS && width != named && !self.ends_in_text {
            let only_lacks_fields = width < named && self.columns.iter().all(|column| column.role("").gives_a_field());
            if !only_lacks_fields {
                return Err(invalid!("it has {width} words, and its header {named}: part the cells by tabs or commas"));
            }
        }
        let cells = self.columns.iter().cloned().zip(cells).collect();
        Ok(Record { line, cells, separator: self.separator, is_call: false })
    }
}

/// hipblaslt-bench begins its header with the solution's number, as `[0]` or `[0]:`.
fn without_number(line: &str) -> &str {
    let numbered = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    numbered.filter(|(number, _)| number.parse::<u32>().is_ok()).map_or(line, |(_, rest)| rest.trim_start_matches(':'))
}

/// Between blanks, `time (usec)` is still one name.
fn with_units(words: Vec<String>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in words {
        match names.last_mut() {
            Some(name) if word.starts_with(['(', '[']) => name.extend([" ", &word]),
            _ => names.push(word),
        }
    }
    names
}

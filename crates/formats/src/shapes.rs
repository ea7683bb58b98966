//! A list of shapes: a table that someone typed or saved, a benchmark's output, or a BLAS library's log of calls.

mod calls;
mod columns;
mod header;
mod shape;
#[cfg(test)]
mod tests;
mod values;

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use columns::{Column, Role};
use gemmcrowd_core::{Invalid, ProblemFields, invalid, limits};
use header::Header;
use shape::Shape;

use crate::{
    cells::{self, CellReader},
    numbers::Notation,
};

/// Rows may repeat, so a list can have many more of them than problems. A range counts as a row for each size.
const MOST_ROWS: usize = 100 * limits::PROBLEMS;

#[derive(Debug, Default)]
pub struct ShapeList {
    /// Each distinct row's fields. Those that the list lacks are left open.
    pub rows: Vec<ProblemFields>,
    /// For each of those, the sum of the column `calls`, or else how often the row occurs.
    pub calls: Vec<u64>,
    used: Vec<String>,
    ignored: Vec<String>,
    other_calls: usize,
}

impl ShapeList {
    /// Which columns were used and which ignored, for the user to check.
    pub fn summary(&self) -> String {
        const MOST_NAMES: usize = 50;
        let list = |names: &[String]| match names.split_at_checked(MOST_NAMES) {
            Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
            _ if names.is_empty() => "none".to_owned(),
            _ => names.join(", "),
        };
        let mut summary = format!("Columns used: {}. Ignored: {}.", list(&self.used), list(&self.ignored));
        if self.other_calls > 0 {
            summary += &format!(" Calls of other routines than GEMM, left out: {}.", self.other_calls);
        }
        summary
    }
}

/// A row of a table, or a logged call.
struct Record {
    line: u64,
    cells: Vec<(Rc<Column>, String)>,
    separator: u8,
    is_call: bool,
}

/// The rows come back in the layout that `row_major` names, even those that state the other.
pub fn read(text: &str, row_major: bool) -> Result<ShapeList, Invalid> {
    let (records, other_calls) = records(text)?;
    let all_cells = records.iter().flat_map(|record| &record.cells).map(|(_, cell)| cell);
    let notation = Notation::of(all_cells, records[0].separator);
    let (mut rows, mut calls) = (Vec::new(), Vec::<u64>::new());
    let (mut firsts, mut last_call, mut sizes) = (HashMap::<Shape, (usize, &Record)>::new(), None::<Shape>, 0);
    for record in &records {
        let at_line = |cause| invalid!("line {}: {cause}", record.line);
        let mut shape = Shape::of(&record.cells, notation, row_major).map_err(at_line)?;
        sizes += shape.sizes.len();
        if sizes > MOST_ROWS {
            return Err(too_long());
        }
        if record.is_call {
            last_call = Some(shape.clone());
        } else if let Some(call) = last_call.as_ref().filter(|call| call.sizes == shape.sizes) {
            // rocblas-bench does not repeat the type in the table that it prints below its command.
            shape = shape.or(call);
        }
        let own_calls = Shape::calls(&record.cells, notation).map_err(at_line)?;
        match firsts.get(&shape) {
            Some(&(position, first)) => {
                check_repeat(first, record)?;
                calls[position] = calls[position].saturating_add(own_calls);
            }
            None => {
                firsts.insert(shape.clone(), (rows.len(), record));
                rows.push(shape.fields());
                calls.push(own_calls);
            }
        }
    }
    let (used, ignored) = column_names(&records);
    Ok(ShapeList { rows, calls, used, ignored, other_calls })
}

fn too_long() -> Invalid {
    invalid!("it has more than {MOST_ROWS} rows")
}

/// At least one record, and the number of calls that are not of GEMM.
fn records(text: &str) -> Result<(Vec<Record>, usize), Invalid> {
    let (mut reader, mut lines) = (CellReader::default(), cells::lines(text));
    let (mut header, mut records, mut other_calls) = (None::<Header>, Vec::new(), 0);
    while let Some(line) = lines.next() {
        let at_line = |cause| invalid!("line {}: {cause}", line.number);
        if !line.text.contains(char::is_alphanumeric) {
            continue;
        }
        if header::is_a_comment(line.text) {
            // A header may stand in a comment, but a comment below the true header is only that.
            if records.is_empty() && header.as_ref().is_none_or(|header| header.is_commented) {
                header = Header::of(line.text, &mut reader).or(header);
            }
            continue;
        }
        let row = header.as_ref().map(|header| header.cells(line.text, &mut lines, &mut reader));
        let row = header.as_ref().zip(row.transpose().map_err(at_line)?);
        if !row.as_ref().is_some_and(|(header, cells)| header.has_sizes(cells)) {
            if let Some(call) = calls::read(line, &mut lines, &mut reader) {
                match call {
                    calls::Call::Gemm(record) => records.push(record),
                    calls::Call::OtherRoutine => other_calls += 1,
                }
                continue;
            }
            // Tables that were joined each bring their header.
            if let Some(next) = Header::of(line.text, &mut reader) {
                header = Some(next);
                continue;
            }
        }
        if let Some((header, cells)) = row.filter(|(header, cells)| !header.is_a_message(cells)) {
            records.push(header.record(line.number, cells).map_err(at_line)?);
        }
        if records.len() > MOST_ROWS {
            return Err(too_long());
        }
    }
    match header {
        _ if !records.is_empty() => Ok((records, other_calls)),
        _ if other_calls > 0 => Err(invalid!("none of its calls is of GEMM")),
        Some(_) => Err(invalid!("it has no rows below its header")),
        None => {
            Err(invalid!("no line names the columns m, n and k, or is a command of rocblas-bench or hipblaslt-bench"))
        }
    }
}

/// Two rows that give one shape may have been meant as two, told apart by a column that we do not know.
fn check_repeat(first: &Record, repeat: &Record) -> Result<(), Invalid> {
    let differing = first.cells.iter().zip(&repeat.cells).find(|((column, one), (other_column, other))| {
        let is_unknown = column.role(one) == Role::Unknown && column.role(other) == Role::Unknown;
        column.name == other_column.name && one != other && is_unknown
    });
    match differing {
        Some(((column, one), (_, other))) => Err(invalid!(
            "lines {} and {} give the same problem, but differ in the unknown column {:?} ({one:?} and {other:?}): \
             rename it to batch, trans or precision if it is one of those, or else to note",
            first.line,
            repeat.line,
            column.name
        )),
        None => Ok(()),
    }
}

/// Those that gave a field in some row, and the others. Both are in the order of the file.
fn column_names(records: &[Record]) -> (Vec<String>, Vec<String>) {
    let cells = || records.iter().flat_map(|record| &record.cells).filter(|(column, _)| !column.name.is_empty());
    let used = cells().filter(|(column, cell)| column.role(cell).gives_a_field());
    let used: HashSet<_> = used.map(|(column, _)| &column.name).collect();
    let mut seen = HashSet::new();
    let names = cells().map(|(column, _)| &column.name).filter(|name| seen.insert(*name));
    names.cloned().partition(|name| used.contains(name))
}

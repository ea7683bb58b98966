//! The calls that rocBLAS and hipBLASLt log: as commands for their benchmarks, or as lines of YAML.

use super::{
    Record,
    columns::{Column, Role},
};
use crate::cells::{BLANKS, CellReader, Line};

const HIPBLASLT: &str = "hipblaslt-bench";
const PROGRAMS: [&str; 3] = ["rocblas-bench", "hipblas-bench", HIPBLASLT];

pub(super) enum Call {
    Gemm(Record),
    OtherRoutine,
}

/// The call that begins on this line, if one does.
pub(super) fn read<'a>(
    line: Line<'a>,
    later: &mut impl Iterator<Item = Line<'a>>,
    reader: &mut CellReader,
) -> Option<Call> {
    let program = PROGRAMS.into_iter().find_map(|program| Some((program, line.text.split_once(program)?.1)));
    let arguments = match program {
        Some((_, rest)) => flags(&reader.split(&continued(rest, later), BLANKS)),
        None => yaml(line.text, reader)?,
    };
    let routine = arguments.iter().find(|(name, _)| ["function", "rocblas_function"].contains(&name.as_str()));
    let is_gemm = |routine: &str| routine.split('_').any(|word| word.ends_with("gemm") || word == "matmul");
    if routine.is_some_and(|(_, routine)| !is_gemm(routine)) {
        return Some(Call::OtherRoutine);
    }
    let mut cells: Vec<_> = arguments.into_iter().map(|(name, value)| (Column::of_argument(&name), value)).collect();
    let has = |wanted: &[Role]| cells.iter().any(|(column, value)| wanted.contains(&column.role(value)));
    if !has(&[Role::M, Role::N, Role::K]) {
        return None;
    }
    // The other benchmarks' default is ours.
    if !has(&[Role::Type, Role::TypeA, Role::TypeB]) && matches!(program, Some((HIPBLASLT, _))) {
        cells.push((Column::of_argument("precision"), "f16_r".to_owned()));
    }
    Some(Call::Gemm(Record { line: line.number, cells, separator: BLANKS, is_call: true }))
}

/// With the lines that a backslash joins to it.
fn continued<'a>(start: &str, later: &mut impl Iterator<Item = Line<'a>>) -> String {
    let mut command = start.trim_end().to_owned();
    while command.ends_with('\\') {
        command.pop();
        command.extend([" ", later.next().map_or("", |line| line.text.trim_end())]);
    }
    command
}

/// Each flag's long name, and its value if it has one.
fn flags(words: &[String]) -> Vec<(String, String)> {
    let flag = |word: &str| word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
    let mut words = words.iter().take_while(|word| !word.starts_with(['#', '|', '>', '&'])).peekable();
    let mut flags = Vec::new();
    while let Some(word) = words.find(|word| flag(word)) {
        let (name, value) = match word.split_once('=') {
            Some(parts) => parts,
            None => (word.as_str(), words.next_if(|next| !flag(next)).map_or("", String::as_str)),
        };
        let name = match name {
            "-f" => "function",
            "-r" => "precision",
            name => name.trim_start_matches('-'),
        };
        flags.push((name.to_owned(), value.to_owned()));
    }
    flags
}

/// From a line such as `- { rocblas_function: "rocblas_sgemm", transA: 'N', M: 128 }`.
fn yaml(line: &str, reader: &mut CellReader) -> Option<Vec<(String, String)>> {
    let pairs = line.strip_prefix('-')?.trim().strip_prefix('{')?.strip_suffix('}')?;
    let pair = |pair: &String| {
        let (name, value) = pair.split_once(':')?;
        Some((name.trim().to_owned(), value.trim_matches([' ', '"', '\'']).to_owned()))
    };
    reader.split(pairs, b',').iter().map(pair).collect()
}

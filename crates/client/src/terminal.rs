//! Writing for people.

pub(crate) mod progress;
pub(crate) mod prompt;

use std::{
    collections::BTreeSet,
    io::{self, IsTerminal, Write},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use chrono::Local;
use comfy_table::{CellAlignment, Table, presets};
use gemmcrowd_core::{
    plain,
    statistics::{Interval, format_rate},
};
use serde::Serialize;

pub(crate) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

static STAMPS_LINES: AtomicBool = AtomicBool::new(false);

/// While `work` runs, each message that goes to a log begins with the time.
pub(crate) fn with_timestamps<T>(work: impl FnOnce() -> T) -> T {
    STAMPS_LINES.store(true, Ordering::Relaxed);
    let result = work();
    STAMPS_LINES.store(false, Ordering::Relaxed);
    result
}

fn stamped(text: &str, is_terminal: bool) -> String {
    let is_due = STAMPS_LINES.load(Ordering::Relaxed) && !is_terminal;
    let stamp = is_due.then(|| Local::now().format("%F %T ").to_string());
    format!("{}{}", stamp.unwrap_or_default(), plain(text))
}

/// A result, on standard output.
pub(crate) fn print(text: impl ToString) -> io::Result<()> {
    let line = stamped(&text.to_string(), io::stdout().is_terminal());
    progress::above(|| writeln!(io::stdout(), "{line}"))
}

pub(crate) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    Ok(progress::above(|| writeln!(io::stdout(), "{text}"))?)
}

/// Progress or a warning, on standard error.
pub(crate) fn note(text: impl ToString) {
    // The test runner captures only what this macro writes.
    if cfg!(test) {
        return eprintln!("{}", text.to_string());
    }
    let line = stamped(&text.to_string(), io::stderr().is_terminal());
    // A closed standard error is no reason to stop measuring.
    let _ = progress::above(|| writeln!(io::stderr(), "{line}"));
}

/// For a warning about something that a command may come across several times.
pub(crate) fn note_once(text: String) {
    static NOTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if NOTED.lock().expect("nothing panics under this lock").insert(text.clone()) {
        note(text);
    }
}

/// A table without borders. The columns named in `numeric` are aligned to the right.
pub(crate) fn table(header: &[&str], numeric: &[usize], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numeric.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub(crate) fn range(rate: &Interval) -> String {
    format!("{} to {}", format_rate(rate.low), format_rate(rate.high))
}

/// Such as "1m 10s", to the second.
pub(crate) fn duration(time: Duration) -> String {
    humantime::format_duration(Duration::from_secs(time.as_secs_f64().round() as u64)).to_string()
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

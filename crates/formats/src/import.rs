//! Reads other tools' results from files, zips and folders.

mod archive;
mod cache;
mod database;
mod facts;
mod file;
#[cfg(test)]
mod fuzz;
mod rates;
mod t4;
mod table;
#[cfg(test)]
mod tests;
mod tuner;

use std::{fmt, fs::File, io::Read, path::Path};

use gemmcrowd_core::{Invalid, Precision, Transposes, import::Import, limits};
use walkdir::WalkDir;

pub use crate::content::decode;
use crate::content::unpack;

/// The command's flags. They serve where a file does not say.
#[derive(Debug, Clone, Default)]
pub struct Given {
    pub device_name: Option<String>,
    pub precision: Option<Precision>,
    /// Of the column-major problem, as the transposes are.
    pub size: Option<[u32; 3]>,
    pub k: Option<u32>,
    pub trans: Option<Transposes>,
}

/// An import for each device of a file, so usually one. None is empty.
///
/// They come one at a time, because those of a whole database would take many times its size in memory.
pub struct Imports(Box<dyn Iterator<Item = Import>>);

impl Iterator for Imports {
    type Item = Import;

    fn next(&mut self) -> Option<Import> {
        self.0.next()
    }
}

impl fmt::Debug for Imports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Imports").finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub enum Reading {
    /// Its results were taken, but for those that a warning counts.
    Read { imports: Imports, warnings: Vec<String> },
    /// It holds no results of GEMM.
    Skipped(String),
    /// It is damaged, too large, or lacks what a flag must give.
    Refused(String),
}

impl From<Invalid> for Reading {
    fn from(Invalid(reason): Invalid) -> Self {
        Self::Refused(quotable(&reason))
    }
}

type OnReading<'a> = &'a mut dyn FnMut(&str, Reading);

/// Hands `on_reading` every file at or below `path`, in sorted order, named as its path or as `archive.zip/entry`.
pub fn read_path(path: &Path, given: &Given, on_reading: &mut dyn FnMut(&str, Reading)) {
    let mut found = false;
    let mut show = |name: &str, reading| on_reading(&printable(name).collect::<String>(), reading);
    walk(path, given, &mut |name, reading| {
        found = true;
        show(name, reading);
    });
    if !found {
        show(&path.to_string_lossy(), Reading::Skipped("it holds no files".into()));
    }
}

fn walk(path: &Path, given: &Given, on_reading: OnReading) {
    for entry in WalkDir::new(path).sort_by_file_name() {
        match entry {
            // A pipe is read only if it was named, as it may never end.
            Ok(entry) if entry.path().is_file() || (entry.depth() == 0 && !path.is_dir()) => {
                read_file(entry.path(), given, on_reading);
            }
            Ok(entry) if entry.depth() == 0 || entry.file_type().is_dir() => {}
            Ok(entry) => {
                let reason = "not a regular file; links to folders are not followed";
                on_reading(&entry.path().to_string_lossy(), Reading::Skipped(reason.into()));
            }
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                on_reading(&error.path().unwrap_or(path).to_string_lossy(), Reading::Refused(cause));
            }
        }
    }
}

fn read_file(path: &Path, given: &Given, on_reading: OnReading) {
    let name = path.to_string_lossy();
    match File::open(path) {
        Ok(file) => read_content(&name, file, given, on_reading),
        Err(error) => on_reading(&name, Reading::Refused(error.to_string())),
    }
}

fn read_content(name: &str, content: impl Read, given: &Given, on_reading: OnReading) {
    match unpack(content, limits::IMPORT_BYTES) {
        Ok(bytes) if archive::is_zip(&bytes) => archive::read(name, &bytes, given, on_reading),
        Ok(bytes) => on_reading(name, file::read(name, &bytes, given)),
        Err(error) => on_reading(name, error.into()),
    }
}

/// Names and reasons go to a terminal, which obeys control characters.
fn printable(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c })
}

/// A reason quotes the file, which may hold anything.
fn quotable(reason: &str) -> String {
    const REASON_CHARS: usize = 400;
    printable(reason).take(REASON_CHARS).collect()
}

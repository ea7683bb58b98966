use std::{
    collections::HashSet,
    fs::{self, File},
    io::{BufRead, BufReader, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use gemmcrowd_core::{Config, Measurement};
use serde_json::Value;

use super::{EXTENSION, FORMAT, Header, Line, file_ending};
use crate::terminal::note;

const HEADER_START: &[u8] = br#"{"run":"#;

pub(crate) struct Run {
    pub header: Header,
    pub measurements: Vec<Measurement>,
    /// What was about to run when the file ended.
    pub unfinished: Option<Config>,
    /// Nothing more will be added to it.
    pub has_ended: bool,
}

/// Hands over the wanted runs one at a time, oldest first. `path` is a journal file, a folder of them, or a home.
pub(crate) fn read_runs(
    path: &Path,
    is_wanted: impl Fn(&Header) -> bool,
    mut each: impl FnMut(Run) -> Result<()>,
) -> Result<()> {
    files(path)?.iter().try_for_each(|file| read_file(file, &is_wanted, &mut each))
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(path.exists().then(|| path.to_owned()).into_iter().collect());
    }
    files_in(&folder_of(path), EXTENSION)
}

/// A home's journal, or the folder itself.
pub(super) fn folder_of(path: &Path) -> PathBuf {
    Some(path.join("journal")).filter(|inner| inner.is_dir()).unwrap_or_else(|| path.to_owned())
}

pub(super) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot list {}", folder.display()))?;
    let paths = entries.iter().map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|file| file.extension().is_some_and(|end| end == extension)).collect();
    files.sort();
    Ok(files)
}

fn read_file(path: &Path, is_wanted: impl Fn(&Header) -> bool, mut each: impl FnMut(Run) -> Result<()>) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = match File::open(path) {
        // Another client's `bench` has ended since the folder was listed.
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened.with_context(unreadable)?,
    };
    let mut lines = BufReader::new(file).split(b'\n').enumerate().peekable();
    let (mut run, mut has_header) = (None::<Run>, false);
    while let Some((index, bytes)) = lines.next() {
        let bytes = bytes.with_context(unreadable)?;
        // Where files were joined, a header can follow a torn line.
        let header_at = bytes.windows(HEADER_START.len()).position(|window| window == HEADER_START);
        let text = bytes[header_at.unwrap_or(0)..].trim_ascii();
        let (text, is_header) = (text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text), header_at.is_some());
        if text.is_empty() || (has_header && run.is_none() && !is_header) {
            continue;
        }
        if is_header {
            check_format(path, text)?;
        }
        match (serde_json::from_slice(text), &mut run) {
            (Ok(Line::Run(header)), _) => {
                run.take().map(&mut each).transpose()?;
                let is_wanted = is_wanted(&header);
                if !is_wanted && !has_header && path.to_string_lossy().ends_with(&file_ending(header.id)) {
                    return Ok(());
                }
                run = is_wanted.then_some(Run { header, measurements: Vec::new(), unfinished: None, has_ended: false });
                has_header = true;
            }
            (Ok(line), Some(run)) => run.add(line),
            // A crash or a full disk tears the last line, and that is all that was lost.
            (Err(error), _) if lines.peek().is_none() && (error.is_eof() || text.ends_with(b"\0")) => {}
            (Err(error), Some(_)) if !is_header => {
                note(format!("Skipping line {} of {}: {error}", index + 1, path.display()))
            }
            (Err(error), _) if is_header => {
                bail!(
                    "the header in line {} of {} is damaged ({error}): mend it, or move the file away",
                    index + 1,
                    path.display()
                )
            }
            _ => bail!(
                "{} is no gemmcrowd journal from line {} on: pass a .jsonl file from a journal folder",
                path.display(),
                index + 1
            ),
        }
    }
    run.map_or(Ok(()), each)
}

fn check_format(path: &Path, header: &[u8]) -> Result<()> {
    match serde_json::from_slice::<Value>(header).ok().and_then(|line| line["run"]["format"].as_u64()) {
        Some(format) if format > FORMAT.into() => {
            bail!("{} has journal format {format}, and this release reads {FORMAT}: upgrade gemmcrowd", path.display())
        }
        _ => Ok(()),
    }
}

impl Run {
    fn add(&mut self, line: Line) {
        self.unfinished = None;
        match line {
            Line::AboutToRun(config) => self.unfinished = Some(config),
            Line::Measurement(measurement) => self.measurements.push(measurement),
            Line::Drifted(ids) => {
                // They are the latest, so the search stops once all are found.
                let mut ids: HashSet<_> = ids.into_iter().collect();
                for measurement in self.measurements.iter_mut().rev() {
                    if ids.is_empty() {
                        break;
                    }
                    measurement.drifted |= ids.remove(&measurement.id);
                }
            }
            Line::End {} => self.has_ended = true,
            Line::Run(_) => {}
        }
    }
}

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{BufRead, BufReader, ErrorKind},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use gemmcrowd_core::{Config, Measurement, observation::Observation};
use serde_json::Value;
use uuid::Uuid;

use super::{EXTENSION, FORMAT, Header, Label, Line, file_ending, index};
use crate::terminal::note_once;

const HEADER_START: &[u8] = br#"{"run":"#;

pub(crate) struct Run {
    pub header: Header,
    pub measurements: Vec<Measurement>,
    pub observations: Vec<Observation>,
    /// What was about to run when the file ended.
    pub unfinished: Option<Config>,
    /// Nothing more will be added to it.
    pub has_ended: bool,
    /// When its file last changed.
    pub written_at: SystemTime,
}

/// Hands over the wanted runs one at a time, oldest first. `path` is a journal file, a folder of them, or a home.
pub(crate) fn read_runs(
    path: &Path,
    is_wanted: impl Fn(&Label) -> bool,
    mut each: impl FnMut(Run) -> Result<()>,
) -> Result<()> {
    let wanted = labelled_files(path)?.into_iter().filter(|(_, labels)| labels.iter().any(&is_wanted));
    wanted.into_iter().try_for_each(|(file, _)| read_file(&file, |header| is_wanted(&header.label()), &mut each))
}

pub(crate) fn header_of(path: &Path, run: Uuid) -> Result<Option<Header>> {
    let mut header = None;
    let keep = |run: Run| {
        header = Some(run.header);
        Ok(())
    };
    read_runs(path, |label| label.id == run, keep).map(|()| header)
}

/// Of every run, oldest first.
pub(crate) fn labels(path: &Path) -> Result<Vec<Label>> {
    Ok(labelled_files(path)?.into_iter().flat_map(|(_, labels)| labels).collect())
}

fn labelled_files(path: &Path) -> Result<Vec<(PathBuf, Vec<Label>)>> {
    let read = |file: &Path| {
        let mut labels = Vec::new();
        let note = |header: &Header| {
            labels.push(header.label());
            false
        };
        read_file(file, note, |_| Ok(())).map(|()| labels)
    };
    index::labels_of(&folder_of(path), files(path)?, read)
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(path.exists().then(|| path.to_owned()).into_iter().collect());
    }
    files_below(path, "", EXTENSION)
}

/// The files in a subfolder of a journal, by name. Version 0.2.0 kept those of format 2 apart, under `2/`.
pub(super) fn files_below(journal: &Path, subfolder: &str, extension: &str) -> Result<Vec<PathBuf>> {
    let folders = ["", "2"].map(|part| folder_of(journal).join(part).join(subfolder));
    let mut files = Vec::new();
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        files.extend(files_in(folder, extension)?);
    }
    files.sort_by_cached_key(|file| file.file_name().map(ToOwned::to_owned));
    Ok(files)
}

/// A home's journal, or the folder itself.
fn folder_of(path: &Path) -> PathBuf {
    Some(path.join("journal")).filter(|inner| inner.is_dir()).unwrap_or_else(|| path.to_owned())
}

fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot list {}", folder.display()))?;
    // A Mac leaves `._NAME` beside each file that it copies.
    let shown = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let paths = shown.map(|entry| entry.path());
    Ok(paths.filter(|file| file.extension().is_some_and(|end| end == extension)).collect())
}

/// What the lines since the last header belong to.
enum Section {
    Wanted(Box<Run>),
    /// An unwanted run, or lines of which the volunteer has been told that they are skipped.
    Skipped,
    /// Before the first header.
    Headless,
}

fn read_file(
    path: &Path,
    mut is_wanted: impl FnMut(&Header) -> bool,
    mut each: impl FnMut(Run) -> Result<()>,
) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = match File::open(path) {
        // Another client has dropped its empty run since the folder was listed.
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened.with_context(unreadable)?,
    };
    let written_at = file.metadata().and_then(|about| about.modified()).with_context(unreadable)?;
    let mut section = Section::Headless;
    let mut lines = (1..).zip(BufReader::new(file).split(b'\n')).peekable();
    while let Some((number, bytes)) = lines.next() {
        let bytes = bytes.with_context(unreadable)?;
        let text = without_debris(&bytes);
        let place = Place { path, number, is_last: lines.peek().is_none() };
        if text.starts_with(HEADER_START) {
            section.hand_to(&mut each)?;
            section = match place.header(text) {
                Some(header) if is_wanted(&header) => Section::Wanted(Box::new(Run::new(header, written_at))),
                Some(header) if holds_only(path, header.id) && number == 1 => return Ok(()),
                _ => Section::Skipped,
            };
        } else if !text.is_empty() && !place.add(text, &mut section) {
            std::mem::replace(&mut section, Section::Skipped).hand_to(&mut each)?;
        }
    }
    section.hand_to(&mut each)
}

impl Section {
    fn hand_to(self, each: impl FnOnce(Run) -> Result<()>) -> Result<()> {
        if let Self::Wanted(run) = self { each(*run) } else { Ok(()) }
    }
}

/// Drops an editor's byte-order mark and, where files were joined, the torn line in front of a header.
fn without_debris(line: &[u8]) -> &[u8] {
    let header_at = line.windows(HEADER_START.len()).position(|window| window == HEADER_START);
    let text = line[header_at.unwrap_or(0)..].trim_ascii();
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Where a line stands, for messages.
struct Place<'a> {
    path: &'a Path,
    number: usize,
    is_last: bool,
}

impl Place<'_> {
    /// A crash or a full disk tears the last line, and that is all that was lost.
    fn is_torn(&self, text: &[u8], error: &serde_json::Error) -> bool {
        self.is_last && (error.is_eof() || text.ends_with(b"\0"))
    }

    fn header(&self, text: &[u8]) -> Option<Header> {
        let format = serde_json::from_slice::<Value>(text).ok().and_then(|line| line["run"]["format"].as_u64());
        if let Some(format) = format.filter(|&format| format > FORMAT.into()) {
            self.skip_run(&format!("it has format {format}, and this release reads {FORMAT}: upgrade gemmcrowd"));
            return None;
        }
        match serde_json::from_slice(text) {
            Ok(Line::Run(header)) => return Some(*header),
            Err(error) if !self.is_torn(text, &error) => self.skip_run(&format!("its header is damaged ({error})")),
            _ => {}
        }
        None
    }

    /// False if the line shows that the section is over.
    fn add(&self, text: &[u8], section: &mut Section) -> bool {
        let (path, number) = (self.path.display(), self.number);
        match (section, serde_json::from_slice::<Line>(text)) {
            (Section::Skipped, _) => {}
            (_, Err(error)) if self.is_torn(text, &error) => {}
            (Section::Wanted(run), Ok(line)) if run.can_hold(&line) => run.add(line),
            (Section::Wanted(_), Err(error)) => note_once(format!("Skipping line {number} of {path}: {error}")),
            (Section::Wanted(_) | Section::Headless, _) => {
                self.skip_run("no gemmcrowd journal's header says which device it is from");
                return false;
            }
        }
        true
    }

    fn skip_run(&self, cause: &str) {
        note_once(format!("Skipping the run at line {} of {}: {cause}.", self.number, self.path.display()));
    }
}

fn holds_only(path: &Path, run: Uuid) -> bool {
    path.to_string_lossy().ends_with(&file_ending(run))
}

impl Run {
    fn new(header: Header, written_at: SystemTime) -> Self {
        Self {
            header,
            measurements: Vec::new(),
            observations: Vec::new(),
            unfinished: None,
            has_ended: false,
            written_at,
        }
    }

    /// Where a header is damaged past knowing, the lines after it must not go to the run before.
    fn can_hold(&self, line: &Line) -> bool {
        match line {
            Line::Measurement(measurement) => measurement.run == self.header.id,
            Line::Observation(observation) => observation.run == self.header.id,
            Line::AboutToRun(_) => !self.has_ended,
            _ => true,
        }
    }

    fn add(&mut self, line: Line) {
        self.unfinished = None;
        match line {
            Line::AboutToRun(config) => self.unfinished = Some(config),
            Line::Measurement(measurement) => self.measurements.push(measurement),
            Line::Observation(observation) => self.observations.push(observation),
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

//! Other tools' results: a file for each import, named by its content, in a folder of the journal.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gemmcrowd_core::import::Import;
use serde::{Deserialize, Serialize};

use super::{
    LATER_FOLDER, LATER_FORMAT, PLAIN_FORMAT,
    read::{files_in, folder_of},
};
use crate::{
    files::read_versioned,
    home::{Home, write_atomically},
    terminal::note_once,
};

const FOLDER: &str = "imports";

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    import: T,
}

fn format_of(import: &Import) -> u32 {
    if import.kinds().is_empty() { PLAIN_FORMAT } else { LATER_FORMAT }
}

/// The first release stops at an import that it cannot read, so new kinds lie where it does not look.
fn folder_for(journal: &Path, format: u32) -> PathBuf {
    if format == PLAIN_FORMAT { journal.join(FOLDER) } else { journal.join(LATER_FOLDER).join(FOLDER) }
}

fn path_of(home: &Home, import: &Import) -> PathBuf {
    folder_for(&home.journal(), format_of(import)).join(format!("{}.json", import.id()))
}

fn read(path: &Path) -> Result<Import> {
    read_versioned(path, LATER_FORMAT).map(|stored: Stored<Import>| stored.import)
}

/// A damaged copy is as good as none.
pub(crate) fn has_import(home: &Home, import: &Import) -> bool {
    read(&path_of(home, import)).is_ok()
}

pub(crate) fn keep_import(home: &Home, import: &Import) -> Result<()> {
    write_atomically(&path_of(home, import), &serde_json::to_vec(&Stored { format: format_of(import), import })?)
}

fn files(journal: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for format in [PLAIN_FORMAT, LATER_FORMAT] {
        let folder = folder_for(&folder_of(journal), format);
        if folder.is_dir() {
            files.extend(files_in(&folder, "json")?);
        }
    }
    Ok(files)
}

pub(crate) fn count_imports(journal: &Path) -> Result<usize> {
    Ok(files(journal)?.len())
}

/// Hands them over one at a time. `journal` is a journal folder or a home.
pub(crate) fn read_imports(journal: &Path, mut each: impl FnMut(Import) -> Result<()>) -> Result<()> {
    for path in files(journal)? {
        match read(&path) {
            Ok(import) => each(import)?,
            Err(error) => note_once(format!("Skipping {} ({error}): import its file again.", path.display())),
        }
    }
    Ok(())
}

//! Other tools' results: a file for each import, named by its content, in a folder of the journal.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gemmcrowd_core::import::Import;
use serde::{Deserialize, Serialize};

use super::read::{files_in, folder_of};
use crate::{
    files::read_versioned,
    home::{Home, write_atomically},
    terminal::note_once,
};

const FORMAT: u32 = 1;
const FOLDER: &str = "imports";

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    import: T,
}

fn path_of(home: &Home, import: &Import) -> PathBuf {
    home.journal().join(FOLDER).join(format!("{}.json", import.id()))
}

fn read(path: &Path) -> Result<Import> {
    read_versioned(path, FORMAT).map(|stored: Stored<Import>| stored.import)
}

/// A damaged copy is as good as none.
pub(crate) fn has_import(home: &Home, import: &Import) -> bool {
    read(&path_of(home, import)).is_ok()
}

pub(crate) fn keep_import(home: &Home, import: &Import) -> Result<()> {
    write_atomically(&path_of(home, import), &serde_json::to_vec(&Stored { format: FORMAT, import })?)
}

fn files(journal: &Path) -> Result<Vec<PathBuf>> {
    let folder = folder_of(journal).join(FOLDER);
    if folder.is_dir() { files_in(&folder, "json") } else { Ok(Vec::new()) }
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

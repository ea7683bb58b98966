//! Other tools' results: a file for each import, named by its content, in a folder of the journal.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gemmcrowd_core::import::Import;
use serde::{Deserialize, Serialize};

use super::{FORMAT, read::files_below};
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

fn file_name(import: &Import) -> String {
    format!("{}.json", import.id())
}

fn read(path: &Path) -> Result<Import> {
    read_versioned(path, FORMAT).map(|stored: Stored<Import>| stored.import)
}

/// A damaged copy is as good as none.
pub(crate) fn has_import(home: &Home, import: &Import) -> bool {
    let name = file_name(import);
    files(&home.journal()).is_ok_and(|all| all.iter().any(|path| path.ends_with(&name) && read(path).is_ok()))
}

pub(crate) fn keep_import(home: &Home, import: &Import) -> Result<()> {
    let path = home.journal().join(FOLDER).join(file_name(import));
    write_atomically(&path, &serde_json::to_vec(&Stored { format: FORMAT, import })?)
}

fn files(journal: &Path) -> Result<Vec<PathBuf>> {
    files_below(journal, FOLDER, "json")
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

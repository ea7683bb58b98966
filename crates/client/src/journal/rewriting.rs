//! Rewriting a file that follows the journal, in a home that other clients and other releases may share.

use std::{
    fs::{self, File},
    path::Path,
};

use gemmcrowd_core::format_of;

use crate::terminal::note;

/// Other clients wait until it is dropped.
pub(super) struct Rewriting {
    /// A file system without locks only risks an entry that another client writes at this very moment.
    _lock: Option<File>,
}

impl Rewriting {
    /// `None` if the file's format is past `newest`, as we would lose what we cannot read.
    pub(super) fn begin(path: &Path, newest: u32) -> Option<Self> {
        let lock = File::create(path.with_extension("lock")).ok().filter(|file| fs4::FileExt::lock(file).is_ok());
        let format = fs::read(path).ok().and_then(|bytes| format_of(&bytes).ok());
        if format.is_some_and(|format| format > newest) {
            note(format!("{} is from a newer release, so it stays as it is.", path.display()));
            return None;
        }
        Some(Self { _lock: lock })
    }
}

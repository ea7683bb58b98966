//! Rewriting a file that follows the journal, in a home that other clients and other releases may share.

use std::{
    fs::{self, File},
    path::Path,
};

use serde::Deserialize;

use crate::terminal::note;

/// Other clients wait until it is dropped.
pub(super) struct Turn {
    /// A file system without locks only risks an entry that another client writes at this very moment.
    _lock: Option<File>,
}

impl Turn {
    /// `None` if the file's format is past `newest`, as we would lose what we cannot read.
    pub(super) fn to_rewrite(path: &Path, newest: u32) -> Option<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let lock = File::create(path.with_extension("lock")).ok().filter(|file| fs4::FileExt::lock(file).is_ok());
        let version = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if version.is_some_and(|Version { format }| format > newest) {
            note(format!("{} is from a newer release, so it stays as it is.", path.display()));
            return None;
        }
        Some(Self { _lock: lock })
    }
}

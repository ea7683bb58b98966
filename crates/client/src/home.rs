//! The folder that holds this volunteer's state.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gemmcrowd_engine::{Cache, Tables, TunedTable, default_home};
use tempfile::NamedTempFile;
use uuid::Uuid;

pub(crate) struct Home(PathBuf);

impl Home {
    pub(crate) fn open() -> Result<Self> {
        default_home().map(Self).context("this user has no data folder: set GEMMCROWD_HOME to a folder for results")
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    /// The files that follow from the journal, and that the libraries read.
    pub(crate) fn tables(&self) -> [PathBuf; 3] {
        [TunedTable::FILE, TunedTable::OLD_FILE, Tables::LOCAL_FILE].map(|name| self.0.join(name))
    }

    pub(crate) fn selectors(&self) -> PathBuf {
        self.0.join(Tables::LOCAL_FILE)
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.0.join(Cache::FOLDER)
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    pub(crate) fn table(&self) -> PathBuf {
        self.0.join(TunedTable::FILE)
    }

    pub(crate) fn remembered_server(&self) -> PathBuf {
        self.0.join("server")
    }

    pub(crate) fn servers(&self) -> PathBuf {
        self.0.join("servers")
    }

    /// A secret that makes machine ids meaningless to anyone else.
    pub(crate) fn salt(&self) -> Result<String> {
        write_once(&self.0.join("salt"), &Uuid::new_v4().to_string())
    }
}

/// What the file holds, after `text` was put there if nothing was. Of several jobs, the first one's text stands.
pub(crate) fn write_once(path: &Path, text: &str) -> Result<String> {
    if !path.exists() {
        let kept = staged(path, text.as_bytes()).and_then(|file| Ok(file.persist_noclobber(path)?));
        if !path.exists() {
            kept.with_context(|| cannot_write(path))?;
        }
    }
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {} (free some space, or set GEMMCROWD_HOME to another folder)", path.display())
}

/// Replaces a file whole or not at all. Only its owner can read it.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    staged(path, bytes).and_then(|file| Ok(file.persist(path)?)).map(drop).with_context(|| cannot_write(path))
}

/// The same for a file that holds no secret, and that other users' programs may read.
pub(crate) fn write_for_all(path: &Path, bytes: &[u8]) -> Result<()> {
    let file = staged(path, bytes).with_context(|| cannot_write(path))?;
    open_to_all(file.as_file());
    file.persist(path).map(drop).with_context(|| cannot_write(path))
}

pub(crate) fn open_to_all(_file: &fs::File) {
    // Some file systems have no permissions.
    #[cfg(unix)]
    let _ = _file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
}

fn staged(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().expect("our files lie in a folder");
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// The text of a file that need not exist.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub(crate) fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot delete {}", path.display())),
    }
}

//! The crowd table at each level of evidence, as files that are ready to send, plain and compressed.

use std::{
    io::{self, BufWriter, Seek, Write},
    path::{Path, PathBuf},
    pin::pin,
};

use anyhow::Result;
use flate2::{Compression, write::GzEncoder};
use futures_util::TryStreamExt;
use gemmcrowd_core::Evidence;
use gemmcrowd_kernels::Table;
use tempfile::{NamedTempFile, TempDir};
use tokio::{sync::watch, task::spawn_blocking};

use crate::store::Store;

/// Well below what the libraries refuse. The models that fewest volunteers have surveyed are left out beyond it.
const MOST_BYTES: usize = Table::MOST_BYTES as usize / 2;
/// A library keeps each model's names in memory.
const MOST_MODELS: usize = 20_000;

pub(crate) struct TableFiles {
    folder: TempDir,
    /// The store's, when the files were written. `None` before that.
    version: watch::Sender<Option<String>>,
}

impl TableFiles {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self { folder: TempDir::with_prefix("gemmcrowd-tables-")?, version: watch::Sender::new(None) })
    }

    /// The compressed file lies beside it, with `.gz` added. Just after the server's start, this waits for them.
    pub(crate) async fn path(&self, evidence: Evidence) -> PathBuf {
        self.version.subscribe().wait_for(Option::is_some).await.expect("the sender is ours");
        self.path_of(evidence)
    }

    fn path_of(&self, evidence: Evidence) -> PathBuf {
        self.folder.path().join(format!("{evidence}.json"))
    }

    pub(super) async fn update(&self, store: &Store) -> Result<()> {
        let version = Some(store.table_version().await?);
        let paths = Evidence::ALL.iter().map(|evidence| self.path_of(*evidence));
        // Systems clear out old temporary files.
        if version != *self.version.borrow() || !paths.into_iter().all(|path| path.exists()) {
            std::fs::create_dir_all(&self.folder)?;
            for &evidence in Evidence::ALL.iter() {
                let (plain, path) = (self.write(store, evidence).await?, self.path_of(evidence));
                spawn_blocking(move || publish(plain, &path)).await??;
            }
            self.version.send_replace(version);
        }
        Ok(())
    }

    /// It goes a model at a time, so that memory stays level.
    async fn write(&self, store: &Store, evidence: Evidence) -> Result<NamedTempFile> {
        let mut file = BufWriter::new(NamedTempFile::new_in(&self.folder)?);
        write!(file, r#"{{"format":{},"models":["#, Table::FORMAT)?;
        let (mut models, mut count, mut bytes) = (pin!(store.table_models(evidence)), 0, 0);
        while let Some(model) = models.try_next().await? {
            let json = serde_json::to_string(&model)?;
            (count, bytes) = (count + 1, bytes + json.len());
            if count > MOST_MODELS || bytes > MOST_BYTES {
                break;
            }
            write!(file, "{}\n{json}", if count > 1 { "," } else { "" })?;
        }
        file.write_all(b"\n]}\n")?;
        Ok(file.into_inner().map_err(io::IntoInnerError::into_error)?)
    }
}

/// Renaming leaves whoever is reading the earlier file with all of it.
fn publish(mut plain: NamedTempFile, path: &Path) -> io::Result<()> {
    let folder = path.parent().expect("it lies in the folder");
    let mut compressed = GzEncoder::new(NamedTempFile::new_in(folder)?, Compression::new(3));
    plain.rewind()?;
    io::copy(&mut plain, &mut compressed)?;
    compressed.finish()?.persist(path.with_extension("json.gz"))?;
    plain.persist(path)?;
    Ok(())
}

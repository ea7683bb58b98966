//! The labels of each file's runs, so that a command opens only the files that it needs. Losing it only costs time.

use std::{
    collections::HashMap,
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;
use gemmcrowd_engine::Cache;
use serde::{Deserialize, Serialize};

use super::Label;
use crate::home::{Home, write_atomically};

const FILE: &str = "journal-index-1";
/// Reading so few headers takes less time than writing the index.
const FEW_FILES: usize = 64;

#[derive(Serialize, Deserialize)]
struct Indexed {
    stamp: (u64, SystemTime),
    labels: Vec<Label>,
}

/// For each file its labels, which `read` finds in a file that is new or has changed.
pub(super) fn labels_of(
    journal: &Path,
    files: Vec<PathBuf>,
    read: impl Fn(&Path) -> Result<Vec<Label>>,
) -> Result<Vec<(PathBuf, Vec<Label>)>> {
    // Another machine's journal is not ours to write in.
    let place = Home::open()
        .ok()
        .filter(|home| home.journal() == journal)
        .map(|home| home.folder().join(Cache::FOLDER).join(FILE));
    let stored = place.as_ref().and_then(|place| serde_json::from_slice(&fs::read(place).ok()?).ok());
    let mut index: HashMap<String, Indexed> = stored.unwrap_or_default();
    let name_of = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();

    let (mut current, mut opened) = (Vec::new(), 0);
    for file in files {
        // Another client may have dropped its empty run since the folder was listed.
        let Some(stamp) = fs::metadata(&file).ok().and_then(stamp_of) else { continue };
        // A file without a sound header is read each time, so that the volunteer is told each time.
        let labels =
            match index.remove(&name_of(&file)).filter(|known| known.stamp == stamp && !known.labels.is_empty()) {
                Some(known) => known.labels,
                None => read(&file).inspect(|_| opened += 1)?,
            };
        current.push((file, Indexed { stamp, labels }));
    }
    if let Some(place) = place.filter(|_| opened > FEW_FILES) {
        let index: HashMap<_, _> = current.iter().map(|(file, indexed)| (name_of(file), indexed)).collect();
        let _ = write_atomically(&place, &serde_json::to_vec(&index)?);
    }
    Ok(current.into_iter().map(|(file, indexed)| (file, indexed.labels)).collect())
}

fn stamp_of(about: Metadata) -> Option<(u64, SystemTime)> {
    Some((about.len(), about.modified().ok()?))
}

//! A crowd table on disk. It holds hundreds of models, so only its index is kept, and a device's selectors are read
//! when that device is used.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
    sync::Mutex,
};

use gemmcrowd_core::{DeviceRecord, Invalid, Probed};
use gemmcrowd_kernels::{Table, is_plausible, selector::Selector};

use crate::{Error, lock, verbose, warn};

#[derive(Default)]
pub struct CrowdTable {
    index: Table<Range<usize>>,
    /// It stays open, so that a newer table can take its name.
    file: Option<Mutex<File>>,
}

impl CrowdTable {
    pub fn read(path: &Path) -> Result<Self, Error> {
        read_table(path, Table::index).map(|(index, file)| Self { index, file: Some(Mutex::new(file)) })
    }

    /// Another volunteer's probe is a claim, like any other part of the table.
    pub(crate) fn probe_of(&self, device: &DeviceRecord) -> Option<Probed> {
        self.index.probe_of(device).filter(|probed| is_plausible(device, probed))
    }

    pub(crate) fn selectors_of(&self, device: &DeviceRecord) -> impl Iterator<Item = Selector> {
        self.index.entries_of(device).filter_map(|range| {
            let unreadable = |error: &io::Error| warn(&format!("going on without a selector of the table: {error}"));
            self.selector_at(range).inspect_err(unreadable).ok()
        })
    }

    fn selector_at(&self, range: &Range<usize>) -> io::Result<Selector> {
        let mut file = lock(self.file.as_ref().expect("an index with entries was read from a file"));
        let mut bytes = vec![0; range.len()];
        file.seek(SeekFrom::Start(range.start as u64))?;
        file.read_exact(&mut bytes)?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

pub(crate) fn read_table<S>(
    path: &Path,
    parse: fn(&[u8]) -> Result<Table<S>, Invalid>,
) -> Result<(Table<S>, File), Error> {
    let unreadable = |cause: &dyn std::fmt::Display| Error::Table(format!("cannot read {}: {cause}", path.display()));
    let (file, mut bytes) = (File::open(path).map_err(|error| unreadable(&error))?, Vec::new());
    (&file).take(Table::MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
    if bytes.len() as u64 > Table::MOST_BYTES {
        return Err(unreadable(&format!("it is larger than {} MiB", Table::MOST_BYTES >> 20)));
    }
    let table = parse(&bytes).map_err(|cause| unreadable(&cause))?;
    verbose(|| format!("read the table {} (models: {})", path.display(), table.models.len()));
    Ok((table, file))
}

//! A zip of results. Nothing of it is written to disk.

use std::io::{Cursor, Read};

use gemmcrowd_core::{Invalid, invalid, limits};
use zip::ZipArchive;

use super::{Given, OnReading, Reading, file};
use crate::content::{unpack, unpacked};

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(super) fn is_zip(bytes: &[u8]) -> bool {
    matches!(bytes, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

pub(super) fn read(name: &str, bytes: &[u8], given: &Given, on_reading: OnReading) {
    let mut archive = match open(bytes, limits::IMPORT_BYTES) {
        Ok(archive) => archive,
        Err(error) => return on_reading(name, error.into()),
    };
    let mut entries: Vec<_> = archive.file_names().map(str::to_owned).zip(0..).collect();
    entries.retain(|(entry, _)| !entry.ends_with(['/', '\\']));
    entries.sort();
    if entries.is_empty() {
        on_reading(name, Reading::Skipped("it holds no files".into()));
    }
    for (entry, index) in entries {
        let content = archive.by_index(index).map_err(|error| invalid!("it cannot be unpacked: {error}"));
        let reading = match content.and_then(|content| unpack(content, limits::IMPORT_BYTES)) {
            Ok(bytes) if is_zip(&bytes) => Reading::Refused("it is a zip within a zip: unpack the outer one".into()),
            Ok(bytes) => file::read(&entry, &bytes, given),
            Err(error) => error.into(),
        };
        on_reading(&format!("{name}/{entry}"), reading);
    }
}

/// Unpacks everything once and keeps nothing, as the sizes that a zip declares can lie.
fn open(bytes: &[u8], limit: u64) -> Result<Archive<'_>, Invalid> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| invalid!("the zip is damaged: {error}"))?;
    if archive.len() > limits::IMPORT_ENTRIES {
        return Err(invalid!("the zip has more than {} entries", limits::IMPORT_ENTRIES));
    }
    let mut left = limit;
    for index in 0..archive.len() {
        // An entry that cannot be opened is refused alone, in its turn.
        let Ok(entry) = archive.by_index(index) else { continue };
        // Entries can share their packed bytes, so those count too.
        let packed_size = entry.compressed_size().min(bytes.len() as u64);
        let cost = packed_size.max(unpacked_size(entry, left + 1));
        left = left.checked_sub(cost).ok_or_else(|| invalid!("the zip is larger than {} MiB unpacked", limit >> 20))?;
    }
    Ok(archive)
}

/// The larger of an entry's sizes with and without its own gzip, as far as it can be read and up to `most`.
fn unpacked_size(entry: impl Read, most: u64) -> u64 {
    let mut entry = entry.take(most);
    let gunzipped = unpacked(&mut entry).map_or(0, |content| {
        let mut content = content.take(most);
        std::io::copy(&mut content, &mut std::io::sink()).unwrap_or(most - content.limit())
    });
    gunzipped.max(most - entry.limit())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{gzip, zip};

    const LIMIT: u64 = 1 << 20;

    #[test]
    fn the_limit_holds_for_all_entries_together_and_for_gzip_within() {
        let half = vec![b' '; LIMIT as usize / 2];
        assert!(open(&zip(&[("a", &half), ("b", &half)]), LIMIT).is_ok());
        let error = open(&zip(&[("a", &half), ("b.gz", &gzip(&half)), ("c", b" ")]), LIMIT).unwrap_err();
        assert_eq!(error.0, "the zip is larger than 1 MiB unpacked");
    }

    #[test]
    fn a_declared_size_is_not_believed() {
        let size = 2 * LIMIT as u32;
        let mut bytes = zip(&[("a", &vec![b' '; size as usize])]);
        let fields: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&size.to_le_bytes())).collect();
        assert_eq!(fields.len(), 2);
        for at in fields {
            bytes[at..at + 4].copy_from_slice(&10_u32.to_le_bytes());
        }
        assert!(open(&bytes, LIMIT).unwrap_err().0.contains("larger than"));
    }

    #[test]
    fn too_many_entries_are_refused() {
        let names: Vec<_> = (0..=limits::IMPORT_ENTRIES).map(|index| format!("{index}/")).collect();
        let entries: Vec<_> = names.iter().map(|name| (name.as_str(), &[][..])).collect();
        assert_eq!(open(&zip(&entries), LIMIT).unwrap_err().0, "the zip has more than 10000 entries");
    }
}

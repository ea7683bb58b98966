//! The cache on disk: program binaries and the results of trials, by device and driver. Losing any of it only costs time.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use gemmcrowd_core::DeviceRecord;
use gemmcrowd_kernels::Program;
use sha2::{Digest, Sha256};

/// Beyond this size, the older half of the files is deleted.
const MOST_BYTES: u64 = 512 << 20;
const CHECKSUM_BYTES: usize = 32;
/// A file's name is so many bytes of its key's hash, in hexadecimal.
const NAME_BYTES: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct Cache {
    /// `None` keeps nothing.
    folder: Option<PathBuf>,
    device: Vec<u8>,
}

impl Cache {
    pub const FOLDER: &str = "cache";

    /// The cache in the client's home.
    pub fn new(home: Option<&Path>, device: &DeviceRecord) -> Self {
        Self::in_folder(home.map(|home| home.join(Self::FOLDER)).as_deref(), device)
    }

    pub(crate) fn in_folder(folder: Option<&Path>, device: &DeviceRecord) -> Self {
        let DeviceRecord { name, architecture, platform, driver, opencl_version, .. } = device;
        let device =
            serde_json::to_vec(&(name, architecture, platform, driver, opencl_version)).expect("these are text");
        Self { folder: folder.map(Path::to_owned), device }
    }

    pub fn key_of(program: &Program) -> [&str; 3] {
        [program.build.as_str(), &program.options, &program.source]
    }

    pub fn keeps_anything(&self) -> bool {
        self.folder.is_some()
    }

    /// Whether the key has a file, which may still be damaged.
    pub fn has(&self, key: &[&str]) -> bool {
        self.path(key).is_some_and(|path| path.exists())
    }

    fn path(&self, key: &[&str]) -> Option<PathBuf> {
        let mut digest = Sha256::new_with_prefix(&self.device);
        key.iter().for_each(|part| digest.update([part.as_bytes(), &[0]].concat()));
        Some(self.folder.as_ref()?.join(hex::encode(&digest.finalize()[..NAME_BYTES])))
    }

    /// A driver may crash on a damaged program, so a file that is not whole counts as missing.
    pub fn read(&self, key: &[&str]) -> Option<Vec<u8>> {
        let bytes = fs::read(self.path(key)?).ok()?;
        let (checksum, content) = bytes.split_at_checked(CHECKSUM_BYTES)?;
        (Sha256::digest(content)[..] == *checksum).then(|| content.to_vec())
    }

    pub fn write(&self, key: &[&str], content: &[u8]) {
        if let (Some(folder), Some(path)) = (&self.folder, self.path(key)) {
            // A home that is full or cannot be written is no reason to fail.
            let _ = replace(folder, &path, content);
        }
    }
}

fn replace(folder: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let checksum = Sha256::digest(content);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&[&checksum[..], content].concat())?;
    file.persist(path)?;
    // Listing the folder takes longer than a write, so one write in 64 does it.
    if checksum[0] < 4 { trim(folder, MOST_BYTES) } else { Ok(()) }
}

fn trim(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let mut files = Vec::new();
    // A program may name a folder that also holds files of its own.
    let is_ours =
        |entry: &fs::DirEntry| hex::decode(entry.file_name().as_encoded_bytes()).is_ok_and(|it| it.len() == NAME_BYTES);
    for entry in fs::read_dir(folder)?.flatten().filter(is_ours) {
        let about = entry.metadata()?;
        files.push((about.modified()?, about.len(), entry.path()));
    }
    if files.iter().map(|(_, bytes, _)| bytes).sum::<u64>() > most_bytes {
        files.sort();
        files[..files.len() / 2].iter().try_for_each(|(.., path)| fs::remove_file(path))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_of_the_same_driver_is_read_and_only_our_files_are_trimmed() {
        let home = tempfile::tempdir().unwrap();
        let under =
            |driver: &str| Cache::new(Some(home.path()), &DeviceRecord { driver: driver.into(), ..Default::default() });
        under("1").write(&["key"], b"binary");
        assert_eq!([under("1").read(&["key"]), under("2").read(&["key"])], [Some(b"binary".to_vec()), None]);

        let path = under("1").path(&["key"]).unwrap();
        fs::write(&path, &fs::read(&path).unwrap()[..CHECKSUM_BYTES + 3]).unwrap();
        assert_eq!(under("1").read(&["key"]), None);

        under("2").write(&["key"], b"binary");
        let theirs = fs::File::create(path.with_file_name("weights")).unwrap();
        theirs.set_modified(std::time::UNIX_EPOCH).unwrap();
        trim(path.parent().unwrap(), 1).unwrap();
        assert!(path.with_file_name("weights").exists());
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 2);
    }
}

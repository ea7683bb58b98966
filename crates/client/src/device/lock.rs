//! Keeping a device to ourselves while we time it. The lock lies on this computer, as a home may be shared over a network.

use std::{
    env,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process,
    sync::mpsc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result};
use fs4::{FileExt, TryLockError};
use serde::{Deserialize, Serialize};

use super::Device;
use crate::{
    home::open_to_all,
    interrupt::Stop,
    terminal::{duration, note, progress},
};

#[derive(Debug, thiserror::Error)]
#[error("another gemmcrowd kept {0} until the time was up: try again when it is done")]
pub(crate) struct StayedBusy(String);

/// Other clients wait until it is dropped.
pub(crate) struct Lock {
    _file: File,
    /// Tells them who holds it. Windows lets nobody read a locked file, and the lock's own may be another user's.
    label: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Holder {
    process: u32,
    user: Option<String>,
    /// The end of its whole run.
    until: Option<SystemTime>,
}

impl Holder {
    fn describe(label: &Path) -> Option<String> {
        const MOST_BYTES: u64 = 256;
        let Self { process, user, until } = serde_json::from_reader(File::open(label).ok()?.take(MOST_BYTES)).ok()?;
        let user = user.map_or(String::new(), |user| format!(" of {user}"));
        let left = until.and_then(|until| until.duration_since(SystemTime::now()).ok());
        let left = left.map_or(String::new(), |left| format!(", with {} to go", duration(left)));
        Some(format!(" (process {process}{user}{left})"))
    }
}

impl Device {
    /// Waits until no other client times this device, but not beyond the end of this run.
    pub(crate) fn lock(&self) -> Result<Lock> {
        // Schedulers and macOS give each job or user a temporary folder of their own, so the common one comes first.
        let common = Some(Path::new("/tmp")).filter(|folder| cfg!(unix) && tempfile::tempfile_in(folder).is_ok());
        let path = common.map_or_else(env::temp_dir, Path::to_owned).join(format!("gemmcrowd-{}.lock", self.lock_name));
        // Another user's file can be locked through a handle for reading, which a strict umask would deny them.
        let file = File::create_new(&path).inspect(open_to_all).or_else(|_| File::open(&path));
        let file = file.with_context(|| format!("cannot open {} (set TMPDIR to a writable folder)", path.display()))?;
        let label = path.with_extension("holder");
        // The standard library's own locks are missing on Android.
        let file = match FileExt::try_lock(&file) {
            Err(TryLockError::WouldBlock) => self.wait_for(file, &label)?,
            _ => file,
        };

        let user = ["USER", "USERNAME"].into_iter().find_map(|name| env::var(name).ok());
        let holder =
            Holder { process: process::id(), user, until: self.time_left().map(|left| SystemTime::now() + left) };
        // It is only a courtesy, and is never written through a link that someone else has put there.
        let _ = fs::remove_file(&label);
        let _ = File::create_new(&label).inspect(open_to_all).map(|file| serde_json::to_writer(file, &holder));
        Ok(Lock { _file: file, label })
    }

    fn time_left(&self) -> Option<Duration> {
        self.run_ends.map(|end| end.saturating_duration_since(Instant::now()))
    }

    fn wait_for(&self, file: File, label: &Path) -> Result<File> {
        let holder = Holder::describe(label).unwrap_or_default();
        note(format!("Waiting for another gemmcrowd that is timing {}{holder}.", self.title()));
        let (began, activity) = (Instant::now(), progress::activity("waiting for the device"));
        // A wait in the system's own queue gets its turn between the other's problems, which polling would miss.
        let (sender, locked) = mpsc::channel();
        thread::spawn(move || sender.send(FileExt::lock(&file).map(|()| file)));
        let file = Stop::default().receive(&locked, self.time_left().unwrap_or(Duration::MAX))?;
        let file = file.map_err(|_| StayedBusy(self.title()))??;
        note(format!("Going on after {}.", duration(began.elapsed())));
        progress::activity(activity);
        Ok(file)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.label);
    }
}

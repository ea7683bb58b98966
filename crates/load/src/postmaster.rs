//! The processes of the Postgres that a server started.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use nix::{
    sys::{
        signal::{Signal, kill},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};

pub(crate) struct Postmaster {
    pid: Pid,
    pub port: u16,
    pub sockets: PathBuf,
}

/// Makes Postgres our child once it detaches. Otherwise a killed one could linger as a zombie, which blocks its restart.
pub(crate) fn adopt_orphans() -> Result<()> {
    std::cfg_select! {
        target_os = "linux" => { Ok(nix::sys::prctl::set_child_subreaper(true)?) }
        _ => { anyhow::bail!("this tool needs Linux") }
    }
}

impl Postmaster {
    pub(crate) fn find(data_dir: &Path) -> Result<Self> {
        let text = fs::read_to_string(data_dir.join("postgres/postmaster.pid")).context("Postgres is not running")?;
        let line = |index| text.lines().nth(index).context("postmaster.pid is incomplete");
        let pid = Pid::from_raw(line(0)?.parse()?);
        // The file outlives a kill, and its id may then be a stranger's.
        let is_our_child = waitpid(pid, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive);
        ensure!(is_our_child, "Postgres is not running");
        Ok(Self { pid, port: line(3)?.parse()?, sockets: line(4)?.into() })
    }

    /// `kill -9` for the postmaster and every backend.
    pub(crate) fn kill(self) -> Result<()> {
        // Stopped, it can neither start another backend nor react to the death of one.
        kill(self.pid, Signal::SIGSTOP)?;
        waitpid(self.pid, Some(WaitPidFlag::WUNTRACED))?;
        let family: Vec<_> = [self.pid].into_iter().chain(self.children()).collect();
        family.iter().rev().try_for_each(|&pid| kill(pid, Signal::SIGKILL))?;
        // The postmaster first: its children are ours only after its death.
        Ok(family.iter().try_for_each(|&pid| waitpid(pid, None).map(drop))?)
    }

    /// Ends it without a checkpoint but, unlike a kill, lets it free its shared memory.
    pub(crate) fn quit(self) -> Result<()> {
        kill(self.pid, Signal::SIGQUIT)?;
        Ok(waitpid(self.pid, None).map(drop)?)
    }

    fn children(&self) -> impl Iterator<Item = Pid> {
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw);
        pids.filter(|&pid| status_number(pid, "PPid:") == Some(self.pid.as_raw() as u64))
    }
}

/// The number after `key` in a process's status.
pub(crate) fn status_number(pid: Pid, key: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

//! Runs the binary in a home of its own.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use gemmcrowd_core::{Measurement, Purpose};
use gemmcrowd_testbed::with_scripted_clock;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Volunteer(TempDir);

#[derive(Debug)]
pub(crate) struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Volunteer {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Commands run in this folder, so they name files by their names alone.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let takes_none = ["export --format table", "upload", "clean", "forget", "status"]
            .iter()
            .any(|command| line.starts_with(command));
        let is_settled = takes_none || line.contains("--device") || line.contains("--for ");
        self.exact_command(&if is_settled { line.to_owned() } else { format!("{line} --device cpu") })
    }

    pub(crate) fn exact_command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gemmcrowd"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.env("GEMMCROWD_HOME", self.path("home")).env_remove("GEMMCROWD_SERVER").env_remove("GEMMCROWD_TOKEN");
        // Each has its own temporary folder, as a scheduler's jobs do. The device's lock must hold all the same.
        command.env("TMPDIR", self.0.path()).env("NO_PROXY", "127.0.0.1");
        // On a busy machine a final may drift, and then it ranks nothing.
        if cfg!(target_os = "linux") && ["tune", "contribute", "reproduce"].iter().any(|name| line.starts_with(name)) {
            with_scripted_clock(&mut command, "steady");
        }
        // Only launches move that clock, so it cannot time a library that runs on the host.
        command.args(line.starts_with("contribute").then_some("--only-tune"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Oldest first.
    pub(crate) fn journal_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("home/journal")).into_iter().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
        files.sort();
        files
    }

    /// The bodies of the journal's whole lines of one kind.
    pub(crate) fn lines(&self, kind: &str) -> Vec<Value> {
        let texts: Vec<_> = self.journal_files().iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        let body = |line| serde_json::from_str::<Value>(line).ok()?.get(kind).cloned();
        texts.iter().flat_map(|text| text.lines()).filter_map(body).collect()
    }

    pub(crate) fn measurements(&self) -> Vec<Measurement> {
        self.lines("measurement").into_iter().map(|body| serde_json::from_value(body).unwrap()).collect()
    }

    /// What the searches tried, without controls and finals.
    pub(crate) fn candidates(&self) -> Vec<Measurement> {
        let mut measurements = self.measurements();
        measurements.retain(|measurement| ![Purpose::Control, Purpose::Final].contains(&measurement.purpose));
        measurements
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.succeeds().stdout).unwrap()
    }

    /// Ends with one line of error that holds all the `phrases`.
    #[track_caller]
    pub(crate) fn fails(self, status: i32, phrases: &[&str]) {
        let last = self.stderr.lines().last().unwrap_or_default();
        assert_eq!(self.status, Some(status), "{self:#?}");
        assert!(last.starts_with("error: ") && phrases.iter().all(|phrase| last.contains(phrase)), "{self:#?}");
    }
}

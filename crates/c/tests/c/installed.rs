//! The libraries that Cargo has just built, installed as a release has them.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use gemmcrowd_core::{Config, Problem, Stack};
use gemmcrowd_engine::{TunedEntry, TunedTable, cl::Platform, describe};
use gemmcrowd_testbed::{Runtime, run};
use serde_json::json;
use tempfile::TempDir;

pub(crate) static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c-library");
    let test = env::current_exe().unwrap();
    run(Command::new(in_crate("../../scripts/install-libraries")).arg(&prefix).arg(test.parent().unwrap()));
    prefix
});

pub(crate) fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub(crate) fn pkg_config(options: &[&str]) -> String {
    run(Command::new("pkg-config").args(options).arg("gemmcrowd").env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig")))
}

/// A folder for one test's programs, with a home of its own.
pub(crate) struct Workshop(pub TempDir);

impl Workshop {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Builds a source file of this crate against the shared library, with the flags that pkg-config gives.
    pub(crate) fn build(&self, source: &str) -> PathBuf {
        let (compiler, standard) = if source.ends_with(".c") { ("cc", "-std=c99") } else { ("c++", "-std=c++11") };
        let program = self.path("program");
        run(Command::new(compiler)
            .args([standard, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread", "-o"])
            .args([&program, &in_crate(source)])
            .args(pkg_config(&["--cflags", "--libs"]).split_whitespace())
            .args(["-ldl", "-lm", &format!("-Wl,-rpath,{}", PREFIX.join("lib").display())]));
        program
    }

    /// Makes a kernel that copies A and B the winner for square products in single precision, of about 160 and 1024.
    pub(crate) fn with_copying_winner(self) -> Self {
        let platforms = Platform::all().unwrap().into_iter();
        let mut devices = platforms.flat_map(|platform| platform.devices().unwrap()).map(|it| describe(it).unwrap());
        let pocl = devices.find(|device| device.stack() == Stack::Pocl).expect("these tests need PoCL");
        let parameters = json!({
            "vector": 4, "vectors": 2, "item_n": 4, "unroll": 1, "block_m": 64, "block_n": 64, "block_k": 64
        });
        let config =
            Config { family: "packed".into(), revision: 1, parameters: serde_json::from_value(parameters).unwrap() };
        let winner = |side| TunedEntry::new(&pocl, Problem::COMMON.with_size([side; 3]), config.clone(), 1.0);
        let table = serde_json::to_vec(&TunedTable::new(vec![winner(160), winner(1024)])).unwrap();
        fs::create_dir(self.path("home")).unwrap();
        fs::write(self.path("home").join(TunedTable::FILE), table).unwrap();
        self
    }

    /// It finds no library through Cargo's search path.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        Runtime::Pocl.select(&mut command).current_dir(&self.0).env("GEMMCROWD_HOME", self.path("home"));
        command.env_remove("LD_LIBRARY_PATH").env_remove("GEMMCROWD_TABLE").env_remove("GEMMCROWD_LOG_CALLS");
        command
    }
}

//! Choosing one real runtime.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use crate::tools;

const CHILD: &str = "GEMMCROWD_TEST_CHILD";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runtime {
    Pocl,
    /// Intel's, for CPUs.
    Intel,
    /// Mesa's, on its software device.
    Rusticl,
    /// An interpreter that reports races, divergent barriers, and accesses that are misaligned or out of bounds.
    Oclgrind,
}

impl Runtime {
    /// Makes it the only platform that the command sees.
    pub fn select(self, command: &mut Command) -> &mut Command {
        // The loader takes a library's path here, as well as a folder of `.icd` files.
        command.env("OCL_ICD_VENDORS", self.library()).env_remove("OCL_ICD_FILENAMES");
        match self {
            Self::Pocl | Self::Intel => command,
            Self::Rusticl => command.env("RUSTICL_ENABLE", "llvmpipe"),
            Self::Oclgrind => command
                .envs(["OCLGRIND_DATA_RACES", "OCLGRIND_UNIFORM_WRITES"].map(|name| (name, "1")))
                .env("OCLGRIND_MAX_ERRORS", "5")
                // Oclgrind 21.10 cannot run the hint that LLVM leaves where it inlines a `restrict` parameter, nor the
                // 128-bit integers that its usual level of optimisation makes of some vectors.
                .env("OCLGRIND_BUILD_OPTIONS", "-Drestrict= -O1")
                .env_remove("OCLGRIND_LOG"),
        }
    }

    pub fn library(self) -> PathBuf {
        /// Debian's place, then Fedora's, then those of builds from source.
        const OCLGRIND_FOLDERS: [&str; 4] = ["/usr/lib/oclgrind", "/usr/lib64", "/usr/lib", "/usr/local/lib"];
        match self {
            Self::Pocl => "libpocl.so.2".into(),
            Self::Rusticl => "libRusticlOpenCL.so.1".into(),
            Self::Intel => tools().join("lib/libintelocl.so"),
            Self::Oclgrind => {
                let libraries = OCLGRIND_FOLDERS.map(|folder| Path::new(folder).join("liboclgrind-rt-icd.so"));
                libraries.into_iter().find(|library| library.exists()).expect("this test needs Oclgrind")
            }
        }
    }

    /// Does `work` on this runtime alone, and fails if that does, or if Oclgrind reports anything.
    pub fn run(self, work: impl FnOnce()) {
        let said = in_child(|command| _ = self.select(command), work).unwrap_or_default();
        // Its compiler also counts its warnings there, such as for a loop that it cannot unroll.
        let has_reported = self == Self::Oclgrind && said.lines().any(|line| !line.ends_with(" generated."));
        assert!(!has_reported, "{said}");
    }
}

/// Runs the calling test again in a child, as the environment belongs to a whole process and the loader reads it once.
/// There it does `work` and returns `None`. Here it returns the child's standard error.
pub fn in_child(set_up: impl FnOnce(&mut Command), work: impl FnOnce()) -> Option<String> {
    if env::var_os(CHILD).is_some() {
        work();
        return None;
    }
    let mut command = Command::new(env::current_exe().expect("a test has a path"));
    command.args(["--exact", thread::current().name().expect("a test's thread has its name")]);
    set_up(command.env(CHILD, "1").env_remove("RUST_TEST_NOCAPTURE"));
    let child = command.output().expect("a test can start itself");
    let [results, reports] = [child.stdout, child.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(child.status.success() && results.contains("1 passed"), "{}\n{results}{reports}", child.status);
    Some(reports)
}

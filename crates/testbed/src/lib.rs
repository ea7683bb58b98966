//! What tests share: OpenCL runtimes, layers over them that play other drivers, and seeded mutations for fuzzing.

mod layers;
mod mutations;
mod runtimes;
pub mod surveys;

use std::{
    env, fs,
    path::PathBuf,
    process::Command,
    thread,
    time::{Duration, Instant},
};

pub use layers::{with_fault, with_scripted_clock};
pub use mutations::fuzz;
pub use runtimes::{Runtime, in_child};

/// Where `scripts/test` has put what it takes from PyPI.
pub fn tools() -> PathBuf {
    env::var_os("GEMMCROWD_TEST_TOOLS").expect("this test needs the tools that scripts/test installs").into()
}

/// NVIDIA's assembler, which its wheel leaves among Python's packages.
pub fn ptxas() -> PathBuf {
    let folders = fs::read_dir(tools().join("lib")).expect("the tools are installed").flatten();
    let mut places = folders.map(|python| python.path().join("site-packages/nvidia/cuda_nvcc/bin/ptxas"));
    places.find(|place| place.exists()).expect("this test needs the ptxas that scripts/test installs")
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout
}

/// Waits for something that another process is bound to do, and that then stays so.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    /// Only so that a broken program cannot hang the suite.
    const PATIENCE: Duration = Duration::from_secs(180);
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

//! OpenCL layers, which stand between a program and its driver. A client under one waits for no other client.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::run;

static FAULTY_DRIVER: LazyLock<PathBuf> = LazyLock::new(|| compile("faulty_driver"));
static SCRIPTED_CLOCK: LazyLock<PathBuf> = LazyLock::new(|| compile("scripted_clock"));
static OWN_LOCK: LazyLock<PathBuf> = LazyLock::new(|| compile("own_lock"));

fn compile(name: &str) -> PathBuf {
    let library = env::current_exe().expect("a test has a path").with_file_name(format!("{name}.so"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("layers/{name}.c"));
    // Another test's process may be loading the earlier one.
    let staged = library.with_extension(std::process::id().to_string());
    run(Command::new("cc").args(["-shared", "-fPIC", "-Wall", "-Werror"]).arg(source).arg("-o").arg(&staged));
    fs::rename(staged, &library).expect("the build folder can be written");
    library
}

/// `layers/faulty_driver.c` lists the faults.
pub fn with_fault<'a>(command: &'a mut Command, fault: &str) -> &'a mut Command {
    command.env("OPENCL_LAYERS", &*FAULTY_DRIVER).env("FAULT", fault).env("LD_PRELOAD", &*OWN_LOCK)
}

/// `layers/scripted_clock.c` lists the scripts.
pub fn with_scripted_clock<'a>(command: &'a mut Command, script: &str) -> &'a mut Command {
    let preloaded = env::join_paths([&*SCRIPTED_CLOCK, &*OWN_LOCK]).expect("the build folder's name has no colon");
    command.env("OPENCL_LAYERS", &*SCRIPTED_CLOCK).env("LD_PRELOAD", preloaded).env("SCRIPT", script)
}

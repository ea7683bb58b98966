//! Programs that were written for CLBlast, on PoCL. `scripts/clblast-conformance` adds CLBlast's own, which are slow.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use gemmcrowd_testbed::{Runtime, run};

#[derive(Clone, Copy)]
enum Way {
    Preloaded,
    /// The linker then drops the real CLBlast, if the program calls nothing else of it.
    LinkedFirst,
}

fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libgemmcrowd_clblast.so")
}

/// Builds and runs a program that checks its own results. Returns the log of the problems that our library served.
fn served_in(source: &str, way: Way) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (program, log) = (folder.path().join("program"), folder.path().join("calls.tsv"));
    let (compiler, standard) = if source.ends_with(".c") { ("cc", "-std=c99") } else { ("c++", "-std=c++20") };
    let mut build = Command::new(compiler);
    build.args([standard, "-Wall", "-Werror", "-Wno-ignored-attributes", "-o"]).arg(&program);
    build.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(source));
    let mut command = Command::new(&program);
    match way {
        Way::Preloaded => _ = command.env("LD_PRELOAD", library()),
        Way::LinkedFirst => {
            build.arg("-Wl,--as-needed").arg(library());
            command.env("LD_LIBRARY_PATH", library().parent().unwrap());
        }
    }
    run(build.args(["-lclblast", "-lOpenCL"]));
    command.env("GEMMCROWD_HOME", folder.path()).env("GEMMCROWD_LOG_CALLS", &log).env_remove("GEMMCROWD_TABLE");
    assert_eq!(run(Runtime::Pocl.select(&mut command)), "right\n");
    fs::read_to_string(log).unwrap_or_default()
}

#[test]
fn every_entry_point_is_served_and_right() {
    let served = served_in("products.cpp", Way::Preloaded);
    for precision in ["h", "s", "d", "c", "z"] {
        for batch in [1, 3] {
            assert!(served.contains(&format!("5\t6\t7\tnn\t{batch}\t{precision}\n")), "{served}");
        }
    }
}

#[test]
fn a_wrong_call_gets_clblasts_status() {
    assert_eq!(served_in("statuses.c", Way::LinkedFirst), "");
}

#[test]
fn a_call_past_our_limits_goes_on_to_the_real_clblast() {
    for way in [Way::Preloaded, Way::LinkedFirst] {
        assert_eq!(served_in("past_limits.c", way), "");
    }
}

#[test]
fn the_exports_are_clblasts_gemm_routines_and_clearing_its_cache() {
    let exports = |library: &Path| -> BTreeSet<String> {
        let names = run(Command::new("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(library));
        names.lines().map(str::to_owned).collect()
    };
    let is_ours_to_answer = |name: &String| {
        if let Some(mangled) = name.strip_prefix("_ZN7clblast") {
            let routine = mangled.trim_start_matches(|letter: char| letter.is_ascii_digit());
            return routine.starts_with("Gemm") || routine == "ClearCacheEv";
        }
        let routine = name.strip_prefix("CLBlast").unwrap_or_default();
        let after_precision = routine.get(1..).unwrap_or_default();
        after_precision.to_lowercase().starts_with("gemm") || routine == "ClearCache"
    };
    let real = run(Command::new("cc").arg("-print-file-name=libclblast.so"));
    assert_eq!(exports(&library()), exports(real.trim().as_ref()).into_iter().filter(is_ours_to_answer).collect());
}

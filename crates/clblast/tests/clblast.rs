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
    /// The same, where an empty library has the real CLBlast's name.
    WithoutClblast,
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
        Way::LinkedFirst | Way::WithoutClblast => {
            build.arg("-Wl,--as-needed").arg(library());
            command.env("LD_LIBRARY_PATH", env::join_paths([folder.path(), library().parent().unwrap()]).unwrap());
        }
    }
    if let Way::WithoutClblast = way {
        run(Command::new("cc").args(["-shared", "-xc", "/dev/null", "-o"]).arg(folder.path().join("libclblast.so.1")));
        command.env("WITHOUT_CLBLAST", "1");
    }
    run(build.args(["-lclblast", "-lOpenCL"]));
    command.env("GEMMCROWD_HOME", folder.path()).env("GEMMCROWD_LOG_CALLS", &log).env_remove("GEMMCROWD_TABLE");
    assert_eq!(run(Runtime::Pocl.select(&mut command)), "right\n");
    let without_its_count = |line: &str| format!("{}\n", line.rsplit_once('\t').unwrap().0);
    fs::read_to_string(log).unwrap_or_default().lines().map(without_its_count).collect()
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
fn a_wrong_call_gets_clblasts_status_even_without_clblast() {
    assert_eq!(served_in("statuses.c", Way::WithoutClblast), "");
}

#[test]
fn complex_calls_are_served_under_libcxx() {
    assert!(served_in("with_libcxx.cpp", Way::LinkedFirst).ends_with("1\t1\t1\tnn\t1\tc\n1\t1\t1\tnn\t1\tz\n"));
}

/// We take a complex number as a struct of two, and CLBlast's C functions take a union.
#[test]
fn c_routines_take_complex_numbers_by_value_only_where_a_union_is_passed_like_a_struct() {
    let passes_alike = |architecture: &&str| {
        let assembly = |types: &str| {
            let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
            let function = "void copy(F f, D d, F *to_f, D *to_d) { *to_f = f, *to_d = d; }";
            fs::write(&source, format!("#include <CL/cl_platform.h>\n{types}\n{function}")).unwrap();
            let mut clang = Command::new("clang-19");
            clang.arg(format!("--target={architecture}-linux-gnu")).args([
                "-ffreestanding",
                "-nostdlibinc",
                "-idirafter/usr/include",
            ]);
            // Without SSE's headers, which need a C library for the target.
            clang.args([
                "-U__SSE__",
                "-U__SSE2__",
                "-U__MMX__",
                "-DCL_TARGET_OPENCL_VERSION=120",
                "-S",
                "-emit-llvm",
                "-o-",
            ]);
            let code = run(clang.arg(source.path()));
            let signature = code.lines().find(|line| line.starts_with("define")).unwrap().to_owned();
            ["float", "double"].map(|register| signature.contains(register))
        };
        assembly("typedef cl_float2 F; typedef cl_double2 D;")
            == assembly("typedef struct { float x, y; } F; typedef struct { double x, y; } D;")
    };
    let exports = include_str!("../src/exports.rs");
    let exported_on: Vec<_> = exports.split("target_arch = \"").skip(1).filter_map(|it| it.split('"').next()).collect();
    let known = ["x86_64", "aarch64", "riscv64", "loongarch64"];
    assert_eq!(known.into_iter().filter(passes_alike).collect::<Vec<_>>(), exported_on);
}

#[test]
fn a_call_that_we_refuse_goes_on_to_the_real_clblast() {
    for way in [Way::Preloaded, Way::LinkedFirst] {
        assert_eq!(served_in("handed_on.c", way), "");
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
    let for_libstdcxx: BTreeSet<_> = exports(&library()).into_iter().filter(|name| !name.contains("St3__1")).collect();
    assert_eq!(for_libstdcxx, exports(real.trim().as_ref()).into_iter().filter(is_ours_to_answer).collect());
}

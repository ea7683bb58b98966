//! The example, built in each of the ways that the manual shows.

use std::{fs, process::Command};

use gemmcrowd_testbed::run;

use crate::installed::{PREFIX, Workshop, in_crate, pkg_config};

const PRODUCT: &str = "7 8\n16 17\n";

#[test]
fn the_example_builds_with_pkg_config() {
    let workshop = Workshop::new();
    assert_eq!(run(&mut workshop.command(workshop.build("examples/multiply.c"))), PRODUCT);
    assert_eq!(pkg_config(&["--modversion"]).trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_example_builds_with_cmake_shared_and_static() {
    let workshop = Workshop::new();
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", PREFIX.display());
    run(workshop.command("cmake").arg("-S").arg(in_crate("examples")).args(["-B", "build", &prefix]));
    run(workshop.command("cmake").args(["--build", "build"]));
    for (name, is_shared) in [("build/multiply", true), ("build/multiply_static", false)] {
        assert_eq!(run(&mut workshop.command(workshop.path(name))), PRODUCT);
        let linking = run(workshop.command("readelf").args(["--dynamic", name]));
        assert_eq!(linking.contains("[libgemmcrowd.so.1]"), is_shared, "{linking}");
    }
}

#[test]
fn the_shared_library_exports_the_headers_functions_and_nothing_else() {
    let header = fs::read_to_string(in_crate("include/gemmcrowd.h")).unwrap();
    let library = PREFIX.join("lib/libgemmcrowd.so");
    let exported = run(Command::new("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(library));
    let mut exported: Vec<_> = exported.lines().collect();
    exported.sort_unstable();
    let promised = [
        "describe",
        "enqueue",
        "enqueue_batch",
        "enqueue_timed",
        "error_message",
        "prepare",
        "release",
        "set_cache_folder",
        "set_scratch_limit",
        "use_crowd_table",
        "version",
    ];
    assert_eq!(exported, promised.map(|name| format!("gemmcrowd_{name}")));
    assert!(exported.iter().all(|name| header.contains(&format!("{name}("))));
}

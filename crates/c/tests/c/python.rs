//! The Python package's own tests. It is laid out here as pip would, but around the library that is built already,
//! as pip would compile everything once more. `scripts/smoke-python` goes through pip.

use std::{env, fs};

use gemmcrowd_testbed::run;

use crate::installed::{PREFIX, Workshop, in_crate};

#[test]
fn the_python_package_follows_numpy() {
    let workshop = Workshop::new();
    run(workshop.command("cp").arg("-R").arg(in_crate("../python/src/gemmcrowd")).arg("."));
    fs::copy(PREFIX.join("lib/libgemmcrowd.so"), workshop.path("gemmcrowd/_library.abi3.so")).unwrap();

    let python = env::var_os("GEMMCROWD_TEST_PYTHON").unwrap_or("python3".into());
    let tests = in_crate("../python/tests/test_matmul.py");
    run(workshop.command(python).env("PYTHONPATH", workshop.path(".")).arg(tests));
}

#[test]
fn the_python_package_has_the_workspaces_version() {
    let project = fs::read_to_string(in_crate("../python/pyproject.toml")).unwrap();
    assert!(project.contains(concat!("\nversion = \"", env!("CARGO_PKG_VERSION"), "\"\n")));
}

//! The Python package's own tests. It is laid out here as pip would, but around the library that is built already,
//! as pip would compile everything once more. `scripts/smoke-python` goes through pip.

use std::{env, fs};

use gemmcrowd_testbed::{run, tools};

use crate::installed::{PREFIX, Workshop, in_crate};

fn run_tests(file: &str) {
    let workshop = Workshop::new();
    run(workshop.command("cp").arg("-R").arg(in_crate("../python/src/gemmcrowd")).arg("."));
    fs::copy(PREFIX.join("lib/libgemmcrowd.so"), workshop.path("gemmcrowd/_library.abi3.so")).unwrap();

    let python = env::var_os("GEMMCROWD_TEST_PYTHON").unwrap_or("python3".into());
    let path = env::join_paths([workshop.path("."), tools().join("beside-numpy")]).unwrap();
    run(workshop.command(python).env("PYTHONPATH", path).arg(in_crate("../python/tests").join(file)));
}

#[test]
fn matmul_follows_numpy() {
    run_tests("test_matmul.py");
}

#[test]
fn linear_follows_numpy_and_gguf() {
    run_tests("test_linear.py");
}

#[test]
fn the_python_package_has_the_workspaces_version() {
    let project = fs::read_to_string(in_crate("../python/pyproject.toml")).unwrap();
    assert!(project.contains(concat!("\nversion = \"", env!("CARGO_PKG_VERSION"), "\"\n")));
}

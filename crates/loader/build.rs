//! `ocl` asks the linker for OpenCL. An empty archive answers that, and this crate defines the symbols.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // Apple's framework is part of the system.
    if env::var("CARGO_CFG_TARGET_VENDOR")? != "apple" {
        let folder = env::var("OUT_DIR")?;
        let archive = if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" { "OpenCL.lib" } else { "libOpenCL.a" };
        fs::write(Path::new(&folder).join(archive), "!<arch>\n")?;
        println!("cargo::rustc-link-search=native={folder}");
    }
    Ok(())
}

//! `ocl` asks the linker for OpenCL. An empty archive answers that, and `gemmcrowd-loader` defines the symbols.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // Apple's framework is part of the system.
    if env::var("CARGO_CFG_TARGET_VENDOR")? != "apple" {
        let folder = env::var("OUT_DIR")?;
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV")? == "msvc";
        let (archive, search) = if is_msvc { ("OpenCL.lib", "/LIBPATH:") } else { ("libOpenCL.a", "-L") };
        fs::write(Path::new(&folder).join(archive), "!<arch>\n")?;
        // Zig, which links against an old glibc, looks for a shared library only. A linker script can stand for one.
        if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
            fs::write(Path::new(&folder).join("libOpenCL.so"), format!("INPUT({archive})\n"))?;
        }
        // Not rustc-link-search, which cargo also hands to other crates' doc tests. Those need the real OpenCL.
        println!("cargo::rustc-link-arg={search}{folder}");
    }
    Ok(())
}

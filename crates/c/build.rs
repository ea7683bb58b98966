//! Gives the shared library a versioned name of its own, which is what a program records when it is linked.
//!
//! The number goes up only if a program built for an earlier release would break. `scripts/install-libraries` has it too.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libgemmcrowd.1.dylib"),
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libgemmcrowd.so.1"),
    }
}

//! Gives the shared library a name of its own, so that a program does not record the path that it was linked from.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libgemmcrowd.dylib"),
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libgemmcrowd.so"),
    }
}

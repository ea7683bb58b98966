//! Gives the library a name of its own, so that a program does not record the path that it was linked from.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libgemmcrowd_clblast.so");
    }
}

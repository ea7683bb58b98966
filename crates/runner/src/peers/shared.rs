//! Loading a shared library.

use std::{env, path::PathBuf};

use gemmcrowd_core::Failure;

use crate::failures::does_not_fit;

/// A shared library that is never closed, as these leave threads and caches behind.
#[derive(Clone, Copy)]
pub(super) struct Shared(&'static libloading::Library);

impl Shared {
    pub(super) fn open(title: &str, names: &[&str]) -> Result<Self, Failure> {
        let folders = [PathBuf::new()].into_iter().chain(homebrew_folders(title));
        let mut paths = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        // SAFETY: these are well-known libraries, whose initialisers are meant to run at load.
        let library = paths.find_map(|path| unsafe { libloading::Library::new(path) }.ok());
        let missing = || {
            does_not_fit(format!(
                "{title} was not found: install it, or put the folder with {} on the library path",
                names[0]
            ))
        };
        library.map(|library| Self(Box::leak(Box::new(library)))).ok_or_else(missing)
    }

    /// # Safety
    /// `F` must be the function's signature.
    pub(super) unsafe fn function<F: Copy>(self, name: &str) -> Result<F, Failure> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.0.get::<F>(name.as_bytes()) }
            .map(|symbol| *symbol)
            .map_err(|_| does_not_fit(format!("the installed library lacks {name}")))
    }
}

/// Homebrew's libraries are off the search path. It keeps some, such as OpenBLAS, under their own name alone.
fn homebrew_folders(title: &str) -> Vec<PathBuf> {
    let usual = ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"].map(PathBuf::from);
    let prefixes = env::var_os("HOMEBREW_PREFIX").map(PathBuf::from).into_iter().chain(usual);
    let own = format!("opt/{}/lib", title.to_lowercase());
    prefixes.filter(|prefix| prefix.is_absolute()).flat_map(|prefix| [prefix.join("lib"), prefix.join(&own)]).collect()
}

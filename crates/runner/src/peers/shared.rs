//! Loading a shared library.

use std::{env, path::PathBuf};

use gemmcrowd_core::Failure;

use crate::failures::does_not_fit;

/// A shared library that is never closed, as these leave threads and caches behind.
#[derive(Clone, Copy)]
pub(crate) struct Shared(&'static libloading::Library);

impl Shared {
    pub(crate) fn open(title: &str, names: &[&str]) -> Result<Self, Failure> {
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

    /// The numbers at the end of the name of the file that holds a function, such as `1.5.3`.
    #[cfg(unix)]
    pub(crate) fn version_by_file(self, function: &str) -> Option<String> {
        // SAFETY: the address is only looked up, and the file's name lives as long as the library.
        let file = unsafe {
            let mut about: libc::Dl_info = std::mem::zeroed();
            let is_found = libc::dladdr(self.function(function).ok()?, &mut about) != 0;
            std::ffi::CStr::from_ptr(Some(about.dli_fname).filter(|_| is_found)?).to_str().ok()?
        };
        let file = std::fs::canonicalize(file).ok()?;
        let numbers = file.file_name()?.to_str()?.split('.').filter(|part| part.parse::<u32>().is_ok());
        Some(numbers.collect::<Vec<_>>().join(".")).filter(|version| version.contains('.'))
    }

    /// Names on Windows hold no version.
    #[cfg(not(unix))]
    pub(crate) fn version_by_file(self, _: &str) -> Option<String> {
        None
    }

    /// # Safety
    /// `F` must be the function's signature.
    pub(crate) unsafe fn function<F: Copy>(self, name: &str) -> Result<F, Failure> {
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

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
    pub(crate) fn version_by_file(self, function: &str) -> Option<String> {
        let file = self.file_of(function)?;
        let numbers = file.file_name()?.to_str()?.split('.').filter(|part| part.parse::<u32>().is_ok());
        Some(numbers.collect::<Vec<_>>().join(".")).filter(|version| version.contains('.'))
    }

    /// The library's own file or a dependency's, whichever holds the function.
    pub(crate) fn file_of(self, function: &str) -> Option<PathBuf> {
        file_in(self.0, function)
    }

    /// The file whose function of this name goes before any that is loaded now, as a preloaded library's does.
    #[cfg(unix)]
    pub(crate) fn global_file_of(function: &str) -> Option<PathBuf> {
        file_in(&libloading::os::unix::Library::this().into(), function)
    }

    /// Windows has no global symbols.
    #[cfg(not(unix))]
    pub(crate) fn global_file_of(_: &str) -> Option<PathBuf> {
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

#[cfg(unix)]
fn file_in(library: &libloading::Library, function: &str) -> Option<PathBuf> {
    use std::{
        ffi::{CStr, OsStr, c_void},
        os::unix::ffi::OsStrExt,
        path::Path,
    };
    // SAFETY: the address is only looked up, and the file's name lives as long as its library.
    let file = unsafe {
        let mut about: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(*library.get::<*const c_void>(function.as_bytes()).ok()?, &mut about) != 0;
        Path::new(OsStr::from_bytes(CStr::from_ptr(Some(about.dli_fname).filter(|_| is_found)?).to_bytes()))
    };
    Some(file.canonicalize().unwrap_or_else(|_| file.to_owned()))
}

/// Windows has no stand-in for CLBlast, and its names hold no version, so nothing needs the file there.
#[cfg(not(unix))]
fn file_in(_: &libloading::Library, _: &str) -> Option<PathBuf> {
    None
}

/// Homebrew's libraries are off the search path. It keeps some, such as OpenBLAS, under their own name alone.
fn homebrew_folders(title: &str) -> Vec<PathBuf> {
    let usual = ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"].map(PathBuf::from);
    let prefixes = env::var_os("HOMEBREW_PREFIX").map(PathBuf::from).into_iter().chain(usual);
    let own = format!("opt/{}/lib", title.to_lowercase());
    prefixes.filter(|prefix| prefix.is_absolute()).flat_map(|prefix| [prefix.join("lib"), prefix.join(&own)]).collect()
}

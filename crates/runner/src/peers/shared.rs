//! Loading a shared library.

use gemmcrowd_core::Failure;

use crate::failures::does_not_fit;

/// A shared library that is never closed, as these leave threads and caches behind.
#[derive(Clone, Copy)]
pub(super) struct Shared(&'static libloading::Library);

impl Shared {
    pub(super) fn open(title: &str, names: &[&str]) -> Result<Self, Failure> {
        // SAFETY: these are well-known libraries, whose initialisers are meant to run at load.
        let library = names.iter().find_map(|name| unsafe { libloading::Library::new(name) }.ok());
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

//! Whose code a family runs, which its name tells.

use gemmcrowd_core::OWN_PREFIX;

pub const CLBLAST: &str = "clblast";
pub const HALF_SUMS: &str =
    "CLBlast sums half precision in half, so it is less exact than our kernels, which sum in single.";
pub(crate) const HASH_DIGITS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// One of our templates, of this release or a later one.
    BuiltIn,
    Clblast,
    /// A researcher's file, named by its hash.
    Own,
}

impl Origin {
    pub fn of(family: &str) -> Self {
        let is_hash =
            |hash: &str| hash.len() == HASH_DIGITS && hash.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
        match family.strip_prefix(OWN_PREFIX) {
            Some(hash) if is_hash(hash) => Self::Own,
            _ if family == CLBLAST => Self::Clblast,
            _ => Self::BuiltIn,
        }
    }
}

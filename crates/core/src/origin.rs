//! Whose code a family runs, which its name tells.

use crate::named_enum;

pub const CLBLAST: &str = "clblast";
/// Begins the family of a researcher's own kernel. Its hash follows.
pub const OWN_PREFIX: &str = "own-";
pub const HASH_DIGITS: usize = 16;

named_enum! {
    pub enum Origin {
        /// One of our templates, of this release or a later one.
        BuiltIn = "built_in",
        Clblast = "clblast",
        /// A researcher's file, named by its hash.
        Own = "own",
    }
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

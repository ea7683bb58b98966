//! A volunteer's secret. Only its hash is stored.

use axum::http::{HeaderMap, header};
use sha2::{Digest, Sha256};

const PREFIX: &str = "gc_";
const RANDOM_BYTES: usize = 32;

pub(crate) fn generate() -> String {
    let mut bytes = [0; RANDOM_BYTES];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    format!("{PREFIX}{}", hex::encode(bytes))
}

pub(crate) fn is_well_formed(token: &str) -> bool {
    token
        .strip_prefix(PREFIX)
        .and_then(|digits| hex::decode(digits).ok())
        .is_some_and(|bytes| bytes.len() == RANDOM_BYTES)
}

/// A token is too random to guess, so a fast hash is enough.
pub(crate) fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

/// `whoami` shows a token with `@` and its site's address after it, which is ignored here.
pub(crate) fn presented(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.split('@').next().unwrap_or(token).trim())
}

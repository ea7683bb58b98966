//! What the client takes from its surroundings, besides flags and files.

use std::env;

use uuid::Uuid;

pub(crate) fn token_from_environment() -> Option<String> {
    env::var("GEMMCROWD_TOKEN").ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}

pub(crate) fn random_seed() -> u64 {
    Uuid::new_v4().as_u64_pair().0
}

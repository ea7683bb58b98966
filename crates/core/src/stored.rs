//! What all of our own JSON files have in common.

use serde::Deserialize;

/// It is read first and by itself, as the rest of a newer file may mean something else.
pub fn format_of(json: &[u8]) -> serde_json::Result<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    serde_json::from_slice(json).map(|Versioned { format }| format)
}

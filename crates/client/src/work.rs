//! Assignments in a file, for a machine without a network.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use gemmcrowd_core::{limits, protocol::Assignment};
use serde::{Deserialize, Serialize};

use crate::files::read_text;

const FORMAT: u32 = 1;

/// It holds no token, so it can be passed around.
#[derive(Serialize, Deserialize)]
pub(crate) struct Work {
    format: u32,
    pub server: String,
    pub assignments: Vec<Assignment>,
}

impl Work {
    pub(crate) fn new(server: String, assignments: Vec<Assignment>) -> Self {
        Self { format: FORMAT, server, assignments }
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let read = || -> Result<Self> {
            let text = read_text(path, limits::IMPORT_BYTES)?;
            let Version { format } = serde_json::from_str(&text)?;
            ensure!(format <= FORMAT, "it has format {format}, and this release reads {FORMAT}: upgrade gemmcrowd");
            Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))?)
        };
        read().with_context(|| format!("cannot use {} as work from `gemmcrowd fetch`", path.display()))
    }
}

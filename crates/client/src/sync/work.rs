//! Assignments in a file, for a machine without a network.

use std::path::Path;

use anyhow::{Context, Result};
use gemmcrowd_core::protocol::Assignment;
use serde::{Deserialize, Serialize};

use crate::files::read_versioned;

/// Format 1 is the same without batches.
const FORMAT: u32 = 2;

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
        read_versioned(path, FORMAT)
            .with_context(|| format!("cannot use {} as work from `gemmcrowd fetch`", path.display()))
    }
}

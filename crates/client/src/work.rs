//! Assignments in a file, for a machine without a network.

use std::path::Path;

use anyhow::{Context, Result};
use gemmcrowd_core::protocol::Assignment;
use serde::{Deserialize, Serialize};

use crate::files::read_versioned;

const PLAIN_FORMAT: u32 = 1;
/// The first release would take a batch for one product, so it must refuse a file that holds one.
const LATER_FORMAT: u32 = 2;

/// It holds no token, so it can be passed around.
#[derive(Serialize, Deserialize)]
pub(crate) struct Work {
    format: u32,
    pub server: String,
    pub assignments: Vec<Assignment>,
}

impl Work {
    pub(crate) fn new(server: String, assignments: Vec<Assignment>) -> Self {
        let is_plain = assignments.iter().all(|assignment| assignment.problem.is_plain());
        Self { format: if is_plain { PLAIN_FORMAT } else { LATER_FORMAT }, server, assignments }
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        read_versioned(path, LATER_FORMAT)
            .with_context(|| format!("cannot use {} as work from `gemmcrowd fetch`", path.display()))
    }
}

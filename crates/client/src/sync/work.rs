//! Assignments in a file, for a machine without a network.

use std::path::Path;

use anyhow::{Context, Result};
use gemmcrowd_core::protocol::{Assignment, NoWork};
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

/// Why a site gives a device no work. Having done all that it can is no error.
pub(crate) fn explain_no_work(reason: NoWork, site: &str, device: &str) -> Result<String> {
    let cause = match reason {
        NoWork::Finished => return Ok(format!("{device} has finished all that {site} asks of it.")),
        NoWork::Paused => "all of its campaigns are paused: try later, or use `gemmcrowd tune` and then `upload`",
        NoWork::NeedsKernel => "the work is for a researcher's kernel: pass its descriptor with --kernel",
        NoWork::NeedsClblast => "the work is for CLBlast: install it (apt install libclblast1)",
        NoWork::TooLarge => "its problems are too large for this device: use `gemmcrowd tune` and then `upload`",
        NoWork::Unsuited => "this device lacks the precision, or no kernel that is asked for fits it",
    };
    anyhow::bail!("{site} has no work for {device}, because {cause}")
}

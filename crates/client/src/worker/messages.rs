//! What the client asks of a worker: a line of JSON each way.

use gemmcrowd_core::{CLBLAST, Config, Precision, Problem};
use gemmcrowd_kernels::Epilogue;
use gemmcrowd_runner::{Caches, Implementation, Sampling, Setup};
use serde::{Deserialize, Serialize};

/// Begins every reply, as drivers write to standard output too.
pub(super) const REPLY_MARK: &str = "gemmcrowd-reply ";

/// Each is answered by a `Result` of what the runner's method of that name returns.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Platforms,
    Devices { platform: usize },
    Open(Box<Setup>),
    CheckClblast,
    Compile { config: Config, problem: Problem },
    Begin { problem: Problem, caches: Caches, epilogue: Epilogue },
    WarmUp { config: Config, problem: Problem },
    Measure { config: Config, problem: Problem, sampling: Sampling },
    Verify { config: Config, problem: Problem },
    MakeReady { implementation: Implementation, problem: Problem },
    Sample { index: usize },
    Survey { configs: Vec<Config>, problem: Problem },
    PrepareLibrary { problem: Problem },
    Peak { precision: Precision },
    ProbeHardware,
    Energy { config: Config, problem: Problem },
}

impl Request {
    /// CLBlast's parameters hold for the rest of the process.
    pub(super) fn may_change_clblast(&self) -> bool {
        match self {
            Self::CheckClblast => true,
            Self::Compile { config, .. }
            | Self::Measure { config, .. }
            | Self::Verify { config, .. }
            | Self::MakeReady { implementation: Implementation::Config(config), .. } => config.family == CLBLAST,
            _ => false,
        }
    }
}

//! What the client asks of a worker: a line of JSON each way.

use base64::{Engine, prelude::BASE64_STANDARD};
use gemmcrowd_core::{Config, Problem};
use gemmcrowd_runner::{Implementation, Sampling, Setup};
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
    Prepare { problem: Problem },
    WarmUp { config: Config, problem: Problem, binary: Option<Encoded> },
    Measure { config: Config, problem: Problem, sampling: Sampling },
    Verify { config: Config, problem: Problem, binary: Option<Encoded> },
    MakeReady { implementation: Implementation, problem: Problem },
    Sample { index: usize },
}

/// A program's binary, as base64.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Encoded(String);

impl Encoded {
    pub(super) fn new(binary: Vec<u8>) -> Self {
        Self(BASE64_STANDARD.encode(binary))
    }

    pub(super) fn decode(self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.0).ok()
    }
}

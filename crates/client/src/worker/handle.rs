//! A worker as its user holds it: started on demand, and again after a failure that may have spoilt it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gemmcrowd_core::{Failure, FailureKind};
use gemmcrowd_runner::Setup;
use serde::de::DeserializeOwned;

use super::{messages::Request, priority::Priority, process::Process};
use crate::interrupt::Stop;

/// Loading a driver can take many seconds on a cold machine.
pub(super) const START_DEADLINE: Duration = Duration::from_secs(120);
pub(crate) const BUILD_DEADLINE: Duration = Duration::from_secs(60);
/// Drivers and CLBlast keep something of every program that they have seen.
const CANDIDATES_EACH: u32 = 400;

#[derive(Clone, PartialEq)]
pub(crate) struct WorkerSettings {
    pub setup: Setup,
    /// After each request the worker rests for as long as that took.
    pub is_gentle: bool,
    pub priority: Priority,
}

pub(crate) struct Worker {
    pub(super) settings: WorkerSettings,
    /// Candidates that the process has built or measured.
    served: u32,
    process: Option<Process>,
    has_changed_clblast: bool,
    stop: Stop,
}

impl Worker {
    pub(crate) fn new(settings: WorkerSettings, stop: Stop) -> Self {
        Self { settings, served: 0, process: None, has_changed_clblast: false, stop }
    }

    /// False until the first call, and after a failure that ended the process.
    pub(crate) fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// Whether another problem can have it as if it were new.
    pub(crate) fn is_unspoilt(&self) -> bool {
        !self.has_changed_clblast
    }

    fn process(&mut self) -> Result<&mut Process> {
        let process = match self.process.take() {
            Some(process) => process,
            None => {
                let mut process = Process::spawn(self.stop.clone(), self.settings.priority)?;
                let opened: Result<(), _> =
                    process.call(&Request::Open(Box::new(self.settings.setup.clone())), START_DEADLINE)?;
                opened.context(
                    "the driver cannot open the device (close programs that use it, or choose another with --device)",
                )?;
                process
            }
        };
        Ok(self.process.insert(process))
    }

    /// Opens the device ahead of the first call.
    pub(crate) fn start(&mut self) -> Result<()> {
        self.process().map(drop)
    }

    /// The outer error ends the run. The inner one belongs to the candidate.
    pub(crate) fn call<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        deadline: Duration,
    ) -> Result<Result<T, Failure>> {
        self.has_changed_clblast |= request.may_change_clblast();
        let process = self.process()?;
        let started = Instant::now();
        let reply = process.call(request, deadline).inspect_err(|_| self.process = None)?;
        let is_spoilt = matches!(
            reply,
            Err(Failure { kind: FailureKind::LaunchFailed | FailureKind::TimedOut | FailureKind::Crashed, .. })
        );
        self.served +=
            u32::from(matches!(request, Request::Compile { .. } | Request::Verify { .. } | Request::Measure { .. }));
        if is_spoilt || self.served == CANDIDATES_EACH {
            (self.process, self.served) = (None, 0);
        }
        if self.settings.is_gentle {
            self.stop.sleep(started.elapsed())?;
        }
        Ok(reply)
    }
}

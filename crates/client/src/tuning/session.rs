//! One problem on one device: a worker with deadlines, and the journal around it.

use std::{fs::File, time::Duration};

use anyhow::{Result, anyhow};
use chrono::Utc;
use gemmcrowd_core::{Config, Failure, Measurement, Outcome, Problem, Purpose};
use gemmcrowd_kernels::rough_seconds;
use gemmcrowd_runner::Sampling;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::{
    device::Device,
    home::Home,
    interrupt::Stop,
    journal::Journal,
    power,
    worker::{BUILD_DEADLINE, Encoded, Request, Worker},
};

/// A candidate may take this many times as long as we expect before it counts as hung.
const PATIENCE: f64 = 100.0;
const LEAST_DEADLINE: Duration = Duration::from_secs(20);
/// The host's reference runs at 0.1 GFLOP/s or better.
const REFERENCE_FLOPS: f64 = 1e8;

#[derive(Clone, Copy)]
pub(super) enum WhichWorker {
    Main,
    /// For CLBlast as shipped, beside a tuned one whose parameters hold for its whole process.
    ShippedClblast,
}

pub(crate) struct Session<'a> {
    pub device: &'a Device,
    pub problem: Problem,
    pub journal: Journal,
    main_worker: Worker,
    clblast_worker: Worker,
    campaign: Option<String>,
    /// One call's time: a guess until something was measured.
    expected_seconds: f64,
    _lock: File,
}

impl<'a> Session<'a> {
    pub(crate) fn open(home: &Home, device: &'a Device, problem: Problem, campaign: Option<String>) -> Result<Self> {
        let lock = device.lock()?;
        Ok(Self {
            device,
            problem,
            journal: Journal::begin(home, device, &problem)?,
            main_worker: Worker::new(device.worker_settings(), Stop::default()),
            clblast_worker: Worker::new(device.worker_settings(), Stop::default()),
            campaign,
            expected_seconds: rough_seconds(&device.record, &problem),
            _lock: lock,
        })
    }

    pub(super) fn worker(&mut self, which: WhichWorker) -> &mut Worker {
        match which {
            WhichWorker::Main => &mut self.main_worker,
            WhichWorker::ShippedClblast => &mut self.clblast_worker,
        }
    }

    /// Any pause comes first, so that a battery which runs out during it blames no candidate.
    pub(super) fn announce(&mut self, config: &Config) -> Result<()> {
        if self.device.is_gentle {
            power::wait_for_mains()?;
        }
        self.journal.about_to_run(config)
    }

    /// Sends a request that makes about `calls` calls of the routine, and perhaps compiles first.
    pub(super) fn call<T: DeserializeOwned>(
        &mut self,
        which: WhichWorker,
        request: &Request,
        calls: u32,
        compiles: bool,
    ) -> Result<Result<T, Failure>> {
        if !self.worker(which).is_running() {
            let deadline = BUILD_DEADLINE + Duration::from_secs_f64(self.problem.operations() / REFERENCE_FLOPS);
            let request = Request::Prepare { problem: self.problem };
            let prepared: Result<(), _> = self.worker(which).call(&request, deadline)?;
            prepared.map_err(|failure| {
                anyhow!("{} cannot hold {} ({failure}): choose a smaller size", self.device.title(), self.problem)
            })?;
        }
        let running = Duration::from_secs_f64(self.expected_seconds * (PATIENCE + 10.0 * f64::from(calls)));
        self.worker(which).call(request, running + if compiles { BUILD_DEADLINE } else { LEAST_DEADLINE })
    }

    pub(super) fn measure(&mut self, config: &Config, binary: Option<Encoded>, sampling: Sampling) -> Result<Outcome> {
        self.announce(config)?;
        let compiles = binary.is_none();
        let request = Request::Measure { config: config.clone(), problem: self.problem, binary, sampling };
        let outcome: Outcome = self
            .call(WhichWorker::Main, &request, sampling.repetitions.unwrap_or(5), compiles)?
            .unwrap_or_else(Outcome::Failed);
        if let (Some(time_ms), None) = (outcome.time_ms(), sampling.abandon_above_ms) {
            self.expected_seconds = self.expected_seconds.max(time_ms / 1e3);
        }
        Ok(outcome)
    }

    /// Checks a Config on ragged shapes.
    pub(crate) fn verify(&mut self, config: &Config, binary: Option<Encoded>) -> Result<Result<(), Failure>> {
        self.announce(config)?;
        self.call(
            WhichWorker::Main,
            &Request::Verify { config: config.clone(), problem: self.problem, binary },
            1,
            true,
        )
    }

    pub(super) fn record(
        &mut self,
        config: &Config,
        purpose: Purpose,
        final_id: Option<Uuid>,
        drifted: bool,
        outcome: Outcome,
    ) -> Result<Uuid> {
        let id = Uuid::new_v4();
        self.journal.record(Measurement {
            id,
            run: self.journal.run,
            measured_at: Utc::now(),
            problem: self.problem,
            config: config.clone(),
            purpose,
            final_id,
            campaign: self.campaign.clone(),
            on_battery: power::on_battery(),
            drifted,
            outcome,
        })?;
        Ok(id)
    }
}

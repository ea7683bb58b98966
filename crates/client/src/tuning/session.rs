//! One problem on one device: a worker with deadlines, and the journal around it.

use std::time::Duration;

use anyhow::Result;
use chrono::Utc;
use gemmcrowd_core::{
    Clock, Config, Failure, FailureKind, Measurement, Outcome, Probed, Problem, Purpose, SearchExtent,
    observation::{Energy, Peak},
};
use gemmcrowd_kernels::{CLBLAST, Epilogue, rough_seconds};
use gemmcrowd_runner::{Caches, Sampling};
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::{
    device::{Device, Lock},
    home::Home,
    interrupt::Stop,
    journal::Journal,
    terminal::note,
    tuning::power,
    worker::{BUILD_DEADLINE, EndedFromOutside, Request, Worker},
};

/// A candidate may take this many times as long as we expect before it counts as hung.
const PATIENCE: f64 = 100.0;
const LEAST_DEADLINE: Duration = Duration::from_secs(20);
/// A check may build, and then makes dozens of calls, which take a device that is emulated in software up to a minute.
const CHECK_DEADLINE: Duration = Duration::from_secs(180);
const FRESH_STARTS: u32 = 2;
/// The host's reference runs at 0.1 GFLOP/s or better.
const REFERENCE_FLOPS: f64 = 1e8;

#[derive(Clone, Copy)]
pub(super) enum WhichWorker {
    Main,
    /// For CLBlast as shipped, beside a tuned one whose parameters hold for its whole process.
    ShippedClblast,
}

/// What every measurement of one final bears.
#[derive(Clone, Copy)]
pub(super) struct FinalMarks {
    pub id: Uuid,
    pub drifted: bool,
    pub search: Option<SearchExtent>,
}

pub(crate) struct Session<'a> {
    pub device: &'a Device,
    pub problem: Problem,
    caches: Caches,
    epilogue: Epilogue,
    /// A session that only looks at kernels keeps none.
    journal: Option<Journal>,
    /// By [`WhichWorker`].
    workers: Vec<Worker>,
    /// Whether each has this session's problem.
    have_begun: [bool; 2],
    campaign: Option<String>,
    /// The longest call of a sound Config so far.
    measured_seconds: Option<f64>,
    _lock: Lock,
}

impl<'a> Session<'a> {
    /// Records nothing, so a client that is killed during it leaves no trace on any Config.
    pub(crate) fn open(device: &'a Device, problem: Problem) -> Result<Self> {
        Ok(Self {
            _lock: device.lock()?,
            device,
            problem,
            caches: Caches::Hot,
            epilogue: Epilogue::NONE,
            journal: None,
            workers: vec![
                device.workers.lend(device.worker_settings()),
                Worker::new(device.worker_settings(), Stop::default()),
            ],
            have_begun: [false; 2],
            campaign: None,
            measured_seconds: None,
        })
    }

    pub(crate) fn with_calls(mut self, caches: Caches, epilogue: Epilogue) -> Self {
        (self.caches, self.epilogue) = (caches, epilogue);
        self
    }

    pub(super) fn recording(mut self, home: &Home, campaign: Option<String>) -> Result<Self> {
        self.campaign = campaign;
        self.begin_run(home).map(|()| self)
    }

    /// It ends the run before, which can then be uploaded whole.
    pub(super) fn begin_run(&mut self, home: &Home) -> Result<()> {
        self.journal = Some(Journal::begin(home, self.device, &self.problem, None)?);
        Ok(())
    }

    pub(super) fn journal(&mut self) -> &mut Journal {
        self.journal.as_mut().expect("only a recording session measures for the journal")
    }

    pub(super) fn worker(&mut self, which: WhichWorker) -> &mut Worker {
        &mut self.workers[which as usize]
    }

    /// Any pause comes first, so that a battery which runs out during it blames no candidate.
    pub(super) fn announce(&mut self, config: &Config) -> Result<()> {
        if self.device.is_gentle {
            power::wait_for_mains()?;
        }
        self.journal.iter_mut().try_for_each(|journal| journal.about_to_run(config))
    }

    /// Sends a request that makes about `calls` calls of the routine.
    pub(super) fn call<T: DeserializeOwned>(
        &mut self,
        which: WhichWorker,
        request: &Request,
        calls: u32,
    ) -> Result<Result<T, Failure>> {
        if !std::mem::replace(&mut self.have_begun[which as usize], true) || !self.worker(which).is_running() {
            let deadline = BUILD_DEADLINE + Duration::from_secs_f64(self.problem.operations() / REFERENCE_FLOPS);
            let request = Request::Begin { problem: self.problem, caches: self.caches, epilogue: self.epilogue };
            let prepared: Result<(), _> = self.worker(which).call(&request, deadline)?;
            prepared.map_err(|failure| self.cannot_prepare(failure))?;
        }
        let guess = || rough_seconds(&self.device.record, &self.device.speeds, &self.problem);
        let running = self.measured_seconds.unwrap_or_else(guess) * (PATIENCE + 10.0 * f64::from(calls));
        let besides = match request {
            Request::Verify { .. } | Request::PrepareLibrary { .. } => CHECK_DEADLINE,
            // Our own kernels are warmed up by then, but CLBlast compiles whatever a call needs, when it is made.
            Request::Measure { config, .. } if config.family != CLBLAST => LEAST_DEADLINE,
            Request::Sample { .. } | Request::CheckClblast => LEAST_DEADLINE,
            _ => BUILD_DEADLINE,
        };
        self.worker(which).call(request, Duration::from_secs_f64(running) + besides)
    }

    fn cannot_prepare(&self, failure: Failure) -> anyhow::Error {
        let (device, problem) = (self.device.title(), self.problem);
        let advice = match failure.kind {
            FailureKind::DoesNotFit => format!("{device} cannot hold {problem} (choose a smaller size)"),
            _ => format!("the driver of {device} failed before any kernel ran (`gemmcrowd check` makes a report)"),
        };
        anyhow::Error::new(failure).context(advice)
    }

    /// The driver's failure that ended a session, if it was one.
    pub(crate) fn as_failure<T>(error: anyhow::Error) -> Result<Result<T, Failure>> {
        error.downcast().map(Err)
    }

    pub(super) fn expect_calls_of(&mut self, time_ms: f64) {
        self.measured_seconds = Some(self.measured_seconds.unwrap_or_default().max(time_ms / 1e3));
    }

    /// Starts `work` afresh if its worker is ended from outside, unless that keeps happening.
    pub(super) fn persist<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        for _ in 0..FRESH_STARTS {
            match work(self) {
                Err(error) if error.is::<EndedFromOutside>() => note(format!("Trying again: {error}.")),
                result => return result,
            }
        }
        work(self)
    }

    /// Builds a Config and launches it once. It returns the clock that a search can go by.
    pub(crate) fn try_out(&mut self, config: &Config) -> Result<Result<Clock, Failure>> {
        self.persist(|session| session.warm_up(config))
    }

    fn warm_up(&mut self, config: &Config) -> Result<Result<Clock, Failure>> {
        let request = Request::WarmUp { config: config.clone(), problem: self.problem };
        self.call(WhichWorker::Main, &request, 1)
    }

    pub(super) fn measure(&mut self, config: &Config, sampling: Sampling) -> Result<Outcome> {
        self.announce(config)?;
        let request = Request::Measure { config: config.clone(), problem: self.problem, sampling };
        let measured = self.persist(|session| match session.warm_up(config)? {
            Ok(_) => session.call(WhichWorker::Main, &request, sampling.repetitions.unwrap_or(5)),
            Err(failure) => Ok(Err(failure)),
        })?;
        let outcome: Outcome = measured.unwrap_or_else(Outcome::Failed);
        if let (Some(time_ms), None) = (outcome.time_ms(), sampling.abandon_above_ms) {
            self.expect_calls_of(time_ms);
        }
        Ok(outcome)
    }

    /// Checks a Config on ragged shapes.
    pub(crate) fn verify(&mut self, config: &Config) -> Result<Result<(), Failure>> {
        self.announce(config)?;
        let request = Request::Verify { config: config.clone(), problem: self.problem };
        self.persist(|session| session.call(WhichWorker::Main, &request, 1))
    }

    /// Each Config's time on another shape. All must have been verified.
    pub(super) fn survey(&mut self, configs: &[Config], problem: Problem) -> Result<Result<Vec<Option<f64>>, Failure>> {
        let request = Request::Survey { configs: configs.to_vec(), problem };
        self.persist(|session| session.call(WhichWorker::Main, &request, 1))
    }

    /// Leaves what a library needs for that problem in its cache.
    pub(super) fn prepare_library(&mut self, problem: Problem) -> Result<Result<(), Failure>> {
        self.persist(|session| session.call(WhichWorker::Main, &Request::PrepareLibrary { problem }, 1))
    }

    pub(super) fn peak(&mut self) -> Result<Result<Peak, Failure>> {
        let request = Request::Peak { precision: self.problem.precision };
        self.persist(|session| session.call(WhichWorker::Main, &request, 1))
    }

    pub(super) fn probe_hardware(&mut self) -> Result<Result<Probed, Failure>> {
        self.persist(|session| session.call(WhichWorker::Main, &Request::ProbeHardware, 1))
    }

    pub(super) fn energy(&mut self, config: &Config) -> Result<Result<Energy, Failure>> {
        let request = Request::Energy { config: config.clone(), problem: self.problem };
        self.persist(|session| session.call(WhichWorker::Main, &request, 4))
    }

    /// Whether CLBlast runs with the parameters that it is given. If not, its Configs would all time the same kernel.
    pub(crate) fn check_clblast(&mut self) -> Result<Result<(), Failure>> {
        self.persist(|session| session.call(WhichWorker::Main, &Request::CheckClblast, 0))
    }

    pub(super) fn record(
        &mut self,
        config: &Config,
        purpose: Purpose,
        in_final: Option<FinalMarks>,
        outcome: Outcome,
    ) -> Result<Measurement> {
        let measurement = Measurement {
            id: Uuid::new_v4(),
            run: self.journal().run,
            measured_at: Utc::now(),
            problem: self.problem,
            config: config.clone(),
            purpose,
            final_id: in_final.map(|marks| marks.id),
            search: in_final.and_then(|marks| marks.search),
            campaign: self.campaign.clone(),
            on_battery: power::on_battery(),
            drifted: in_final.is_some_and(|marks| marks.drifted),
            outcome,
        };
        self.journal().record(measurement.clone()).map(|()| measurement)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.device.workers.take_back(self.workers.swap_remove(WhichWorker::Main as usize));
    }
}

//! Candidates on their way through the compilers. They come out in the order in which they went in, so
//! that a seed fixes the order of a search, unless the search is racing the clock anyway.

use std::{
    collections::{HashMap, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use gemmcrowd_core::{Config, DeviceKind, Failure, FailureKind, Problem, Purpose};
use gemmcrowd_kernels::Routine;
use itertools::Itertools;

use crate::{
    device::Device,
    interrupt::Stop,
    worker::{Builders, Built, Encoded},
};

/// Binaries kept for candidates that share a program, and for the final.
const KEPT_BINARIES: usize = 256;
const POLL: Duration = Duration::from_millis(5);

pub(super) struct Candidate {
    pub config: Config,
    pub purpose: Purpose,
    /// `Ok(None)` leaves the build to the runner.
    pub binary: Result<Option<Encoded>, Failure>,
}

/// Built programs, by their hash.
pub(super) struct Binaries<'a> {
    device: &'a Device,
    problem: Problem,
    hasher: RandomState,
    built: HashMap<u64, Built>,
}

impl Binaries<'_> {
    fn routine(&self, config: &Config) -> Result<Routine, Failure> {
        let routine = self.device.catalog.routine(config, &self.problem, &self.device.record);
        routine.map_err(|refusal| Failure::new(FailureKind::DoesNotFit, refusal))
    }

    fn key(&self, config: &Config) -> u64 {
        let routine = self.routine(config).ok();
        self.hasher.hash_one(routine.as_ref().and_then(Routine::program).ok_or(config))
    }

    pub(super) fn of(&self, config: &Config) -> Option<Encoded> {
        self.built.get(&self.key(config))?.clone().ok()?
    }
}

pub(super) struct Pipeline<'a> {
    builders: Builders,
    /// Each with its program's key.
    waiting: VecDeque<(Config, Purpose, u64)>,
    building: HashMap<u64, Receiver<Built>>,
    binaries: Binaries<'a>,
    oldest_first: VecDeque<u64>,
    /// Whether a candidate that is built may pass one that is not.
    overtakes: bool,
}

impl<'a> Pipeline<'a> {
    pub(super) fn new(device: &'a Device, problem: Problem, overtakes: bool) -> Self {
        Self {
            builders: Builders::start(&device.record, &device.worker_settings()),
            waiting: VecDeque::new(),
            building: HashMap::new(),
            binaries: Binaries { device, problem, hasher: RandomState::new(), built: HashMap::new() },
            oldest_first: VecDeque::new(),
            overtakes,
        }
    }

    /// A CPU is never timed beside a compiler, so it works in batches.
    fn shares_cores(&self) -> bool {
        self.binaries.device.record.kind == DeviceKind::Cpu
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    /// How many more candidates to send in now.
    pub(super) fn room(&self) -> usize {
        match (self.shares_cores(), self.len()) {
            (true, 0) => self.builders.count(),
            (true, _) => 0,
            // A few more than there are builders keeps them busy behind one slow build.
            (false, waiting) => (self.builders.count() * 3).div_ceil(2).saturating_sub(waiting),
        }
    }

    pub(super) fn push(&mut self, config: Config, purpose: Purpose) {
        let key = self.binaries.key(&config);
        if self.binaries.routine(&config).is_ok() && !self.binaries.built.contains_key(&key) {
            self.building.entry(key).or_insert_with(|| self.builders.build(&config, &self.binaries.problem));
        }
        self.waiting.push_back((config, purpose, key));
    }

    /// The position of the candidate whose turn it is, once it is built.
    fn next_ready(&self) -> Option<usize> {
        if self.shares_cores() && !self.building.is_empty() {
            return None;
        }
        let in_turn = if self.overtakes { self.len() } else { 1 };
        self.waiting.iter().take(in_turn).position(|(.., key)| !self.building.contains_key(key))
    }

    /// Takes in the builds that end within `patience`.
    fn collect(&mut self, patience: Duration) -> Result<()> {
        let until = Instant::now() + patience;
        for key in self.building.keys().copied().collect::<Vec<_>>() {
            let built =
                match Stop::default().receive(&self.building[&key], until.saturating_duration_since(Instant::now()))? {
                    Ok(built) => built,
                    Err(RecvTimeoutError::Timeout) => continue,
                    Err(RecvTimeoutError::Disconnected) => bail!("the builders stopped: run this again"),
                };
            self.building.remove(&key);
            self.binaries.built.insert(key, built);
            self.oldest_first.push_back(key);
        }
        Ok(())
    }

    /// The next candidate. `None` if there is none, or if none is built by `deadline`.
    pub(super) fn pop(&mut self, deadline: Instant) -> Result<Option<Candidate>> {
        self.collect(Duration::ZERO)?;
        while self.next_ready().is_none() && !self.waiting.is_empty() && Instant::now() < deadline {
            self.collect(POLL)?;
        }
        let Some((config, purpose, key)) = self.next_ready().and_then(|position| self.waiting.remove(position)) else {
            return Ok(None);
        };
        let binary =
            self.binaries.routine(&config).and_then(|_| self.binaries.built.get(&key).cloned().unwrap_or(Ok(None)));
        for key in self.oldest_first.drain(..self.oldest_first.len().saturating_sub(KEPT_BINARIES)) {
            self.binaries.built.remove(&key);
        }
        Ok(Some(Candidate { config, purpose, binary }))
    }

    /// Stops the builders.
    pub(super) fn into_binaries(self) -> Binaries<'a> {
        self.binaries
    }
}

/// Builds some Configs side by side, and gives their binaries in order.
pub(crate) fn build_ahead(
    device: &Device,
    problem: Problem,
    configs: impl Iterator<Item = Config>,
) -> Result<Vec<Built>> {
    /// Each builder has a deadline of its own.
    const NO_HURRY: Duration = Duration::from_secs(86_400);
    let mut pipeline = Pipeline::new(device, problem, false);
    configs.for_each(|config| pipeline.push(config, Purpose::Search));
    let next = || pipeline.pop(Instant::now() + NO_HURRY).transpose();
    std::iter::from_fn(next).map_ok(|candidate| candidate.binary).collect()
}

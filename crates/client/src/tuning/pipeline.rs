//! Candidates on their way through the compilers. They come out in the order in which they went in, so
//! that a seed fixes the order of a search.

use std::{
    collections::{HashMap, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::mpsc::Receiver,
    time::Instant,
};

use anyhow::Result;
use gemmcrowd_core::{Config, DeviceKind, Failure, FailureKind, Problem, Purpose};
use gemmcrowd_kernels::Recipe;

use crate::{
    device::Device,
    interrupt::Stop,
    worker::{Builders, Built, Encoded},
};

/// Binaries kept for candidates that share a program, and for the final.
const KEPT_BINARIES: usize = 256;

pub(super) struct Candidate {
    pub config: Config,
    pub purpose: Purpose,
    /// `Ok(None)` leaves the build to the runner.
    pub binary: Result<Option<Encoded>, Failure>,
}

/// Built programs, by their hash.
pub(super) struct Binaries {
    problem: Problem,
    hasher: RandomState,
    built: HashMap<u64, Built>,
}

impl Binaries {
    fn key(&self, config: &Config) -> u64 {
        self.hasher.hash_one(Recipe::of(config, &self.problem).ok().map(|recipe| recipe.program))
    }

    pub(super) fn of(&self, config: &Config) -> Option<Encoded> {
        self.built.get(&self.key(config))?.clone().ok()
    }
}

pub(super) struct Pipeline<'a> {
    device: &'a Device,
    builders: Builders,
    waiting: VecDeque<(Config, Purpose)>,
    building: HashMap<u64, Receiver<Result<Built>>>,
    binaries: Binaries,
    oldest_first: VecDeque<u64>,
}

impl<'a> Pipeline<'a> {
    pub(super) fn new(device: &'a Device, problem: Problem) -> Self {
        Self {
            device,
            builders: Builders::start(device),
            waiting: VecDeque::new(),
            building: HashMap::new(),
            binaries: Binaries { problem, hasher: RandomState::new(), built: HashMap::new() },
            oldest_first: VecDeque::new(),
        }
    }

    /// A CPU is never timed beside a compiler, so it works in batches.
    fn shares_cores(&self) -> bool {
        self.device.record.kind == DeviceKind::Cpu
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
        if self.misfit(&config).is_none() && !self.binaries.built.contains_key(&key) {
            self.building.entry(key).or_insert_with(|| self.builders.build(&config, &self.binaries.problem));
        }
        self.waiting.push_back((config, purpose));
    }

    fn misfit(&self, config: &Config) -> Option<Failure> {
        let refusal = Recipe::for_device(config, &self.binaries.problem, &self.device.record).err()?;
        Some(Failure::new(FailureKind::DoesNotFit, refusal))
    }

    /// The oldest candidate. `None` if there is none, or if it is not built by `deadline`.
    pub(super) fn pop(&mut self, deadline: Instant) -> Result<Option<Candidate>> {
        let Some((config, purpose)) = self.waiting.pop_front() else { return Ok(None) };
        let key = self.binaries.key(&config);
        let awaited = if self.shares_cores() { self.building.keys().copied().collect() } else { vec![key] };
        for (key, receiver) in awaited.into_iter().filter_map(|key| self.building.remove_entry(&key)) {
            let Ok(built) = Stop::default().receive(&receiver, deadline)? else { return Ok(None) };
            self.binaries.built.insert(key, built?);
            self.oldest_first.push_back(key);
        }
        let binary = self.misfit(&config).map_or_else(|| self.binaries.built.get(&key).cloned().transpose(), Err);
        for key in self.oldest_first.drain(..self.oldest_first.len().saturating_sub(KEPT_BINARIES)) {
            self.binaries.built.remove(&key);
        }
        Ok(Some(Candidate { config, purpose, binary }))
    }

    /// Stops the builders.
    pub(super) fn into_binaries(self) -> Binaries {
        self.binaries
    }
}

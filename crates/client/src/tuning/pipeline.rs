//! Candidates on their way through the compilers. They come out in the order in which they went in, so
//! that a seed fixes the order of a search, unless the search is racing the clock anyway.

use std::{
    collections::VecDeque,
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::Result;
use gemmcrowd_core::{Config, Failure, Problem, Purpose};

use crate::{
    device::Device,
    interrupt::Stop,
    worker::{Builders, Built, Order},
};

const POLL: Duration = Duration::from_millis(2);

pub(crate) struct Candidate {
    pub config: Config,
    pub purpose: Purpose,
    pub built: Built,
}

struct Waiting {
    config: Config,
    purpose: Purpose,
    order: Result<Order, Failure>,
}

/// Dropping it ends the compiling that would disturb a timing.
pub(crate) struct Pipeline<'a> {
    device: &'a Device,
    builders: Rc<Builders>,
    problem: Problem,
    waiting: VecDeque<Waiting>,
    /// Whether a candidate that is built may pass one that is not.
    overtakes: bool,
}

impl<'a> Pipeline<'a> {
    pub(crate) fn new(device: &'a Device, problem: Problem, overtakes: bool) -> Self {
        Self {
            device,
            builders: device.workers.builders(device.worker_settings()),
            problem,
            waiting: VecDeque::new(),
            overtakes,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    /// How many more candidates to send in now.
    pub(super) fn room(&self) -> usize {
        match (self.builders.share_the_device(), self.len()) {
            // A CPU is never timed beside a compiler, so it works in batches.
            (true, 0) => self.builders.count(),
            (true, _) => 0,
            // A few more than there are builders keeps them busy behind one slow build.
            (false, waiting) => (self.builders.count() * 3).div_ceil(2).saturating_sub(waiting),
        }
    }

    /// Starts on Configs that will be asked for, while the device has other work.
    pub(super) fn anticipate(&self, configs: impl Iterator<Item = Config>) {
        if !self.builders.share_the_device() {
            configs.take(self.room()).for_each(|config| drop(self.builders.order(&config, &self.problem)));
        }
    }

    pub(crate) fn push(&mut self, config: Config, purpose: Purpose) {
        let order = self.builders.order(&config, &self.problem);
        self.waiting.push_back(Waiting { config, purpose, order });
    }

    /// The candidate whose turn it is, once it is built.
    fn next_ready(&mut self) -> Option<Candidate> {
        if self.builders.share_the_device() && self.builders.are_busy() {
            return None;
        }
        let result = |waiting: &Waiting| {
            waiting.order.clone().map_or_else(|refusal| Some(Err(refusal)), |order| self.builders.result(order))
        };
        let in_turn = if self.overtakes { self.len() } else { 1 };
        let (position, built) =
            self.waiting.iter().take(in_turn).enumerate().find_map(|(at, waiting)| Some((at, result(waiting)?)))?;
        self.waiting.remove(position).map(|Waiting { config, purpose, .. }| Candidate { config, purpose, built })
    }

    /// The next candidate. `None` if there is none, or if none is built by the deadline.
    pub(crate) fn pop(&mut self, deadline: Option<Instant>) -> Result<Option<Candidate>> {
        loop {
            let next = self.next_ready();
            if next.is_some() || self.waiting.is_empty() || deadline.is_some_and(|deadline| Instant::now() >= deadline)
            {
                return Ok(next);
            }
            Stop::default().sleep(POLL)?;
        }
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        self.device.workers.quieten();
    }
}

//! Built programs, which candidates often share.

use std::collections::HashMap;

use gemmcrowd_core::Failure;
use gemmcrowd_engine::{Cache, Compiled, cl::Queue};
use gemmcrowd_kernels::Program;

use crate::failures::failure;

/// Enough for a survey, and for the guesses that one problem shares with the next.
const KEPT: usize = 128;

pub(crate) struct Programs {
    loaded: HashMap<Program, Compiled>,
    pub cache: Cache,
}

impl Programs {
    pub(crate) fn new(cache: Cache) -> Self {
        Self { loaded: HashMap::new(), cache }
    }

    /// Builds a program unless that is done. To make room, all that are not `in_use` may go.
    pub(crate) fn load(&mut self, queue: &Queue, program: &Program, in_use: &[&Program]) -> Result<(), Failure> {
        if !self.loaded.contains_key(program) {
            if self.loaded.len() >= KEPT + in_use.len() {
                self.loaded.retain(|program, _| in_use.contains(&program));
            }
            self.loaded.insert(program.clone(), Compiled::cached(queue, program, &self.cache).map_err(failure)?);
        }
        Ok(())
    }

    pub(crate) fn get(&self, program: &Program) -> &Compiled {
        self.loaded.get(program).expect("a program is loaded before it runs")
    }
}

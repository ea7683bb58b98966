//! The programs that were built for one queue, and the scratch memory that they share.

use std::collections::HashMap;

use gemmcrowd_core::{DeviceRecord, Precision};
use gemmcrowd_kernels::{Program, Schedule};

use crate::{
    Error,
    internal::{
        Compiled, Operands, Scratch,
        cl::{Buffer, Queue},
    },
};

/// Stands for a program, whose source is too long to hash on every call.
#[derive(Clone, Copy)]
pub(crate) struct ProgramId(usize);

/// The caller's part of [`Operands`].
pub(crate) struct Arguments<'a> {
    pub precision: Precision,
    pub buffers: [&'a Buffer; 3],
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
}

pub(crate) struct Programs {
    queue: Queue,
    /// A program that failed to build is remembered too, so that nothing is compiled twice.
    ids: HashMap<Program, Result<ProgramId, Error>>,
    compiled: Vec<Compiled>,
    scratch: Scratch,
}

impl Programs {
    pub(crate) fn new(queue: &Queue) -> Self {
        Self { queue: queue.clone(), ids: HashMap::new(), compiled: Vec::new(), scratch: Scratch::default() }
    }

    pub(crate) fn built(&self) -> usize {
        self.compiled.len()
    }

    pub(crate) fn build(&mut self, program: Program) -> Result<ProgramId, Error> {
        let id = self.ids.entry(program).or_insert_with_key(|program| {
            self.compiled.push(Compiled::build(&self.queue, program)?);
            Ok(ProgramId(self.compiled.len() - 1))
        });
        id.clone()
    }

    pub(crate) fn check(&self, id: ProgramId, schedule: &Schedule, device: &DeviceRecord) -> Result<(), Error> {
        self.compiled[id.0].check(&schedule.launches, device)
    }

    pub(crate) fn enqueue(&mut self, id: ProgramId, schedule: &Schedule, arguments: &Arguments) -> Result<(), Error> {
        self.scratch.reserve(&self.queue, schedule)?;
        let Arguments { precision, buffers, alpha, beta } = *arguments;
        let operands = Operands { precision, buffers, scratch: &self.scratch, alpha, beta };
        self.compiled[id.0].enqueue(&self.queue, &schedule.launches, &operands, None)
    }
}

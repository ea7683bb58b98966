//! A case's matrices on the device.
#![expect(unsafe_code, reason = "it launches kernels")]

use gemmcrowd_core::{Failure, FailureKind, Operand, PerOperand};
use gemmcrowd_engine::{
    Compiled, Operands, Scratch,
    cl::{Buffer, Event, Queue},
    elements::{GUARD_BYTES, POISON, is_poison},
};
use gemmcrowd_kernels::Schedule;

use crate::{case::Case, copies::Copies, failures::failure};

/// A schedule, and how to hand it to the driver.
#[derive(Clone)]
pub(crate) struct Paced {
    pub schedule: Schedule,
    /// The same for copy 1 and those after it. They are made beforehand, so that a short call costs the host no more.
    pub on_copies: Vec<Schedule>,
    /// Drivers join launches into one job for the watchdog to time, unless each is flushed.
    pub flushes: bool,
    pub is_in_slabs: bool,
}

impl From<Schedule> for Paced {
    fn from(schedule: Schedule) -> Self {
        Self { schedule, on_copies: Vec::new(), flushes: false, is_in_slabs: false }
    }
}

pub(crate) struct Fixture {
    pub case: Case,
    pub copies: Copies,
    pub buffers: PerOperand<Buffer>,
    bias: Option<Buffer>,
    scratch: Scratch,
    /// Kept, because faulting in fresh pages costs more than the check itself.
    readback: Vec<u8>,
}

impl Fixture {
    pub(crate) fn new(queue: &Queue, case: Case, copies: Copies) -> Result<Self, Failure> {
        let buffer = |operand: Operand| match copies.count {
            1 => queue.allocate(case.placements[operand].buffer_bytes()),
            _ => queue.upload(&copies.buffer(&case, operand)),
        };
        let buffers = PerOperand::try_from_fn(buffer).map_err(failure)?;
        let bias = (!case.bias.is_empty()).then(|| queue.upload(&case.bias)).transpose().map_err(failure)?;
        let readback = case.placements.c.poisoned();
        let fixture = Self { case, copies, buffers, bias, scratch: Scratch::default(), readback };
        fixture.upload_inputs(queue)?;
        Ok(fixture)
    }

    fn upload_inputs(&self, queue: &Queue) -> Result<(), Failure> {
        for input in Operand::INPUTS {
            queue.write(&self.buffers[input], self.case.input(input)).map_err(failure)?;
        }
        // A blocking write may return before the device has the data, and another queue may read it next.
        finish(queue)
    }

    /// Restores C and poisons the scratch, so that nothing right is left from an earlier candidate.
    pub(crate) fn reset(&mut self, queue: &Queue, schedule: Option<&Schedule>) -> Result<(), Failure> {
        if self.case.starts_poisoned() {
            poison(queue, &self.buffers.c, self.readback.len())?;
        } else {
            queue.write(&self.buffers.c, &self.case.initial_c()).map_err(failure)?;
        }
        if let Some(schedule) = schedule {
            let mut guarded = schedule.clone();
            guarded.scratch.values_mut().for_each(|bytes| *bytes += GUARD_BYTES as u64);
            self.scratch.reserve(queue, &guarded).map_err(failure)?;
            guarded
                .scratch
                .iter()
                .try_for_each(|(name, bytes)| poison(queue, self.scratch.buffer(*name), *bytes as usize))?;
        }
        finish(queue)
    }

    pub(crate) fn enqueue(
        &mut self,
        queue: &Queue,
        program: &Compiled,
        paced: &Paced,
        copy: usize,
        mut events: Option<&mut Vec<Event>>,
    ) -> Result<(), Failure> {
        let schedule = copy.checked_sub(1).map_or(&paced.schedule, |other| &paced.on_copies[other]);
        self.scratch.reserve(queue, schedule).map_err(failure)?;
        let Case { problem, alpha, beta, .. } = self.case;
        let operands = Operands {
            precision: problem.precision,
            buffers: self.buffers.each_ref(),
            bias: self.bias.as_ref(),
            list: None,
            scratch: &self.scratch,
            alpha,
            beta,
        };
        for launch in &schedule.launches {
            // SAFETY: the runner schedules our kernels for the case's call or a part of it, which the buffers hold. Nothing
            // can vouch for a researcher's kernel, which is why a runner lives in a worker process that may be lost.
            let event = unsafe { program.enqueue(queue, launch, &operands, &[], events.is_some()) };
            let event = event.map_err(|refusal| failure(program.explain(launch, refusal)))?;
            events.iter_mut().zip(event).for_each(|(events, event)| events.push(event));
            if paced.flushes {
                queue.flush().map_err(failure)?;
            }
        }
        Ok(())
    }

    /// Judges what was computed since [`Self::reset`].
    pub(crate) fn check(&mut self, queue: &Queue, schedule: Option<&Schedule>) -> Result<f64, Failure> {
        self.check_with(queue, schedule, Case::check)
    }

    pub(crate) fn check_with(
        &mut self,
        queue: &Queue,
        schedule: Option<&Schedule>,
        judge: fn(&Case, &[u8]) -> Result<f64, Failure>,
    ) -> Result<f64, Failure> {
        let verdict = self.check_guards(queue, schedule).and_then(|()| {
            queue.read(&self.buffers.c, 0, &mut self.readback).map_err(failure)?;
            judge(&self.case, &self.readback)
        });
        // A kernel that is wrong may also have written over the inputs.
        if verdict.is_err() {
            self.upload_inputs(queue)?;
        }
        verdict
    }

    fn check_guards(&self, queue: &Queue, schedule: Option<&Schedule>) -> Result<(), Failure> {
        let inputs = [("a", Operand::A), ("b", Operand::B)]
            .map(|(name, operand)| (name, &self.buffers[operand], self.case.placements[operand].end_bytes()));
        let scratch = schedule.iter().flat_map(|schedule| &schedule.scratch);
        let scratch = scratch.map(|(name, bytes)| (name.as_str(), self.scratch.buffer(*name), *bytes as usize));
        let mut guard = [0; GUARD_BYTES];
        for (name, buffer, end) in inputs.into_iter().chain(scratch) {
            queue.read(buffer, end, &mut guard).map_err(failure)?;
            if !is_poison(&guard) {
                return Err(Failure::new(FailureKind::WrongResult, format!("it wrote past the end of {name}")));
            }
        }
        Ok(())
    }
}

pub(crate) fn finish(queue: &Queue) -> Result<(), Failure> {
    queue.finish().map_err(failure)
}

fn poison(queue: &Queue, buffer: &Buffer, bytes: usize) -> Result<(), Failure> {
    queue.fill(buffer, bytes, POISON).map_err(failure)
}

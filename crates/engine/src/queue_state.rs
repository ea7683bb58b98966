//! Enqueueing a call's launches on one queue.
#![expect(unsafe_code, reason = "it launches kernels on the caller's buffers")]

use gemmcrowd_kernels::{Argument, BufferName, Schedule};

use super::{
    Compiled, Operands, Product, Scratch,
    cl::{Buffer, Event, Queue},
    product::Checked,
};
use crate::Error;

/// A queue, and the memory that only its own launches may use.
pub struct QueueState {
    pub queue: Queue,
    scratch: Scratch,
    /// In a queue that is out of order, the end of the last call that used the scratch.
    scratch_is_free: Option<Event>,
    /// The last list of offsets, which the next call often repeats.
    list: Option<(Vec<u32>, Buffer)>,
}

/// How a call is tied to the caller's other commands.
#[derive(Clone, Copy, Default)]
pub struct Events<'a> {
    pub after: &'a [Event],
    pub wants_one: bool,
}

/// A launch was refused.
pub(super) struct Refusal {
    pub error: Error,
    /// None that was enqueued before it writes C, so another kernel can start afresh.
    pub spares_c: bool,
}

impl QueueState {
    pub fn new(queue: Queue) -> Self {
        Self { queue, scratch: Scratch::default(), scratch_is_free: None, list: None }
    }

    fn prepare(&mut self, schedule: &Schedule, list: &[u32]) -> Result<(), Error> {
        if !list.is_empty() && self.list.as_ref().is_none_or(|(last, _)| last != list) {
            let bytes: Vec<_> = list.iter().flat_map(|offset| offset.to_ne_bytes()).collect();
            self.list = Some((list.to_vec(), self.queue.upload(&bytes)?));
        }
        self.scratch.reserve(&self.queue, schedule)
    }

    pub(super) fn launch(
        &mut self,
        program: &Compiled,
        schedule: &Schedule,
        product: &Product,
        checked: &Checked,
        events: Events,
    ) -> Result<Option<Event>, Refusal> {
        self.prepare(schedule, &checked.list).map_err(|error| Refusal { error, spares_c: true })?;
        let Product { precision, alpha, beta, .. } = *product;
        let list = self.list.as_ref().map(|(_, buffer)| buffer);
        let operands = Operands { precision, buffers: checked.buffers, list, scratch: &self.scratch, alpha, beta };

        // In a queue that is out of order, each launch waits for the one before, and the first for the scratch.
        let is_chained = !self.queue.is_in_order;
        let holds_scratch = is_chained && !schedule.scratch.is_empty();
        let mut after: Vec<_> =
            events.after.iter().chain(self.scratch_is_free.iter().filter(|_| holds_scratch)).cloned().collect();
        let mut spares_c = true;
        for (position, launch) in schedule.launches.iter().enumerate() {
            let wants_event = is_chained || (events.wants_one && position + 1 == schedule.launches.len());
            // SAFETY: the engine made the schedule for this program and the checked call, and the scratch is reserved.
            let event = unsafe { program.enqueue(&self.queue, launch, &operands, &after, wants_event) }
                .map_err(|error| Refusal { error, spares_c })?;
            spares_c &= !launch.args.contains(&Argument::Buffer(BufferName::C));
            if holds_scratch {
                self.scratch_is_free.clone_from(&event);
            }
            after = event.into_iter().collect();
        }
        Ok(after.pop().filter(|_| events.wants_one))
    }
}

//! Multiplying on one queue. Every library is a thin layer over this.
#![expect(unsafe_code, reason = "it launches kernels on the caller's buffers")]

use std::sync::{Arc, Mutex};

use crate::{
    Description, Engine, Error, Operands, Product, Scratch, call_log,
    cl::{Buffer, Event, Queue},
    engine::Plan,
    lock,
    product::Validated,
};

/// A queue, with the engine of its device and context. Threads can share it.
pub struct Dispatcher {
    pub(crate) queue: Queue,
    pub(crate) engine: Arc<Engine>,
    /// Locked while a call's launches are enqueued, and never during a build.
    memory: Mutex<QueueMemory>,
}

/// The device memory that only this queue's launches use.
#[derive(Default)]
struct QueueMemory {
    scratch: Scratch,
    /// The limit that the scratch has grown under.
    scratch_limit: u64,
    /// In an out-of-order queue, the last launch that uses the scratch.
    scratch_is_free: Option<Event>,
    /// The last list of offsets, which the next call often repeats.
    list: Option<(Vec<u32>, Buffer)>,
}

/// How a call is tied to the caller's other commands.
#[derive(Clone, Copy, Default)]
pub struct Events<'a> {
    /// The wait list.
    pub after: &'a [Event],
    /// Whether the events of the first and of the last launch are wanted.
    pub wants_first: bool,
    pub wants_last: bool,
}

/// The events that were wanted. The last one completes when C is ready.
#[derive(Default)]
pub struct Launched {
    pub first: Option<Event>,
    pub last: Option<Event>,
}

/// A product whose arguments are checked and whose kernel is ready. Only the driver can still refuse it.
pub struct Planned<'a> {
    dispatcher: &'a Dispatcher,
    /// `None` if there is nothing to do.
    work: Option<(Validated<'a>, Arc<Plan>)>,
    alpha: [f64; 2],
    beta: [f64; 2],
}

impl Dispatcher {
    /// Panics unless the engine is for the queue's device and context.
    pub fn new(queue: Queue, engine: Arc<Engine>) -> Self {
        assert!(engine.context == queue.context && engine.device.raw() == queue.device.raw());
        Self { queue, engine, memory: Mutex::default() }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Frees the scratch, unless a call is using it now. The driver keeps it for launches that are enqueued.
    pub(crate) fn free_memory(&self) {
        if let Ok(mut memory) = self.memory.try_lock() {
            *memory = QueueMemory::default();
        }
    }

    /// It holds for all queues of the engine. This one's scratch is freed now.
    pub fn set_scratch_limit(&self, bytes: u64) {
        self.engine.set_scratch_limit(bytes);
        *lock(&self.memory) = QueueMemory::default();
    }

    /// Builds and checks the product's kernel, without looking at its buffers, alpha or beta.
    pub fn prepare(&self, product: &Product) -> Result<(), Error> {
        product.request()?.map_or(Ok(()), |request| self.engine.plan(&self.queue, &request).map(drop))
    }

    /// Prepares the product too, as only a kernel that builds and passes its check is chosen.
    pub fn describe(&self, product: &Product) -> Result<Description, Error> {
        let request =
            product.request()?.ok_or_else(|| Error::InvalidArgument("an empty product has no kernel".into()))?;
        let kernel = &self.engine.plan(&self.queue, &request)?.kernel;
        Ok(Description { kernel: kernel.config.to_string(), source: kernel.source.into() })
    }

    /// Checks the arguments, and no more.
    pub fn validate(&self, product: &Product) -> Result<(), Error> {
        product.validate(&self.queue.context).map(drop)
    }

    /// All of a call that can be done without enqueueing anything.
    pub fn plan<'a>(&'a self, product: &Product<'a>) -> Result<Planned<'a>, Error> {
        let with_plan =
            |validated: Validated<'a>| self.engine.plan(&self.queue, &validated.request).map(|it| (validated, it));
        let work = product.validate(&self.queue.context)?.map(with_plan).transpose()?;
        Ok(Planned { dispatcher: self, work, alpha: product.alpha, beta: product.beta })
    }
}

impl Planned<'_> {
    /// Returns without waiting. After an error, C may be partly written.
    pub fn enqueue(&self, events: Events) -> Result<Launched, Error> {
        let queue = &self.dispatcher.queue;
        let Some((validated, plan)) = &self.work else {
            let marker = (events.wants_first || events.wants_last).then(|| queue.marker(events.after)).transpose()?;
            return Ok(Launched {
                first: marker.clone().filter(|_| events.wants_first),
                last: marker.filter(|_| events.wants_last),
            });
        };
        if plan.request.has_product {
            call_log::note(&plan.request.problem);
        }
        let (blocks, memory) = (&plan.blocks, &mut *lock(&self.dispatcher.memory));
        if memory.scratch_limit != plan.scratch_limit {
            *memory = QueueMemory { scratch_limit: plan.scratch_limit, ..QueueMemory::default() };
        }
        if !blocks.list.is_empty() {
            let pieces = blocks.list.iter().map(|(piece, shift)| (&validated.list[piece.clone()], shift));
            let list: Vec<_> = pieces.flat_map(|(offsets, shift)| offsets.iter().map(move |it| it + shift)).collect();
            if memory.list.as_ref().is_none_or(|(last, _)| *last != list) {
                let buffer = queue.upload_offsets(&list)?;
                memory.list = Some((list, buffer));
            }
        }

        // In an out-of-order queue, calls take turns at the scratch. One that still waits for some other event could hold
        // the rest up for ever, so it gets scratch of its own, which the driver frees after its last launch.
        let is_chained = !queue.is_in_order;
        let must_order_scratch = is_chained && !blocks.schedule.scratch.is_empty();
        let can_block = |event: &Event| Some(event) != memory.scratch_is_free.as_ref() && !event.is_complete();
        let has_own_scratch = must_order_scratch && events.after.iter().any(can_block);
        let takes_turn = must_order_scratch && !has_own_scratch;
        let mut own_scratch = Scratch::default();
        let scratch = if has_own_scratch { &mut own_scratch } else { &mut memory.scratch };
        scratch.reserve(queue, &blocks.schedule)?;
        let with_turn: Vec<_>;
        let wait_list = match &memory.scratch_is_free {
            Some(is_free) if takes_turn && !events.after.contains(is_free) => {
                with_turn = events.after.iter().chain([is_free]).cloned().collect();
                &with_turn
            }
            _ => events.after,
        };

        let mut operands = Operands {
            precision: plan.request.problem.precision,
            buffers: validated.buffers,
            bias: validated.bias,
            list: memory.list.as_ref().map(|(_, buffer)| buffer),
            scratch,
            alpha: self.alpha,
            beta: self.beta,
        };
        let (mut launched, launches) = (Launched::default(), &blocks.schedule.launches);
        for (position, launch) in launches.iter().enumerate() {
            let (is_first, is_last) = (position == 0, position + 1 == launches.len());
            if position == blocks.first_accumulating {
                operands.beta = [1.0, 0.0];
            }
            let after = if is_first { wait_list } else { launched.last.as_slice() };
            let wants_event = is_chained || (is_first && events.wants_first) || (is_last && events.wants_last);
            // SAFETY: the plan is this program's, for the call that was validated against these buffers, and its scratch
            // and its list are in place.
            launched.last = unsafe { plan.kernel.program.enqueue(queue, launch, &operands, after, wants_event) }?;
            if is_first && events.wants_first {
                launched.first.clone_from(&launched.last);
            }
            if takes_turn {
                memory.scratch_is_free.clone_from(&launched.last);
            }
        }
        Ok(Launched { last: launched.last.filter(|_| events.wants_last), ..launched })
    }
}

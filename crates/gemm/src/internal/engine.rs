//! The one way to choose, build and launch a kernel. Every library is a thin layer over this.

use std::{collections::HashMap, fmt};

use gemmcrowd_core::{Config, Problem};
use gemmcrowd_kernels::{Argument, BufferName, Program, Recipe, Schedule};

use super::{
    Cache, Candidate, Choices, Compiled, Operands, Product, Scratch, Tables, call_log,
    cl::{Buffer, Context, Event, Queue},
    describe,
    product::{Checked, Request},
    self_check, with_usable_local_memory,
};
use crate::Error;

/// Calls whose launches are remembered. A program with endlessly varying sizes must not grow without end.
const REMEMBERED_CALLS: usize = 4096;

/// Serves one device of one context.
pub struct Engine {
    context: Context,
    choices: Choices,
    cache: Cache,
    /// A program that failed to build is remembered too, so that nothing is compiled twice.
    positions: HashMap<Program, Result<usize, Error>>,
    programs: Vec<Compiled>,
    /// Whether a Config passed its check, for a problem of this precision and these transposes.
    verdicts: HashMap<(Config, Problem), bool>,
    plans: HashMap<Request, Plan>,
}

struct Plan {
    config: Config,
    /// Its position, as a source is too long to hash on every call.
    program: usize,
    schedule: Schedule,
}

/// A queue, and the memory that only its own launches may use.
pub struct Station {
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
struct Refusal {
    error: Error,
    /// None that was enqueued before it writes C, so another kernel can start afresh.
    spares_c: bool,
}

impl Engine {
    /// Built programs are kept in `home`.
    pub fn new(queue: &Queue, tables: &Tables, home: Option<&std::path::Path>) -> Result<Self, Error> {
        let device = describe(queue.device)?;
        device.check_version().map_err(|cause| Error::Unsupported(cause.0))?;
        let cache = Cache::new(home, &device);
        let device = with_usable_local_memory(device, &cache, || queue.sibling());
        Ok(Self {
            context: queue.context.clone(),
            choices: Choices::new(tables, device),
            cache,
            positions: HashMap::new(),
            programs: Vec::new(),
            verdicts: HashMap::new(),
            plans: HashMap::new(),
        })
    }

    /// Returns without waiting, with the event that ends with the product if one is wanted.
    pub fn enqueue(
        &mut self,
        station: &mut Station,
        product: &Product,
        events: Events,
    ) -> Result<Option<Event>, Error> {
        let device = &self.choices.device;
        if !device.supports(product.precision) {
            return Err(Error::Unsupported(format!("{} has no double precision", device.name)));
        }
        let Some(checked) = product.check(&self.context)? else {
            return events.wants_one.then(|| station.queue.marker(events.after)).transpose();
        };
        if let Some(plan) = self.plans.get(&checked.request) {
            let launched = station.launch(&mut self.programs[plan.program], &plan.schedule, product, &checked, events);
            return launched.map_err(|refusal| refusal.error);
        }
        self.enqueue_anew(station, product, &checked, events)
    }

    /// The first candidate that suits, builds, is right and launches serves this request from now on.
    fn enqueue_anew(
        &mut self,
        station: &mut Station,
        product: &Product,
        checked: &Checked,
        events: Events,
    ) -> Result<Option<Event>, Error> {
        let Request { problem, call, has_product } = checked.request;
        checked.request.check_outputs()?;
        if has_product {
            call_log::note(&problem);
        }
        if self.plans.len() == REMEMBERED_CALLS {
            self.plans.clear();
        }
        let device = &self.choices.device;
        let mut last_error = Error::Unsupported(format!("no kernel fits {}", device.name));
        for Candidate { config, needs_check, .. } in self.choices.candidates(problem) {
            let Ok(recipe) = Recipe::for_device(&config, &problem, device) else { continue };
            let schedule = if has_product { recipe.schedule(&call) } else { Schedule::without_product(&call) };
            if !schedule.is_frugal(&problem) {
                continue;
            }
            let position = self.positions.entry(recipe.program.clone()).or_insert_with_key(|program| {
                self.programs.push(Compiled::cached(&station.queue, program, &self.cache)?);
                Ok(self.programs.len() - 1)
            });
            let usable =
                position.clone().and_then(|at| self.programs[at].check(&schedule.launches, device).map(|()| at));
            let Ok(program) = usable.map_err(|error| last_error = error) else { continue };

            let compiled = &mut self.programs[program];
            let passes = || self_check::passes(&station.queue, compiled, &recipe, &config, &problem, &self.cache);
            if needs_check && !*self.verdicts.entry((config.clone(), problem.with_size([1; 3]))).or_insert_with(passes)
            {
                continue;
            }
            // Only a launch shows that a kernel has too many registers for its work-group.
            match station.launch(&mut self.programs[program], &schedule, product, checked, events) {
                Ok(event) => {
                    self.plans.insert(checked.request, Plan { config, program, schedule });
                    return Ok(event);
                }
                Err(Refusal { error, spares_c: true }) => last_error = error,
                Err(Refusal { error, .. }) => return Err(error),
            }
        }
        Err(last_error)
    }

    /// Adds which kernel serves each problem that was multiplied.
    pub(crate) fn describe(&self, f: &mut fmt::DebugStruct) -> fmt::Result {
        let kernels = self.plans.iter().map(|(request, plan)| (request.problem.to_string(), plan.config.to_string()));
        f.field("device", &self.choices.device.name)
            .field("programs", &self.programs.len())
            .field("kernels", &kernels.collect::<std::collections::BTreeMap<_, _>>())
            .finish()
    }
}

impl Station {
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

    fn launch(
        &mut self,
        program: &mut Compiled,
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
            let event = program
                .enqueue(&self.queue, launch, &operands, &after, wants_event)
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

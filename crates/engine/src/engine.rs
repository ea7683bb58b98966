//! The one way to choose, build and launch a kernel. Every library is a thin layer over this.

use std::{collections::HashMap, fmt, path::Path, sync::Arc};

use gemmcrowd_core::{Config, Problem};
use gemmcrowd_kernels::{Program, Recipe, Schedule};

use super::{
    Cache, Candidate, Choices, Compiled, Events, Product, QueueState, Tables, call_log,
    cl::{Context, Event, Queue},
    describe,
    product::{Checked, Request},
    queue_state::Refusal,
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
    verdicts: HashMap<(Arc<Config>, Problem), bool>,
    /// Each problem's first usable kernel, so that a call with new offsets need not choose again.
    preferred: HashMap<Problem, Arc<Ready>>,
    plans: HashMap<Request, Plan>,
}

/// A kernel that is built, and has passed any check that it needs.
struct Ready {
    config: Arc<Config>,
    recipe: Recipe,
    /// Its position, as a source is too long to hash on every call.
    program: usize,
}

struct Plan {
    kernel: Arc<Ready>,
    schedule: Schedule,
}

impl Engine {
    /// Built programs are kept in `home`.
    pub fn new(queue: &Queue, tables: &Tables, home: Option<&Path>) -> Result<Self, Error> {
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
            preferred: HashMap::new(),
            plans: HashMap::new(),
        })
    }

    /// Returns without waiting, with the event that ends with the product if one is wanted.
    pub fn enqueue(
        &mut self,
        state: &mut QueueState,
        product: &Product,
        events: Events,
    ) -> Result<Option<Event>, Error> {
        let device = &self.choices.device;
        if !device.supports(product.precision) {
            return Err(Error::Unsupported(format!("{} has no double precision", device.name)));
        }
        let Some(checked) = product.check(&self.context)? else {
            return events.wants_one.then(|| state.queue.marker(events.after)).transpose();
        };
        if let Some(plan) = self.plans.get(&checked.request) {
            let program = &self.programs[plan.kernel.program];
            return state.launch(program, &plan.schedule, product, &checked, events).map_err(|refusal| refusal.error);
        }
        self.enqueue_anew(state, product, &checked, events)
    }

    /// The kernel that launches here serves this request from now on.
    fn enqueue_anew(
        &mut self,
        state: &mut QueueState,
        product: &Product,
        checked: &Checked,
        events: Events,
    ) -> Result<Option<Event>, Error> {
        let request = checked.request;
        let problem = request.problem;
        request.check_outputs()?;
        if request.has_product {
            call_log::note(&problem);
        }
        if self.plans.len() == REMEMBERED_CALLS {
            self.plans.clear();
            self.preferred.clear();
        }
        let device = &self.choices.device;
        if let Some(kernel) = self.preferred.get(&problem).cloned() {
            let (schedule, program) = (request.schedule(&kernel.recipe), &self.programs[kernel.program]);
            if schedule.keeps_copies_small(&problem) && program.check(&schedule.launches, device).is_ok() {
                match state.launch(program, &schedule, product, checked, events) {
                    Ok(event) => {
                        self.plans.insert(request, Plan { kernel, schedule });
                        return Ok(event);
                    }
                    Err(Refusal { spares_c: true, .. }) => {}
                    Err(Refusal { error, .. }) => return Err(error),
                }
            }
        }
        self.choose_and_enqueue(state, product, checked, events)
    }

    /// Takes the first candidate that suits, builds, is right and launches.
    fn choose_and_enqueue(
        &mut self,
        state: &mut QueueState,
        product: &Product,
        checked: &Checked,
        events: Events,
    ) -> Result<Option<Event>, Error> {
        let (request, device) = (checked.request, &self.choices.device);
        let problem = request.problem;
        let mut last_error = Error::Unsupported(format!("no kernel fits {}", device.name));
        // One that is passed over only for where these matrices lie must get its turn again at other offsets.
        let mut is_preferred = true;
        for Candidate { config, needs_check, .. } in self.choices.candidates(problem) {
            let Ok(mut recipe) = Recipe::for_device(&config, &problem, device) else { continue };
            let schedule = request.schedule(&recipe);
            if !schedule.keeps_copies_small(&problem) {
                is_preferred = false;
                continue;
            }
            let position = self.positions.entry(recipe.program.clone()).or_insert_with_key(|program| {
                self.programs.push(Compiled::cached(&state.queue, program, &self.cache)?);
                Ok(self.programs.len() - 1)
            });
            let usable =
                position.clone().and_then(|at| self.programs[at].check(&schedule.launches, device).map(|()| at));
            let Ok(program) = usable.map_err(|error| last_error = error) else { continue };

            let compiled = &self.programs[program];
            let passes = || self_check::passes(&state.queue, compiled, &recipe, &config, &problem, &self.cache);
            if needs_check && !*self.verdicts.entry((config.clone(), problem.with_size([1; 3]))).or_insert_with(passes)
            {
                continue;
            }
            // Only a launch shows that a kernel has too many registers for its work-group.
            match state.launch(&self.programs[program], &schedule, product, checked, events) {
                Ok(event) => {
                    // The source is long, and `positions` has it already.
                    recipe.program.source = String::new();
                    let kernel = Arc::new(Ready { config, recipe, program });
                    if is_preferred {
                        self.preferred.insert(problem, Arc::clone(&kernel));
                    }
                    self.plans.insert(request, Plan { kernel, schedule });
                    return Ok(event);
                }
                Err(Refusal { error, spares_c: true }) => (last_error, is_preferred) = (error, false),
                Err(Refusal { error, .. }) => return Err(error),
            }
        }
        Err(last_error)
    }

    /// Adds which kernel serves each problem that was multiplied.
    pub fn describe(&self, f: &mut fmt::DebugStruct) -> fmt::Result {
        let kernels =
            self.plans.iter().map(|(request, plan)| (request.problem.to_string(), plan.kernel.config.to_string()));
        f.field("device", &self.choices.device.name)
            .field("programs", &self.programs.len())
            .field("kernels", &kernels.collect::<std::collections::BTreeMap<_, _>>())
            .finish()
    }
}

//! Choosing the kernel for a call, and planning its launches.

use std::{
    collections::BTreeMap,
    fmt,
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

use foldhash::HashMap;
use gemmcrowd_core::{Config, DeviceRecord, Problem};
use gemmcrowd_kernels::{Recipe, Schedule};

use crate::{
    Cache, Candidate, Choices, Compiled, Error, KernelSource, Scratch, Source, Tables,
    blocks::Blocks,
    cl::{Context, DeviceHandle, Queue},
    describe, lock,
    product::Request,
    programs::Programs,
    verbose, with_usable_local_memory,
};

/// The most calls whose plans are remembered, so that a program with endlessly varying sizes does not grow without end.
const REMEMBERED_CALLS: usize = 4096;

/// Serves one device of one context, for any number of queues and threads. No lock of its own is held during a build.
pub struct Engine {
    pub(crate) context: Context,
    /// Retained, as a sub-device's address could else be given to another.
    pub(crate) device: DeviceHandle,
    record: DeviceRecord,
    tables: Arc<Tables>,
    /// Made at the first call, as that takes a trial of the local memory, which compiles.
    choices: OnceLock<Choices>,
    pub(crate) programs: Programs,
    remembered: Mutex<Remembered>,
}

struct Remembered {
    scratch_limit: u64,
    /// Each problem's first usable kernel, so that a call with new offsets need not choose again.
    preferred: HashMap<Problem, Arc<Kernel>>,
    plans: HashMap<Request, Arc<Plan>>,
}

/// A Config whose program is built and has passed its check.
pub(crate) struct Kernel {
    pub config: Arc<Config>,
    pub source: Source,
    recipe: Recipe,
    pub program: Arc<Compiled>,
}

pub(crate) struct Plan {
    pub request: Request,
    pub kernel: Arc<Kernel>,
    pub blocks: Blocks,
    /// The limit that the blocks were cut for.
    pub scratch_limit: u64,
}

impl Engine {
    /// Without a `cache_folder`, nothing is written to disk.
    pub fn new(queue: &Queue, tables: Arc<Tables>, cache_folder: Option<&Path>) -> Result<Self, Error> {
        let record = describe(queue.device)?;
        record.check_version().map_err(|cause| Error::Unsupported(cause.0))?;
        let scratch_limit = Scratch::default_limit(&record);
        Ok(Self {
            context: queue.context.clone(),
            device: queue.device.retain()?,
            tables,
            choices: OnceLock::new(),
            programs: Programs::new(Cache::in_folder(cache_folder, &record)),
            remembered: Mutex::new(Remembered {
                scratch_limit,
                preferred: HashMap::default(),
                plans: HashMap::default(),
            }),
            record,
        })
    }

    pub fn set_cache_folder(&self, folder: Option<&Path>) {
        *lock(&self.programs.cache) = Cache::in_folder(folder, &self.record);
    }

    pub(crate) fn set_scratch_limit(&self, bytes: u64) {
        let mut remembered = lock(&self.remembered);
        // The largest buffer may take half of the limit, and the device must be able to allocate that.
        remembered.scratch_limit = bytes.min(self.record.max_allocation_bytes.saturating_mul(2));
        remembered.plans.clear();
    }

    /// Builds and checks a kernel, unless that is done. The plan depends only on the device, the tables, the scratch
    /// limit and the request, and never on what is built already.
    pub(crate) fn plan(&self, queue: &Queue, request: &Request) -> Result<Arc<Plan>, Error> {
        let (scratch_limit, preferred) = {
            let remembered = lock(&self.remembered);
            if let Some(plan) = remembered.plans.get(request) {
                return Ok(Arc::clone(plan));
            }
            (
                remembered.scratch_limit,
                remembered.preferred.get(&request.problem).filter(|_| request.has_product).cloned(),
            )
        };
        if !self.record.supports(request.problem.precision) {
            return Err(Error::Unsupported(format!("{} has no double precision", self.record.name)));
        }
        let quick = preferred.and_then(|kernel| {
            let blocks = blocks_for(&kernel.recipe, request, scratch_limit).ok()?;
            kernel.program.check(&blocks.schedule.launches, &self.record).ok().map(|()| (kernel, blocks))
        });
        let (kernel, blocks) = quick.map_or_else(|| self.choose(queue, request, scratch_limit), Ok)?;
        let plan = Arc::new(Plan { request: *request, kernel, blocks, scratch_limit });

        let mut remembered = lock(&self.remembered);
        if remembered.plans.len().max(remembered.preferred.len()) >= REMEMBERED_CALLS {
            remembered.plans.clear();
            remembered.preferred.clear();
        }
        if remembered.scratch_limit == scratch_limit {
            remembered.plans.insert(*request, Arc::clone(&plan));
        }
        Ok(plan)
    }

    fn choices(&self, queue: &Queue) -> &Choices {
        self.choices.get_or_init(|| {
            let cache = lock(&self.programs.cache).clone();
            let choices =
                Choices::new(&self.tables, with_usable_local_memory(self.record.clone(), &cache, || queue.sibling()));
            verbose(|| choices.to_string());
            choices
        })
    }

    /// Takes the first candidate that fits the device and the call, builds, and passes its check.
    fn choose(&self, queue: &Queue, request: &Request, scratch_limit: u64) -> Result<(Arc<Kernel>, Blocks), Error> {
        let (problem, choices) = (request.problem, self.choices(queue));
        let device = &choices.device;
        let mut passed_over = Vec::new();
        // A candidate that is passed over only for this placement or limit must get its turn again in other calls.
        let mut is_preferred = request.has_product;
        for Candidate { config, source, .. } in choices.candidates(problem) {
            let mut attempt = || {
                let mut recipe =
                    Recipe::for_device(&config, &problem, device).map_err(|cause| Error::Unsupported(cause.0))?;
                let blocks = blocks_for(&recipe, request, scratch_limit).inspect_err(|_| is_preferred = false)?;
                let program = self.programs.checked(queue, device, (&config, &recipe), request)?;
                program.check(&blocks.schedule.launches, device).inspect_err(|_| is_preferred = false)?;
                // The source is long, and no longer needed.
                recipe.program.source = String::new();
                Ok((Arc::new(Kernel { config: Arc::clone(&config), source, recipe, program }), blocks))
            };
            match attempt() {
                Ok((kernel, blocks)) => {
                    verbose(|| format!("chose for {problem}: {config} ({})", KernelSource::from(source)));
                    if is_preferred {
                        lock(&self.remembered).preferred.insert(problem, Arc::clone(&kernel));
                    }
                    return Ok((kernel, blocks));
                }
                // Another kernel would make the result depend on how full the device is.
                Err::<_, Error>(error) if error.is_transient() => return Err(error),
                Err(error) => {
                    verbose(|| {
                        format!("passed over for {problem}: {config} ({}): {error}", KernelSource::from(source))
                    });
                    passed_over.push((config, error));
                }
            }
        }
        Err(why_none_serves(device, passed_over))
    }

    /// Adds which kernel serves each problem that was planned.
    pub fn debug(&self, f: &mut fmt::DebugStruct) -> fmt::Result {
        let entry = |plan: &Arc<Plan>| (plan.request.problem.to_string(), plan.kernel.config.to_string());
        let kernels: BTreeMap<_, _> = lock(&self.remembered).plans.values().map(entry).collect();
        f.field("device", &self.record.name)
            .field("programs", &self.programs.count())
            .field("kernels", &kernels)
            .finish()
    }
}

fn blocks_for(recipe: &Recipe, request: &Request, scratch_limit: u64) -> Result<Blocks, Error> {
    if !request.has_product {
        return Ok(Blocks::one(Schedule::without_product(&request.call), &request.call));
    }
    let uncut = recipe.schedule(&request.call);
    if !uncut.keeps_copies_small(&request.problem) {
        return Err(Error::Unsupported("its copies of A and B would be larger than the three matrices".into()));
    }
    Blocks::within(scratch_limit, recipe, request, uncut).ok_or_else(|| {
        Error::Unsupported(format!("it needs more scratch memory than the limit of {scratch_limit} bytes"))
    })
}

/// Reports the candidate that got furthest, and among those the last, as the last resort asks the least of a device.
fn why_none_serves(device: &DeviceRecord, passed_over: Vec<(Arc<Config>, Error)>) -> Error {
    let progress = |(_, error): &(_, Error)| match error {
        Error::Unsupported(_) => 0,
        Error::WrongResult(_) => 2,
        _ => 1,
    };
    let DeviceRecord { name, driver, .. } = device;
    match passed_over.into_iter().max_by_key(progress) {
        Some((config, Error::WrongResult(detail))) => Error::WrongResult(format!(
            "no kernel passed its check on {name} with driver {driver}, so nothing was multiplied. With {config}: {detail}"
        )),
        Some((_, Error::Unsupported(cause))) => Error::Unsupported(format!("no kernel fits this call: {cause}")),
        Some((_, error)) => error,
        None => Error::Unsupported(format!("no kernel fits {name}")),
    }
}

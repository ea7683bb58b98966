//! The programs of one engine. Each is built once, and checked once for each set of paths through it.
#![expect(unsafe_code, reason = "it runs the check")]

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
    time::Instant,
};

use gemmcrowd_core::{Config, DeviceRecord, Stack};
use gemmcrowd_kernels::{Program, Recipe};

use crate::{Cache, Check, Compiled, Error, cl::Queue, lock, product::Request, verbose};

pub(crate) struct Programs {
    pub cache: Mutex<Cache>,
    /// Each has a lock of its own, so that a build holds up only the calls that need that program.
    slots: Mutex<HashMap<Program, Arc<Mutex<Slot>>>>,
    count: AtomicU32,
}

/// Failures are remembered too, so that nothing is compiled twice. They are not kept on disk: a fault may pass.
#[derive(Default)]
struct Slot {
    built: Option<Result<Arc<Compiled>, Error>>,
    /// The program was loaded from the cache, so the verdicts there are about this very binary.
    is_from_cache: bool,
    /// By [`Check::paths`].
    verdicts: HashMap<String, Result<(), Error>>,
    /// Those of the checks that have passed.
    checked_kernels: HashSet<String>,
}

impl Programs {
    pub(crate) fn new(cache: Cache) -> Self {
        Self { cache: Mutex::new(cache), slots: Mutex::default(), count: AtomicU32::new(0) }
    }

    /// Those that are built.
    pub(crate) fn count(&self) -> u32 {
        self.count.load(Ordering::Relaxed)
    }

    /// The recipe's program, once it is built and has passed its check.
    pub(crate) fn checked(
        &self,
        queue: &Queue,
        device: &DeviceRecord,
        (config, recipe): (&Config, &Recipe),
        &Request { problem, has_product, .. }: &Request,
    ) -> Result<Arc<Compiled>, Error> {
        let (program, cache) = (&recipe.program, lock(&self.cache).clone());
        let slot = Arc::clone(lock(&self.slots).entry(program.clone()).or_default());
        let slot = &mut *lock(&slot);
        let report = |what: &str, start: Instant| {
            let (routine, seconds) = (problem.precision.routine(), start.elapsed().as_secs_f64());
            verbose(|| format!("{what} in {seconds:.3} s: {routine} {}, {config}", problem.trans));
        };

        let compiled = match &slot.built {
            Some(built) => built.clone()?,
            None => {
                let (start, cached) = (Instant::now(), Compiled::from_cache(queue, program, &cache));
                slot.is_from_cache = cached.is_some();
                let built = cached.map_or_else(|| Compiled::build(queue, program), Ok).map(Arc::new);
                slot.built = Some(unless_transient(built.clone())?);
                let compiled = built?;
                self.count.fetch_add(1, Ordering::Relaxed);
                report(if slot.is_from_cache { "loaded a program" } else { "built a program" }, start);
                compiled
            }
        };

        let check =
            if has_product { Check::new(recipe, &problem, device) } else { Check::without_product(&problem, device) };
        let paths = check.paths();
        if let Some(verdict) = slot.verdicts.get(&paths) {
            return verdict.clone().map(|()| compiled);
        }
        let key = [&Cache::key_of(program)[..], &[&paths]].concat();
        if !(slot.is_from_cache && cache.has(&key)) {
            let start = Instant::now();
            // The caller's queue may hold commands that wait for the caller.
            // SAFETY: the program and the check come from the same recipe.
            if let Err(error) = unless_transient(unsafe { check.run(&queue.sibling()?, &compiled, device) })? {
                slot.verdicts.insert(paths, Err(error.clone()));
                return Err(error);
            }
            report("checked a program", start);
            // PoCL generates a kernel's code at its first launch, so the binary is taken after the check. It makes a
            // program's binary only once: to add the kernels of later paths takes a new program, from PoCL's own cache.
            let has_new_kernels = check.kernels().any(|name| !slot.checked_kernels.contains(name));
            if !slot.is_from_cache && slot.checked_kernels.is_empty() {
                compiled.store(program, &cache);
            } else if has_new_kernels && device.stack() == Stack::Pocl && cache.keeps_anything() {
                Compiled::build(queue, program).iter().for_each(|again| again.store(program, &cache));
            }
            cache.write(&key, &[]);
        }
        slot.verdicts.insert(paths, Ok(()));
        slot.checked_kernels.extend(check.kernels().map(str::to_owned));
        Ok(compiled)
    }
}

/// Separates a failure that says nothing about the kernel, and so must not be remembered, as the outer error.
fn unless_transient<T>(result: Result<T, Error>) -> Result<Result<T, Error>, Error> {
    match result {
        Err(error) if error.is_transient() => Err(error),
        lasting => Ok(lasting),
    }
}

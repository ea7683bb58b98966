//! Workers that only compile. They are processes so that a compiler's crash names one candidate.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    hash::{BuildHasher, RandomState},
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread::{self, JoinHandle},
};

use anyhow::Result;
use gemmcrowd_core::{Config, DeviceKind, Failure, FailureKind, Problem, Stack};
use gemmcrowd_engine::Cache;
use gemmcrowd_kernels::Origin;
use gemmcrowd_runner::Setup;

use super::{
    handle::{BUILD_DEADLINE, Worker, WorkerSettings},
    messages::Request,
    priority::Priority,
};
use crate::interrupt::Stop;

/// A program reaches the runner through the cache on disk, or the driver's own. If it does not, the runner builds it.
pub(crate) type Built = Result<(), Failure>;

/// Stands for a program, which many Configs and problems share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Order(u64);

struct Job {
    order: Order,
    config: Config,
    problem: Problem,
}

#[derive(Default)]
struct Orders {
    waiting: VecDeque<Job>,
    /// `None` until it is built.
    results: HashMap<Order, Option<Built>>,
}

#[derive(Default)]
struct Shared {
    orders: Mutex<Orders>,
    has_work: Condvar,
    stop: Stop,
}

/// Each builder holds a context, which takes some hundred megabytes on a GPU.
const DEVICE_BYTES_EACH: u64 = 2 << 30;
const MOST: usize = 14;

/// Dropping them ends all compiling.
pub(crate) struct Builders {
    pub(super) setup: Setup,
    cache: Cache,
    hasher: RandomState,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

impl Builders {
    pub(super) fn start(settings: WorkerSettings) -> Self {
        let (device, cores) = (&settings.setup.record, thread::available_parallelism().map_or(1, usize::from));
        // A GPU's runner needs a core while they work. A CPU's never runs beside them.
        let count = match device.kind {
            _ if settings.is_gentle => 1,
            DeviceKind::Cpu => cores,
            _ => (cores - 1).min((device.memory_bytes / DEVICE_BYTES_EACH) as usize),
        };
        let shared = Arc::<Shared>::default();
        let build = if device.stack() == Stack::Pocl { warm_cache } else { compile };
        let spawn = |_| {
            let shared = Arc::clone(&shared);
            let mut worker =
                Worker::new(WorkerSettings { priority: Priority::Low, ..settings.clone() }, shared.stop.clone());
            thread::spawn(move || {
                while let Some(Job { order, config, problem }) = shared.next_job() {
                    let built = match build(&mut worker, config, problem) {
                        // A GPU may have room for the runner's context alone, and other programs may starve a builder
                        // at its low priority. Neither is the candidate's fault, so the runner does the building.
                        Err(_) | Ok(Err(Failure { kind: FailureKind::TimedOut, .. })) => Ok(()),
                        Ok(built) => built,
                    };
                    shared.orders().results.insert(order, Some(built));
                }
            })
        };
        let threads = (0..count.clamp(1, MOST)).map(spawn).collect();
        Self { cache: settings.setup.cache(), setup: settings.setup, hasher: RandomState::new(), shared, threads }
    }

    pub(crate) fn count(&self) -> usize {
        self.threads.len()
    }

    pub(crate) fn share_the_device(&self) -> bool {
        self.setup.record.kind == DeviceKind::Cpu
    }

    /// Has the Config's program built, unless it is, or is on its way.
    pub(crate) fn order(&self, config: &Config, problem: &Problem) -> Result<Order, Failure> {
        let routine = self.setup.catalog.routine(config, problem, &self.setup.record);
        let routine = routine.map_err(|refusal| Failure::new(FailureKind::DoesNotFit, refusal))?;
        let order = Order(self.hasher.hash_one(routine.program().ok_or((config, problem.precision))));
        let mut orders = self.shared.orders();
        if let Entry::Vacant(result) = orders.results.entry(order) {
            let is_kept = routine.program().is_some_and(|program| self.cache.has(&Cache::key_of(program)));
            result.insert(is_kept.then_some(Ok(())));
            orders.waiting.extend((!is_kept).then(|| Job { order, config: config.clone(), problem: *problem }));
            self.shared.has_work.notify_one();
        }
        Ok(order)
    }

    /// `None` while it is on its way.
    pub(crate) fn result(&self, order: Order) -> Option<Built> {
        self.shared.orders().results.get(&order).cloned().unwrap_or(Some(Ok(())))
    }

    pub(crate) fn are_busy(&self) -> bool {
        self.shared.orders().results.values().any(Option::is_none)
    }

    pub(super) fn cancel_waiting(&self) {
        let Orders { waiting, results } = &mut *self.shared.orders();
        waiting.drain(..).for_each(|job| drop(results.remove(&job.order)));
    }
}

impl Shared {
    fn orders(&self) -> MutexGuard<'_, Orders> {
        self.orders.lock().expect("nothing panics under this lock")
    }

    fn next_job(&self) -> Option<Job> {
        let is_idle = |orders: &mut Orders| orders.waiting.is_empty() && !self.stop.is_requested();
        self.has_work.wait_while(self.orders(), is_idle).ok()?.waiting.pop_front().filter(|_| !self.stop.is_requested())
    }
}

fn compile(worker: &mut Worker, config: Config, problem: Problem) -> Result<Built> {
    worker.call(&Request::Compile { config, problem }, BUILD_DEADLINE)
}

/// PoCL generates code at a kernel's first launch, and its binaries hold only a general version that it
/// does not run. So a few small launches do the compiling.
fn warm_cache(worker: &mut Worker, config: Config, problem: Problem) -> Result<Built> {
    // A researcher's kernel may take no small launch.
    if config.origin() == Origin::Own {
        return compile(worker, config, problem);
    }
    worker.call(&Request::Verify { config, problem }, BUILD_DEADLINE)
}

impl Drop for Builders {
    fn drop(&mut self) {
        // Under the lock, or a thread could miss it between its look and its wait.
        let orders = self.shared.orders();
        self.shared.stop.request();
        drop(orders);
        self.shared.has_work.notify_all();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

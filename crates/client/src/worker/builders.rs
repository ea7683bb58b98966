//! Workers that only compile. They are processes so that a compiler's crash names one candidate.

use std::{
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle},
};

use anyhow::Result;
use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Failure, Problem, Stack};
use gemmcrowd_kernels::Origin;

use super::{
    handle::{BUILD_DEADLINE, Worker, WorkerSettings},
    messages::{Encoded, Request},
};
use crate::interrupt::Stop;

/// `Ok(None)` is a program that the runner builds, perhaps from the driver's own cache.
pub(crate) type Built = Result<Option<Encoded>, Failure>;

struct Job {
    config: Config,
    problem: Problem,
    answer: Sender<Built>,
}

/// Each builder holds a context, which takes some hundred megabytes on a GPU.
const DEVICE_BYTES_EACH: u64 = 2 << 30;
const MOST: usize = 12;

/// Dropping them ends all compiling, so that it cannot disturb a final.
pub(crate) struct Builders {
    jobs: Option<Sender<Job>>,
    stop: Stop,
    threads: Vec<JoinHandle<()>>,
}

impl Builders {
    pub(crate) fn start(device: &DeviceRecord, settings: &WorkerSettings) -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        // A GPU's runner needs a core while they work. A CPU's never runs beside them.
        let count = match device.kind {
            _ if settings.is_gentle => 1,
            DeviceKind::Cpu => cores,
            _ => (cores - 1).min((device.memory_bytes / DEVICE_BYTES_EACH) as usize),
        };
        let (jobs, queue) = mpsc::channel::<Job>();
        let (queue, stop) = (Arc::new(Mutex::new(queue)), Stop::default());
        let build = if device.stack() == Stack::Pocl { warm_cache } else { compile };
        let mut threads = Vec::new();
        for _ in 0..count.clamp(1, MOST) {
            let (queue, stop) = (Arc::clone(&queue), stop.clone());
            let mut worker = Worker::new(settings.clone(), stop.clone());
            threads.push(thread::spawn(move || {
                while let Some(Job { config, problem, answer }) = next_job(&queue).filter(|_| !stop.is_requested()) {
                    // A GPU may have room for the runner's context alone, which then does the building.
                    let built = build(&mut worker, config, problem).unwrap_or(Ok(None));
                    // Nobody waits for the answer once the budget is spent.
                    let _ = answer.send(built);
                }
            }));
        }
        Self { threads, jobs: Some(jobs), stop }
    }

    pub(crate) fn count(&self) -> usize {
        self.threads.len()
    }

    pub(crate) fn build(&self, config: &Config, problem: &Problem) -> Receiver<Built> {
        let (answer, built) = mpsc::channel();
        // If no builder is left, the caller sees a closed channel.
        let _ = self.jobs.as_ref().map(|jobs| jobs.send(Job { config: config.clone(), problem: *problem, answer }));
        built
    }
}

fn next_job(queue: &Mutex<Receiver<Job>>) -> Option<Job> {
    queue.lock().ok()?.recv().ok()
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
    Ok(worker.call(&Request::Verify { config, problem, binary: None }, BUILD_DEADLINE)?.map(|()| None))
}

impl Drop for Builders {
    fn drop(&mut self) {
        self.stop.request();
        self.jobs = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

//! The process's engines and queues, for libraries whose functions take only a queue.
//!
//! OpenCL does not tell when a program releases a queue. So each call reads the reference counts of a few, and drops
//! those that only we still hold. A driver that counts otherwise costs time or memory, and never a wrong result.
//!
//! On PoCL a buffer holds the queue that last used it, so our own scratch would keep the count up for ever. A queue's
//! scratch is therefore also freed when it has lain unused for a while, and when a new queue appears.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use crate::{
    Cache, CrowdTable, Dispatcher, Engine, Error, Tables,
    cl::{Queue, QueueHandle, Raw},
    default_home, lock,
};

/// The queues whose reference counts one call reads, and likewise the contexts that have no queue left.
const COUNTED_PER_CALL: usize = 4;
/// Long against the time that allocating the scratch again takes.
const SCRATCH_KEPT_FOR: Duration = Duration::from_secs(1);
/// The most queues, and the most contexts without one, that are kept if their counts never fall.
const MOST_QUEUES: usize = 256;
const MOST_IDLE_CONTEXTS: usize = 32;

/// We hold a reference to each queue and context here, so no other can come to have its address.
#[derive(Default)]
struct Kept {
    /// Each with the time of its last call, and in that order.
    queues: Vec<(Arc<Dispatcher>, Instant)>,
    /// Engines whose queues are gone, each with the references to its context that are ours. A program that makes a
    /// queue for each call must not load its kernels for each.
    idle: Vec<(Arc<Engine>, u32)>,
}

struct Registry {
    kept: Kept,
    /// Where the next call goes on reading reference counts.
    cursor: usize,
    tables: Option<Arc<Tables>>,
    /// `None` until the program sets them.
    cache_folder: Option<Option<PathBuf>>,
    scratch_limit: Option<u64>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    kept: Kept { queues: Vec::new(), idle: Vec::new() },
    cursor: 0,
    tables: None,
    cache_folder: None,
    scratch_limit: None,
});

impl Kept {
    fn engines(&self) -> impl Iterator<Item = &Arc<Engine>> {
        self.queues.iter().map(|(dispatcher, _)| &dispatcher.engine).chain(self.idle.iter().map(|(engine, _)| engine))
    }
}

impl Registry {
    fn add(&mut self, handle: &QueueHandle) -> Result<Arc<Dispatcher>, Error> {
        let queue = Queue::holding(handle.clone())?;
        let serves =
            |engine: &Arc<Engine>| engine.context == queue.context && engine.device.raw() == queue.device.raw();
        let known = self.kept.engines().find(|engine| serves(engine)).cloned();
        self.kept.idle.retain(|(engine, _)| !serves(engine));
        let engine = match known {
            Some(engine) => engine,
            None => {
                let home = default_home();
                let tables = self.tables.get_or_insert_with(|| Arc::new(Tables::usual_with_warnings(home.as_deref())));
                let cache_folder = self.cache_folder.clone().unwrap_or(home.map(|home| home.join(Cache::FOLDER)));
                let engine = Engine::new(&queue, Arc::clone(tables), cache_folder.as_deref())?;
                self.scratch_limit.inspect(|&bytes| engine.set_scratch_limit(bytes));
                Arc::new(engine)
            }
        };
        Ok(Arc::new(Dispatcher::new(queue, engine)))
    }

    /// Reads the reference counts of up to `count` queues, and takes out those that the program has released. Those that
    /// were last used by the time `stale` lose their scratch first.
    fn take_released_queues(&mut self, count: usize, stale: Option<Instant>) -> Vec<Arc<Dispatcher>> {
        let (Kept { queues, idle }, mut released) = (&mut self.kept, Vec::new());
        // The last queue is the one in use.
        for _ in 0..count.min(queues.len() - 1) {
            let is_full = queues.len() > MOST_QUEUES;
            let position = if is_full { 0 } else { self.cursor % (queues.len() - 1) };
            let (dispatcher, used) = &queues[position];
            if Some(*used) <= stale {
                dispatcher.free_memory();
            }
            if !is_full && dispatcher.queue.references() != Some(1) {
                self.cursor = position + 1;
                continue;
            }
            self.cursor = position;
            let (dispatcher, _) = queues.remove(position);
            let engine = &dispatcher.engine;
            if !queues.iter().any(|(other, _)| Arc::ptr_eq(&other.engine, engine)) {
                let programs = if engine.context.is_retained_by_programs() { engine.programs.count() } else { 0 };
                idle.push((Arc::clone(engine), 1 + programs));
            }
            released.push(dispatcher);
        }
        released
    }

    /// The same for contexts without a queue. Those still in use go to the front, so that the next call reads others.
    fn take_released_contexts(&mut self, count: usize) -> Vec<Arc<Engine>> {
        let (idle, mut released) = (&mut self.kept.idle, Vec::new());
        for _ in 0..count.min(idle.len()) {
            let Some((engine, ours)) = idle.pop() else { break };
            if idle.len() < MOST_IDLE_CONTEXTS && engine.context.references().is_none_or(|all| all > ours) {
                idle.insert(0, (engine, ours));
            } else {
                released.push(engine);
            }
        }
        released
    }
}

/// Any thread may call this, with any queue.
pub fn dispatcher(queue: &QueueHandle) -> Result<Arc<Dispatcher>, Error> {
    let mut registry = lock(&REGISTRY);
    let (now, position) =
        (Instant::now(), registry.kept.queues.iter().rposition(|(it, _)| it.queue.raw() == queue.raw()));
    let (dispatcher, count, stale) = match position {
        Some(position) => {
            (registry.kept.queues.remove(position).0, COUNTED_PER_CALL, now.checked_sub(SCRATCH_KEPT_FOR))
        }
        None => (registry.add(queue)?, usize::MAX, Some(now)),
    };
    registry.kept.queues.push((Arc::clone(&dispatcher), now));
    let (released, has_idle) = (registry.take_released_queues(count, stale), !registry.kept.idle.is_empty());
    // A last release can take the driver long, so each is made outside the lock. Queues go first, as they hold contexts.
    drop(registry);
    drop(released);
    if has_idle {
        let released = lock(&REGISTRY).take_released_contexts(count);
        drop(released);
    }
    Ok(dispatcher)
}

/// Takes the place of the table that `GEMMCROWD_TABLE` names.
pub fn use_crowd_table(crowd: CrowdTable) {
    let tables = Tables::with_crowd(default_home().as_deref(), crowd);
    let mut registry = lock(&REGISTRY);
    registry.tables = Some(Arc::new(tables));
    registry.kept = Kept::default();
}

/// With `None`, nothing is written to disk.
pub fn set_cache_folder(folder: Option<&Path>) {
    let mut registry = lock(&REGISTRY);
    registry.cache_folder = Some(folder.map(Path::to_owned));
    registry.kept.engines().for_each(|engine| engine.set_cache_folder(folder));
}

pub fn set_scratch_limit(bytes: u64) {
    let mut registry = lock(&REGISTRY);
    registry.scratch_limit = Some(bytes);
    registry.kept.queues.iter().for_each(|(dispatcher, _)| dispatcher.set_scratch_limit(bytes));
    registry.kept.idle.iter().for_each(|(engine, _)| engine.set_scratch_limit(bytes));
}

/// Lets go of everything that belongs to a context, or with null to any.
pub fn release(context: Raw) {
    let is_kept = |engine: &Engine| !context.is_null() && engine.context.raw() != context;
    let Kept { queues, idle } = &mut lock(&REGISTRY).kept;
    queues.retain(|(dispatcher, _)| is_kept(&dispatcher.engine));
    idle.retain(|(engine, _)| is_kept(engine));
}

//! One engine for each context and device of the process, for libraries whose functions take only a queue.

use std::sync::{Arc, Mutex};

use gemmcrowd_kernels::Table;

use super::{
    Engine, Events, Product, QueueState, Tables,
    cl::{Event, Queue, QueueHandle, Raw},
    default_home, lock,
};
use crate::Error;

/// A program that makes a queue for each call must not leave scratch memory behind for each.
const KEPT_QUEUES: usize = 16;

/// We hold a reference to each queue and context here, so no other can come to have its address.
struct Registry {
    tables: Option<Arc<Tables>>,
    engines: Vec<(Queue, Arc<Mutex<Engine>>)>,
    /// The one that was used last comes last.
    queues: Vec<(Queue, Arc<Served>)>,
}

struct Served {
    engine: Arc<Mutex<Engine>>,
    state: Mutex<QueueState>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { tables: None, engines: Vec::new(), queues: Vec::new() });

impl Registry {
    fn served(&mut self, handle: &QueueHandle) -> Result<Arc<Served>, Error> {
        let (queue, served) = match self.queues.iter().rposition(|(queue, _)| queue.raw() == handle.raw()) {
            Some(position) => self.queues.remove(position),
            None => {
                let queue = Queue::holding(handle.clone())?;
                let served = Served { engine: self.engine(&queue)?, state: Mutex::new(QueueState::new(queue.clone())) };
                (queue, Arc::new(served))
            }
        };
        self.queues.drain(..self.queues.len().saturating_sub(KEPT_QUEUES - 1));
        self.queues.push((queue, Arc::clone(&served)));
        Ok(served)
    }

    fn engine(&mut self, queue: &Queue) -> Result<Arc<Mutex<Engine>>, Error> {
        let is_sibling = |other: &Queue| (&other.context, other.device) == (&queue.context, queue.device);
        if let Some((_, engine)) = self.engines.iter().find(|(other, _)| is_sibling(other)) {
            return Ok(Arc::clone(engine));
        }
        let home = default_home();
        let tables = self.tables.get_or_insert_with(|| Arc::new(Tables::usual_with_warnings(home.as_deref())));
        let engine = Arc::new(Mutex::new(Engine::new(queue, tables, home.as_deref())?));
        // An engine that no kept queue uses goes too, and with it our hold on its context.
        self.engines.retain(|(_, engine)| Arc::strong_count(engine) > 1);
        self.engines.push((queue.clone(), Arc::clone(&engine)));
        Ok(engine)
    }
}

/// Any thread may call this, with any queue.
pub fn enqueue(queue: &QueueHandle, product: &Product, events: Events) -> Result<Option<Event>, Error> {
    let served = lock(&REGISTRY).served(queue)?;
    let mut engine = lock(&served.engine);
    engine.enqueue(&mut lock(&served.state), product, events)
}

/// Takes the place of the table that `GEMMCROWD_TABLE` names.
pub fn use_crowd_table(crowd: Table) {
    let tables = Tables::with_crowd(default_home().as_deref(), crowd);
    *lock(&REGISTRY) = Registry { tables: Some(Arc::new(tables)), engines: Vec::new(), queues: Vec::new() };
}

/// Lets go of everything that belongs to a context, or with null to any.
pub fn release(context: Raw) {
    let is_kept = |queue: &Queue| !context.is_null() && queue.context.raw() != context;
    let mut registry = lock(&REGISTRY);
    registry.queues.retain(|(queue, _)| is_kept(queue));
    registry.engines.retain(|(queue, _)| is_kept(queue));
}

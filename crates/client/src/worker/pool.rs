//! One device's workers, kept from one problem to the next. Opening a device and loading programs takes seconds.

use std::{cell::RefCell, rc::Rc};

use super::{Builders, Worker, WorkerSettings};
use crate::interrupt::Stop;

#[derive(Default)]
pub(crate) struct WorkerPool {
    idle_worker: RefCell<Option<Worker>>,
    builders: RefCell<Option<Rc<Builders>>>,
}

impl WorkerPool {
    pub(crate) fn lend(&self, settings: WorkerSettings) -> Worker {
        self.idle_worker.take().unwrap_or_else(|| Worker::new(settings, Stop::default()))
    }

    pub(crate) fn take_back(&self, worker: Worker) {
        self.idle_worker.replace(Some(worker).filter(Worker::is_unspoilt));
    }

    pub(crate) fn builders(&self, settings: WorkerSettings) -> Rc<Builders> {
        Rc::clone(self.builders.borrow_mut().get_or_insert_with(|| Rc::new(Builders::start(settings))))
    }

    /// Drops the builds that have not begun. A CPU's compilers would disturb its timings, so those at work are ended too.
    pub(crate) fn quieten(&self) {
        self.builders.borrow_mut().take_if(|builders| {
            builders.cancel_waiting();
            builders.share_the_device() && builders.are_busy()
        });
    }
}

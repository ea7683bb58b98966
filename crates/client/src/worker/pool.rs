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
    /// A worker keeps the settings that it started with. One from before a probe would split K by the driver's claims.
    pub(crate) fn lend(&self, settings: WorkerSettings) -> Worker {
        let idle = self.idle_worker.take().filter(|worker| worker.settings == settings);
        idle.unwrap_or_else(|| Worker::new(settings, Stop::default()))
    }

    pub(crate) fn take_back(&self, worker: Worker) {
        self.idle_worker.replace(Some(worker).filter(Worker::is_unspoilt));
    }

    pub(crate) fn builders(&self, settings: WorkerSettings) -> Rc<Builders> {
        let mut builders = self.builders.borrow_mut();
        builders.take_if(|builders| builders.setup != settings.setup);
        Rc::clone(builders.get_or_insert_with(|| Rc::new(Builders::start(settings))))
    }

    /// Drops the builds that have not begun. A CPU's compilers would disturb its timings, so those at work are ended too.
    pub(crate) fn quieten(&self) {
        self.builders.borrow_mut().take_if(|builders| {
            builders.cancel_waiting();
            builders.share_the_device() && builders.are_busy()
        });
    }
}

#[cfg(test)]
mod tests {
    use gemmcrowd_core::Probed;
    use gemmcrowd_runner::Setup;

    use super::*;
    use crate::worker::Priority;

    #[test]
    fn the_worker_that_ran_the_probe_is_not_lent_for_the_probed_device() {
        let pool = WorkerPool::default();
        let mut settings = WorkerSettings { setup: Setup::default(), is_gentle: false, priority: Priority::Normal };
        pool.take_back(pool.lend(settings.clone()));
        settings.setup.record.probed = Some(Probed::new(132, 6e4, 4e3, 5e4, 2e3));
        assert_eq!(pool.lend(settings.clone()).settings.setup, settings.setup);
    }
}

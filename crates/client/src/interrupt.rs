//! Ctrl-C and SIGTERM, noticed at every wait.

use std::{
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

static REQUESTED: AtomicBool = AtomicBool::new(false);

#[derive(Debug, thiserror::Error)]
#[error("interrupted; everything measured so far is in the journal")]
pub(crate) struct Interrupted;

pub(crate) fn listen() -> anyhow::Result<()> {
    /// A prompt or a request does not look at the flag. Nothing is unwritten then, so just leave.
    const GRACE: Duration = Duration::from_secs(1);
    Ok(ctrlc::set_handler(|| {
        REQUESTED.store(true, Ordering::Relaxed);
        thread::sleep(GRACE);
        eprintln!("error: {Interrupted}");
        process::exit(1);
    })?)
}

/// Ends waits early: those of its clones when asked, and all at Ctrl-C.
#[derive(Debug, Clone, Default)]
pub(crate) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub(crate) fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed) || REQUESTED.load(Ordering::Relaxed)
    }

    pub(crate) fn sleep_until(&self, moment: Instant) -> Result<(), Interrupted> {
        let (_silent, nothing) = std::sync::mpsc::channel::<()>();
        self.receive(&nothing, moment).map(drop)
    }

    /// Waits for a message until `deadline`.
    pub(crate) fn receive<T>(
        &self,
        receiver: &Receiver<T>,
        deadline: Instant,
    ) -> Result<Result<T, RecvTimeoutError>, Interrupted> {
        const POLL: Duration = Duration::from_millis(50);
        while !self.is_requested() {
            match receiver.recv_timeout(POLL.min(deadline.saturating_duration_since(Instant::now()))) {
                Err(RecvTimeoutError::Timeout) if Instant::now() < deadline => {}
                result => return Ok(result),
            }
        }
        Err(Interrupted)
    }
}

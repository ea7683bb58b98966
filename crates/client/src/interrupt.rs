//! Ctrl-C and SIGTERM, noticed at every wait.

use std::{
    process,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
        mpsc::{Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::terminal::note;

const POLL: Duration = Duration::from_millis(50);
static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

#[derive(Debug, thiserror::Error)]
#[error("interrupted; everything measured so far is in the journal")]
pub(crate) struct Interrupted;

pub(crate) fn listen() -> anyhow::Result<()> {
    /// A prompt or a request does not look at the flag. Nothing is unwritten then, so just leave.
    const GRACE: Duration = Duration::from_secs(1);
    // Under nohup there is no terminal, and a hang-up must stay ignored.
    #[cfg(unix)]
    let hang_up = std::io::IsTerminal::is_terminal(&std::io::stderr()).then_some(signal_hook::consts::SIGHUP);
    #[cfg(not(unix))]
    let hang_up = None;
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        signal_hook::flag::register(signal, REQUESTED.clone())?;
    }
    thread::spawn(|| {
        while !REQUESTED.load(Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        thread::sleep(GRACE);
        note(format!("error: {Interrupted}"));
        process::exit(1);
    });
    Ok(())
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
        while !self.is_requested() {
            match receiver.recv_timeout(POLL.min(deadline.saturating_duration_since(Instant::now()))) {
                Err(RecvTimeoutError::Timeout) if Instant::now() < deadline => {}
                result => return Ok(result),
            }
        }
        Err(Interrupted)
    }
}

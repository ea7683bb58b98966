//! Ctrl-C and SIGTERM, noticed at every wait.

use std::{
    process,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
        mpsc::{Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::terminal::note;

const POLL: Duration = Duration::from_millis(50);
static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static PAUSES: AtomicUsize = AtomicUsize::new(0);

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

    /// Ends early only for a stop. A machine that sleeps meanwhile does not make it longer.
    pub(crate) fn sleep(&self, time: Duration) -> Result<(), Interrupted> {
        let end = Instant::now() + time;
        while !self.is_requested() {
            match end.checked_duration_since(Instant::now()) {
                Some(left) => thread::sleep(left.min(POLL)),
                None => return Ok(()),
            }
        }
        Err(Interrupted)
    }

    /// Waits for a message for so much waking time.
    pub(crate) fn receive<T>(
        &self,
        receiver: &Receiver<T>,
        mut patience: Duration,
    ) -> Result<Result<T, RecvTimeoutError>, Interrupted> {
        while !self.is_requested() {
            let began = Instant::now();
            let received = receiver.recv_timeout(POLL.min(patience));
            patience = patience.saturating_sub(waking_part(began.elapsed()));
            if !matches!(received, Err(RecvTimeoutError::Timeout)) || patience.is_zero() {
                return Ok(received);
            }
        }
        Err(Interrupted)
    }
}

/// How often the machine has been seen to sleep, or this process to be suspended.
pub(crate) fn pauses() -> usize {
    PAUSES.load(Ordering::Relaxed)
}

/// Windows counts sleep as time, and so does any system for a job that it suspends. Both show as a poll that takes far
/// too long.
fn waking_part(poll: Duration) -> Duration {
    const LONGEST_POLL: Duration = Duration::from_secs(2);
    if poll < LONGEST_POLL {
        return poll;
    }
    PAUSES.fetch_add(1, Ordering::Relaxed);
    POLL
}

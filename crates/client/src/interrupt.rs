//! Ctrl-C, SIGTERM and time limits, noticed at every wait.

use std::{
    cell::Cell,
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

use crate::terminal::{note, progress};

const POLL: Duration = Duration::from_millis(50);
static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static PAUSES: AtomicUsize = AtomicUsize::new(0);
static IS_CLOSING_SLOWLY: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set by [`within`]. The builders' threads have none.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

#[derive(Debug, thiserror::Error)]
#[error("interrupted; everything measured so far is in the journal")]
pub(crate) struct Interrupted;

pub(crate) fn listen() -> anyhow::Result<()> {
    /// A prompt or a request does not look at the flag. Nothing is unwritten then, so just leave.
    const GRACE: Duration = Duration::from_secs(1);
    const SLOW_GRACE: Duration = Duration::from_secs(20);
    // Under nohup there is no terminal, and a hang-up must stay ignored.
    #[cfg(unix)]
    let hang_up = std::io::IsTerminal::is_terminal(&std::io::stderr()).then_some(signal_hook::consts::SIGHUP);
    #[cfg(not(unix))]
    let hang_up = None;
    let again = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        signal_hook::flag::register(signal, REQUESTED.clone())?;
        signal_hook::flag::register(signal, again.clone())?;
    }
    thread::spawn(move || {
        while !REQUESTED.load(Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        let end = Instant::now() + SLOW_GRACE;
        thread::sleep(GRACE);
        // `timeout` sends its one signal twice, so only a later one counts as the second.
        again.store(false, Ordering::Relaxed);
        while IS_CLOSING_SLOWLY.load(Ordering::Relaxed) && Instant::now() < end && !again.load(Ordering::Relaxed) {
            thread::sleep(POLL);
        }
        progress::clear();
        note(format!("error: {Interrupted}"));
        process::exit(1);
    });
    Ok(())
}

/// From now on, Ctrl-C leaves the command the time to upload its results. A second one ends it at once.
pub(crate) fn allow_closing_slowly() {
    IS_CLOSING_SLOWLY.store(true, Ordering::Relaxed);
}

/// Runs `work`, whose waits end at the deadline as they do at Ctrl-C. `None` if that cut it short.
pub(crate) fn within<T>(
    deadline: Option<Instant>,
    work: impl FnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<Option<T>> {
    let outer = DEADLINE.get();
    DEADLINE.set(deadline.into_iter().chain(outer).min());
    let result = work();
    DEADLINE.set(outer);
    match result {
        Err(error) if error.is::<Interrupted>() && !Stop::default().is_requested() => Ok(None),
        result => result.map(Some),
    }
}

/// Ends waits early: those of its clones when asked, and all at Ctrl-C or at the deadline of [`within`].
#[derive(Debug, Clone, Default)]
pub(crate) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub(crate) fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_requested(&self) -> bool {
        let is_late = DEADLINE.get().is_some_and(|deadline| Instant::now() >= deadline);
        is_late || self.0.load(Ordering::Relaxed) || REQUESTED.load(Ordering::Relaxed)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_ends_the_waits_within_it_and_no_others() {
        let (passed, forever) = (Some(Instant::now()), || Ok(Stop::default().sleep(Duration::from_secs(3600))?));
        let goes_on = || within(passed, forever).and_then(|cut| Ok((cut, Stop::default().sleep(Duration::ZERO)?)));
        assert_eq!(within(None, goes_on).unwrap(), Some((None, ())));
        assert_eq!(within(passed, || within(None, forever)).unwrap(), None);
    }
}

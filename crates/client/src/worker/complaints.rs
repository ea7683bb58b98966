//! What a driver writes to a worker's standard error.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver},
    },
    thread,
    time::Duration,
};

/// A driver that talks on and on must not block, and its last lines tell the most.
const KEPT_LINES: usize = 512;

pub(super) struct Complaints {
    latest: Arc<Mutex<VecDeque<String>>>,
    /// Nothing is sent on it, and it closes with the pipe.
    end: Receiver<()>,
}

impl Complaints {
    pub(super) fn listen(lines: impl Iterator<Item = String> + Send + 'static) -> Self {
        let (latest, (open, end)) = (Arc::<Mutex<VecDeque<_>>>::default(), mpsc::channel());
        let kept = Arc::clone(&latest);
        thread::spawn(move || {
            for line in lines {
                let mut kept = kept.lock().expect("nothing panics under this lock");
                if kept.len() == KEPT_LINES {
                    kept.pop_front();
                }
                kept.push_back(line);
            }
            drop(open);
        });
        Self { latest, end }
    }

    /// Those since the last time.
    pub(super) fn take(&self) -> Vec<String> {
        self.latest.lock().expect("nothing panics under this lock").drain(..).collect()
    }

    /// The same once the worker has died. A compiler that it started may hold the pipe open for longer.
    pub(super) fn take_at_the_end(&self) -> Vec<String> {
        let _ = self.end.recv_timeout(Duration::from_millis(500));
        self.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_long_flood_the_last_lines_are_kept() {
        let complaints = Complaints::listen((0..2 * KEPT_LINES).map(|number| number.to_string()));
        complaints.end.recv().unwrap_err();
        let said = complaints.take_at_the_end();
        assert_eq!((said.len(), &said[0]), (KEPT_LINES, &KEPT_LINES.to_string()));
    }
}

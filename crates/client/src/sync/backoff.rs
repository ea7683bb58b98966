//! How long to leave a server alone that did not answer.

use std::time::Duration;

use crate::tuning::random_seed;

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// A mistaken `Retry-After` must not silence a client for good.
const LONGEST_ASKED: Duration = Duration::from_secs(3_600);

pub(crate) struct Backoff {
    failures: u32,
    rng: fastrand::Rng,
}

impl Backoff {
    pub(crate) fn new() -> Self {
        Self { failures: 0, rng: fastrand::Rng::with_seed(random_seed()) }
    }

    /// Each wait is about twice the last, and at least what the server asked for. It is random, so that a crowd which
    /// was turned away together does not come back together.
    pub(crate) fn after_failure(&mut self, asked: Option<Duration>) -> Duration {
        let usual = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(self.failures)).min(LONGEST_WAIT);
        self.failures += 1;
        asked.unwrap_or_default().min(LONGEST_ASKED).max(usual / 2) + usual.mul_f64(self.rng.f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_limit_differ_between_clients_and_never_undercut_the_server() {
        let waits = |asked| {
            let mut backoff = Backoff::new();
            [(); 40].map(|()| backoff.after_failure(asked).as_secs_f64())
        };
        let (one, other) = (waits(None), waits(None));
        assert!((0.5..1.5).contains(&one[0]) && (8.0..24.0).contains(&one[4]) && (300.0..900.0).contains(&one[39]));
        assert_ne!(one, other);
        assert!(waits(Some(Duration::from_secs(90))).iter().all(|&wait| wait >= 90.0));
        assert!(waits(Some(Duration::MAX))[0] < 3_602.0);
    }
}

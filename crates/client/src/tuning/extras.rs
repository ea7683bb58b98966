//! What is observed beside tuning: other libraries, other models' winners, energy, and the device's peak.

use std::time::{Duration, Instant};

use anyhow::Result;
use gemmcrowd_core::{
    Config, DeviceKind, FailureKind, Outcome, Precision, Probed, Problem, Stack,
    observation::{Finding, LibraryTiming, Peak, Peer, Transfer},
    statistics::median,
};
use gemmcrowd_runner::{Implementation, Sampling};

use super::{
    Budget, Session, Tuned, Tuning,
    finals::{FEWEST_ROUNDS, MOST_ROUNDS, sample_ms},
    tuned::Finalist,
};
use crate::journal::keep_probe;
use crate::{
    device::Device,
    home::Home,
    interrupt::within,
    journal::record_findings,
    terminal::{note, note_once, progress},
};
use gemmcrowd_engine::Tables;

/// Of a job's time, the most that goes to other models' winners.
const TRANSFERS_SHARE: f64 = 0.1;
const TRANSFER_ROUNDS: u32 = 5;
/// The same for other libraries.
const LIBRARIES_SHARE: f64 = 0.1;
/// A round of the winner and a library, which may be a few times slower, in samples of the winner.
const SAMPLES_IN_A_ROUND: f64 = 4.0;

#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// Each is timed in turns with the winner, after the final.
    pub libraries: Vec<Peer>,
    /// For libraries that nobody asked for by name: the most that one may take, compiling included. They also end with
    /// the run, and one that is missing gets no message.
    pub patience: Option<Duration>,
    /// Other models' winners, from our own spaces.
    pub transfers: Vec<Config>,
    /// It takes some seconds for each finalist, on top of the budget.
    pub energy: bool,
}

/// How another model's winner fared beside ours.
enum Visit {
    Timed {
        winner_ms: f64,
        guest_ms: f64,
    },
    GuestFailed(FailureKind),
    /// That says nothing of the guest.
    WinnerFailed,
}

/// Those that a program on this device might use, with CLBlast last, as it takes long to compile.
pub(crate) fn installed_libraries(device: &Device) -> Vec<Peer> {
    let suits = |library: &Peer| match library {
        Peer::Clblast => device.catalog.has_clblast,
        Peer::Cublas => device.record.stack() == Stack::Nvidia,
        Peer::Openblas => device.record.kind == DeviceKind::Cpu,
    };
    [Peer::Cublas, Peer::Openblas, Peer::Clblast].into_iter().filter(suits).collect()
}

/// Measures and records the peak in single precision, and in double where the device has it.
pub(crate) fn probe(home: &Home, device: &Device) -> Result<Vec<(Precision, Peak)>> {
    progress::activity("probing the peak");
    let mut peaks = Vec::new();
    for precision in [Precision::S, Precision::D].into_iter().filter(|&precision| device.record.supports(precision)) {
        let problem = Problem { precision, ..Problem::COMMON };
        match Session::open(device, problem.with_size([1; 3]))?.peak()? {
            Ok(peak) => record_findings(home, device, problem, vec![Finding::Peak(peak)])
                .map(|()| peaks.push((precision, peak)))?,
            Err(failure) => note(format!("The probe does not run in {} precision: {failure}", precision.description())),
        }
    }
    Ok(peaks)
}

/// What a GPU is, whatever its driver claims. A CPU's claims are taken as they are.
pub(crate) fn probe_hardware(device: &Device) -> Result<Option<Probed>> {
    if device.record.kind == DeviceKind::Cpu {
        return Ok(None);
    }
    progress::activity("probing the hardware");
    let probed = Session::open(device, Problem::COMMON.with_size([1; 3]))?.probe_hardware()?;
    let failed = |failure: &_| note(format!("Going by the driver's claims, as the probe does not run: {failure}"));
    Ok(probed.inspect_err(failed).ok().filter(|probed| probed.validate().is_ok()))
}

/// Probes the device, for this client and this computer's programs. An earlier probe of this computer's stays, as the
/// surveys are relative to its defaults, unless it now turns out that the device was busy then.
pub(crate) fn correct_claims(home: &Home, device: &mut Device) -> Result<()> {
    const BUSY: f64 = 1.3;
    let Some(probed) = probe_hardware(device)? else { return Ok(()) };
    let earlier = Tables::read_selectors(&home.selectors()).ok().and_then(|table| table.probe_of(&device.record));
    device.record.probed = earlier.filter(|it| BUSY * f64::from(it.gflops) > probed.gflops.into()).or(Some(probed));
    keep_probe(home, &device.record)
}

impl Tuning<'_> {
    /// What the search leaves for [`Self::observe`].
    pub(super) fn time_for_extras(&self) -> Duration {
        let rounds = self.library_rounds() * self.job.extras.libraries.len() as u32;
        self.time_for_transfers() + Duration::from_secs_f64(f64::from(rounds) * self.library_round_ms() / 1e3)
    }

    fn library_round_ms(&self) -> f64 {
        SAMPLES_IN_A_ROUND * sample_ms(self.best_ms.min(self.control.time_ms))
    }

    fn library_rounds(&self) -> u32 {
        let Budget::Time(time) = self.job.budget else { return MOST_ROUNDS };
        let each_ms = LIBRARIES_SHARE * time.as_secs_f64() * 1e3 / self.job.extras.libraries.len() as f64;
        ((each_ms / self.library_round_ms()) as u32).clamp(FEWEST_ROUNDS, MOST_ROUNDS)
    }

    fn time_for_transfers(&self) -> Duration {
        match self.job.budget {
            Budget::Time(time) if !self.job.extras.transfers.is_empty() => time.mul_f64(TRANSFERS_SHARE),
            _ => Duration::ZERO,
        }
    }

    /// Nothing is recorded after a final that ranks nothing.
    pub(super) fn observe(&mut self, home: &Home, tuned: &mut Tuned) -> Result<()> {
        let Some(best) = &tuned.best else { return Ok(()) };
        // A search that was narrowed may end behind the default, which is then what programs get.
        let time_ms = |finalist: &Finalist| finalist.timing.time_ms.median;
        let winner = tuned.default.as_ref().filter(|default| time_ms(default) < time_ms(best)).unwrap_or(best);
        let (device, problem, drifted) = (self.session.device, self.job.problem, tuned.drifted);
        let record = |findings: Vec<Finding>| record_findings(home, device, problem, findings);
        if !drifted {
            record(self.transfers(winner)?.into_iter().map(Finding::Transfer).collect())?;
        }
        for &library in &self.job.extras.libraries {
            let timing = self.library(library, &winner.config)?;
            record(timing.iter().filter(|_| !drifted).cloned().map(Finding::Library).collect())?;
            tuned.libraries.extend(timing);
        }

        for Finalist { config, .. } in tuned.finalists.iter().filter(|_| self.job.extras.energy && !drifted) {
            self.show_progress("energy");
            match self.session.energy(config)? {
                Ok(energy) => tuned.energy.push(energy),
                Err(failure) => note_once(format!("Energy is not measured: {}.", failure.detail)),
            }
        }
        record(tuned.energy.iter().cloned().map(Finding::Energy).collect())
    }

    /// Times a library in turns with the winner.
    fn library(&mut self, library: Peer, winner: &Config) -> Result<Option<LibraryTiming>> {
        self.show_progress(&format!("timing {}", library.title()));
        let (patience, rounds) = (self.job.extras.patience, self.library_rounds());
        let run_ends = self.session.device.run_ends;
        let deadline = patience.and_then(|time| run_ends.into_iter().chain([Instant::now() + time]).min());
        let pair = [Implementation::Peer(library), Implementation::Config(winner.clone())];
        let Some(sampled) = within(deadline, || self.session.time_interleaved(&pair, rounds, |_| {}))? else {
            note_once(format!("{} is not timed, as it needs a longer --time.", library.title()));
            return Ok(None);
        };
        Ok(match &sampled[..] {
            [Ok(theirs), Ok(ours)] => Some(LibraryTiming {
                library,
                version: theirs.version.clone(),
                time_ms: median(&theirs.timed.samples_ms),
                kernel: winner.clone(),
                winner_ms: median(&ours.timed.samples_ms),
            }),
            [Err(failure), _] if patience.is_none() || failure.kind != FailureKind::DoesNotFit => {
                note_once(format!("{} is not timed: {}.", library.title(), failure.detail));
                None
            }
            _ => None,
        })
    }

    fn transfers(&mut self, winner: &Finalist) -> Result<Vec<Transfer>> {
        let (end, mut transfers) = (Instant::now() + self.time_for_transfers(), Vec::new());
        for guest in self.job.extras.transfers.iter().take_while(|_| Instant::now() < end) {
            self.show_progress("another model's winner");
            let kernel = guest.clone();
            transfers.push(match self.beside(&winner.config, guest)? {
                Visit::Timed { winner_ms, guest_ms } => {
                    Transfer { kernel, time_ms: Some(guest_ms), failure: None, winner_ms }
                }
                Visit::GuestFailed(failure) => {
                    Transfer { kernel, time_ms: None, failure: Some(failure), winner_ms: winner.timing.time_ms.median }
                }
                Visit::WinnerFailed => break,
            });
        }
        Ok(transfers)
    }

    /// Times the two in turn.
    fn beside(&mut self, winner: &Config, guest: &Config) -> Result<Visit> {
        if self.history.fatal().any(|fatal| fatal == guest) {
            return Ok(Visit::GuestFailed(FailureKind::Crashed));
        }
        let longest_ms = self.time_for_transfers().as_secs_f64() * 1e3 / f64::from(2 * TRANSFER_ROUNDS);
        let sampling = Sampling {
            abandon_above_ms: Some(longest_ms.max(2.0 * self.best_ms)),
            repetitions: Some(1),
            ..Sampling::default()
        };
        match self.session.measure(guest, sampling)? {
            Outcome::Timed(_) => {}
            Outcome::Abandoned { .. } => return Ok(Visit::GuestFailed(FailureKind::TimedOut)),
            Outcome::Failed(failure) => return Ok(Visit::GuestFailed(failure.kind)),
        }
        let pair = [winner, guest].map(|config| Implementation::Config(config.clone()));
        let mut times_ms = (self.session.time_interleaved(&pair, TRANSFER_ROUNDS, |_| {})?.into_iter())
            .map(|sampled| sampled.map(|sampled| median(&sampled.timed.samples_ms)));
        Ok(match (times_ms.next(), times_ms.next()) {
            (Some(Ok(winner_ms)), Some(Ok(guest_ms))) => Visit::Timed { winner_ms, guest_ms },
            (Some(Ok(_)), Some(Err(failure))) => Visit::GuestFailed(failure.kind),
            _ => Visit::WinnerFailed,
        })
    }
}

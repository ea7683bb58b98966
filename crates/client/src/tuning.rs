//! Tuning one problem: the default, a search, then a final.

mod drift;
mod extras;
mod finals;
mod interleaving;
pub(crate) mod knowledge;
pub(crate) mod named_config;
mod pipeline;
pub(crate) mod power;
pub(crate) mod program;
mod searching;
mod session;
pub(crate) mod suite;
mod survey;
mod tuned;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
pub(crate) use extras::{Extras, correct_claims, installed_libraries, probe, probe_hardware};
use gemmcrowd_core::{
    Config, Failure, FailureKind, Method, Outcome, Problem, Purpose, Region, Strategy, protocol::Advice,
    statistics::format_rate,
};
use gemmcrowd_kernels::{CLBLAST, defaults};
use gemmcrowd_runner::Sampling;
use gemmcrowd_search::Search;
use knowledge::Knowledge;
pub(crate) use pipeline::Pipeline;
pub(crate) use session::Session;
use session::WhichWorker;
pub(crate) use survey::{Agenda, has_surveyed, survey};
pub(crate) use tuned::Tuned;

use crate::{
    device::Device,
    home::Home,
    interrupt::Interrupted,
    journal::{History, update_table},
    terminal::{
        note,
        progress::{self, Progress},
    },
};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Budget {
    /// For everything, the final included.
    Time(Duration),
    Evaluations(u32),
}

#[derive(Clone)]
pub(crate) struct Job {
    pub problem: Problem,
    pub method: Method,
    pub seed: u64,
    pub budget: Budget,
    /// Already checked against our spaces.
    pub advice: Advice,
    pub campaign: Option<String>,
    pub extras: Extras,
}

impl Job {
    /// A search of whatever suits the device.
    pub(crate) fn new(problem: Problem, seed: u64, budget: Budget) -> Self {
        Self {
            problem,
            method: Method::default(),
            seed,
            budget,
            advice: Advice::default(),
            campaign: None,
            extras: Extras::default(),
        }
    }
}

/// The default, which is also the control.
#[derive(Clone)]
struct Control {
    config: Config,
    time_ms: f64,
}

struct Tuning<'a> {
    job: &'a Job,
    session: Session<'a>,
    started: Instant,
    history: History,
    /// What a selector or a nearby problem's winner gives this computer's programs. The run's winner will override it.
    inherited: Option<Config>,
    /// What the job may choose from.
    regions: Vec<Region>,
    search: Search,
    control: Control,
    /// The medians of the job's own candidates, from this run and earlier ones.
    times_ms: BTreeMap<Config, f64>,
    best_ms: f64,
    /// Why the job's own candidates fail, if any has.
    failure: Option<Failure>,
    evaluations: u32,
    /// The search has no candidate left.
    is_exhausted: bool,
    progress: Progress,
}

pub(crate) fn tune(home: &Home, device: &Device, job: &Job) -> Result<Tuned> {
    tune_and_then(home, device, job, || Ok(()))
}

/// `after_final` is called once the final is in the journal, and before the extras, which may take long.
pub(crate) fn tune_and_then(
    home: &Home,
    device: &Device,
    job: &Job,
    after_final: impl FnOnce() -> Result<()>,
) -> Result<Tuned> {
    let started = Instant::now();
    let progress = match job.budget {
        Budget::Time(time) => Progress::timed(time),
        Budget::Evaluations(count) => Progress::counted(count.into()),
    };
    progress::subject(job.problem);
    progress::activity("checking the default");
    let mut session = Session::open(device, job.problem)?.recording(home, job.campaign.clone())?;
    if job.method.families.iter().any(|family| family == CLBLAST) {
        session.check_clblast()?.with_context(|| format!("CLBlast cannot be tuned on {}", device.title()))?;
    }
    let history = History::read(home, &device.identity(), &job.problem)?;
    let races_the_clock = matches!(job.budget, Budget::Time(_)) && job.method.strategy == Strategy::Search;
    let regions = || device.catalog.regions(&device.record, &job.problem, &job.method);
    let mut pipeline = Pipeline::new(device, job.problem, races_the_clock);
    if races_the_clock {
        // Drivers open one context at a time, and the default should not wait for the builders'.
        session.worker(WhichWorker::Main).start()?;
        let mut first_asked = Search::new(regions()?, job.method.strategy, job.seed, &job.advice.hints);
        let is_new = |config: &Config| {
            !history.record.outcomes.contains_key(config) && history.fatal().all(|fatal| fatal != config)
        };
        pipeline.anticipate(std::iter::from_fn(|| first_asked.ask()).map(|(config, _)| config).take(32).filter(is_new));
    }
    let control = find_control(&mut session, &history)?;

    let search = Search::new(regions()?, job.method.strategy, job.seed, &job.advice.hints);
    let mut tuning = Tuning {
        job,
        session,
        started,
        history,
        inherited: Knowledge::of(home, &device.record, None).inherited(&job.problem),
        regions: regions()?,
        search,
        control,
        times_ms: BTreeMap::new(),
        best_ms: f64::INFINITY,
        failure: None,
        evaluations: 0,
        is_exhausted: false,
        progress,
    };
    tuning.resume();
    tuning.search(&mut pipeline)?;
    drop(pipeline);
    let mut tuned = tuning.decide()?;
    update_table(home, &job.problem)?;
    tuning.session.begin_run(home)?;
    after_final()?;
    match tuning.observe(home, &mut tuned) {
        // The result stands, and whatever waits next notices the stop.
        Err(error) if !error.is::<Interrupted>() => Err(error),
        _ => Ok(tuned),
    }
}

/// The first default that computes the right result here.
fn find_control(session: &mut Session, history: &History) -> Result<Control> {
    let mut last_failure = None;
    let is_safe = |config: &Config| !history.is_surely_fatal(config);
    for config in defaults(&session.device.record, &session.problem).into_iter().filter(is_safe) {
        let outcome = match session.verify(&config)? {
            Ok(()) => session.measure(&config, Sampling::default())?,
            Err(failure) => Outcome::Failed(failure),
        };
        session.record(&config, Purpose::Control, None, outcome.clone())?;
        match (outcome.time_ms(), outcome) {
            (Some(time_ms), _) => return Ok(Control { config, time_ms }),
            (_, Outcome::Failed(failure)) => last_failure = Some(failure),
            _ => {}
        }
    }
    let cause = last_failure.map_or("each stopped the computer before".to_owned(), |failure| failure.to_string());
    bail!(
        "no default kernel works on {} ({cause}): update its driver, or choose another with --device",
        session.device.title()
    )
}

impl Tuning<'_> {
    /// Whether the job may name `config` as its best.
    fn is_eligible(&self, config: &Config) -> bool {
        let method = &self.job.method;
        let is_within = |region: &Region| {
            let is_narrowed = method.parameters.contains_key(&config.family);
            region.space.includes(config) && (!is_narrowed || region.space.point(config).is_ok())
        };
        self.regions.iter().any(is_within)
    }

    fn learn(&mut self, config: &Config, time_ms: Option<f64>) {
        self.search.tell(config, time_ms);
        if let Some(time_ms) = time_ms.filter(|_| self.is_eligible(config)) {
            self.times_ms.insert(config.clone(), time_ms);
            self.best_ms = self.best_ms.min(time_ms);
        }
    }

    /// Keeps the most telling failure: a compiler's message says more than a local size that was refused.
    fn note_failure(&mut self, config: &Config, outcome: &Outcome) {
        let weight = |failure: &Failure| {
            [FailureKind::WrongResult, FailureKind::BuildFailed].iter().position(|kind| *kind == failure.kind)
        };
        if let Outcome::Failed(failure) = outcome
            && self.is_eligible(config)
            && self.failure.as_ref().is_none_or(|kept| weight(kept) < weight(failure))
        {
            // A researcher's kernel may have no parameters.
            let point =
                if config.parameters.is_empty() { String::new() } else { format!("with {}: ", config.settings()) };
            self.failure = Some(Failure::new(failure.kind, point + &failure.detail));
        }
    }

    /// Goes on from the journal.
    fn resume(&mut self) {
        let mut known = BTreeMap::new();
        for (config, outcome) in self.history.record.outcomes.clone() {
            self.note_failure(&config, &outcome);
            known.insert(config, outcome.time_ms());
        }
        for config in self.history.fatal().filter(|config| **config != self.control.config) {
            note(format!("Skipping {config}: an earlier run broke off while it ran."));
            known.insert(config.clone(), None);
        }
        known.insert(self.control.config.clone(), Some(self.control.time_ms));
        for (config, time_ms) in known {
            self.learn(&config, time_ms);
        }
    }

    fn show_progress(&self, activity: &str) {
        if let Budget::Evaluations(_) = self.job.budget {
            self.progress.set_done(self.evaluations.into());
        }
        progress::activity(activity);
        if self.best_ms.is_finite() {
            progress::best(format_rate(self.job.problem.gflops(self.best_ms)));
        }
    }
}

pub(crate) fn random_seed() -> u64 {
    uuid::Uuid::new_v4().as_u64_pair().0
}

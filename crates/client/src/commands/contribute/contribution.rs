//! One device's turns, which end on time or at Ctrl-C and keep what they have either way.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::Result;
use gemmcrowd_core::{Precision, observation::FindingKind};

use super::{
    Options,
    link::{Link, Reply},
    turn::{End, SHORTEST_TURN, TURN, Turn, assigned, unassigned, usual_time},
};
use crate::{
    device::{Device, StayedBusy},
    home::Home,
    interrupt::{Interrupted, allow_closing_slowly, within},
    journal::{labels, update_selector},
    sync::explain_no_work,
    terminal::{
        note, print,
        progress::{self, Progress},
    },
    tuning::{
        Agenda, Budget, Job, correct_claims, has_surveyed, installed_libraries, probe, random_seed, survey,
        tune_and_then,
    },
};

/// Shares of the whole time: what is left when no further turn begins, by how much work may be late before it is cut
/// short, and the most that another library may take.
const NOT_WORTH_A_TURN: f64 = 0.08;
const OVERTIME: f64 = 0.03;
const FOR_A_LIBRARY: f64 = 0.1;

pub(super) struct Contribution<'a> {
    options: &'a Options,
    home: &'a Home,
    device: &'a mut Device,
    end: End,
    whole: Duration,
    /// The turns that have come to a result.
    turns: usize,
    surveyed: BTreeSet<Precision>,
    _progress: Progress,
}

impl<'a> Contribution<'a> {
    pub(super) fn begin(options: &'a Options, home: &'a Home, device: &'a mut Device, end: End) -> Self {
        allow_closing_slowly();
        let _progress = Progress::counting_down(move || end.left());
        Self { options, home, device, end, whole: end.left(), turns: 0, surveyed: BTreeSet::new(), _progress }
    }

    pub(super) fn work_for(mut self, link: &mut Link) -> Result<()> {
        let worked = self.take_assignments(link);
        self.accept_a_stop(worked)?;
        link.upload()?;
        self.update_selectors()
    }

    pub(super) fn work_through(mut self, turns: Vec<Turn>) -> Result<()> {
        let mut take_all = |turns: Vec<Turn>| {
            for turn in turns {
                if self.has_time() {
                    self.take_turn(turn, || Ok(()))?;
                }
            }
            Ok(())
        };
        let worked = take_all(turns);
        self.accept_a_stop(worked)?;
        self.update_selectors()
    }

    fn accept_a_stop(&self, worked: Result<()>) -> Result<()> {
        match worked {
            Err(error) if error.is::<Interrupted>() => note("Stopping, with all that was measured."),
            Err(error) if error.is::<StayedBusy>() && self.turns > 0 => note("The device stayed busy to the end."),
            Err(error) if self.turns > 0 => {
                note("The next `gemmcrowd contribute` or `upload` sends what was measured.");
                return Err(error);
            }
            other => return other,
        }
        Ok(())
    }

    fn has_time(&self) -> bool {
        self.turns == 0 || self.end.left() > SHORTEST_TURN.min(self.whole.mul_f64(NOT_WORTH_A_TURN))
    }

    /// So much, or all that is left if the rest would be too short for a turn.
    fn time(&self, usual: Duration) -> Duration {
        Some(self.end.left()).filter(|left| *left < usual + SHORTEST_TURN).unwrap_or(usual)
    }

    fn take_assignments(&mut self, link: &mut Link) -> Result<()> {
        let mut latest = None;
        while self.has_time() {
            let turn = match link.ask_for_work(&self.device.request(self.options.campaign.clone()))? {
                Reply::Work(assignment) => {
                    let is_first_survey =
                        assignment.survey && !has_surveyed(self.home, self.device, assignment.problem)?;
                    let time = self.time(usual_time(self.device, &assignment, is_first_survey));
                    latest.insert(assigned(self.device, *assignment, time, is_first_survey)?).clone()
                }
                Reply::NoWork(reason) => {
                    return match explain_no_work(reason, &link.api.address, &self.device.title()) {
                        Err(error) if self.turns == 0 => Err(error),
                        Err(error) => Ok(print(format!("{error}."))?),
                        Ok(finished) => Ok(print(finished)?),
                    };
                }
                // A search goes on from the journal, so a campaign's problem is worth another turn.
                Reply::ServerAway => match latest.clone().filter(|_| self.options.campaign.is_some()) {
                    Some(Turn { job, .. }) => {
                        let budget = Budget::Time(self.time(TURN));
                        Turn { job: Job { seed: random_seed(), budget, ..job }, survey: None }
                    }
                    None => unassigned(self.device, self.turns, self.time(TURN)),
                },
            };
            self.take_turn(turn, || link.upload())?;
        }
        Ok(())
    }

    /// `upload` is called after the final, and again at the end.
    fn take_turn(&mut self, turn: Turn, mut upload: impl FnMut() -> Result<()>) -> Result<()> {
        let (Turn { mut job, survey: wanted }, options, home) = (turn, self.options, self.home);
        job.seed = options.seed.map_or(job.seed, |seed| seed.wrapping_add(self.turns as u64));
        job.extras.libraries = if options.only_tune { Vec::new() } else { installed_libraries(self.device) };
        (job.extras.patience, job.extras.energy) = (Some(self.whole.mul_f64(FOR_A_LIBRARY)), options.energy);
        // A computer that has slept has another end by its own clock.
        let (is_first, run_ends) = (self.turns == 0, Instant::now() + self.end.left());
        let deadline = Some(run_ends + self.whole.mul_f64(OVERTIME));
        self.device.run_ends = Some(run_ends);

        // A survey is relative to the defaults, so the probe that corrects those comes first.
        if is_first && wanted.is_some() {
            correct_claims(home, self.device)?;
        }
        // However short the time, it gives one result.
        let Some(tuned) =
            within(deadline.filter(|_| !is_first), || tune_and_then(home, self.device, &job, &mut upload))?
        else {
            return Ok(());
        };
        self.turns += 1;
        print(tuned)?;
        self.device.recall_speeds(home);

        if is_first && !options.only_tune {
            within(deadline, || probe_once(home, self.device))?;
        }
        if let Some((time, rivals)) = wanted {
            self.surveyed.insert(job.problem.precision);
            let agenda = Agenda::of_suite(self.device, job.problem, rivals);
            within(deadline, || survey(home, self.device, agenda, self.time(time)))?;
        }
        upload()
    }

    /// Gives this computer's programs what it has surveyed. A fit takes seconds, so it is done once, at the end.
    fn update_selectors(self) -> Result<()> {
        for &precision in &self.surveyed {
            progress::subject(format!("Fitting the {} selector", precision.routine()));
            if let Some(gain) = update_selector(self.home, &self.device.record, precision)?.and_then(|it| it.gain()) {
                print(format!("This computer's {} selector gives {gain}.", precision.routine()))?;
            }
        }
        Ok(())
    }
}

/// Once for each machine and driver.
fn probe_once(home: &Home, device: &Device) -> Result<()> {
    let identity = device.identity();
    if !labels(&home.journal())?
        .iter()
        .any(|label| label.observes == Some(FindingKind::Peak) && label.identity == identity)
    {
        probe(home, device)?;
    }
    Ok(())
}

mod link;
mod turn;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, bail, ensure};
use chrono::{DateTime, Local};
use clap::Args;
use gemmcrowd_core::{Precision, observation::FindingKind, protocol::Assignment};
use link::{Link, Reply};
use turn::{End, TURN, Turn, assigned, unassigned, usual_time};

use super::Context;
use crate::{
    commands::options::{duration, moment},
    device::Device,
    home::Home,
    journal::{labels, update_selector},
    sync::{
        Account, Joining, Outbox, Work,
        advice::check_problem,
        api::{Api, Unavailable},
    },
    terminal::{note, print, print_json, prompt, with_timestamps},
    tuning::{
        Agenda, Budget, Job, correct_claims, has_surveyed, installed_libraries, probe, random_seed, survey, tune,
    },
};

const DEFAULT_TIME: Duration = Duration::from_secs(600);
const SHORTEST_TURN: Duration = Duration::from_secs(20);

#[derive(Args)]
pub(super) struct Options {
    /// How long to work, on all devices together
    #[arg(long, default_value = "10m", value_parser = duration)]
    time: Duration,
    /// Work until the clock shows this, such as 07:00, in place of a time
    #[arg(long, value_name = "CLOCK", value_parser = moment, conflicts_with = "time")]
    until: Option<DateTime<Local>>,
    /// Also measure the finalists' energy, on an NVIDIA card
    #[arg(long)]
    energy: bool,
    /// Spend all of the time on our own kernels: time no other library, and do not probe the device's peak
    #[arg(long)]
    only_tune: bool,
    /// Work for this campaign only
    #[arg(long, value_name = "NAME")]
    campaign: Option<String>,
    /// Take the work from a file that `fetch` wrote, and use no network
    #[arg(long, value_name = "WORK", conflicts_with = "campaign")]
    from: Option<PathBuf>,
    /// A researcher's kernel, for campaigns that name its hash. Its results are uploaded
    #[arg(long, value_name = "FILE")]
    kernel: Vec<PathBuf>,
    /// Fixes the search's random choices, in place of the server's seed
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    joining: Joining,
    /// Print what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
}

/// A first `contribute` for someone who started the program with no arguments.
pub(super) fn guided(mut context: Context) -> Result<()> {
    note(
        "gemmcrowd will tune matrix kernels for ten minutes; Ctrl-C stops it sooner.\n`gemmcrowd --help` lists what else it does.",
    );
    if context.server_if_set()?.is_none() {
        // A mistyped address is asked for again, as a window that was opened by a click closes on an error.
        let answering = |address: &str| Api::new(address).and_then(|api| api.site().map(|_| api.address));
        context.globals.server = Some(prompt::ask("The site's address, as on its Join page:", answering)?);
    }
    Options {
        time: DEFAULT_TIME,
        until: None,
        energy: false,
        only_tune: false,
        campaign: None,
        from: None,
        kernel: Vec::new(),
        seed: None,
        joining: Joining::default(),
        dry_run: false,
    }
    .run(&context)
}

impl Options {
    pub(super) fn run(&self, context: &Context) -> Result<()> {
        if self.dry_run { self.contribute(context) } else { with_timestamps(|| self.contribute(context)) }
    }

    /// This device's share of the time.
    fn end(&self, context: &Context) -> End {
        match self.until {
            Some(until) => {
                End::ByTheCalendar(SystemTime::now() + End::ByTheCalendar(until.into()).left() / context.devices_left)
            }
            None => End::After(Instant::now() + self.time / context.devices_in_turn),
        }
    }

    fn contribute(&self, context: &Context) -> Result<()> {
        let (home, mut device) = (&context.home, context.device_with(&self.kernel)?);
        if let Some(path) = &self.from {
            return self.work_through(home, &mut device, path, self.end(context));
        }
        let own_families = device.catalog.own.iter().map(|kernel| kernel.family().to_owned()).collect();
        let outbox = Outbox { journals: vec![home.journal()], own_families, ..Outbox::default() };
        if self.dry_run {
            let api = context.server_if_set()?;
            self.joining.show_dry_run(api.as_ref(), home)?;
            note("This is sent to ask for work, followed by any measurements that wait in the journal:");
            print_json(&device.request(self.campaign.clone()))?;
            let account = api.map(|api| Account::at(&api, home));
            return if context.devices_left == 1 { outbox.show_dry_run(account.as_ref()) } else { Ok(()) };
        }

        let api = context.server()?;
        let account = Account::at(&api, home);
        let mut link = match (self.joining.token(&api, home, Some(&device.record)), account.token()?) {
            (Ok(token), _) => Link::new(api, account, token, outbox),
            // Whoever has a token has agreed before, and the address was right then.
            (Err(error), Some(token)) if error.is::<Unavailable>() => {
                let mut link = Link::new(api, account, token, outbox);
                link.tolerate(error).map(|()| link)?
            }
            (Err(error), _) => return Err(error),
        };
        self.take_turns(home, &mut device, &mut link, self.end(context))?;
        link.close()
    }

    fn take_turns(&self, home: &Home, device: &mut Device, link: &mut Link, end: End) -> Result<()> {
        let (mut latest, mut surveyed) = (None, BTreeSet::new());
        for number in 0_usize.. {
            let left = end.left();
            if number > 0 && left < SHORTEST_TURN {
                break;
            }
            let time = |usual: Duration| if left < usual + SHORTEST_TURN { left } else { usual };
            let turn = match link.ask_for_work(&device.request(self.campaign.clone()))? {
                Reply::Work(assignment) => {
                    let is_first_survey = assignment.survey && !has_surveyed(home, device, assignment.problem)?;
                    let time = time(usual_time(device, &assignment, is_first_survey));
                    latest.insert(assigned(device, *assignment, time, is_first_survey)?).clone()
                }
                Reply::NoWork if number > 0 => {
                    note("There is no more work for this device.");
                    break;
                }
                Reply::NoWork => bail!(
                    "{} has no work that {} can run: ask its admin, or use `gemmcrowd tune` and then `upload`",
                    link.api.address,
                    device.title()
                ),
                // A search goes on from the journal, so a campaign's problem is worth another turn.
                Reply::ServerAway => match latest.clone().filter(|_| self.campaign.is_some()) {
                    Some(Turn { job, .. }) => {
                        Turn { job: Job { seed: random_seed(), budget: Budget::Time(time(TURN)), ..job }, survey: None }
                    }
                    None => unassigned(device, number, time(TURN)),
                },
            };
            surveyed.extend(self.take_turn(home, device, turn, number)?);
            link.upload()?;
        }
        update_selectors(home, device, surveyed)
    }

    /// The time is shared among the problems, of which a short run takes only the first.
    fn work_through(&self, home: &Home, device: &mut Device, path: &Path, end: End) -> Result<()> {
        let time = end.left();
        let Work { server, mut assignments, .. } = Work::read(path)?;
        assignments.retain(|Assignment { problem, .. }| {
            check_problem(device, problem).inspect_err(|cause| note(format!("Leaving out a problem: {cause}."))).is_ok()
        });
        ensure!(
            !assignments.is_empty(),
            "{} holds no work for {}: fetch it --for this device",
            path.display(),
            device.title()
        );
        assignments.truncate((time.div_duration_f64(SHORTEST_TURN) as usize).max(1));
        let each = time / assignments.len() as u32;
        let turns = assignments.into_iter().map(|assignment| assigned(device, assignment, each, false));
        let turns: Vec<_> = turns.collect::<Result<_>>()?;
        if self.dry_run {
            note(format!("Nothing would be sent. Problems that would be tuned: {}.", turns.len()));
            return Ok(());
        }
        let mut surveyed = BTreeSet::new();
        for (number, mut turn) in
            turns.into_iter().enumerate().take_while(|(number, _)| *number == 0 || !end.left().is_zero())
        {
            // Many jobs may share one file, and should try different Configs.
            turn.job.seed ^= device.machine.as_u64_pair().0;
            surveyed.extend(self.take_turn(home, device, turn, number)?);
        }
        update_selectors(home, device, surveyed)?;
        Ok(print(format!(
            "The results are in the journal. From a computer with a network: gemmcrowd upload --server {server}"
        ))?)
    }

    /// It returns the precision in which it has new surveys.
    fn take_turn(&self, home: &Home, device: &mut Device, turn: Turn, number: usize) -> Result<Option<Precision>> {
        let Turn { mut job, survey: wanted } = turn;
        job.seed = self.seed.map_or(job.seed, |seed| seed.wrapping_add(number as u64));
        job.extras.libraries = if self.only_tune { Vec::new() } else { installed_libraries(device) };
        job.extras.energy = self.energy;
        let work = || {
            // A survey is relative to the defaults, so the probe that corrects those comes first.
            if number == 0 && wanted.is_some() {
                correct_claims(home, device)?;
            }
            print(tune(home, device, &job)?)?;
            device.recall_speeds(home);
            let timings = wanted.map_or(Ok(0), |(time, rivals)| {
                survey(home, device, Agenda::of_suite(device, job.problem, rivals), time)
            })?;
            if number == 0 && !self.only_tune {
                probe_once(home, device)?;
            }
            anyhow::Ok((timings > 0).then_some(job.problem.precision))
        };
        work().inspect_err(|_| note("The next `gemmcrowd contribute` or `upload` sends what was measured."))
    }
}

/// Gives this computer's programs what it has surveyed. A fit takes seconds, so it is done once, at the end.
fn update_selectors(home: &Home, device: &Device, precisions: BTreeSet<Precision>) -> Result<()> {
    for precision in precisions {
        if let Some(gain) = update_selector(home, &device.record, precision)?.and_then(|selector| selector.gain()) {
            print(format!("This computer's {} selector gives {gain}.", precision.routine()))?;
        }
    }
    Ok(())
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

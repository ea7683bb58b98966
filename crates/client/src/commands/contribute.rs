mod link;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use gemmcrowd_core::{Method, Precision, Problem, protocol::Assignment};
use link::{Link, Reply};

use super::Context;
use crate::{
    account::Account,
    advice::{check_assignment, check_problem},
    api::{Api, Unavailable},
    consent::Joining,
    device::Device,
    environment::random_seed,
    home::Home,
    options::duration,
    prompt,
    terminal::{note, print, print_json},
    tuning::{Budget, Job, tune},
    uploads::Outbox,
    work::Work,
};

const DEFAULT_TIME: Duration = Duration::from_secs(600);
/// An assignment gets this long, and the last one whatever is left.
const TURN: Duration = Duration::from_secs(60);
const SHORTEST_TURN: Duration = Duration::from_secs(20);

#[derive(Args)]
pub(super) struct Options {
    /// How long to work, on all devices together
    #[arg(long, default_value = "10m", value_parser = duration)]
    time: Duration,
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
        let answering = |address: &str| Api::new(address).and_then(|api| api.greet(&context.home).map(|_| api.address));
        context.globals.server = Some(prompt::ask("The site's address, as on its Join page:", answering)?);
    }
    Options {
        time: DEFAULT_TIME,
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
        let (home, mut device) = (&context.home, context.device_with(&self.kernel)?);
        let time = self.time / context.devices_in_turn;
        if let Some(path) = &self.from {
            return self.work_through(home, &device, path, time);
        }
        let own_families = device.catalog.own.iter().map(|kernel| kernel.family().to_owned()).collect();
        let outbox = Outbox { journals: vec![home.journal()], own_families, ..Outbox::default() };
        if self.dry_run {
            let api = context.server_if_set()?;
            self.joining.show_dry_run(api.as_ref(), home)?;
            note("This is sent to ask for work, followed by any measurements that wait in the journal:");
            print_json(&device.request(self.campaign.clone()))?;
            let account = api.map(|api| Account::at(&api, home));
            return if context.is_last_device { outbox.show_dry_run(account.as_ref()) } else { Ok(()) };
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
        self.take_turns(home, &mut device, &mut link, time)?;
        link.close()
    }

    fn take_turns(&self, home: &Home, device: &mut Device, link: &mut Link, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        let mut latest = None;
        for turn in 0_usize.. {
            let left = end.saturating_duration_since(Instant::now());
            if turn > 0 && left < SHORTEST_TURN {
                break;
            }
            let budget = Budget::Time(if left < TURN + SHORTEST_TURN { left } else { TURN });
            let job = match link.ask_for_work(&device.request(self.campaign.clone()))? {
                Reply::Work(assignment) => latest.insert(assigned(device, *assignment, budget)?).clone(),
                Reply::NoWork if turn > 0 => {
                    note("There is no more work for this device.");
                    break;
                }
                Reply::NoWork => bail!(
                    "{} has no work that {} can run: ask its operator, or use `gemmcrowd tune` and then `upload`",
                    link.api.address,
                    device.title()
                ),
                // A search goes on from the journal, so a campaign's problem is worth another turn.
                Reply::ServerAway => match latest.clone().filter(|_| self.campaign.is_some()) {
                    Some(job) => Job { seed: random_seed(), budget, ..job },
                    None => unassigned(device, turn, budget),
                },
            };
            self.tune(home, device, job, turn)?;
            device.recall_speeds(home);
            link.upload()?;
        }
        Ok(())
    }

    /// The time is shared among the problems, of which a short run takes only the first.
    fn work_through(&self, home: &Home, device: &Device, path: &Path, time: Duration) -> Result<()> {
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
        let budget = Budget::Time(time / assignments.len() as u32);
        let jobs = assignments.into_iter().map(|assignment| assigned(device, assignment, budget));
        let jobs: Vec<_> = jobs.collect::<Result<_>>()?;
        if self.dry_run {
            note(format!("Nothing would be sent. Problems that would be tuned: {}.", jobs.len()));
            return Ok(());
        }
        for (turn, job) in jobs.into_iter().enumerate() {
            // Many jobs may share one file, and should try different Configs.
            self.tune(home, device, Job { seed: job.seed ^ device.machine.as_u64_pair().0, ..job }, turn)?;
        }
        Ok(print(format!(
            "The results are in the journal. From a computer with a network: gemmcrowd upload --server {server}"
        ))?)
    }

    fn tune(&self, home: &Home, device: &Device, job: Job, turn: usize) -> Result<()> {
        let seed = self.seed.map_or(job.seed, |seed| seed.wrapping_add(turn as u64));
        let tuned = tune(home, device, &Job { seed, ..job });
        Ok(print(tuned.inspect_err(|_| note("The next `gemmcrowd contribute` or `upload` sends what was measured."))?)?)
    }
}

fn assigned(device: &Device, assignment: Assignment, budget: Budget) -> Result<Job> {
    let Assignment { campaign, problem, method, seed, advice, .. } = check_assignment(device, assignment).context(
        "nothing was run, because the server's assignment is unsound (upgrade gemmcrowd, or tell the operator)",
    )?;
    Ok(Job { problem, method, seed: seed.into(), budget, advice, campaign: Some(campaign) })
}

/// What any site is glad of: the common size, in each precision in turn.
fn unassigned(device: &Device, turn: usize, budget: Budget) -> Job {
    let precisions = [Precision::S, Precision::D, Precision::H, Precision::C, Precision::Z];
    let problems = precisions.map(|precision| Problem { precision, ..Problem::COMMON });
    let mut modest = problems.into_iter().filter(|problem| check_problem(device, problem).is_ok()).cycle();
    let problem = modest.nth(turn).unwrap_or(Problem::COMMON);
    Job { problem, method: Method::default(), seed: random_seed(), budget, advice: Default::default(), campaign: None }
}

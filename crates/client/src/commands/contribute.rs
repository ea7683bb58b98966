mod contribution;
mod link;
mod summary;
mod turn;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, ensure};
use chrono::{DateTime, Local};
use clap::Args;
use contribution::Contribution;
use gemmcrowd_core::protocol::Assignment;
use link::Link;
use turn::{End, SHORTEST_TURN, assigned};

use super::Context;
use crate::{
    commands::options::{duration, moment},
    device::Device,
    home::Home,
    sync::{
        Account, Joining, Outbox, Work,
        advice::check_problem,
        api::{Api, Unavailable},
    },
    terminal::{note, print, print_json, prompt, with_timestamps},
};

const DEFAULT_TIME: Duration = Duration::from_secs(600);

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

    /// This device's share of the time, of which some is `spent`.
    fn end(&self, context: &Context, spent: Duration) -> End {
        match self.until {
            Some(until) => {
                End::ByTheCalendar(SystemTime::now() + End::ByTheCalendar(until.into()).left() / context.devices_left)
            }
            None => End::After(Instant::now() + (self.time / context.devices_in_turn).saturating_sub(spent)),
        }
    }

    fn contribute(&self, context: &Context) -> Result<()> {
        let (started, home, mut device) = (Instant::now(), &context.home, context.device_with(&self.kernel)?);
        // Finding the device counts against the time, and the questions of joining do not.
        let spent = started.elapsed();
        if let Some(path) = &self.from {
            return self.work_through(home, &mut device, path, self.end(context, spent));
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
        Contribution::begin(self, home, &mut device, self.end(context, spent)).work_for(&mut link)?;
        link.close(device.machine)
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
        let mut turns: Vec<_> = turns.collect::<Result<_>>()?;
        if self.dry_run {
            note(format!("Nothing would be sent. Problems that would be tuned: {}.", turns.len()));
            return Ok(());
        }
        // Many jobs may share one file, and should try different Configs.
        turns.iter_mut().for_each(|turn| turn.job.seed ^= device.machine.as_u64_pair().0);
        Contribution::begin(self, home, device, end).work_through(turns)?;
        Ok(print(format!(
            "The results are in the journal. From a computer with a network: gemmcrowd upload --server {server}"
        ))?)
    }
}

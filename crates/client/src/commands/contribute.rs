use std::{
    collections::BTreeMap,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail};
use clap::Args;
use gemmcrowd_core::protocol::{Assignment, AssignmentRequest};

use super::Context;
use crate::{
    account::Account,
    advice::check_assignment,
    api::Api,
    consent::Joining,
    options::duration,
    prompt,
    terminal::{note, print, print_json},
    tuning::{Budget, Job, tune},
    uploads::Outbox,
};

const DEFAULT_TIME: Duration = Duration::from_secs(600);
/// An assignment gets this long, and the last one whatever is left.
const TURN: Duration = Duration::from_secs(60);
const SHORTEST_TURN: Duration = Duration::from_secs(20);

#[derive(Args)]
pub(super) struct Options {
    /// How long to work
    #[arg(long, default_value = "10m", value_parser = duration)]
    time: Duration,
    /// Work for this campaign only
    #[arg(long, value_name = "NAME")]
    campaign: Option<String>,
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
        kernel: Vec::new(),
        seed: None,
        joining: Joining::default(),
        dry_run: false,
    }
    .run(&context)
}

impl Options {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let home = &context.home;
        let device = context.device_with(&self.kernel)?;
        let own_families = device.catalog.own.iter().map(|kernel| kernel.family().to_owned()).collect();
        let outbox = Outbox { journals: vec![home.journal()], own_families, ..Outbox::default() };
        let request = AssignmentRequest {
            machine: device.machine,
            device: device.record.clone(),
            campaign: self.campaign.clone(),
            extra_families: device.catalog.extra_families(),
        };
        if self.dry_run {
            note("This is sent to ask for work, followed by any measurements that wait in the journal:");
            print_json(&request)?;
            return outbox.rehearse(context.server_if_set()?.map(|api| Account::at(&api, home)).as_ref());
        }
        let api = context.server()?;
        let token = self.joining.token(&api, home, Some(&device.record))?;
        let account = Account::at(&api, home);

        let end = Instant::now() + self.time;
        let (mut left, mut pages, mut unsent) = (self.time, BTreeMap::new(), None);
        for turn in 0_u64.. {
            let assignment = api.assignment(&token, &request);
            if assignment.is_err() && unsent.is_some() {
                break;
            }
            let Some(assignment) = assignment? else {
                if turn == 0 {
                    bail!(
                        "{} has no work that {} can run: ask its operator, or use `gemmcrowd tune` and then `upload`",
                        api.address,
                        device.title()
                    );
                }
                break;
            };
            let Assignment { campaign, problem, method, seed, advice, .. } = check_assignment(
                &device,
                assignment,
            )
            .context(
                "nothing was run, because the server's assignment is unsound (upgrade gemmcrowd, or tell the operator)",
            )?;
            let budget = Budget::Time(if left < TURN + SHORTEST_TURN { left } else { TURN });
            let seed = self.seed.map_or(seed.into(), |seed| seed.wrapping_add(turn));
            let job = Job { problem, method, seed, budget, advice, campaign: Some(campaign) };
            let tuned = tune(home, &device, &job);
            print(
                tuned.inspect_err(|_| note("The next `gemmcrowd contribute` or `upload` sends what was measured."))?,
            )?;

            unsent = match outbox.send(&api, &account, &token) {
                Ok(sent) => {
                    note(&sent);
                    pages.extend(sent.pages);
                    None
                }
                Err(error) => Some(error),
            };
            left = end.saturating_duration_since(Instant::now());
            if left < SHORTEST_TURN {
                break;
            }
        }
        for (name, page) in pages {
            print(format!("Thank you. {name} is at {page}"))?;
        }
        unsent.map_or(Ok(()), |error| Err(error.context("your results wait in the journal for `gemmcrowd upload`")))
    }
}

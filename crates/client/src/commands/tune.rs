use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use gemmcrowd_core::{Campaign, Method, Problem, protocol::Advice};
use gemmcrowd_kernels::{check_method, regions};
use serde_json::json;

use super::Context;
use crate::{
    advice::check_advice,
    api::Api,
    device::Device,
    options::{ProblemOptions, Usage, duration},
    terminal::{note, print, print_json},
    tuning::{Budget, Job, tune},
};

#[derive(Args)]
pub(super) struct Options {
    /// A campaign in TOML or JSON, in place of the flags that name problems
    #[arg(value_name = "CAMPAIGN", conflicts_with_all = ["precision", "size", "trans", "campaign"])]
    file: Option<PathBuf>,
    /// The same as a flag
    #[arg(long, value_name = "FILE", conflicts_with_all = ["precision", "size", "trans"])]
    campaign: Option<PathBuf>,
    #[command(flatten)]
    problems: ProblemOptions,
    /// simple, tiled, packed or tensor [default: those that suit the device]
    #[arg(long, value_delimiter = ',', value_name = "F,..")]
    family: Vec<String>,
    /// The time for each problem, its final included
    #[arg(long, default_value = "60s", value_parser = duration)]
    time: Duration,
    /// A number of candidates for each problem, in place of a time
    #[arg(long, conflicts_with = "time", value_name = "N")]
    evals: Option<u32>,
    /// Fixes the search's random choices
    #[arg(long)]
    seed: Option<u64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the problems and the method as JSON, and run nothing
    #[arg(long)]
    dry_run: bool,
}

impl Options {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let (problems, mut method, seed) = match self.file.as_ref().or(self.campaign.as_ref()) {
            Some(path) => {
                let read = || -> Result<Campaign> {
                    let campaign: Campaign = fs::read_to_string(path)?.parse()?;
                    check_method(&campaign.method)?;
                    Ok(campaign)
                };
                let campaign = read().with_context(|| format!("cannot use the campaign {}", path.display()))?;
                (campaign.problems, campaign.method, campaign.seed.map(u64::from))
            }
            None => (self.problems.problems()?, Method::default(), None),
        };
        if !self.family.is_empty() {
            method.families = self.family.iter().map(|name| name.trim().to_lowercase()).collect();
            check_method(&method).map_err(Usage::of)?;
        }
        let seed = self.seed.or(seed);
        if self.dry_run {
            return print_json(&json!({ "problems": problems, "method": method, "seed": seed }));
        }
        let device = context.device()?;
        let problems = device.runnable(problems)?;
        for problem in &problems {
            if !method.families.is_empty()
                && method.parameters.is_empty()
                && regions(&device.record, problem, &method)?.iter().all(|region| region.starts.is_empty())
            {
                bail!(
                    "{} has no kernel for {problem} on {}: `gemmcrowd devices` lists the families that suit it",
                    method.families.join(" or "),
                    device.title()
                );
            }
        }
        let mut server = context.server_if_set()?;
        server.take_if(|api| {
            api.greet(&context.home).inspect_err(|error| note(format!("Tuning without hints: {error}"))).is_err()
        });

        let mut results = Vec::new();
        let finished = problems.into_iter().try_for_each(|problem| {
            let job = Job {
                problem,
                method: method.clone(),
                seed: seed.unwrap_or_else(|| uuid::Uuid::new_v4().as_u64_pair().0),
                budget: self.evals.map_or(Budget::Time(self.time), Budget::Evaluations),
                advice: server.as_ref().map(|api| advice(api, &device, &problem)).unwrap_or_default(),
                campaign: None,
            };
            let tuned = tune(&context.home, &device, &job)?;
            if !self.json {
                print(&tuned)?;
            }
            results.push(tuned);
            anyhow::Ok(())
        });
        if self.json {
            print_json(&json!({ "device": device.record, "results": results }))?;
        }
        finished?;
        ensure!(
            results.iter().all(|tuned| tuned.best.is_some()),
            "no candidate computed the right result: allow more time, or other families"
        );
        Ok(())
    }
}

fn advice(api: &Api, device: &Device, problem: &Problem) -> Advice {
    let checked =
        api.advice(&device.record, problem).and_then(|advice| Ok(check_advice(&device.record, problem, advice)?));
    checked.inspect_err(|error| note(format!("Tuning without the server's hints: {error}"))).unwrap_or_default()
}

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use gemmcrowd_core::{Campaign, Method, Precision, Problem, observation::Peer, protocol::Advice};
use gemmcrowd_kernels::{CLBLAST, Family, OwnKernel, has_point, imported_config};
use gemmcrowd_search::{HintSource, choose_hints};
use serde_json::json;

use super::Context;
use crate::{
    commands::options::{ProblemFlags, duration},
    device::Device,
    files::{read_campaign, read_kernel},
    home::Home,
    journal::read_imports,
    sync::{advice::check_advice, api::Api},
    terminal::{
        self, count, note, print, print_json,
        progress::{self, Progress},
    },
    tuning::{Budget, Extras, Job, Tuned, program, random_seed, suite, tune},
    usage::Usage,
};

#[derive(Args)]
pub(super) struct Options {
    /// A campaign in TOML or JSON, in place of the flags that name problems
    #[arg(value_name = "CAMPAIGN", conflicts_with_all = ["ProblemFields", "shapes", "layout", "campaign"])]
    file: Option<PathBuf>,
    /// The same as a flag
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ProblemFields", "shapes", "layout"])]
    campaign: Option<PathBuf>,
    #[command(flatten)]
    problems: ProblemFlags,
    /// Fit a selector, which gives programs a fast kernel for any shape. --time is then for each precision [default: 4m]
    #[arg(long, conflicts_with_all = ["file", "campaign", "size", "trans", "batch", "shapes", "layout", "family", "kernel", "evals"])]
    suite: Option<Suite>,
    /// Those that `gemmcrowd devices` lists, such as tiled or clblast [default: ours that suit the device]
    #[arg(long, value_delimiter = ',', value_name = "F,..")]
    family: Vec<String>,
    /// A kernel of your own, by its JSON descriptor
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    /// The time for each problem, its final included [default: 60s]
    #[arg(long, value_parser = duration)]
    time: Option<Duration>,
    /// A number of candidates for each problem, in place of a time
    #[arg(long, conflicts_with = "time", value_name = "N")]
    evals: Option<u32>,
    /// The time for all of --shapes together, which is shared by the column `calls` [default: 5m, without --time or --evals]
    #[arg(long, value_parser = duration, requires = "shapes", conflicts_with_all = ["time", "evals", "family", "kernel"])]
    total: Option<Duration>,
    /// Libraries to time in each final: clblast, cublas, openblas
    #[arg(long, value_delimiter = ',', value_name = "LIBRARY,..")]
    against: Vec<Peer>,
    /// Also measure the finalists' energy, on an NVIDIA card
    #[arg(long)]
    energy: bool,
    /// Fixes the search's random choices
    #[arg(long)]
    seed: Option<u64>,
    /// Ask no server for hints, so that nothing leaves this computer
    #[arg(long)]
    offline: bool,
    /// Ask a server that you have not joined for hints too, which names your device and problem to it
    #[arg(long, conflicts_with = "offline")]
    hints: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the problems and the method as JSON, and run nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// The sorts of shape that applications call
    Library,
}

const PROBLEM_TIME: Duration = Duration::from_secs(60);
const PROGRAM_TIME: Duration = Duration::from_secs(300);
const SUITE_TIME: Duration = Duration::from_secs(240);

struct Plan {
    /// Each problem, with how often a program calls it.
    calls: Vec<(Problem, u64)>,
    method: Method,
    seed: Option<u64>,
}

impl Options {
    /// The budget for all problems together, if they are a program's calls. No program runs a family that is named.
    fn total(&self) -> Option<Duration> {
        let is_for_each =
            self.time.is_some() || self.evals.is_some() || !self.family.is_empty() || self.kernel.is_some();
        (self.problems.has_shapes() && !is_for_each).then(|| self.total.unwrap_or(PROGRAM_TIME))
    }

    /// For all of so many problems, unless the budget is a number of candidates.
    fn whole_time(&self, problems: usize) -> Option<Duration> {
        let each = self.time.unwrap_or(if self.suite.is_some() { SUITE_TIME } else { PROBLEM_TIME });
        self.total().or(self.evals.is_none().then(|| each * problems as u32))
    }

    /// For the next of so many problems, which make up for earlier ones that were late or early.
    fn next_budget(&self, device: &Device, problems_left: usize) -> Budget {
        let each = self.time.unwrap_or(PROBLEM_TIME);
        let share = |end: Instant| end.saturating_duration_since(Instant::now()) / problems_left as u32;
        let time = device.run_ends.map_or(each, share).clamp(each / 2, each + each / 4);
        self.evals.map_or(Budget::Time(time), Budget::Evaluations)
    }

    fn plan(&self, kernel: Option<&OwnKernel>) -> Result<Plan> {
        let (calls, mut method, seed): (Vec<_>, _, _) = match self.file.as_ref().or(self.campaign.as_ref()) {
            Some(path) => {
                let Campaign { problems, method, seed, .. } = read_campaign(path)?;
                (problems.into_iter().map(|problem| (problem, 1)).collect(), method, seed)
            }
            None => {
                let usual = kernel.map_or(Problem::COMMON, |kernel| kernel.problem(Problem::COMMON.size()));
                (self.problems.calls(&usual)?, Method::default(), None)
            }
        };
        if !self.family.is_empty() {
            let names: Result<_, _> = self.family.iter().map(|name| Family::parse_name(name)).collect();
            method.families = names.map_err(Usage::of)?;
        }
        if let Some(kernel) = kernel.filter(|kernel| method.families.iter().all(|name| name != kernel.family())) {
            calls.iter().try_for_each(|(problem, _)| kernel.check_problem(problem)).map_err(Usage::of)?;
            method.families.push(kernel.family().to_owned());
        }
        Ok(Plan { calls, method, seed: self.seed.or(seed.map(u64::from)) })
    }

    pub(super) fn run(&self, context: &Context) -> Result<()> {
        let kernel = self.kernel.as_deref().map(read_kernel).transpose()?;
        let Plan { mut calls, method, seed } = self.plan(kernel.as_ref())?;
        let problems: Vec<_> = calls.iter().map(|(problem, _)| *problem).collect();
        if self.dry_run {
            let of_suite = |problem: &Problem| gemmcrowd_kernels::suite::searched(problem.precision);
            let problems = if self.suite.is_some() { problems.iter().flat_map(of_suite).collect() } else { problems };
            return print_json(&json!({ "problems": problems, "method": method, "seed": seed }));
        }
        let (started, mut device) = (Instant::now(), context.device()?);
        if let Some(kernel) = kernel {
            note(format!("{} is the family {}. A campaign can name it so.", kernel.name(), kernel.family()));
            device.catalog.own.push(kernel);
        }
        method.families.iter().try_for_each(|family| device.catalog.check_has(family))?;
        let problems = device.runnable(problems)?;
        calls.retain(|(problem, _)| device.record.supports(problem.precision));
        for problem in problems.iter().filter(|_| !method.families.is_empty() && method.parameters.is_empty()) {
            if !device.catalog.regions(&device.record, problem, &method)?.iter().any(has_point) {
                let remedy = match self.kernel {
                    Some(_) => "no values meet the descriptor's constraints at that size",
                    None if problem.precision == Precision::H && method.only_family() == Some(CLBLAST) => {
                        "it needs cl_khr_fp16 for half precision, and this driver lacks that"
                    }
                    None => "`gemmcrowd devices` lists the families that suit it",
                };
                bail!("{} has no kernel for {problem} on {}: {remedy}", method.families.join(" or "), device.title());
            }
        }
        let server = match context.server_if_set()?.filter(|_| !self.offline) {
            Some(api) if self.hints => api.site().map(|_| Some(api)),
            Some(api) => context.if_joined(api),
            None => Ok(None),
        };
        let server = server.inspect_err(|error| note(format!("Tuning without hints: {error}"))).unwrap_or_default();

        let whole_time = self.whole_time(problems.len());
        device.run_ends = whole_time.map(|time| started + time);
        let progress = match whole_time {
            Some(time) => Some(Progress::timed(time.saturating_sub(started.elapsed()))),
            // One problem counts its own candidates.
            None => (problems.len() > 1).then(|| Progress::counted(problems.len() as u64)),
        };
        let (mut results, mut selectors, mut outcome) = (Vec::<Tuned>::new(), Vec::new(), None);
        let mut search = |device: &Device, problem: Problem, budget: Budget| {
            let mut advice = server.as_ref().map(|api| advice(api, device, &problem, &method)).unwrap_or_default();
            if method.families.iter().any(|family| family == CLBLAST) {
                advice.hints.extend(choose_hints(&imported(&context.home, device, &problem)?));
            }
            let extras = Extras { libraries: self.against.clone(), energy: self.energy, ..Extras::default() };
            let job = Job {
                method: method.clone(),
                advice,
                extras,
                ..Job::new(problem, seed.unwrap_or_else(random_seed), budget)
            };
            let tuned = tune(&context.home, device, &job)?;
            if !self.json {
                print(&tuned)?;
            }
            results.push(tuned);
            anyhow::Ok(())
        };
        let mut tune_all = || {
            let mut for_so_long = |device: &Device, problem, time| search(device, problem, Budget::Time(time));
            if let Some(total) = self.total() {
                let time = terminal::duration(total);
                note(format!("Tuning {} in {time} together. --total sets that time.", count(calls.len(), "problem")));
                let outcome = outcome.insert(program::run(&context.home, &mut device, &calls, total, for_so_long)?);
                if !self.json {
                    print(outcome)?;
                }
            } else if let Some(Suite::Library) = self.suite {
                for Problem { precision, .. } in &problems {
                    let time = self.time.unwrap_or(SUITE_TIME);
                    let fitted = suite::run(&context.home, &mut device, *precision, time, &mut for_so_long)?;
                    ensure!(
                        fitted.members > 0,
                        "too few kernels ran for a selector: `gemmcrowd check` makes a report of that"
                    );
                    if !self.json {
                        print(&fitted)?;
                    }
                    selectors.push(fitted);
                }
            } else {
                if let Some(time) = whole_time.filter(|_| problems.len() > 1) {
                    note(format!("Tuning {} problems takes {} in all.", problems.len(), terminal::duration(time)));
                }
                for (index, problem) in problems.iter().enumerate() {
                    progress::place(index, problems.len());
                    // A log has no bar.
                    if problems.len() > 1 && !io::stderr().is_terminal() {
                        note(format!("{} of {}: {problem}", index + 1, problems.len()));
                    }
                    search(&device, *problem, self.next_budget(&device, problems.len() - index))?;
                    progress.iter().filter(|_| whole_time.is_none()).for_each(|it| it.set_done(index as u64 + 1));
                }
            }
            Ok(())
        };
        let finished = tune_all();
        drop(progress);
        if self.json {
            let mut report = json!({ "device": device.record, "results": results });
            if self.suite.is_some() {
                report["selectors"] = json!(selectors);
            }
            if let Some(outcome) = outcome {
                report["program"] = json!(outcome);
            }
            print_json(&report)?;
        }
        finished?;
        let Some(failed) = results.iter().find(|tuned| tuned.best.is_none()) else { return Ok(()) };
        failed.failure.iter().filter(|_| self.json).for_each(note);
        ensure!(failed.default.is_some(), "that final ranks nothing: run this again, or `gemmcrowd check`");
        ensure!(failed.failure.is_some(), "no candidate computed the right result: allow more time, or other families");
        bail!("no candidate computed the right result, for the reason above")
    }
}

fn advice(api: &Api, device: &Device, problem: &Problem, method: &Method) -> Advice {
    let checked = api
        .advice(&device.record, problem, method.only_family())
        .and_then(|advice| Ok(check_advice(device, problem, advice)?));
    checked.inspect_err(|error| note(format!("Tuning without the server's hints: {error}"))).unwrap_or_default()
}

/// What other tools have found for CLBlast on this model.
fn imported(home: &Home, device: &Device, problem: &Problem) -> Result<Vec<HintSource>> {
    let mut sources = Vec::new();
    read_imports(&home.journal(), |import| {
        if import.device.model().fits(&device.record.model()) {
            let alike = import.results.iter().filter(|result| result.problem.precision == problem.precision);
            let times_ms = alike.filter_map(|result| Some((imported_config(result)?.into(), result.time_ms))).collect();
            sources.push(HintSource { same_model: false, times_ms }.merged());
        }
        Ok(())
    })?;
    Ok(sources)
}

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use clap::{Args, ValueEnum};
use gemmcrowd_core::{
    Config, DeviceRecord, FailureKind, KernelShare, Problem, limits,
    statistics::{Interval, PRUNE_DEVIATIONS, Pruned, Timing, format_rate},
};
use gemmcrowd_runner::{Entrant, Peer};
use serde::Serialize;

use super::Context;
use crate::{
    choice::{Choice, best_known},
    device::Device,
    options::ProblemOptions,
    terminal::{note, print, print_json, progress_bar, range, table},
    tuning::Session,
};

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    problems: ProblemOptions,
    /// Libraries to time beside ours: clblast, cublas, openblas
    #[arg(long, value_delimiter = ',', value_name = "LIBRARY,..")]
    against: Vec<Peer>,
    /// `default`, or a family with parameters as `tune` prints them; may be repeated [default: the best known]
    #[arg(long, value_name = "CONFIG")]
    config: Vec<Choice>,
    /// Samples of each library, taken in turn
    #[arg(long, default_value_t = 21, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=limits::SAMPLES as i64))]
    runs: u32,
    /// Leave samples beyond this many standard deviations out of the mean
    #[arg(long, default_value_t = PRUNE_DEVIATIONS, value_name = "DEVIATIONS")]
    prune: f64,
    /// Also show each kernel's share of the time, and its work sizes
    #[arg(long)]
    kernels: bool,
    #[arg(long, default_value = "table")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Json,
}

#[derive(Serialize)]
struct Report<'a> {
    date: DateTime<Utc>,
    version: &'static str,
    command: String,
    device: &'a DeviceRecord,
    results: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    problem: Problem,
    library: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    library_version: Option<String>,
    #[serde(flatten)]
    config: Option<Config>,
    #[serde(flatten)]
    timing: Timing,
    #[serde(flatten)]
    pruned: Pruned,
    kernels: Vec<KernelShare>,
    samples_ms: Vec<f64>,
}

const OURS: &str = "gemmcrowd";

impl Options {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let device = context.device()?;
        let problems = device.runnable(self.problems.problems()?)?;
        let command = [OURS.to_owned()].into_iter().chain(std::env::args().skip(1)).collect::<Vec<_>>().join(" ");
        let mut report = Report {
            date: Utc::now(),
            version: env!("CARGO_PKG_VERSION"),
            command,
            device: &device.record,
            results: Vec::new(),
        };
        let mut faults = 0;
        let finished = problems.iter().try_for_each(|problem| {
            self.time(context, &device, problem, &mut report.results).map(|count| faults += count)
        });
        // An interrupted sweep keeps what it has.
        if self.json || self.format == Format::Json {
            print_json(&report)?;
        } else if !report.results.is_empty() {
            print(self.describe(&report))?;
        }
        finished?;
        ensure!(faults == 0, "{faults} of the cases failed, for the reasons above");
        Ok(())
    }

    /// Adds a problem's cases, and returns how many failed. A library that is merely absent is no failure.
    fn time(&self, context: &Context, device: &Device, problem: &Problem, results: &mut Vec<Case>) -> Result<u32> {
        let configs = match &self.config[..] {
            [] => vec![best_known(&context.home, device, problem, None)?.0],
            choices => {
                choices.iter().map(|choice| choice.resolve(&device.record, problem)).collect::<Result<_, _>>()?
            }
        };
        let entrants: Vec<_> =
            configs.into_iter().map(Entrant::Ours).chain(self.against.iter().copied().map(Entrant::Peer)).collect();
        let mut session = Session::open(&context.home, device, *problem, None)?;
        let bar = progress_bar(problem.to_string(), self.runs.into());
        let finishes = session.race(&entrants, self.runs, |done| bar.set_position(done.into()))?;
        drop(bar);

        let mut faults = 0;
        for (entrant, finish) in entrants.into_iter().zip(finishes) {
            let (library, config) = match entrant {
                Entrant::Ours(config) => (OURS, Some(config)),
                Entrant::Peer(peer) => (peer.as_str(), None),
            };
            match finish {
                Ok(finish) => results.push(Case {
                    problem: *problem,
                    library,
                    library_version: finish.version,
                    config,
                    timing: Timing::new(problem, Interval::of(&finish.timed.samples_ms)),
                    pruned: Pruned::of(&finish.timed.samples_ms, self.prune),
                    kernels: finish.timed.kernels,
                    samples_ms: finish.timed.samples_ms,
                }),
                Err(failure) if failure.kind == FailureKind::DoesNotFit && config.is_none() => {
                    note(format!("Leaving out {library} at {problem}: {}.", failure.detail))
                }
                Err(failure) => {
                    note(format!(
                        "{} failed at {problem}: {failure}",
                        config.map_or(library.to_owned(), |config| config.to_string())
                    ));
                    faults += 1;
                }
            }
        }
        Ok(faults)
    }

    fn describe(&self, report: &Report) -> String {
        let mut rows = Vec::new();
        let mut details = Vec::new();
        for cases in report.results.chunk_by(|one, other| one.problem == other.problem) {
            let ours = cases.first().filter(|case| case.library == OURS).map(|case| case.timing.gflops.median);
            for case in cases {
                let Timing { time_ms, gflops, gbs } = case.timing;
                rows.push(vec![
                    case.problem.to_string(),
                    case.library.to_owned(),
                    format!("{:.4}", time_ms.median),
                    format_rate(gflops.median),
                    range(&gflops),
                    format_rate(gbs.median),
                    ours.map_or(String::new(), |ours| format!("{:.3}", ours / gflops.median)),
                ]);
                details.extend(case.config.iter().map(|config| format!("{}: {config}", case.problem)));
                let kernels = case.kernels.iter().filter(|_| self.kernels);
                details.extend(kernels.map(|kernel| {
                    format!(
                        "  {:5.1}% {} global {:?} local {:?}",
                        100.0 * kernel.share,
                        kernel.kernel,
                        kernel.global,
                        kernel.local
                    )
                }));
                details.extend(case.library_version.clone().filter(|version| !details.contains(version)));
            }
        }
        let header = ["Problem", "Library", "ms", "GFLOP/s", "95% interval", "GB/s", "Ours / this"];
        format!(
            "{}, driver {}\n\n{}\n\n{}",
            report.device.model().title(),
            report.device.driver,
            table(&header, &[2, 3, 4, 5, 6], rows),
            details.join("\n")
        )
    }
}

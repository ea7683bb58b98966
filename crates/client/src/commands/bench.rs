mod suite;
mod table;

use std::{path::PathBuf, str::FromStr};

use anyhow::{Result, bail, ensure};
use chrono::Utc;
use clap::{Args, ValueEnum};
use gemmcrowd_core::{
    DeviceRecord, FailureKind, Invalid, Problem, invalid, limits,
    observation::Peer,
    statistics::{Interval, PRUNE_DEVIATIONS, Pruned, Timing},
};
use gemmcrowd_formats::{
    clblast_tuner::precision_code,
    sweep::{Case, OURS, Report, TUNED_CLBLAST},
};
use gemmcrowd_kernels::{Activation, BiasAxis, CLBLAST, Epilogue, defaults};
use gemmcrowd_runner::{Caches, Implementation};

use super::Context;
use crate::{
    commands::options::ProblemFlags,
    device::Device,
    plotting,
    terminal::{
        note, print, print_json,
        progress::{self, Progress},
    },
    tuning::{Session, knowledge::Knowledge, named_config::NamedConfig},
    usage::Usage,
};

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    problems: ProblemFlags,
    /// A set of sizes and transposes, in place of those flags
    #[arg(long, conflicts_with_all = ["size", "trans", "batch", "shapes", "layout"])]
    suite: Option<Suite>,
    /// Libraries to time beside ours: clblast (as shipped, and as tuned here), cublas, cublaslt, openblas, and untuned for
    /// our own default without any table or probe
    #[arg(long, value_delimiter = ',', value_name = "LIBRARY,..")]
    against: Vec<Against>,
    /// Cycle through copies of the matrices that exceed the device's cache several times, as most programs do
    #[arg(long)]
    cold: bool,
    /// Add a bias to each row of C, as a linear layer does
    #[arg(long)]
    bias: bool,
    /// Then apply relu, gelu or silu
    #[arg(long, value_name = "NAME")]
    activation: Option<Activation>,

    /// `library` for the one that a program would get, `default` for the untuned one, or a family with parameters as
    /// `tune` prints them; may be repeated [default: library]
    #[arg(long, value_name = "CONFIG")]
    config: Vec<Wanted>,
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
    /// Also draw the sweep, as a .pdf or .svg file
    #[arg(long, value_name = "FIGURE")]
    plot: Option<PathBuf>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

const CUBLASLT: &str = "cublaslt";
const UNTUNED: &str = "untuned";

/// Only a [`Peer`] is also timed in finals, and uploaded.
#[derive(Clone, Copy, PartialEq)]
enum Against {
    Peer(Peer),
    Cublaslt,
    Untuned,
}

impl FromStr for Against {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.trim().to_lowercase().as_str() {
            CUBLASLT => Ok(Self::Cublaslt),
            UNTUNED => Ok(Self::Untuned),
            _ => text.parse().map(Self::Peer).map_err(|others| invalid!("{others}, {CUBLASLT}, {UNTUNED}")),
        }
    }
}

impl Against {
    fn implementation(self, record: &DeviceRecord, problem: &Problem) -> Option<Implementation> {
        match self {
            Self::Peer(peer) => Some(Implementation::Peer(peer)),
            Self::Cublaslt => Some(Implementation::Cublaslt),
            Self::Untuned => {
                let as_claimed = DeviceRecord { probed: None, ..record.clone() };
                defaults(&as_claimed, problem).into_iter().next().map(Implementation::Untuned)
            }
        }
    }
}

#[derive(Clone)]
enum Wanted {
    Library,
    Named(NamedConfig),
}

impl FromStr for Wanted {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().eq_ignore_ascii_case("library") { Ok(Self::Library) } else { text.parse().map(Self::Named) }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// The semicolon table of CLBlast's client
    Clblast,
    /// The JSON layout of rocsparse-bench
    Rocsparse,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Multiples of 128 and of 129, around 512 and 2048, the transposes, and powers of two
    Gemm,
}

impl Options {
    fn epilogue(&self) -> Epilogue {
        Epilogue { bias: self.bias.then_some(BiasAxis::Rows), activation: self.activation }
    }

    pub(super) fn run(&self, context: &Context) -> Result<()> {
        let format = if self.json { Format::Json } else { self.format };
        if self.config.len() > 1 && [Format::Clblast, Format::Rocsparse].contains(&format) {
            bail!(Usage::of("that format has room for one of our Configs: pass --config once, or choose json or csv"));
        }
        let has_no_column = self.against.iter().any(|against| !matches!(against, Against::Peer(_)));
        if format == Format::Clblast && has_no_column {
            bail!(Usage::of("CLBlast's table has no column for cublaslt or untuned: choose json or csv"));
        }
        let holds_many = self.plot.is_none() && [Format::Table, Format::Json].contains(&format);
        ensure!(
            holds_many || context.devices_in_turn == 1,
            Usage::of("that file holds one device: choose it with --device")
        );
        self.plot.as_deref().map(plotting::check_out).transpose()?;
        let mut device = context.device()?;
        let problems = self.problems.problems(&Problem::COMMON)?;
        ensure!(
            format != Format::Clblast || problems.iter().all(|problem| problem.batch == 1),
            Usage::of("CLBlast's table of GEMM has no room for a batch: choose json or csv")
        );
        if format == Format::Clblast {
            problems.iter().try_for_each(|problem| precision_code(problem.precision).map(drop)).map_err(Usage::of)?;
        }
        if self.epilogue() != Epilogue::NONE {
            let is_real = |problem: &Problem| !problem.precision.is_complex();
            ensure!(problems.iter().all(is_real), Usage::of("--bias and --activation need a real precision"));
            let is_ours = |against: &Against| *against == Against::Untuned;
            ensure!(
                self.against.iter().all(is_ours),
                Usage::of("only our kernels are timed with --bias or --activation: leave out --against")
            );
        }
        let knowledge = Knowledge::of(&context.home, &device.record, Some(device.identity()));
        device.record = knowledge.record().clone();
        let problems: Vec<_> = match self.suite {
            Some(Suite::Gemm) => suite::problems(
                &device.record,
                &device.speeds,
                &problems.iter().map(|problem| problem.precision).collect::<Vec<_>>(),
            ),
            None => device.runnable(problems)?.into_iter().map(|problem| (None, problem)).collect(),
        };
        let command = [OURS.to_owned()].into_iter().chain(std::env::args().skip(1)).collect::<Vec<_>>().join(" ");
        let mut report = Report {
            date: Utc::now(),
            version: env!("CARGO_PKG_VERSION"),
            command,
            device: device.record.clone(),
            results: Vec::new(),
        };

        let (mut faults, runs) = (0, u64::from(self.runs));
        let progress = Progress::counted(runs * problems.len() as u64);
        let finished = problems.iter().enumerate().try_for_each(|(index, (panel, problem))| {
            progress::place(index, problems.len());
            progress::subject(problem);
            let on_round = |done| progress.set_done(runs * index as u64 + u64::from(done));
            let (cases, failed) = self.time(&knowledge, &device, problem, on_round)?;
            report.results.extend(cases.into_iter().map(|case| Case { panel: *panel, ..case }));
            faults += failed;
            anyhow::Ok(())
        });
        drop(progress);
        // An interrupted sweep keeps what it has.
        match format {
            Format::Json => print_json(&report)?,
            Format::Rocsparse => print_json(&report.to_rocsparse())?,
            Format::Csv => print(report.to_csv().trim_end())?,
            _ if report.results.is_empty() => {}
            Format::Clblast => print(report.to_clblast()?.trim_end_matches('\n'))?,
            Format::Table => print(table::describe(&report, self.kernels))?,
        }
        if format != Format::Table {
            table::summaries(&report).into_iter().for_each(note);
        }
        if let Some(figure) = self.plot.as_ref().filter(|_| !report.results.is_empty()) {
            plotting::draw_report(&serde_json::to_vec(&report)?, figure)?;
        }
        finished?;
        ensure!(faults == 0, "{faults} of the cases failed, for the reasons above");
        Ok(())
    }

    /// A problem's cases, and how many failed. A library that is merely absent is no failure.
    fn time(
        &self,
        knowledge: &Knowledge,
        device: &Device,
        problem: &Problem,
        on_round: impl FnMut(u32),
    ) -> Result<(Vec<Case>, u32)> {
        let caches = if self.cold { Caches::Cold } else { Caches::Hot };
        let mut session = Session::open(device, *problem)?.with_calls(caches, self.epilogue());
        let resolve = |wanted: &Wanted| match wanted {
            Wanted::Library => knowledge.first_that_works(&mut session),
            Wanted::Named(choice) => Ok(choice.resolve(&device.record, &device.catalog, problem)?),
        };
        let wanted = if self.config.is_empty() { &[Wanted::Library] } else { &self.config[..] };
        let mut configs = wanted.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        if self.against.contains(&Against::Peer(Peer::Clblast)) && configs.iter().all(|config| config.family != CLBLAST)
        {
            configs.extend(knowledge.tuned_clblast(device, problem)?);
        }
        if configs.iter().any(|config| config.family == CLBLAST) {
            session.check_clblast()??;
        }
        let implementations: Vec<_> = configs
            .into_iter()
            .map(Implementation::Config)
            .chain(self.against.iter().filter_map(|against| against.implementation(&device.record, problem)))
            .collect();
        let all_sampled = session.time_interleaved(&implementations, self.runs, on_round)?;

        let (mut results, mut faults) = (Vec::new(), 0);
        for (implementation, sampled) in implementations.into_iter().zip(all_sampled) {
            let (library, config) = match implementation {
                Implementation::Config(config) if config.family == CLBLAST => (TUNED_CLBLAST, Some(config)),
                Implementation::Config(config) => (OURS, Some(config)),
                Implementation::Peer(peer) => (peer.as_str(), None),
                Implementation::Cublaslt => (CUBLASLT, None),
                Implementation::Untuned(config) => (UNTUNED, Some(config)),
            };
            match sampled {
                Ok(sampled) => results.push(Case {
                    panel: None,
                    problem: *problem,
                    library,
                    library_version: sampled.version,
                    config,
                    timing: Timing::new(problem, Interval::of(&sampled.timed.samples_ms)),
                    pruned: Pruned::of(&sampled.timed.samples_ms, self.prune),
                    kernels: sampled.timed.kernels,
                    samples_ms: sampled.timed.samples_ms,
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
        Ok((results, faults))
    }
}

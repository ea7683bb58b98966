mod clblast;
mod measurements;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Seek},
    path::PathBuf,
};

use anyhow::{Context as _, Result, bail};
use clap::{Args, ValueEnum};
use gemmcrowd_core::{
    Config, Problem, ProblemFields,
    protocol::{Best, Match, Provenance},
    statistics::format_rate,
};
use gemmcrowd_kernels::{CLBLAST, Family, Origin};

use measurements::Writer;

use super::Context;
use crate::{
    api::{Api, Subject},
    choice::{Choice, Known, best_known},
    journal::{Header, read_runs},
    options::{self, Usage},
    terminal::{note, print},
    tuning::Session,
};

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    problem: ProblemFields,
    /// The best of this family only
    #[arg(long, value_name = "F")]
    family: Option<String>,
    /// A family with parameters as `tune` prints them, in place of the best
    #[arg(long, conflicts_with = "family", value_name = "CONFIG")]
    config: Option<Choice>,
    #[arg(long, default_value = "opencl")]
    format: Format,
    /// The folder or file to write
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The source, a plan of its launches, a C header and an example host
    Opencl,
    /// The parameters from `tune --family clblast`, as its tuner's JSON and as a call for your program
    Clblast,
    /// The measurements of one problem, in the auto-tuning community's format
    T4,
    /// Measurements: all, or those that the flags name
    Csv,
    /// The same as one file that `upload` takes
    Journal,
}

impl Options {
    fn family(&self) -> Result<Option<String>, Usage> {
        self.family.as_deref().map(Family::parse_name).transpose().map_err(Usage::of)
    }

    fn choose(&self, context: &Context, problem: &Problem) -> Result<Config> {
        let family = self.family()?;
        if family.as_deref().is_some_and(|family| Origin::of(family) != Origin::BuiltIn) {
            bail!(Usage::of("that family's source is not ours to write; --format clblast writes CLBlast's parameters"));
        }
        // A remembered server is not asked: export works without a network.
        let server = context.named_server().is_some().then(|| context.server()).transpose()?;
        let ask = |api: &Api, subject: Subject| {
            api.greet(&context.home).and_then(|_| api.best(subject, problem, family.as_deref()))
        };
        let device = match (context.device(), &server, &context.globals.device) {
            (Err(absent), Some(api), Some(slug)) if self.config.is_none() => {
                let best = ask(api, Subject::Slug(slug)).context(absent)?;
                return published(best, problem);
            }
            (device, ..) => device?,
        };
        device.record.can_run(problem)?;
        if let Some(choice) = &self.config {
            return Ok(choice.resolve(&device, problem)?);
        }
        let Known { config: own, is_tuned } = best_known(&context.home, &device, problem, family.as_deref())?.remove(0);
        // A variable in a shell's profile is no wish to pass over what was tuned here.
        let server = server.filter(|_| context.globals.server.is_some() || !is_tuned);
        let offered = server.map(|api| ask(&api, Subject::Here(&device.record))).transpose()?;
        if let Some(best) = offered.filter(|best| best.fit == Match::Exact || (best.fit == Match::Similar && !is_tuned))
        {
            // It may have been measured under another driver.
            let config = published(best, problem)?;
            let verdict = Session::open(&device, problem.with_size([1; 3]))?.verify(&config, None)?;
            verdict.with_context(|| {
                format!("that kernel does not work on {} (`gemmcrowd tune` finds one that does)", device.title())
            })?;
            return Ok(config);
        }
        if !is_tuned {
            note(format!(
                "{problem} was not tuned on this machine, so this is the nearest tuned kernel or the default. `gemmcrowd tune` with the same flags may do better."
            ));
        }
        Ok(own)
    }

    pub(super) fn run(self, context: &Context) -> Result<()> {
        if self.config.is_some() && !matches!(self.format, Format::Opencl) {
            bail!(Usage::of("--config chooses a kernel, so it goes with --format opencl"));
        }
        match self.format {
            Format::Clblast if self.family()?.is_some_and(|family| family != CLBLAST) => {
                bail!(Usage::of("--format clblast holds CLBlast's own parameters: leave out --family"))
            }
            Format::Opencl => self.write_kernel(context),
            Format::Clblast => clblast::write(&context.home, &context.device()?, &self.one_problem()?, &self.out),
            Format::T4 => self.write_measurements(context, Writer::T4(None)),
            Format::Csv => self.write_measurements(context, Writer::Csv { has_header: false }),
            Format::Journal => self.write_measurements(context, Writer::Journal),
        }
    }

    fn write_measurements(&self, context: &Context, mut writer: Writer) -> Result<()> {
        let family = self.family()?;
        let device = context.globals.device.is_some().then(|| context.device()).transpose()?;
        let is_wanted = |header: &Header| {
            let is_ours = |device: &crate::device::Device| {
                (device.machine, &device.record.driver) == (header.machine, &header.device.driver)
            };
            self.problem.allows(&header.problem) && device.as_ref().is_none_or(is_ours)
        };
        // The server's marks count a run's measurements from its start, so a journal keeps its runs whole.
        anyhow::ensure!(
            family.is_none() || !matches!(writer, Writer::Journal),
            Usage::of("a journal holds whole runs: leave out --family")
        );

        let unwritable = || format!("cannot write {}", self.out.display());
        // Staged, so that a refusal leaves an earlier file as it was.
        let (mut out, mut count) = (BufWriter::new(tempfile::tempfile()?), 0);
        read_runs(&context.home.journal(), is_wanted, |mut run| {
            run.measurements
                .retain(|measurement| family.as_ref().is_none_or(|family| *family == measurement.config.family));
            count += run.measurements.len();
            writer.add(run, &mut out)
        })?;
        anyhow::ensure!(
            count > 0,
            "the journal has no such measurement: run `gemmcrowd tune` first, or leave out some flags"
        );
        writer.finish(&mut out).with_context(unwritable)?;
        let staged = out.get_mut();
        staged.rewind().and_then(|()| io::copy(staged, &mut File::create(&self.out)?)).with_context(unwritable)?;
        Ok(print(format!("{count} measurements written to {}.", self.out.display()))?)
    }

    fn one_problem(&self) -> Result<Problem, Usage> {
        match options::problems(&self.problem, &Problem::COMMON)?[..] {
            [problem] => Ok(problem),
            _ => Err(Usage::of("a folder holds one problem: give one precision, size and pair of transposes")),
        }
    }

    fn write_kernel(&self, context: &Context) -> Result<()> {
        let problem = self.one_problem()?;
        let config = self.choose(context, &problem)?;
        let files = gemmcrowd_kernels::export(&config, &problem)?;
        // An earlier export may be replaced, but not someone's own README.md.
        let taken = files.iter().map(|file| self.out.join(file.name)).find(|path| path.exists());
        if let Some(path) = taken.filter(|_| !self.out.join("plan.json").exists()) {
            bail!("{} exists and is not from an export: choose another folder with --out", path.display());
        }
        let write = || {
            fs::create_dir_all(&self.out)
                .and_then(|()| files.iter().try_for_each(|file| fs::write(self.out.join(file.name), &file.text)))
        };
        write().with_context(|| format!("cannot write the folder {}", self.out.display()))?;
        Ok(print(format!("{problem}: {config}\nWritten to {}; its README.md says how to run it.", self.out.display()))?)
    }
}

/// Checks a server's Config, and says where it comes from.
fn published(best: Best, problem: &Problem) -> Result<Config> {
    let config = Family::current(&best.config, problem.precision)
        .context("the server's kernel cannot be used (a newer gemmcrowd may have it)")?;
    note(match best.source {
        Some(Provenance { device, problem, timing, evidence, .. }) => {
            format!(
                "The server's entry for {problem} on {}: {} GFLOP/s, evidence {evidence}.",
                device.name,
                format_rate(timing.gflops.median)
            )
        }
        None => "The server has no result for this, so this is the default kernel.".to_owned(),
    });
    Ok(config)
}

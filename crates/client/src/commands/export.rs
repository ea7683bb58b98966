mod clblast;
mod kernel;
mod measurements;
mod subject;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Seek},
    path::PathBuf,
};

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Args, ValueEnum};
use gemmcrowd_core::{Evidence, Problem};
use gemmcrowd_engine::Tables;
use gemmcrowd_kernels::{CLBLAST, Family, Prefix};
use measurements::Writer;
use subject::Subject;

use super::Context;
use crate::{
    commands::options::ProblemFlags,
    home::write_for_all,
    journal::{Label, read_runs},
    terminal::{count, print},
    tuning::named_config::NamedConfig,
    usage::Usage,
};

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    problem: ProblemFlags,
    /// The best of this family only
    #[arg(long, value_name = "F")]
    family: Option<String>,
    /// A family with parameters as `tune` prints them, in place of the best
    #[arg(long, conflicts_with = "family", value_name = "CONFIG")]
    config: Option<NamedConfig>,
    /// What `devices --json` printed on the computer that the kernel is for. It is then marked as unchecked
    #[arg(long = "for", value_name = "DEVICES")]
    devices: Option<PathBuf>,
    /// What the names in gemm.h begin with, so that several exports can share a source file [default: gemm]
    #[arg(long, value_name = "NAME")]
    prefix: Option<Prefix>,
    /// For a server's table, the least evidence that a selector must have: single, reproduced or trusted
    #[arg(long, value_name = "E")]
    evidence: Option<Evidence>,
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
    /// The selectors of every model on --server, or else this computer's, for a program to ship
    Table,
}

impl Options {
    fn family(&self) -> Result<Option<String>, Usage> {
        self.family.as_deref().map(Family::parse_name).transpose().map_err(Usage::of)
    }

    pub(super) fn run(self, context: &Context) -> Result<()> {
        if (self.config.is_some() || self.prefix.is_some()) && !matches!(self.format, Format::Opencl) {
            bail!(Usage::of("--config and --prefix are for a kernel, so they go with --format opencl"));
        }
        if self.evidence.is_some() && !matches!(self.format, Format::Table) {
            bail!(Usage::of("--evidence goes with --format table"));
        }
        match self.format {
            Format::Clblast if self.family()?.is_some_and(|family| family != CLBLAST) => {
                bail!(Usage::of("--format clblast holds CLBlast's own parameters: leave out --family"))
            }
            Format::Opencl => self.write_kernel(context),
            Format::Clblast => self.write_clblast(context),
            Format::Table => self.write_table(context),
            Format::T4 => self.write_measurements(context, Writer::T4(None)),
            Format::Csv => self.write_measurements(context, Writer::Csv { has_header: false }),
            Format::Journal => self.write_measurements(context, Writer::Journal),
        }
    }

    fn write_table(&self, context: &Context) -> Result<()> {
        context.refuse_device("a table holds every device")?;
        ensure!(
            self.problem.are_absent() && self.family.is_none() && self.devices.is_none(),
            Usage::of("a table holds every device and serves every problem: leave out the flags that choose one")
        );
        let table = match context.server_if_named()? {
            Some(api) => api.site().and_then(|_| api.table(self.evidence))?,
            None => {
                let path = context.home.selectors();
                ensure!(self.evidence.is_none(), Usage::of("--evidence is for a server's table: pass --server"));
                ensure!(
                    path.exists(),
                    "this computer has no selector: run `gemmcrowd tune --suite library`, or pass --server"
                );
                Tables::read_selectors(&path)?
            }
        };
        let bytes = serde_json::to_vec(&table)?;
        // Running programs hold an earlier table open, so that is replaced and not overwritten.
        if self.out.is_file() {
            write_for_all(&self.out.canonicalize()?, &bytes)?;
        } else {
            fs::write(&self.out, bytes).with_context(|| format!("cannot write {}", self.out.display()))?;
        }
        let counts = || table.models.iter().map(|model| model.selectors.len()).filter(|&count| count > 0);
        let advice = if counts().count() == 0 {
            "Every device gets the defaults from it, until volunteers `contribute` to the site's default campaign."
        } else {
            "Set GEMMCROWD_TABLE to it, or hand it to the library."
        };
        let (selectors, models) = (count(counts().sum(), "selector"), count(counts().count(), "model"));
        Ok(print(format!("Written to {}, with {selectors} for {models}. {advice}", self.out.display()))?)
    }

    fn write_measurements(&self, context: &Context, mut writer: Writer) -> Result<()> {
        let family = self.family()?;
        let identity = match (&context.globals.device, &self.devices) {
            (None, None) => None,
            _ => Some(
                Subject::find(context, self.devices.as_deref(), false)?
                    .identity()
                    .context("the journal has no run of that device")?,
            ),
        };
        let (allows, takes_observations) = (self.problem.filter()?, matches!(writer, Writer::Journal));
        let is_wanted = |label: &Label| {
            allows(&label.problem)
                && identity.as_ref().is_none_or(|it| *it == label.identity)
                && (takes_observations || label.observes.is_none())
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
            count += run.measurements.len() + run.observations.len();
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

    fn one_problem(&self) -> Result<Problem> {
        match self.problem.problems(&Problem::COMMON)?[..] {
            [problem] => Ok(problem),
            _ => bail!(Usage::of("a folder holds one problem: give one precision, size, batch and pair of transposes")),
        }
    }
}

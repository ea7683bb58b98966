use std::{fs, path::PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::{Args, ValueEnum};
use gemmcrowd_core::{
    Config, Problem,
    protocol::{Best, Match, Provenance},
    statistics::format_rate,
};
use gemmcrowd_kernels::Family;

use super::Context;
use crate::{
    api::Subject,
    choice::{Choice, best_known},
    options::{ProblemOptions, Usage},
    terminal::{note, print},
    tuning::Session,
};

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    problem: ProblemOptions,
    /// The best of this family only
    #[arg(long, value_name = "F")]
    family: Option<String>,
    /// A family with parameters as `tune` prints them, in place of the best
    #[arg(long, conflicts_with = "family", value_name = "CONFIG")]
    config: Option<Choice>,
    #[arg(long, default_value = "opencl")]
    format: Format,
    /// The folder to write
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The source, a plan of its launches, a C header and an example host
    Opencl,
}

impl Options {
    fn choose(&self, context: &Context, problem: &Problem) -> Result<Config> {
        let family = self.family.as_deref().map(str::to_lowercase);
        // A remembered server is not asked: export works without a network.
        let server = context.globals.server.is_some().then(|| context.server()).transpose()?;
        let device = match (context.device(), &server, &context.globals.device) {
            (Err(absent), Some(api), Some(slug)) if self.config.is_none() => {
                let best = api.best(Subject::Slug(slug), problem, family.as_deref()).context(absent)?;
                return published(best, problem);
            }
            (device, ..) => device?,
        };
        device.record.can_run(problem)?;
        if let Some(choice) = &self.config {
            return Ok(choice.resolve(&device.record, problem)?);
        }
        let (own, is_tuned) = best_known(&context.home, &device, problem, family.as_deref())?;
        let offered =
            server.map(|api| api.best(Subject::Here(&device.record), problem, family.as_deref())).transpose()?;
        if let Some(best) = offered.filter(|best| best.fit == Match::Exact || (best.fit == Match::Similar && !is_tuned))
        {
            // It may have been measured under another driver.
            let config = published(best, problem)?;
            let verdict = Session::open(&context.home, &device, *problem, None)?.verify(&config, None)?;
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
        let Format::Opencl = self.format;
        let [problem] = self.problem.problems()?[..] else {
            bail!(Usage::of("a folder holds one problem: give one precision, size and pair of transposes"));
        };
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

use std::{fs, path::PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::{Args, ValueEnum};

use super::Context;
use crate::{
    choice::{Choice, best_known},
    options::{ProblemOptions, Usage},
    terminal::{note, print},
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
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let Format::Opencl = self.format;
        let [problem] = self.problem.problems()?[..] else {
            bail!(Usage::of("a folder holds one problem: give one precision, size and pair of transposes"));
        };
        let device = context.device()?;
        device.record.can_run(&problem)?;
        let config = match &self.config {
            Some(choice) => choice.resolve(&device.record, &problem)?,
            None => {
                let (config, is_tuned) = best_known(
                    &context.home,
                    &device,
                    &problem,
                    self.family.map(|name| name.to_lowercase()).as_deref(),
                )?;
                if !is_tuned {
                    note(format!(
                        "{problem} was not tuned on {}, so this is our best guess. `gemmcrowd tune` with the same flags does better.",
                        device.title()
                    ));
                }
                config
            }
        };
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

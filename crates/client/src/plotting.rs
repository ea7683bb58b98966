//! From files of results to a figure.

mod lines;
mod panels;
mod source;

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use gemmcrowd_charts::Figure;
use gemmcrowd_core::Problem;
pub(crate) use source::Source;

use crate::{terminal::note, usage::Usage};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Metric {
    Gflops,
    Gbs,
}

impl Metric {
    fn unit(self) -> &'static str {
        match self {
            Self::Gflops => "GFLOP/s",
            Self::Gbs => "GB/s",
        }
    }

    fn rate(self, problem: &Problem, time_ms: f64) -> f64 {
        match self {
            Self::Gflops => problem.gflops(time_ms),
            Self::Gbs => problem.gbs(time_ms),
        }
    }
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(ending))
}

/// To be called before any long work whose results would be drawn.
pub(crate) fn check_out(path: &Path) -> Result<(), Usage> {
    if ends_in(path, "pdf") || ends_in(path, "svg") {
        return Ok(());
    }
    Err(Usage(format!("the name of the figure {} must end in .pdf or .svg", path.display())))
}

/// Draws the JSON of `bench`, in GFLOP/s.
pub(crate) fn draw_report(json: &[u8], out: &Path) -> Result<()> {
    draw(vec![Source::read("bench", json, None)?], Metric::Gflops, out)
}

pub(crate) fn draw(sources: Vec<Source>, metric: Metric, out: &Path) -> Result<()> {
    let heading = lines::common_device(&sources).unwrap_or_default().to_owned();
    let figure = Figure { heading, panels: panels::arrange(&lines::name(sources), metric)? };
    let write = || {
        let bytes =
            if ends_in(out, "pdf") { figure.pdf().map_err(|error| anyhow!(error))? } else { figure.svg().into() };
        anyhow::Ok(fs::write(out, bytes)?)
    };
    write().with_context(|| format!("cannot write {}", out.display()))?;
    note(format!("Wrote {}.", out.display()));
    Ok(())
}

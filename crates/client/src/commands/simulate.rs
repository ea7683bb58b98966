use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Args;
use gemmcrowd_core::{Strategy, limits};
use gemmcrowd_formats::kernel_tuner::{self, Trial};
use gemmcrowd_search::{Budget, Recorded, Recording, Simulation, simulate};

use crate::{
    terminal::{note, print, print_json, table},
    usage::Usage,
};

#[derive(Args)]
pub(super) struct Options {
    /// A Kernel Tuner cache, plain or gzipped
    cache: PathBuf,
    /// Budgets to report, in evaluations for each volunteer
    #[arg(long, value_delimiter = ',', default_value = "50,100,200", value_name = "N,..")]
    evals: Vec<usize>,
    /// Searches to average over
    #[arg(long, default_value_t = 20, value_name = "R")]
    repeats: usize,
    /// Another device's cache, to take hints from; may be repeated
    #[arg(long, value_name = "CACHE")]
    hints: Vec<PathBuf>,
    /// Make lies of the hints by shuffling their speeds
    #[arg(long)]
    shuffle_hints: bool,
    /// Volunteers of one model who search in turn, each hinted by those before
    #[arg(long, default_value_t = 1, value_name = "N")]
    volunteers: usize,
    /// search, random or exhaustive
    #[arg(long, default_value = "search")]
    strategy: Strategy,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn read(path: &Path) -> Result<Recording> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(limits::IMPORT_BYTES + 1).read_to_end(&mut bytes)?;
        anyhow::Ok(kernel_tuner::read(&bytes)?)
    };
    let cache = read().with_context(|| format!("cannot read {}", path.display()))?;
    for warning in &cache.warnings {
        note(format!("{}: {warning}", path.display()));
    }
    let recorded = |Trial { key, values, time_ms, samples_ms, .. }| Recorded { key, values, time_ms, samples_ms };
    Ok(Recording { parameters: cache.parameters, trials: cache.trials.into_iter().map(recorded).collect() })
}

impl Options {
    pub(super) fn run(self) -> Result<()> {
        let Self { cache, evals: budgets, repeats, hints, shuffle_hints, volunteers, strategy, seed, json } = self;
        let (space, hints) = (read(&cache)?, hints.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?);
        let report =
            simulate(&space, &hints, &Simulation { budgets, repeats, volunteers, shuffle_hints, strategy, seed })
                .map_err(Usage::of)?;
        if json {
            return print_json(&report);
        }
        let row = |budget: &Budget| {
            vec![
                budget.evals.to_string(),
                format!("{:.4}", budget.mean),
                format!("{:.4}", budget.worst),
                format!("{:.1}%", 100.0 * budget.repeated),
            ]
        };
        Ok(print(table(
            &["Evaluations", "Mean share of the best", "Worst", "Repeated"],
            &[0, 1, 2, 3],
            report.budgets.iter().map(row),
        ))?)
    }
}

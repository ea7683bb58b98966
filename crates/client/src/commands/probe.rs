use anyhow::{Result, ensure};
use clap::Args;
use gemmcrowd_core::statistics::format_rate;
use serde_json::json;

use super::Context;
use crate::{
    terminal::{print, print_json, table},
    tuning::probe,
};

#[derive(Args)]
pub(super) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Options {
    pub(super) fn run(&self, context: &Context) -> Result<()> {
        let device = context.device()?;
        let peaks = probe(&context.home, &device)?;
        ensure!(!peaks.is_empty(), "the probe does not run on {}: `gemmcrowd check` makes a report", device.title());
        if self.json {
            let peaks = peaks
                .iter()
                .map(|(precision, peak)| json!({ "precision": precision, "gflops": peak.gflops, "gbs": peak.gbs }));
            return print_json(&json!({ "device": device.record, "peaks": peaks.collect::<Vec<_>>() }));
        }
        let rows = peaks.iter().map(|(precision, peak)| {
            vec![precision.description().to_owned(), format_rate(peak.gflops), format_rate(peak.gbs)]
        });
        Ok(print(format!(
            "{}\n\n{}\n\nHalves are summed in single precision, and complex numbers are pairs of real ones.\nMatrix units lie beyond this probe's reach.",
            device.title(),
            table(&["Precision", "Arithmetic, GFLOP/s", "Reading memory, GB/s"], &[1, 2], rows)
        ))?)
    }
}

use anyhow::{Result, ensure};
use clap::Args;
use gemmcrowd_core::{DeviceRecord, Probed, statistics::format_rate};
use serde_json::json;

use super::Context;
use crate::{
    terminal::{print, print_json, table},
    tuning::{probe, probe_hardware},
};

#[derive(Args)]
pub(super) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Options {
    pub(super) fn run(&self, context: &Context) -> Result<()> {
        let mut device = context.device()?;
        let probed = probe_hardware(&device)?;
        device.record.probed = probed;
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
            "{}\n\n{}{}\n\nHalves are summed in single precision, and complex numbers are pairs of real ones.\nMatrix units lie beyond this probe's reach.",
            device.title(),
            probed.map_or(String::new(), |probed| hardware(&device.record, probed) + "\n\n"),
            table(&["Precision", "Arithmetic, GFLOP/s", "Reading memory, GB/s"], &[1, 2], rows)
        ))?)
    }
}

fn hardware(record: &DeviceRecord, probed: Probed) -> String {
    let rows = [
        ("Compute units", probed.compute_units.to_string(), record.compute_units.to_string()),
        ("Clock, MHz", String::new(), record.clock_mhz.to_string()),
        ("Single precision, GFLOP/s", probed.gflops.to_string(), String::new()),
        ("Reading memory, GB/s", probed.gbs.to_string(), String::new()),
        ("Last-level cache, KiB", probed.cache_kib.to_string(), String::new()),
        ("A launch, ns", probed.launch_ns.to_string(), String::new()),
    ];
    let rows = rows.into_iter().map(|(name, probed, claimed)| vec![name.to_owned(), probed, claimed]);
    table(&["For choosing kernels", "Probed, rounded", "The driver's claim"], &[1, 2], rows)
}

use anyhow::Result;
use clap::Args;
use gemmcrowd_core::{DeviceRecord, Precision, Problem, Transposes};
use gemmcrowd_kernels::{CLBLAST, Family};
use itertools::iproduct;
use serde::Serialize;
use serde_json::json;

use crate::{
    device::{self, Offered, drivers},
    terminal::{note, print, print_json, table},
};

#[derive(Args)]
pub(super) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    index: usize,
    /// `platform:device`
    id: String,
    default: bool,
    #[serde(flatten)]
    record: &'a DeviceRecord,
    precisions: Vec<&'static str>,
    families: Vec<&'static str>,
}

impl Options {
    pub(super) fn run(self) -> Result<()> {
        let listing = device::all()?;
        let found = &listing.found;
        let offered = device::offered(found);
        let default = device::preferred(&offered);
        let mut listed = Vec::new();
        for (Offered { index, id, record }, found) in offered.into_iter().zip(found) {
            let suits = |family: &&Family| {
                let sizes = [Problem::COMMON.size(), [1024, 1, 1024]];
                iproduct!(Precision::ALL, sizes)
                    .any(|(precision, size)| family.suits(record, &Problem::new(precision, size, Transposes::TN)))
            };
            listed.push(Listed {
                index,
                id,
                default: Some(index) == default,
                record,
                precisions: Precision::ALL
                    .into_iter()
                    .filter(|&precision| record.supports(precision))
                    .map(Precision::as_str)
                    .collect(),
                families: Family::ALL
                    .iter()
                    .filter(suits)
                    .map(|family| family.name)
                    .chain(found.has_clblast.then_some(CLBLAST))
                    .collect(),
            });
        }
        drivers::hidden_gpus(&listing).iter().for_each(|advice| note(format!("{advice}.")));
        found
            .iter()
            .filter_map(|found| found.record.check_version().err())
            .for_each(|cause| note(format!("Unusable: {cause}.")));
        if self.json {
            return print_json(&json!({ "devices": listed }));
        }
        let row = |device: &Listed| {
            vec![
                format!("{}{}", if device.default { "* " } else { "" }, device.index),
                device.record.model().title(),
                device.record.kind.to_string(),
                device.record.compute_units.to_string(),
                format!("{:.1} GiB", device.record.memory_bytes as f64 / f64::from(1 << 30)),
                device.precisions.join(" "),
                device.families.join(" "),
                device.record.driver_title(),
            ]
        };
        print(table(
            &["", "Device", "Type", "Units", "Memory", "Precisions", "Families", "Driver"],
            &[0, 3, 4],
            listed.iter().map(row),
        ))?;
        note("* is used unless you pass --device.");
        Ok(())
    }
}

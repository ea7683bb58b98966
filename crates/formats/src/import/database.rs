//! CLBlast's `database.json`: a section for each kernel, precision and device, of which those of GEMM are read.

use std::collections::BTreeMap;

use gemmcrowd_core::{
    Invalid,
    import::{Import, ImportedDevice, Scope, Statistic, Tool},
    invalid,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Given, Imports, Reading,
    facts::Facts,
    quotable,
    tuner::{self, File},
};
use crate::json;

#[derive(Deserialize)]
#[serde(expecting = "CLBlast's database")]
struct Database<'a> {
    /// Parsed one by one, because a tree of the whole file takes many times its size.
    #[serde(borrow)]
    sections: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(expecting = "a section of CLBlast's database")]
struct Heading {
    kernel_family: String,
}

/// What a first pass over the sections has found.
#[derive(Default)]
struct Found {
    /// The sound sections of GEMM that hold a time, as text.
    by_device: BTreeMap<ImportedDevice, Vec<Box<RawValue>>>,
    untimed: usize,
    /// Why each of the other sections cannot be used.
    faults: Vec<String>,
}

/// Hundreds of people's results stand in one database, so a faulty section costs only itself.
pub(super) fn read(text: &str, given: &Given) -> Result<Reading, Invalid> {
    let Database { sections } = json::parse(text.as_bytes())?;
    let mut facts = Facts::new(given);
    let mut found = Found::default();
    for (index, section) in sections.into_iter().enumerate() {
        if let Err(fault) = found.add(section, &mut facts) {
            found.faults.push(quotable(&format!("sections[{index}]: {fault}")));
        }
    }
    facts.check_complete()?;

    let Found { by_device, untimed, faults } = found;
    if by_device.is_empty() {
        return match faults.first() {
            Some(fault) => Err(invalid!("{fault}")),
            None => Ok(Reading::Skipped("CLBlast's database, but without a time of a GEMM kernel".into())),
        };
    }
    let mut warnings = Vec::from_iter(tuner::untimed_warning(untimed));
    if let Some(first) = faults.first() {
        warnings.push(format!("sections that cannot be used are left out: {}. The first is {first}", faults.len()));
    }
    warnings.extend(facts.into_warnings());
    let given = given.clone();
    let imports = by_device.into_iter().map(move |(device, sections)| import(device, &sections, &given));
    Ok(Reading::Read { imports: Imports(Box::new(imports)), warnings })
}

impl Found {
    fn add(&mut self, section: &RawValue, facts: &mut Facts) -> Result<(), Invalid> {
        let Heading { kernel_family } = json::parse_part(section)?;
        if !tuner::is_gemm(&kernel_family) {
            return Ok(());
        }
        let file: File = json::parse_part(section)?;
        let device = file.device();
        if device.name.is_empty() {
            return Err(invalid!("it names no device"));
        }
        device.validate()?;
        let has_times = !file.results(facts)?.is_empty();
        self.untimed += file.untimed();
        if has_times && let Some(device) = facts.device(device) {
            self.by_device.entry(device).or_default().push(section.to_owned());
        }
        Ok(())
    }
}

fn import(device: ImportedDevice, sections: &[Box<RawValue>], given: &Given) -> Import {
    let mut facts = Facts::new(given);
    let mut results = Vec::new();
    for section in sections {
        let read = json::parse_part(section).and_then(|file: File| file.results(&mut facts));
        results.extend(read.expect("the first pass has read this section"));
    }
    Import { tool: Tool::ClblastTuner, statistic: Statistic::Minimum, scope: Scope::Kernel, device, results }
}

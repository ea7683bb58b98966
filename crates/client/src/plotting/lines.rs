//! Which readings share a line.

use std::collections::{HashMap, HashSet};

use super::source::{Reading, Source};

/// The device, if every file names the same.
pub(super) fn common_device(sources: &[Source]) -> Option<&str> {
    let device = sources.first()?.device.as_deref()?;
    sources.iter().all(|source| source.device.as_deref() == Some(device)).then_some(device)
}

/// A library's readings join across files, unless they are of two devices or time a problem twice.
/// Then the file's name tells them apart, and within a file a number does.
pub(super) fn name(sources: Vec<Source>) -> Vec<Reading> {
    let (mut files, mut devices, mut split) = (HashMap::new(), HashMap::new(), HashSet::new());
    for (index, source) in sources.iter().enumerate() {
        for Reading { line, panel, problem, .. } in &source.readings {
            let is_repeated = *files.entry((line, panel, problem)).or_insert(index) != index;
            if *devices.entry(line).or_insert(&source.device) != &source.device || is_repeated {
                split.insert(line.clone());
            }
        }
    }
    let (mut readings, mut counts) = (Vec::new(), HashMap::new());
    for source in sources {
        for mut reading in source.readings {
            if split.contains(&reading.line) {
                reading.line = format!("{} ({})", reading.line, source.name);
            }
            let count = counts.entry((reading.line.clone(), reading.panel.clone(), reading.problem)).or_insert(0);
            *count += 1;
            if *count > 1 {
                reading.line = format!("{} #{count}", reading.line);
            }
            readings.push(reading);
        }
    }
    readings
}

//! A kernel as a zip file.

use std::io::{Cursor, Write};

use gemmcrowd_core::{Config, DeviceRecord, Problem, protocol::PublishedResult};
use gemmcrowd_formats::clblast_tuner;
use gemmcrowd_kernels::{Export, Family, Pedigree, Prefix};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::http::error::{Error, Result};

/// The file's name and its bytes. The export makes the names of the device and its driver harmless.
pub(crate) fn kernel(result: &PublishedResult, device: &DeviceRecord) -> Result<(String, Vec<u8>)> {
    let PublishedResult { config, problem, .. } = result;
    let gone = |cause| {
        Error::not_found(format!(
            "revision {} of {} is no longer in this release ({cause}): use the release that had it",
            config.revision, config.family
        ))
    };
    let current = Family::current(config, problem.precision).map_err(gone)?;
    let pedigree = Pedigree {
        device: result.device.name.clone(),
        driver: Some(device.driver_title()),
        chosen: format!("the result {} on a gemmcrowd site", result.id),
        gflops: result.gflops.map(|rate| rate.median),
        checked: result.gflops.is_some(),
    };
    let export = Export { config: &current, problem, device, pedigree, prefix: Prefix::default() };
    let mut files: Vec<_> = export.files().map_err(gone)?.into_iter().map(|file| (file.name, file.text)).collect();
    if current.revision != config.revision {
        let note = format!(
            "This was measured with revision {}. These files are revision {}, with the same parameters.\n",
            config.revision, current.revision
        );
        files.push(("REVISION.txt", note));
    }
    Ok(zip(&current, problem, &files))
}

/// The device's name enters the tuner's JSON, whose writer makes it harmless.
pub(crate) fn clblast(result: &PublishedResult, device: &DeviceRecord) -> Result<(String, Vec<u8>)> {
    let PublishedResult { config, problem, time_ms, .. } = result;
    let time_ms =
        time_ms.ok_or_else(|| Error::not_found("these parameters were not timed, so there is nothing to offer"))?;
    let file = clblast_tuner::write(device, problem, &[(config.clone(), time_ms.median)])?;
    let call = clblast_tuner::override_call(config, problem.precision)?;
    Ok(zip(config, problem, &[(&file.name, file.text.clone()), (clblast_tuner::CALL_FILE, call)]))
}

fn zip(config: &Config, problem: &Problem, files: &[(&str, String)]) -> (String, Vec<u8>) {
    let folder = format!("{}-{}", config.family, problem.key());
    let write = || {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in files {
            zip.start_file(format!("{folder}/{name}"), SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        zip.finish()
    };
    let bytes = write().expect("a zip in memory cannot fail").into_inner();
    (format!("{folder}.zip"), bytes)
}

//! Tuned parameters for people who use CLBlast.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use gemmcrowd_core::Problem;
use gemmcrowd_formats::clblast_tuner::{self, override_call};
use gemmcrowd_kernels::CLBLAST;

use crate::{
    device::Device,
    home::Home,
    journal::History,
    terminal::{note, print},
};

/// `out` is the tuner's file if it ends in `.json`, and else a folder for that and the call. The call is printed too.
pub(super) fn write(home: &Home, device: &Device, problem: &Problem, out: &Path) -> Result<()> {
    let history = History::read(home, device, problem)?;
    let untuned = || {
        format!("CLBlast was not tuned for {problem} here: run `gemmcrowd tune --family clblast` with the same flags")
    };
    let winner = &history.best(|config| config.family == CLBLAST).with_context(untuned)?;
    let checked = history
        .record
        .outcomes
        .iter()
        .filter(|(config, outcome)| config.family == CLBLAST && outcome.timed().is_some());
    let mut results: Vec<_> =
        checked.filter_map(|(config, outcome)| Some((config.clone(), outcome.time_ms()?))).collect();
    results.sort_by_key(|(config, _)| config != winner);
    results.first().filter(|(first, _)| first == winner).with_context(untuned)?;

    let (file, call) =
        (clblast_tuner::write(&device.record, problem, &results)?, override_call(winner, problem.precision));
    let written = if out.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) {
        fs::write(out, file.text)
    } else {
        fs::create_dir_all(out)
            .and_then(|()| fs::write(out.join(file.name), file.text))
            .and_then(|()| fs::write(out.join(clblast_tuner::CALL_FILE), &call))
    };
    written.with_context(|| format!("cannot write {}", out.display()))?;
    note(format!(
        "Written to {}. To use these parameters in a program, paste this before its first GEMM:",
        out.display()
    ));
    Ok(print(call.trim_end())?)
}

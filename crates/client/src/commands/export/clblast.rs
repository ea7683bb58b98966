//! Tuned parameters for people who use CLBlast.

use std::fs;

use anyhow::{Context as _, Result, bail, ensure};
use gemmcrowd_core::{Config, DeviceRecord, Problem};
use gemmcrowd_formats::clblast_tuner::{self, NOT_FOR_UPSTREAM, override_call};
use gemmcrowd_kernels::{CLBLAST, Family};

use super::{Context, Options, subject::Subject};
use crate::{
    journal::History,
    sync::api::Api,
    terminal::{note, print},
    usage::Usage,
};

/// The times of one device and problem, the winner's first.
struct Results {
    record: Option<DeviceRecord>,
    problem: Problem,
    times_ms: Vec<(Config, f64)>,
}

fn from_the_journal(context: &Context, subject: &Subject, problem: Problem) -> Result<Option<Results>> {
    let Some(identity) = subject.identity() else { return Ok(None) };
    let history = History::read(&context.home, &identity, &problem)?;
    let Some(winner) = history.best(|config| config.family == CLBLAST) else { return Ok(None) };
    let checked = history
        .record
        .outcomes
        .iter()
        .filter(|(config, outcome)| config.family == CLBLAST && outcome.timed().is_some());
    let mut times_ms: Vec<_> =
        checked.filter_map(|(config, outcome)| Some((config.clone(), outcome.time_ms()?))).collect();
    times_ms.sort_by_key(|(config, _)| *config != winner);
    let has_winner = times_ms.first().is_some_and(|(first, _)| *first == winner);
    Ok(has_winner.then(|| Results { record: subject.record().cloned(), problem, times_ms }))
}

fn from_the_server(api: &Api, subject: &Subject, problem: &Problem) -> Result<Option<Results>> {
    let best = api.best(subject.to_the_server(), problem, Some(CLBLAST))?;
    let Some(source) = best.source.filter(|_| best.config.family == CLBLAST) else { return Ok(None) };
    let config = Family::current(&best.config, problem.precision).context("the server's parameters cannot be used")?;
    note(format!(
        "The server's entry for {} on {}, evidence {}. It is unchecked here.",
        source.problem, source.device.name, source.evidence
    ));
    let record = subject.record().cloned().or(best.record);
    Ok(Some(Results { record, problem: source.problem, times_ms: vec![(config, source.timing.time_ms.median)] }))
}

impl Options {
    /// `out` is the tuner's file if it ends in `.json`, and else a folder for that and the call. The call is printed too.
    pub(super) fn write_clblast(&self, context: &Context) -> Result<()> {
        let (problem, out, server) = (self.one_problem()?, &self.out, context.server_to_ask()?);
        ensure!(problem.batch == 1, Usage::of("CLBlast's files are for single products: leave out --batch"));
        let subject = Subject::find(context, self.devices.as_deref(), server.is_some())?;
        let results = match (from_the_journal(context, &subject, problem)?, &server) {
            (None, Some(api)) => from_the_server(api, &subject, &problem)?,
            (own, _) => own,
        };
        let Some(Results { record, problem, times_ms }) = results else {
            let nor_there = server.map_or(String::new(), |api| format!(" or for that model on {}", api.address));
            bail!(
                "CLBlast was not tuned for {problem} here{nor_there}: run `gemmcrowd tune --family clblast` on that device"
            )
        };
        let call = override_call(&times_ms[0].0, problem.precision)?;
        // A site has no record of a model that only imports name, and the tuner's file must describe the device.
        let file = record.map(|record| clblast_tuner::write(&record, &problem, &times_ms)).transpose()?;
        let written = if out.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) {
            fs::write(out, &file.as_ref().context("that server can give only the call: name a folder with --out")?.text)
        } else {
            fs::create_dir_all(out)
                .and_then(|()| file.iter().try_for_each(|file| fs::write(out.join(&file.name), &file.text)))
                .and_then(|()| fs::write(out.join(clblast_tuner::CALL_FILE), &call))
        };
        written.with_context(|| format!("cannot write {}", out.display()))?;
        note(match file {
            Some(_) => NOT_FOR_UPSTREAM,
            None => "That server does not describe the device, so there is no file for CLBlast's tools, only the call.",
        });
        note(format!(
            "Written to {}. To use these parameters in a program, paste this before its first GEMM:",
            out.display()
        ));
        Ok(print(call.trim_end())?)
    }
}

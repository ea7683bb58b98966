//! The worker's own side.

use std::{
    io::{self, Write},
    process,
    sync::mpsc,
    thread,
};

use anyhow::{Context, Result};
use gemmcrowd_core::Failure;
use gemmcrowd_engine::default_home;
use gemmcrowd_runner::Runner;
use serde::Serialize;

use super::messages::{REPLY_MARK, Request};

pub(crate) fn serve() -> Result<()> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let _ = io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        // The client is gone, perhaps killed. Leave even if the driver hangs, now or in its clean-up.
        super::process::kill_group(process::id());
        process::exit(0);
    });

    let mut runner = None;
    for line in requests {
        match serde_json::from_str(&line)? {
            Request::Platforms => reply(gemmcrowd_loader::is_installed().then(gemmcrowd_runner::platforms).transpose()),
            Request::Devices { platform } => reply(gemmcrowd_runner::devices(platform, default_home().as_deref())),
            Request::Open(setup) => reply(Runner::open(*setup).map(|opened| runner = Some(opened))),
            request => work(runner.as_mut().context("no device is open")?, request),
        }?;
    }
    Ok(())
}

fn work(runner: &mut Runner, request: Request) -> Result<()> {
    match request {
        Request::Compile { config, problem } => reply(runner.compile(&config, &problem)),
        Request::Begin { problem, caches, epilogue } => reply(runner.begin(&problem, caches, epilogue)),
        Request::CheckClblast => reply(runner.check_clblast()),
        Request::WarmUp { config, problem } => reply(runner.warm_up(&config, &problem)),
        Request::Measure { config, problem, sampling } => reply(runner.measure(&config, &problem, sampling)),
        Request::Verify { config, problem } => reply(runner.verify(&config, &problem)),
        Request::Survey { configs, problem } => reply(runner.survey(&configs, &problem)),
        Request::PrepareLibrary { problem } => reply(runner.prepare_library(&problem)),
        Request::Peak { precision } => reply(runner.peak(precision)),
        Request::ProbeHardware => reply(runner.probe_hardware()),
        Request::Energy { config, problem } => reply(runner.energy(&config, &problem)),
        Request::MakeReady { implementation, problem } => reply(runner.make_ready(&implementation, &problem)),
        Request::Sample { index } => reply(runner.sample(index)),
        Request::Platforms | Request::Devices { .. } | Request::Open(_) => unreachable!("these need no runner"),
    }
}

fn reply<T: Serialize>(result: Result<T, Failure>) -> Result<()> {
    Ok(writeln!(io::stdout(), "\n{REPLY_MARK}{}", serde_json::to_string(&result)?)?)
}

//! A report on whether the kernels and the timer work under this driver.

use std::{collections::BTreeMap, env::consts, fmt};

use anyhow::{Result, ensure};
use clap::Args;
use gemmcrowd_core::{Clock, Config, DeviceRecord, Failure, Precision, Problem, Purpose, Transposes};
use gemmcrowd_kernels::{Family, defaults};
use itertools::Itertools;
use serde::Serialize;

use super::Context;
use crate::{
    device::Device,
    terminal::{
        print, print_json,
        progress::{self, Progress},
        table,
    },
    tuning::{Pipeline, Session, named_config::first_guess},
};

/// The session's own problem is never timed, so it is small.
const TINY: [u32; 3] = [96; 3];

#[derive(Args)]
pub(super) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// It holds nothing that a contribution would not publish.
#[derive(Serialize)]
struct Report<'a> {
    version: &'static str,
    system: String,
    device: &'a DeviceRecord,
    /// What a search times by. It is `wall` where the device's timer is wrong, and null if nothing ran.
    clock: Option<Clock>,
    /// Null where CLBlast is not installed.
    clblast_takes_parameters: Option<bool>,
    checks: Vec<Check>,
    /// Every default works.
    passed: bool,
}

#[derive(Serialize)]
struct Check {
    problem: Problem,
    #[serde(flatten)]
    config: Config,
    is_default: bool,
    failure: Option<Failure>,
}

/// In each precision the default and each family's first guess. Single precision also has the defaults for other shapes,
/// and weights have that for one column.
fn planned(device: &Device) -> Vec<Check> {
    let mut checks = Vec::new();
    for precision in Precision::ALL.into_iter().filter(|&precision| device.record.supports(precision)) {
        let (square, layer) =
            (Problem::COMMON.with_precision(precision), Problem::new(precision, [4096, 1, 4096], Transposes::TN));
        let all = [square, square.with_size([4096, 1, 4096]), square.with_size([32; 3]).with_batch(256), layer];
        let problems = match precision {
            Precision::S => &all[..],
            _ if precision.has_weights() => &all[3..],
            _ => &all[..1],
        };
        let check = |problem, config, is_default| Check { problem, config, is_default, failure: None };
        for &problem in problems {
            checks.extend(defaults(&device.record, &problem).into_iter().next().map(|it| check(problem, it, true)));
            for family in Family::ALL {
                let is_planned = |it: &Check| it.problem.precision == precision && it.config.family == family.name;
                if !checks.iter().any(is_planned) {
                    let guess = first_guess(&device.record, &problem, Some(family.name), &BTreeMap::new());
                    checks.extend(guess.map(|it| check(problem, it, false)));
                }
            }
        }
    }
    checks
}

impl Options {
    pub(super) fn run(&self, context: &Context) -> Result<()> {
        let device = context.device()?;
        let mut checks = planned(&device);
        let (progress, mut done) = (Progress::counted(checks.len() as u64), 0);
        progress::subject(format!("Checking {}", device.title()));
        let (mut clock, mut clblast_takes_parameters) = (None, None);
        for checks in checks.chunk_by_mut(|one, other| {
            (one.problem.precision, one.problem.trans) == (other.problem.precision, other.problem.trans)
        }) {
            let problem = checks[0].problem.with_size(TINY);
            let mut session = Session::open(&device, problem)?;
            let mut pipeline = Pipeline::new(&device, problem, false);
            checks.iter().for_each(|check| pipeline.push(check.config.clone(), Purpose::Search));
            for check in checks {
                progress::activity(format!("{} {}", check.config.family, problem.precision));
                check.failure = match pipeline.pop(None)?.map_or(Ok(()), |candidate| candidate.built) {
                    // A driver that fails before any kernel runs belongs in the report too.
                    Ok(()) => session.verify(&check.config).or_else(Session::as_failure)?.err(),
                    Err(failure) => Some(failure),
                };
                if check.failure.is_none() && clock.is_none() {
                    clock = session.try_out(&check.config)?.ok();
                    let obeys = device.catalog.has_clblast.then(|| session.check_clblast()).transpose()?;
                    clblast_takes_parameters = obeys.map(|verdict| verdict.is_ok());
                }
                done += 1;
                progress.set_done(done);
            }
        }
        drop(progress);

        let report = Report {
            version: env!("CARGO_PKG_VERSION"),
            system: format!("{} {}", consts::OS, consts::ARCH),
            device: &device.record,
            clock,
            clblast_takes_parameters,
            passed: checks.iter().all(|check| !check.is_default || check.failure.is_none()),
            checks,
        };
        if self.json {
            print_json(&report)?
        } else {
            print(&report)?
        }
        ensure!(
            report.passed,
            "a default kernel fails on {}: please report that, with all of the above",
            device.title()
        );
        Ok(())
    }
}

impl Report<'_> {
    fn facts(&self) -> Vec<(&'static str, String)> {
        let device = self.device;
        let usable = device.usable_local_memory_bytes.map_or("not tried".to_owned(), |bytes| format!("{bytes} usable"));
        let timer = match self.clock {
            Some(Clock::Events) => "agrees with the host's clock",
            Some(Clock::Wall) => "is wrong, so searches go by the host's clock",
            None => "not tested, as no kernel ran",
        };
        let clblast = match self.clblast_takes_parameters {
            Some(true) => "can be tuned",
            Some(false) => "ignores the parameters that it is given",
            None => "not tested",
        };
        let telling = ["fp16", "fp64", "subgroup", "matrix"];
        let extensions = device.extensions.iter().filter(|name| telling.iter().any(|part| name.contains(part)));
        let chip = [Some(device.kind.to_string()), device.architecture.clone(), device.ip_version.clone()];
        vec![
            ("Client", format!("gemmcrowd {} on {}", self.version, self.system)),
            ("Device", format!("{} ({})", device.name, chip.iter().flatten().join(", "))),
            ("Driver", format!("{}, {}", device.driver_title(), device.opencl_version)),
            (
                "Limits",
                format!("{} compute units, work-groups of {}", device.compute_units, device.max_work_group_size),
            ),
            ("Local memory", format!("{} bytes reported, {usable}", device.local_memory_bytes)),
            ("Sub-groups", device.sub_group_sizes.iter().join(" ")),
            ("Extensions", extensions.format(" ").to_string()),
            ("Rounding", if device.rounds_toward_zero { "toward zero" } else { "to the nearest" }.to_owned()),
            ("Timer", timer.to_owned()),
            ("CLBlast", clblast.to_owned()),
        ]
    }

    fn grid(&self) -> String {
        let cell = |family: &str, precision: Precision| {
            let is_meant = |check: &&Check| check.config.family == family && check.problem.precision == precision;
            let most_telling =
                self.checks.iter().filter(is_meant).max_by_key(|it| (it.failure.is_some(), it.is_default));
            most_telling.map_or("-".to_owned(), |check| {
                let verdict = check.failure.as_ref().map_or("ok", |failure| failure.kind.as_str());
                format!("{verdict}{}", if check.is_default { "*" } else { "" })
            })
        };
        let row =
            |family: &String| [family.clone()].into_iter().chain(Precision::ALL.map(|it| cell(family, it))).collect();
        let header: Vec<_> = ["Family"].into_iter().chain(Precision::ALL.map(Precision::as_str)).collect();
        table(&header, &[], self.checks.iter().map(|check| &check.config.family).unique().map(row))
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, fact) in self.facts().into_iter().filter(|(_, fact)| !fact.is_empty()) {
            writeln!(f, "{name:<13} {fact}")?;
        }
        write!(f, "\n{}\n* a default; - the family has no kernel for that precision here", self.grid())?;
        for Check { problem, config, failure, .. } in &self.checks {
            failure.iter().try_for_each(|failure| write!(f, "\n\n{} {config}\n{failure}", problem.precision))?;
        }
        Ok(())
    }
}

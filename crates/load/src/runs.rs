//! Made-up tuning runs of valid Configs, shaped as a client's are.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use chrono::{DateTime, TimeDelta};
use fastrand::Rng;
use gemmcrowd_core::{
    Campaign, Clock, Config, Failure, FailureKind, KernelShare, Measurement, Method, Outcome, Precision, Problem,
    Purpose, Timed,
};
use gemmcrowd_kernels::{defaults, regions};

use crate::crowd::{device, pick, uuid};

const CONFIGS_PER_PRECISION: usize = 800;
const MOST_DRAWS: usize = 500_000;
/// The share of runs on the problem that every device runs. The others spread over the campaign.
const COMMON_SHARE: f64 = 0.25;
const CONTROL_EVERY: usize = 16;
const FINALISTS: usize = 5;
const FINAL_SAMPLES: usize = 21;
const DEFAULT_GFLOPS: f64 = 5_000.0;
const LAUNCH_MS: f64 = 0.01;
const YEAR_2025: std::ops::Range<i64> = 1_735_689_600..1_767_225_600;

pub(crate) struct Runs {
    campaign: Campaign,
    defaults: BTreeMap<Problem, Config>,
    /// The fastest first.
    configs: BTreeMap<Precision, Vec<Config>>,
}

impl Runs {
    pub(crate) fn new(rng: &mut Rng) -> Result<Self> {
        let campaign: Campaign = include_str!("problems.toml").parse()?;
        let default = |problem: &Problem| Some((*problem, defaults(&device(0), problem).into_iter().next()?));
        let defaults = campaign.problems.iter().map(default).collect::<Option<_>>().context("a default is missing")?;
        let configs = Precision::ALL.into_iter().map(|precision| Ok((precision, draw_configs(precision, rng)?)));
        Ok(Self { campaign, defaults, configs: configs.collect::<Result<_>>()? })
    }

    pub(crate) fn problem(&self, rng: &mut Rng) -> Problem {
        if rng.f64() < COMMON_SHARE { Problem::COMMON } else { *pick(&self.campaign.problems, rng) }
    }

    pub(crate) fn invent(&self, rng: &mut Rng) -> Vec<Measurement> {
        self.invent_for(self.problem(rng), rng)
    }

    /// A search of 30 to 70 Configs with controls between them, then a final of the best and the default.
    pub(crate) fn invent_for(&self, problem: Problem, rng: &mut Rng) -> Vec<Measurement> {
        let (configs, default) = (&self.configs[&problem.precision], &self.defaults[&problem]);
        let default_ms = (LAUNCH_MS + problem.operations() / DEFAULT_GFLOPS / 1e6) * (0.9 + 0.2 * rng.f64());
        let time_ms = |rank: usize| default_ms * (0.6 + 3.0 * rank as f64 / configs.len() as f64);

        let (mut steps, mut contenders) = (Vec::new(), BTreeSet::new());
        for step in 0..rng.usize(30..=70) {
            if step % CONTROL_EVERY == 0 {
                steps.push((default, Purpose::Control, None, timed(default_ms, Clock::Events, rng)));
            }
            // A search spends most of its time among the fast, so volunteers' finalists overlap.
            let rank = (rng.f64().powi(3) * configs.len() as f64) as usize;
            let outcome = match rng.u32(..100) {
                0..4 => Outcome::Failed(Failure::new(*pick(FailureKind::ALL, rng), "CL_OUT_OF_RESOURCES")),
                4..14 => Outcome::Abandoned { estimate_ms: time_ms(rank) },
                _ => timed(time_ms(rank), Clock::Events, rng),
            };
            contenders.extend(outcome.timed().map(|_| rank));
            let purpose = *pick(&[Purpose::Hint, Purpose::Search, Purpose::Search, Purpose::Random], rng);
            steps.push((&configs[rank], purpose, None, outcome));
        }
        let final_id = Some(uuid(rng));
        steps.push((default, Purpose::Control, final_id, timed(default_ms, Clock::Wall, rng)));
        for rank in contenders.into_iter().filter(|&rank| configs[rank] != *default).take(FINALISTS) {
            steps.push((&configs[rank], Purpose::Final, final_id, timed(time_ms(rank), Clock::Wall, rng)));
        }

        let (run, started) = (uuid(rng), DateTime::UNIX_EPOCH + TimeDelta::seconds(rng.i64(YEAR_2025)));
        let measurements = steps.into_iter().zip(0..).map(|((config, purpose, final_id, outcome), step)| Measurement {
            id: uuid(rng),
            run,
            measured_at: started + TimeDelta::seconds(step),
            problem,
            config: config.clone(),
            purpose,
            final_id,
            search: None,
            campaign: Some(self.campaign.name.clone()),
            on_battery: false,
            drifted: false,
            outcome,
        });
        measurements.collect()
    }
}

fn draw_configs(precision: Precision, rng: &mut Rng) -> Result<Vec<Config>> {
    let regions = regions(&device(0), &Problem::COMMON.with_precision(precision), &Method::default())?;
    let mut distinct = BTreeSet::new();
    for region in regions.iter().cycle().take(MOST_DRAWS) {
        let point: Vec<_> = region.space.parameters.iter().map(|parameter| *pick(&parameter.values, rng)).collect();
        distinct.extend((region.admits)(&point).then(|| region.space.config(&point)));
        if distinct.len() == CONFIGS_PER_PRECISION {
            break;
        }
    }
    let mut configs = Vec::from_iter(distinct);
    rng.shuffle(&mut configs);
    Ok(configs)
}

fn timed(time_ms: f64, clock: Clock, rng: &mut Rng) -> Outcome {
    let count = if clock == Clock::Wall { FINAL_SAMPLES } else { rng.usize(4..=30) };
    let in_whole_nanoseconds = |ms: f64| (ms * 1e6).round() / 1e6;
    let samples_ms = (0..count).map(|_| in_whole_nanoseconds(time_ms * (0.98 + 0.04 * rng.f64()))).collect();
    let launch = KernelShare { kernel: "gemm".into(), share: 1.0, global: vec![2048, 8], local: vec![256, 1] };
    Outcome::Timed(Timed { samples_ms, clock, error: 0.2 * rng.f64(), kernels: vec![launch] })
}

//! The crowd table with a selector for every model, and surveys that are made to be costly to fit.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use chrono::Utc;
use fastrand::Rng;
use gemmcrowd_core::{
    Problem,
    observation::{Finding, Observation, Survey},
};
use gemmcrowd_kernels::{Family, Table, suite::TRANSPOSE_PAIRS};
use gemmcrowd_testbed::surveys::surveys;

use super::Scene;
use crate::{
    crowd::{Volunteer, uuid},
    report::{Report, Target},
    site::Site,
};

const MOST_SECONDS: f64 = 1.0;
const PATIENCE: Duration = Duration::from_secs(1800);
/// Each on a few shapes.
const COSTLY_CONFIGS: usize = 3_500;
const SURVEYS_IN_A_BATCH: usize = 500;

/// Fitting a whole suite takes seconds, so one model has that. The others survey a few shapes, and get a copy.
pub(super) async fn serve(site: &Site, scene: &Scene, rng: &mut Rng, report: &mut Report) -> Result<()> {
    let surveyors = &scene.volunteers[..scene.slugs.len()];
    for trans in TRANSPOSE_PAIRS {
        let like = Problem { trans, ..Problem::COMMON };
        let all = surveys(&surveyors[0].device(), like, usize::MAX, |_| 1.3 + 0.2 * rng.f32());
        send(scene, &surveyors[0], like, all, rng).await?;
    }
    let few = surveys(&surveyors[0].device(), Problem::COMMON, 8, |_| 1.0);
    for surveyor in &surveyors[1..] {
        send(scene, surveyor, Problem::COMMON, few.clone(), rng).await?;
    }
    for trans in TRANSPOSE_PAIRS {
        let like = Problem { trans, ..Problem::COMMON };
        send(scene, &surveyors[surveyors.len() - 1], like, costly(rng)?, rng).await?;
    }

    let (mut connection, started) = (site.connect().await?, Instant::now());
    // A fit that began before the last upload lacks some pairs of transposes, and would make the table too small.
    let sql = "WITH whole AS (SELECT selector, gain FROM internal.selectors WHERE json_array_length(selector -> 'pairs') = 4 LIMIT 1)
               UPDATE internal.selectors s SET fitted_at = now(), selector = whole.selector, gain = whole.gain
               FROM whole WHERE s.gain IS NULL";
    loop {
        ensure!(started.elapsed() < PATIENCE, "the table never held a selector for every model");
        tokio::time::sleep(Duration::from_secs(5)).await;
        sqlx::query(sql).execute(&mut connection).await?;
        let asked = Instant::now();
        let bytes = scene.api.get("/api/v1/table").await?;
        let seconds = asked.elapsed().as_secs_f64();
        if Table::index(&bytes)?.models.iter().filter(|model| !model.selectors.is_empty()).count() == surveyors.len() {
            report.note("Crowd table: MB", bytes.len() as f64 / 1e6);
            report.check("Crowd table: seconds to fetch and decompress", seconds, Target::Under(MOST_SECONDS));
            return Ok(());
        }
    }
}

fn costly(rng: &mut Rng) -> Result<Vec<Survey>> {
    let space = Family::named("simple")?.space(Problem::COMMON.precision);
    let survey = |_| {
        let point: Vec<_> = space.parameters.iter().map(|it| it.values[rng.usize(..it.values.len())]).collect();
        let shapes = (0..8).map(|_| [rng.u32(1..999), rng.u32(1..999), rng.u32(1..999), 1]).collect();
        Survey { kernel: space.config(&point), shapes, times_ms: vec![1.0; 8], is_cold: true }
    };
    Ok((0..COSTLY_CONFIGS).map(survey).collect())
}

async fn send(scene: &Scene, surveyor: &Volunteer, problem: Problem, all: Vec<Survey>, rng: &mut Rng) -> Result<()> {
    let (run, measured_at) = (uuid(rng), Utc::now());
    for some in all.chunks(SURVEYS_IN_A_BATCH) {
        let findings = some.iter().cloned().map(Finding::Survey);
        let observations = findings.map(|finding| Observation { id: uuid(rng), run, measured_at, problem, finding });
        scene.api.upload(&surveyor.pack_both(Vec::new(), observations.collect(), rng)).await?;
    }
    Ok(())
}

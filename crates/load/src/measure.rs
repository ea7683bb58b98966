//! One run through every target for speed and memory.

mod copies;
mod costly_bodies;
mod crowd_table;
mod fill;
mod lopsided;
mod requests;
mod throughput;
mod traffic;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use fastrand::Rng;
use futures_util::{StreamExt, TryStreamExt, stream};

use self::{
    fill::Filler,
    requests::{Request, median_times_ms},
};
use crate::{
    api::Api,
    crowd::{self, Volunteer},
    report::{Report, Target},
    runs::Runs,
    site::Site,
};

const MOST_SLOWDOWN: f64 = 2.0;
const MEMORY_MB: f64 = 200.0;
/// Uploaded runs, of which the rest of the table is copies. They make up at most about half of the small table.
const MOST_ORIGINALS: u32 = 1_000;
const ROWS_PER_ORIGINAL: u32 = 120;

#[derive(Args)]
pub(crate) struct Options {
    /// Volunteers, with one machine each; as many again then join with one model
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..))]
    volunteers: u32,
    /// Device models, among which the volunteers are spread evenly
    #[arg(long, default_value_t = 500, value_parser = value_parser!(u32).range(1..))]
    models: u32,
    /// Requests a second
    #[arg(long, default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
    rate: u32,
    /// How long that rate is held
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
    /// Measurements in the small table
    #[arg(long, default_value_t = 1_000_000, value_name = "ROWS")]
    small: u32,
    /// Measurements in the large table
    #[arg(long, default_value_t = 10_000_000, value_name = "ROWS")]
    large: u32,
    /// Full batches that are uploaded in the race against COPY
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    batches: u32,
    /// Connections on each side of that race
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..=64))]
    connections: u32,
}

/// A server and the crowd that it knows.
struct Scene {
    api: Api,
    runs: Runs,
    volunteers: Vec<Volunteer>,
    /// By model.
    slugs: Vec<String>,
}

impl Scene {
    /// Registers everyone, and uploads at least one run for each model.
    async fn set(api: Api, options: &Options, rng: &mut Rng) -> Result<Self> {
        let runs = Runs::new(rng)?;
        let volunteers = crowd::register(&api, options.volunteers, options.models, rng).await?;
        let originals = (options.small / ROWS_PER_ORIGINAL).min(MOST_ORIGINALS).max(options.models);
        let uploads = volunteers.iter().cycle().take(originals as usize).map(|who| who.pack(runs.invent(rng), rng));
        let slugs = stream::iter(uploads).map(async |upload| api.store(&upload).await.map(|it| it.device.slug));
        let mut slugs: Vec<_> = slugs.buffered(options.connections as usize).try_collect().await?;
        slugs.truncate(options.models as usize);
        Ok(Self { api, runs, volunteers, slugs })
    }
}

/// `site` takes the load and grows. `twin` begins alike and stays small, so that the two can be timed in turns.
pub(crate) async fn run(site: &Site, twin: &Site, options: &Options, mut rng: Rng) -> Result<Report> {
    ensure!(options.small < options.large, "--large must be more than --small");
    let (server, mut report, started) = (site.serve()?, Report::default(), Instant::now());
    let begin = |phase: &str| eprintln!("{:4} s  {phase}", started.elapsed().as_secs());
    report.note("Volunteers", options.volunteers.into());
    report.note("Models", options.models.into());

    begin("Registering the crowd");
    let mut twin_rng = rng.clone();
    let scene = Scene::set(server.api.clone(), options, &mut rng).await?;
    let mut filler = Filler::new(site, &scene.volunteers).await?;
    begin("Filling the small table");
    report.note("Measurements in the small table", filler.fill(options.small).await? as f64);
    begin("Warming the caches");
    scene.warm().await?;

    begin("Holding the load");
    traffic::hold(&scene, options, &mut rng, &mut report).await?;
    begin("Racing uploads against COPY");
    throughput::race(site, &scene, options, &mut rng, &mut report).await?;

    begin("Filling the large table");
    report.note("Measurements in the large table", filler.fill(options.large).await? as f64);
    begin("Filling a second small table");
    let twin_server = twin.serve()?;
    let twin_scene = Scene::set(twin_server.api.clone(), options, &mut twin_rng).await?;
    Filler::new(twin, &twin_scene.volunteers).await?.fill(options.small).await?;

    begin("Timing requests to both in turns");
    twin_scene.warm().await?;
    scene.warm().await?;
    for request in Request::TIMED {
        let ([small, large], request) = (median_times_ms([&twin_scene, &scene], request).await?, request.name());
        report.note(format!("{request}: median ms, small table"), small);
        report.note(format!("{request}: median ms, large table"), large);
        report.check(format!("{request}: large over small"), large / small, Target::AtMost(MOST_SLOWDOWN));
    }
    begin("Doubling the crowd with one popular model");
    lopsided::popular_model(&scene, options, &mut rng, &mut report).await?;
    begin("Adding and erasing one very busy volunteer");
    lopsided::busy_volunteer(&scene, &mut rng, &mut report).await?;
    begin("Surveying every model");
    crowd_table::serve(site, &scene, &mut rng, &mut report).await?;
    begin("Sending costly bodies");
    costly_bodies::send(&scene, &mut rng).await;
    report.check("Server's peak memory, MB", server.peak_megabytes()?, Target::Under(MEMORY_MB));
    begin("Cleaning up");
    Ok(report)
}

//! Rounds of `kill -9` on two servers and their Postgres during uploads, and an audit of what is left.

mod agreement;
mod ledger;
mod uploaders;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use fastrand::Rng;
use tokio::{task::JoinSet, time::sleep};

use self::uploaders::Uploaders;
use crate::{
    crowd,
    report::{Report, Target},
    runs::Runs,
    site::Site,
};

const VOLUNTEERS: u32 = 120;
/// Few enough that uploads meet on a standing, and enough that later ones do not mend every wrong one.
const MODELS: u32 = 30;
const CLIENTS: usize = 6;
const LONGEST_CALM_MS: u64 = 400;
const LONGEST_OUTAGE_MS: u64 = 200;

#[derive(Args)]
pub(crate) struct Options {
    /// Kills, of which every second one hits Postgres
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
}

pub(crate) async fn run(site: &Site, options: &Options, mut rng: Rng) -> Result<Report> {
    let mut servers = [site.serve()?, site.serve()?];
    let volunteers = crowd::register(&servers[0].api, VOLUNTEERS, MODELS, &mut rng).await?;
    let apis = servers.each_ref().map(|server| Some(server.api.clone()));
    let uploaders = Arc::new(Uploaders::new(Runs::new(&mut rng)?, volunteers, apis));
    let clients: JoinSet<_> = (0..CLIENTS).map(|_| uploaders.clone().run_client(rng.fork())).collect();
    uploaders.both_servers_store().await?;

    let mut slowest_recovery = Duration::ZERO;
    for round in 1..=options.rounds {
        sleep(Duration::from_millis(rng.u64(..LONGEST_CALM_MS))).await;
        let outage = Duration::from_millis(rng.u64(..LONGEST_OUTAGE_MS));
        let victim = if round % 2 == 0 {
            site.kill_postgres()?;
            sleep(outage).await;
            site.start_postgres()?;
            "Postgres".to_owned()
        } else {
            let number = rng.usize(..servers.len());
            // First, because any program may have its port next.
            uploaders.set_api(number, None);
            servers[number].kill()?;
            sleep(outage).await;
            servers[number] = site.serve()?;
            uploaders.set_api(number, Some(servers[number].api.clone()));
            format!("server {}", number + 1)
        };
        let round = format!("Round {round}: killed {victim}");
        let recovery = uploaders.both_servers_store().await.context(round.clone())?;
        eprintln!("{round}; both servers stored again {} ms after its return", recovery.as_millis());
        slowest_recovery = slowest_recovery.max(recovery);
    }
    let ledger = uploaders.finish(clients).await?;

    let mut report = Report::default();
    report.note("Kills of a server", options.rounds.div_ceil(2).into());
    report.note("Kills of Postgres", (options.rounds / 2).into());
    report.note("Slowest recovery, seconds", slowest_recovery.as_secs_f64());
    // Kills that met no upload would prove nothing.
    report.check("Uploads that failed and were retried", uploaders.failures() as f64, Target::AtLeast(1.0));
    let ids = sqlx::query_scalar("SELECT id FROM measurements").fetch_all(&mut site.connect().await?).await?;
    ledger::audit(&ledger, &ids, &mut report);
    agreement::compare_servers(servers.each_ref().map(|server| &server.api), &mut report).await?;
    agreement::compare_with_rebuild(site, &mut report).await?;
    Ok(report)
}

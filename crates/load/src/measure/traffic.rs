//! Open-loop load: requests fall due at random moments, whether or not the earlier ones were answered.

use std::{collections::BTreeSet, iter, sync::Arc, time::Duration};

use anyhow::Result;
use fastrand::Rng;
use tokio::{
    sync::Semaphore,
    task::JoinSet,
    time::{Instant, sleep_until, timeout_at},
};

use super::{Options, Scene, requests::Request};
use crate::{
    api::PATIENCE,
    crowd::pick,
    report::{Latency, Report, Target},
};

/// In percent. Each assignment ends in an upload, and more people read than contribute.
const MIX: [(Request, usize); 6] = [
    (Request::Assignment, 20),
    (Request::Upload, 20),
    (Request::LeaderboardPage, 15),
    (Request::LeaderboardJson, 10),
    (Request::DevicePage, 15),
    (Request::Best, 20),
];
/// Below the usual limit of 1,024 open files. Waiting for a connection counts as latency.
const MOST_CONNECTIONS: usize = 512;
/// The last answers come after the last requests, so even an idle server falls just short of the rate.
const LEAST_SHARE_OF_RATE: f64 = 0.98;
const ERRORS_SHOWN: usize = 8;

struct Answer {
    request: Request,
    /// From the moment at which it was due, so that a backlog shows.
    latency: Duration,
    error: Option<String>,
}

pub(super) async fn hold(scene: &Scene, options: &Options, rng: &mut Rng, report: &mut Report) -> Result<()> {
    let length = Duration::from_secs(options.seconds.into());
    let count = u64::from(options.rate) * u64::from(options.seconds);
    let mut moments: Vec<_> = (0..count).map(|_| length.mul_f64(rng.f64())).collect();
    moments.sort();
    let requests: Vec<_> = MIX.into_iter().flat_map(|(request, percent)| iter::repeat_n(request, percent)).collect();

    let (connections, mut tasks, started) =
        (Arc::new(Semaphore::new(MOST_CONNECTIONS)), JoinSet::new(), Instant::now());
    for moment in moments {
        let (request, due, connections) = (*pick(&requests, rng), started + moment, connections.clone());
        let answer = scene.request(request, rng);
        sleep_until(due).await;
        tasks.spawn(async move {
            let send = async {
                let _connection = connections.acquire().await?;
                answer.await
            };
            let result = timeout_at(due + PATIENCE, send).await.unwrap_or_else(|late| Err(late.into()));
            Answer { request, latency: due.elapsed(), error: result.err().map(|error| format!("{error:#}")) }
        });
    }
    let answers = tasks.join_all().await;
    let seconds = started.elapsed().max(length).as_secs_f64();

    let errors: Vec<_> =
        answers.iter().filter_map(|answer| Some((answer.request.name(), answer.error.as_ref()?))).collect();
    for (request, error) in BTreeSet::from_iter(&errors).into_iter().take(ERRORS_SHOWN) {
        eprintln!("{request}: {error}");
    }
    report.check_none(format!("Errors in {} s at {} requests a second", options.seconds, options.rate), errors.len());
    let least = Target::AtLeast(LEAST_SHARE_OF_RATE * f64::from(options.rate));
    report.check("Requests answered a second", (answers.len() - errors.len()) as f64 / seconds, least);
    report.latencies = MIX.into_iter().filter_map(|(request, _)| latency(request, &answers)).collect();
    Ok(())
}

fn latency(request: Request, answers: &[Answer]) -> Option<Latency> {
    let mut answers: Vec<_> = answers.iter().filter(|answer| answer.request == request).collect();
    answers.sort_by_key(|answer| answer.latency);
    let percentile = |percent: usize| Some(answers.get(answers.len() * percent / 100)?.latency.as_secs_f64() * 1e3);
    Some(Latency {
        request: request.name(),
        sent: answers.len(),
        errors: answers.iter().filter(|answer| answer.error.is_some()).count(),
        p50_ms: percentile(50)?,
        p95_ms: percentile(95)?,
        p99_ms: percentile(99)?,
    })
}

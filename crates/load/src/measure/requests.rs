//! The kinds of request, and how long each takes on a quiet server.

use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;
use futures_util::future::BoxFuture;
use gemmcrowd_core::statistics::median;

use super::Scene;
use crate::crowd::pick;

const TIMED_REQUESTS: u64 = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Request {
    Assignment,
    Upload,
    LeaderboardPage,
    LeaderboardJson,
    DevicePage,
    Best,
}

impl Request {
    /// Those that must not slow down as the table grows.
    pub(super) const TIMED: [Self; 4] =
        [Self::LeaderboardPage, Self::LeaderboardJson, Self::DevicePage, Self::Assignment];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Assignment => "Assignment",
            Self::Upload => "Upload of one run",
            Self::LeaderboardPage => "Leaderboard page",
            Self::LeaderboardJson => "Leaderboard JSON",
            Self::DevicePage => "Device page",
            Self::Best => "Best kernel",
        }
    }
}

impl Scene {
    /// A random volunteer's request, or one about their model. It is sent when first polled.
    pub(super) fn request(&self, request: Request, rng: &mut Rng) -> BoxFuture<'static, Result<()>> {
        let (api, volunteer) = (self.api.clone(), pick(&self.volunteers, rng).clone());
        let slug = &self.slugs[volunteer.model];
        let path = match request {
            Request::Assignment => {
                return Box::pin(async move { api.ask_for_work(&volunteer.token, &volunteer.request()).await });
            }
            Request::Upload => {
                let upload = volunteer.pack(self.runs.invent(rng), rng);
                return Box::pin(async move { api.store(&upload).await.map(drop) });
            }
            Request::LeaderboardPage => "/".to_owned(),
            Request::LeaderboardJson => "/api/v1/leaderboard".to_owned(),
            Request::DevicePage => format!("/devices/{slug}"),
            Request::Best => {
                let problem = self.runs.problem(rng);
                let (precision, [m, n, k], trans) = (problem.precision, problem.size(), problem.trans);
                format!("/api/v1/best?device={slug}&problem={precision}-{m}x{n}x{k}-{trans}")
            }
        };
        Box::pin(async move { api.get(&path).await.map(drop) })
    }

    /// Asks everything that will be timed.
    pub(super) async fn warm(&self) -> Result<()> {
        for request in Request::TIMED {
            median_times_ms([self], request).await?;
        }
        Ok(())
    }
}

/// One request at a time, to each scene in turn, so that a change in the machine's speed touches all alike.
/// Every call asks for the same volunteers and models.
pub(super) async fn median_times_ms<const N: usize>(scenes: [&Scene; N], request: Request) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for seed in 0..TIMED_REQUESTS {
        for (scene, times) in scenes.iter().zip(&mut times) {
            let (answer, started) = (scene.request(request, &mut Rng::with_seed(seed)), Instant::now());
            answer.await.context(request.name())?;
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
    }
    Ok(times.map(|times| median(&times)))
}

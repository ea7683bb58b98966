//! The kinds of request, and how long each takes on a quiet server.

use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;
use futures_util::future::BoxFuture;
use gemmcrowd_core::statistics::median;

use super::Scene;
use crate::crowd::pick;

const TIMED_REQUESTS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Assignment,
    Upload,
    LeaderboardPage,
    LeaderboardJson,
    DevicePage,
    Best,
}

impl Kind {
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
    pub(super) fn request(&self, kind: Kind, rng: &mut Rng) -> BoxFuture<'static, Result<()>> {
        let (api, volunteer) = (self.api.clone(), pick(&self.volunteers, rng).clone());
        let slug = &self.slugs[volunteer.model];
        let path = match kind {
            Kind::Assignment => return Box::pin(async move { api.ask_for_work(&volunteer).await }),
            Kind::Upload => {
                let upload = volunteer.pack(self.runs.invent(rng), rng);
                return Box::pin(async move { api.store(&upload).await.map(drop) });
            }
            Kind::LeaderboardPage => "/".to_owned(),
            Kind::LeaderboardJson => "/api/v1/leaderboard".to_owned(),
            Kind::DevicePage => format!("/devices/{slug}"),
            Kind::Best => {
                let problem = self.runs.problem(rng);
                let (precision, [m, n, k], trans) = (problem.precision, problem.size(), problem.trans);
                format!("/api/v1/best?device={slug}&problem={precision}-{m}x{n}x{k}-{trans}")
            }
        };
        Box::pin(async move { api.get(&path).await.map(drop) })
    }

    /// For each of [`Kind::TIMED`], one request at a time, after a pass that warms the caches.
    pub(super) async fn median_times_ms(&self) -> Result<Vec<f64>> {
        let mut medians = Vec::new();
        for kind in Kind::TIMED {
            self.times_ms(kind).await?;
            medians.push(median(&self.times_ms(kind).await?));
        }
        Ok(medians)
    }

    /// Every pass asks for the same volunteers and models.
    async fn times_ms(&self, kind: Kind) -> Result<Vec<f64>> {
        let (mut rng, mut times) = (Rng::with_seed(0), Vec::new());
        for _ in 0..TIMED_REQUESTS {
            let (request, started) = (self.request(kind, &mut rng), Instant::now());
            request.await.context(kind.name())?;
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
        Ok(times)
    }
}

//! A crowd as real ones are: half of it on one model and problem, and one volunteer with thousands of entries.

use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;
use futures_util::{StreamExt, TryStreamExt, stream};
use gemmcrowd_core::{Problem, limits::BATCH_MEASUREMENTS, statistics::median};

use super::{Options, Scene};
use crate::{
    crowd::{self, Volunteer},
    report::{Report, Target},
};

const MOST_SLOWDOWN: f64 = 3.0;
const TIMED_VOLUNTEERS: u32 = 200;
const TIMED_PAGES: usize = 21;
const BUSY_VOLUNTEERS_PROBLEMS: u32 = 4_000;
const STEPS: [&str; 3] = ["Upload", "Assignment", "Device page"];

async fn milliseconds<T>(request: impl Future<Output = Result<T>>) -> Result<(f64, T)> {
    let started = Instant::now();
    request.await.map(|answer| (started.elapsed().as_secs_f64() * 1e3, answer))
}

/// As many volunteers again as the scene has, all of one new model.
pub(super) async fn popular_model(scene: &Scene, options: &Options, rng: &mut Rng, report: &mut Report) -> Result<()> {
    let popular = options.models as usize;
    let mut crowd = crowd::register(&scene.api, options.volunteers + 2 * TIMED_VOLUNTEERS, 1, rng).await?;
    let timed = crowd.split_off(options.volunteers as usize);
    let first_uploads = crowd.into_iter().map(|volunteer| {
        let volunteer = Volunteer { model: popular, ..volunteer };
        (volunteer.pack(scene.runs.invent_for(Problem::COMMON, rng), rng), volunteer)
    });
    let contribute = async |(upload, volunteer): (_, Volunteer)| {
        scene.api.store(&upload).await?;
        scene.api.ask_for_work(&volunteer.token, &volunteer.request()).await
    };
    stream::iter(first_uploads).map(Ok).try_for_each_concurrent(options.connections as usize, contribute).await?;

    // Newcomers of the popular model take turns with the first volunteers of new ones.
    let mut times = [const { [const { Vec::new() }; 3] }; 2];
    for (number, volunteer) in timed.into_iter().enumerate() {
        let is_new = number % 2;
        let volunteer = Volunteer { model: popular + is_new * number, ..volunteer };
        let upload = volunteer.pack(scene.runs.invent_for(Problem::COMMON, rng), rng);
        let (upload_ms, receipt) = milliseconds(scene.api.store(&upload)).await?;
        let (assignment_ms, ()) = milliseconds(scene.api.ask_for_work(&volunteer.token, &volunteer.request())).await?;
        let (page_ms, _) = milliseconds(scene.api.get(&format!("/devices/{}", receipt.device.slug))).await?;
        times[is_new].iter_mut().zip([upload_ms, assignment_ms, page_ms]).for_each(|(all, time)| all.push(time));
    }
    let [popular, new] = times.map(|steps| steps.map(|times| median(&times)));
    for (index, step) in STEPS.into_iter().enumerate() {
        report.note(format!("{step}: median ms, new model"), new[index]);
        report.note(format!("{step}: median ms, popular model"), popular[index]);
        report.check(format!("{step}: popular over new"), popular[index] / new[index], Target::AtMost(MOST_SLOWDOWN));
    }
    Ok(())
}

/// Times their page, and then others' uploads while they erase it all.
pub(super) async fn busy_volunteer(scene: &Scene, rng: &mut Rng, report: &mut Report) -> Result<()> {
    let busy = crowd::register(&scene.api, 1, 1, rng).await?.remove(0);
    let mut finals = Vec::new();
    for size in 1..=BUSY_VOLUNTEERS_PROBLEMS {
        let run = scene.runs.invent_for(Problem::COMMON, rng).into_iter().filter(|it| it.final_id.is_some());
        finals.extend(run.map(|mut measurement| {
            measurement.problem.k = size;
            measurement
        }));
    }
    for batch in finals.chunks(BATCH_MEASUREMENTS) {
        scene.api.store(&busy.pack(batch.to_vec(), rng)).await?;
    }
    let mut page_ms = Vec::new();
    for _ in 0..TIMED_PAGES {
        page_ms.push(milliseconds(scene.api.get(&format!("/contributors/{}", busy.id))).await?.0);
    }
    report.note(format!("Page of a volunteer with {BUSY_VOLUNTEERS_PROBLEMS} entries: median ms"), median(&page_ms));

    let erasure = tokio::spawn(scene.api.clone().erase(busy.token));
    let mut longest_ms = 0.0_f64;
    while !erasure.is_finished() {
        let upload = scene.volunteers[0].pack(scene.runs.invent(rng), rng);
        longest_ms = longest_ms.max(milliseconds(scene.api.store(&upload)).await?.0);
    }
    erasure.await??;
    report.note("Longest upload to their model while they are erased: ms", longest_ms);
    Ok(())
}

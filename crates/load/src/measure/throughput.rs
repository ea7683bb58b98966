//! Full batches against `COPY` of the same rows under new ids, into the same table with its indexes and keys.
//!
//! Each side has its bytes ready, and starts after a checkpoint, which makes the first write to any page dearer.

use std::{iter, time::Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use gemmcrowd_core::limits::BATCH_MEASUREMENTS;
use sqlx::{PgConnection, raw_sql};
use uuid::Uuid;

use super::{Options, Scene, copies::Columns};
use crate::{
    api::Upload,
    crowd::pick,
    report::{Report, Target},
    site::Site,
};

const LEAST_SHARE_OF_COPY: f64 = 0.25;
const COPY_CHUNK_BYTES: usize = 64 << 10;

pub(super) async fn race(
    site: &Site,
    scene: &Scene,
    options: &Options,
    rng: &mut Rng,
    report: &mut Report,
) -> Result<()> {
    let full_batch = |_| {
        let measurements = iter::repeat_with(|| scene.runs.invent(rng)).flatten().take(BATCH_MEASUREMENTS).collect();
        pick(&scene.volunteers, rng).pack(measurements, rng)
    };
    let uploads: Vec<_> = (0..options.batches).map(full_batch).collect();
    let ids: Vec<_> = uploads.iter().flat_map(|upload| upload.measurements.iter().copied()).collect();
    let connections = options.connections.min(options.batches) as usize;

    let uploaded = ids.len() as f64 / upload_seconds(site, scene, &uploads, connections).await?;
    let copied = ids.len() as f64 / copy_seconds(site, &ids, connections).await?;
    report.note(format!("Measurements uploaded a second, {connections} connections"), uploaded);
    report.note(format!("Measurements copied a second, {connections} connections"), copied);
    report.check("Uploads over COPY", uploaded / copied, Target::AtLeast(LEAST_SHARE_OF_COPY));
    Ok(())
}

async fn upload_seconds(site: &Site, scene: &Scene, uploads: &[Upload], connections: usize) -> Result<f64> {
    let started = start(site).await?;
    let store = async |upload| scene.api.store(upload).await.map(drop);
    stream::iter(uploads).map(Ok).try_for_each_concurrent(connections, store).await?;
    Ok(started.elapsed().as_secs_f64())
}

/// Each connection sends its whole share in one statement, which is `COPY` at its fastest.
async fn copy_seconds(site: &Site, ids: &[Uuid], connections: usize) -> Result<f64> {
    let columns = Columns::read(&mut site.connect().await?).await?;
    let prepare = async |share| {
        let mut connection = site.connect().await?;
        anyhow::Ok((copy_text(&mut connection, &columns, share).await?, connection))
    };
    let writers = try_join_all(ids.chunks(ids.len().div_ceil(connections)).map(prepare)).await?;

    let (statement, started) = (format!("COPY measurements ({}) FROM STDIN", columns.names()), start(site).await?);
    let write = async |(text, mut connection): (Vec<u8>, PgConnection)| {
        let mut copy = connection.copy_in_raw(&statement).await?;
        for chunk in text.chunks(COPY_CHUNK_BYTES) {
            copy.send(chunk).await?;
        }
        copy.finish().await
    };
    let rows: u64 = try_join_all(writers.into_iter().map(write)).await?.into_iter().sum();
    ensure!(rows == ids.len() as u64, "only {rows} of {} uploaded measurements were in the table", ids.len());
    Ok(started.elapsed().as_secs_f64())
}

async fn copy_text(connection: &mut PgConnection, columns: &Columns, ids: &[Uuid]) -> Result<Vec<u8>> {
    // COPY takes no parameters.
    let ids = ids.iter().map(Uuid::to_string).collect::<Vec<_>>().join(",");
    let values = columns.copied("0", &[]);
    let sql = format!(
        "COPY (SELECT {values} FROM measurements original WHERE id = ANY('{{{ids}}}') ORDER BY position) TO STDOUT"
    );
    Ok(connection.copy_out_raw(&sql).await?.map_ok(Vec::from).try_concat().await?)
}

async fn start(site: &Site) -> Result<Instant> {
    raw_sql("CHECKPOINT").execute(&mut site.connect().await?).await?;
    Ok(Instant::now())
}

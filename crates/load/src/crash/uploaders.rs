//! Clients that send each batch until it is acknowledged, and sometimes again.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use gemmcrowd_core::protocol::{Disposition, Verdict};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::ledger::AcknowledgedBatch;
use crate::{
    api::{Api, PATIENCE, Upload},
    crowd::{Volunteer, pick},
    runs::Runs,
};

const PAUSE: Duration = Duration::from_millis(20);
/// The share of batches that go to both servers at once, and that of steps which repeat an acknowledged batch.
const RACED_SHARE: f64 = 0.15;
const REPEATED_SHARE: f64 = 0.15;

pub(super) struct Uploaders {
    runs: Runs,
    volunteers: Vec<Volunteer>,
    /// `None` while a server is down.
    apis: [Mutex<Option<Api>>; 2],
    /// When each server last received a batch that it went on to store.
    stored_from: [Mutex<Option<Instant>>; 2],
    failures: AtomicUsize,
    last_failure: Mutex<String>,
    is_finishing: AtomicBool,
}

impl Uploaders {
    pub(super) fn new(runs: Runs, volunteers: Vec<Volunteer>, apis: [Option<Api>; 2]) -> Self {
        let (stored_from, failures, last_failure, is_finishing) = Default::default();
        Self { runs, volunteers, apis: apis.map(Mutex::new), stored_from, failures, last_failure, is_finishing }
    }

    pub(super) fn set_api(&self, server: usize, api: Option<Api>) {
        *self.apis[server].lock().unwrap() = api;
    }

    pub(super) fn failures(&self) -> usize {
        self.failures.load(Relaxed)
    }

    /// Waits until each server has stored a batch that was sent after this call.
    pub(super) async fn both_servers_store(&self) -> Result<Duration> {
        let started = Instant::now();
        while let Some(server) = self.stored_from.iter().position(|sent| *sent.lock().unwrap() < Some(started)) {
            ensure!(started.elapsed() < PATIENCE, "server {} does not recover: {}", server + 1, self.complaint());
            sleep(PAUSE).await;
        }
        Ok(started.elapsed())
    }

    /// Lets every client finish its batch.
    pub(super) async fn finish(&self, clients: JoinSet<Vec<AcknowledgedBatch>>) -> Result<Vec<AcknowledgedBatch>> {
        self.is_finishing.store(true, Relaxed);
        let ledgers = timeout(PATIENCE, clients.join_all()).await;
        let ledgers = ledgers.with_context(|| format!("a batch is never acknowledged: {}", self.complaint()))?;
        Ok(ledgers.into_iter().flatten().collect())
    }

    pub(super) async fn run_client(self: Arc<Self>, mut rng: Rng) -> Vec<AcknowledgedBatch> {
        let (mut uploads, mut ledger) = (Vec::new(), Vec::<AcknowledgedBatch>::new());
        while !self.is_finishing.load(Relaxed) {
            let server = rng.usize(..2);
            if !uploads.is_empty() && rng.f64() < REPEATED_SHARE {
                let earlier = rng.usize(..uploads.len());
                ledger[earlier].repeats.push(self.deliver(&uploads[earlier], server).await);
                continue;
            }
            let upload = pick(&self.volunteers, &mut rng).pack(self.runs.invent(&mut rng), &mut rng);
            let receipts = if rng.f64() < RACED_SHARE {
                <[_; 2]>::from(tokio::join!(self.deliver(&upload, 0), self.deliver(&upload, 1))).into()
            } else {
                vec![self.deliver(&upload, server).await]
            };
            ledger.push(AcknowledgedBatch { ids: upload.measurements.clone(), receipts, repeats: Vec::new() });
            uploads.push(upload);
        }
        ledger
    }

    /// Tries the servers in turn.
    async fn deliver(&self, upload: &Upload, mut server: usize) -> Vec<Verdict> {
        loop {
            let (api, sent) = (self.apis[server].lock().unwrap().clone(), Instant::now());
            if let Some(api) = api {
                match api.upload(upload).await {
                    Ok(receipt) => {
                        if receipt.results.iter().any(|verdict| verdict.status == Disposition::Stored) {
                            *self.stored_from[server].lock().unwrap() = Some(sent);
                        }
                        return receipt.results;
                    }
                    Err(error) => {
                        self.failures.fetch_add(1, Relaxed);
                        *self.last_failure.lock().unwrap() = format!("{error:#}");
                    }
                }
                sleep(PAUSE).await;
            }
            server = 1 - server;
            tokio::task::yield_now().await;
        }
    }

    fn complaint(&self) -> String {
        format!("the last failure was {:?}", self.last_failure.lock().unwrap())
    }
}

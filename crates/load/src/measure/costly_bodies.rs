//! Uploads that are within the limit in bytes, and made to take the most memory once they are parsed.

use fastrand::Rng;
use futures_util::future::join_all;
use gemmcrowd_core::limits::{BODY_BYTES, PARAMETERS};
use serde_json::{Value, json};

use super::Scene;
use crate::api::Upload;

const AT_ONCE: usize = 6;

/// The answers do not matter. The server's peak memory does.
pub(super) async fn send(scene: &Scene, rng: &mut Rng) {
    let sound = scene.volunteers[0].pack(scene.runs.invent(rng), rng);
    let batch: Value = serde_json::from_slice(&sound.body).expect("we wrote it");
    let many_keys: serde_json::Map<_, _> = (0..4 * PARAMETERS).map(|key| (format!("p{key}"), json!(1))).collect();
    let changes = [
        ("unknown", json!(vec![[[[[0; 0]]]]; 800_000])),
        ("unknown", json!(vec![[[[[0; 0]]]]; 350])),
        ("config", many_keys.into()),
        ("outcome", json!({ "status": "timed", "clock": "wall", "error": 0, "samples_ms": vec![1; 1_900] })),
        ("outcome", json!({ "status": "failed", "request": "crashed", "detail": "\"".repeat(4_000) })),
    ];
    for (key, value) in changes {
        let (mut batch, mut measurement) = (batch.clone(), batch["measurements"][0].clone());
        measurement[key] = value;
        let copies = ((BODY_BYTES - 4_096) / (measurement.to_string().len() + 1)).min(1_000);
        batch["measurements"] = vec![measurement; copies].into();
        let upload =
            Upload { body: batch.to_string().into(), token: sound.token.clone(), measurements: Vec::new(), ..sound };
        join_all((0..AT_ONCE).map(|_| scene.api.upload(&upload))).await;
    }
}

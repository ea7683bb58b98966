//! Made-up volunteers, each with one machine, spread evenly over made-up models.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use futures_util::{StreamExt, TryStreamExt, stream};
use gemmcrowd_core::{
    DeviceKind, DeviceRecord, Measurement,
    observation::Observation,
    protocol::{AssignmentRequest, Batch},
};
use uuid::Uuid;

use crate::api::{Api, Upload};

const REGISTERING_AT_ONCE: usize = 8;

#[derive(Clone)]
pub(crate) struct Volunteer {
    pub id: Uuid,
    pub token: String,
    pub machine: Uuid,
    pub model: usize,
}

/// Volunteer number `n` of the first `models` has model number `n`.
pub(crate) async fn register(api: &Api, volunteers: u32, models: u32, rng: &mut Rng) -> Result<Vec<Volunteer>> {
    ensure!(volunteers >= models, "{models} models need at least as many volunteers");
    let registrations = (0..volunteers).map(|number| {
        let (machine, model) = (uuid(rng), (number % models) as usize);
        async move { api.register().await.map(|new| Volunteer { id: new.id, token: new.token, machine, model }) }
    });
    stream::iter(registrations).buffered(REGISTERING_AT_ONCE).try_collect().await.context("cannot register")
}

impl Volunteer {
    pub(crate) fn device(&self) -> DeviceRecord {
        device(self.model)
    }

    pub(crate) fn request(&self) -> AssignmentRequest {
        AssignmentRequest::new(self.machine, self.device())
    }

    pub(crate) fn pack(&self, measurements: Vec<Measurement>, rng: &mut Rng) -> Upload {
        self.pack_both(measurements, Vec::new(), rng)
    }

    pub(crate) fn pack_both(
        &self,
        measurements: Vec<Measurement>,
        observations: Vec<Observation>,
        rng: &mut Rng,
    ) -> Upload {
        let client_version = env!("CARGO_PKG_VERSION").into();
        let batch = Batch { client_version, machine: self.machine, device: self.device(), measurements, observations };
        Upload {
            id: uuid(rng),
            token: self.token.clone(),
            body: serde_json::to_vec(&batch).expect("a batch is plain data"),
            measurements: batch.measurements.iter().map(|measurement| measurement.id).collect(),
        }
    }
}

/// All models have the same limits, so one set of Configs suits them all.
pub(crate) fn device(model: usize) -> DeviceRecord {
    DeviceRecord {
        name: format!("NVIDIA Loadcard {}", 1000 + model),
        vendor: "NVIDIA Corporation".into(),
        kind: DeviceKind::Gpu,
        architecture: Some(["SM8.0", "SM8.6", "SM8.9", "SM9.0"][model % 4].into()),
        platform: "NVIDIA CUDA".into(),
        driver: "550.54".into(),
        opencl_version: "OpenCL 3.0 CUDA".into(),
        compute_units: 40 + (model % 97) as u32,
        clock_mhz: 1500,
        memory_bytes: 16 << 30,
        max_allocation_bytes: 4 << 30,
        local_memory_bytes: 48 << 10,
        max_work_group_size: 1024,
        wave_width: Some(32),
        vector_width: 1,
        double_precision: true,
        unified_memory: false,
        ..DeviceRecord::default()
    }
}

pub(crate) fn uuid(rng: &mut Rng) -> Uuid {
    uuid::Builder::from_random_bytes(rng.u128(..).to_le_bytes()).into_uuid()
}

pub(crate) fn pick<'a, T>(items: &'a [T], rng: &mut Rng) -> &'a T {
    &items[rng.usize(..items.len())]
}

//! Bounds the work and memory in use, however many ask at once.
//!
//! A body is read before its request takes a turn, so a slow sender keeps nobody waiting.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{Request, State},
    http::{Method, StatusCode},
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use gemmcrowd_core::limits;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use super::refuser;
use crate::{
    error::{Error, Result},
    store::CONNECTIONS,
};

/// For all bodies together. The start of each is free, so that small requests pass while large ones fill this.
const BODIES_BYTES: usize = 4 * limits::BODY_BYTES;
const FREE_BYTES: usize = 32 << 10;
/// A whole body may take this many times as long as a pause in it.
const PAUSES_IN_A_BODY: u32 = 4;
const LONGEST_QUEUE: Duration = Duration::from_secs(20);
const LONGEST_WORK: Duration = Duration::from_secs(60);

pub(super) struct Admission {
    client_timeout: Duration,
    bodies: Semaphore,
    /// Apart, because uploads wait while an admin bans someone, and pages must not.
    readers: Semaphore,
    writers: Semaphore,
}

fn busy() -> Error {
    Error::new(StatusCode::SERVICE_UNAVAILABLE, "the server is too busy: try again shortly")
}

impl Admission {
    pub(super) fn new(client_timeout: Duration) -> Self {
        let [readers, writers] = [(); 2].map(|()| Semaphore::new(CONNECTIONS as usize / 2));
        Self { client_timeout, bodies: Semaphore::new(BODIES_BYTES), readers, writers }
    }

    /// The bytes, and their room in memory.
    async fn read(&self, body: Body) -> Result<(Vec<u8>, Vec<SemaphorePermit<'_>>)> {
        let (mut bytes, mut room, mut chunks) = (Vec::new(), Vec::new(), body.into_data_stream());
        let mut allowed = FREE_BYTES;
        while let Some(chunk) = timeout(self.client_timeout, chunks.next()).await.map_err(|_| too_slow())? {
            let chunk = chunk.map_err(|error| Error::bad_request(format!("the body cannot be read: {error}")))?;
            let length = bytes.len() + chunk.len();
            if length > limits::BODY_BYTES {
                let detail = format!("the body is larger than {} MiB: send it in parts", limits::BODY_BYTES >> 20);
                return Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
            }
            if length > allowed {
                let more = (length - allowed).next_multiple_of(FREE_BYTES);
                room.push(self.bodies.try_acquire_many(more as u32).map_err(|_| busy())?);
                allowed += more;
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, room))
    }

    async fn run(&self, request: Request, next: Next) -> Result<Response> {
        let turns = if [Method::GET, Method::HEAD].contains(request.method()) { &self.readers } else { &self.writers };
        let (head, body) = request.into_parts();
        let (bytes, _room) =
            timeout(PAUSES_IN_A_BODY * self.client_timeout, self.read(body)).await.map_err(|_| too_slow())??;
        let _turn = timeout(LONGEST_QUEUE, turns.acquire()).await.map_err(|_| busy())?;
        timeout(LONGEST_WORK, next.run(Request::from_parts(head, bytes.into()))).await.map_err(|_| busy())
    }
}

fn too_slow() -> Error {
    Error::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly, so nothing was stored")
}

pub(super) async fn admit(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Response {
    let refuse = refuser(&request);
    admission.run(request, next).await.unwrap_or_else(refuse)
}

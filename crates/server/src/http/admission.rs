//! Bounds the work and memory in use, however many ask at once.
//!
//! Tower's limits do not serve here: they cannot share memory out by address, or let waiting readers share an answer.
//! A body is read before its request takes a turn, so a slow sender keeps nobody waiting.

use std::{error::Error as _, iter, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody, to_bytes},
    extract::{Request, State},
    http::{Method, StatusCode, request::Parts},
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use gemmcrowd_core::limits;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
use tower_http::timeout::TimeoutError;

use super::{
    capacity::{Capacity, Reservation},
    coalescing::{Coalescer, Joined},
    error::{Error, Result},
    rates::Address,
    refusal::refuser,
};
use crate::store::Volunteer;

/// A request up to this size takes no room, so it passes while large ones fill that. Only a volunteer may send more.
const SMALL_REQUEST_BYTES: usize = 32 << 10;
/// Likewise. An assignment is smaller.
const SMALL_ANSWER_BYTES: usize = 512 << 10;
/// Each for readers and for writers. The rest of the database's connections serve tokens and exports.
const TURNS: usize = 6;
const LONGEST_QUEUE: Duration = Duration::from_secs(20);

pub(super) struct Admission {
    /// Bytes of large bodies, coming or going.
    room: Arc<Capacity>,
    /// Apart, because uploads wait while an admin bans someone, and pages must not.
    readers: Semaphore,
    writers: Semaphore,
    coalescer: Coalescer,
}

/// An answer that keeps its room until its last byte is sent.
struct Charged {
    bytes: Bytes,
    _room: Reservation,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Admission {
    pub(super) fn new() -> Self {
        let room = Capacity::new(limits::BODY_BYTES * 3 / 2, 4 * limits::BODY_BYTES);
        Self { room, readers: Semaphore::new(TURNS), writers: Semaphore::new(TURNS), coalescer: Coalescer::default() }
    }

    /// The bytes, and their room in memory.
    async fn read(&self, head: &Parts, address: Address, body: Body) -> Result<(Vec<u8>, Vec<Reservation>)> {
        let too_large = || {
            let detail = format!("the body is larger than {} MiB: send it in parts", limits::BODY_BYTES >> 20);
            Error::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
        };
        let is_known = matches!(head.extensions.get::<Option<Volunteer>>(), Some(Some(_)));
        let (mut bytes, mut room, mut chunks) = (Vec::new(), Vec::new(), body.into_data_stream());
        let (mut length, mut allowed) = (0, SMALL_REQUEST_BYTES);
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(unreadable)?;
            length += chunk.len();
            if length > limits::BODY_BYTES {
                return Err(too_large());
            }
            if length > allowed && is_known {
                let more = (length - allowed).next_multiple_of(SMALL_REQUEST_BYTES);
                room.push(self.room.take(address, more).ok_or_else(Error::busy)?);
                allowed += more;
            }
            // A stranger's surplus is read and dropped, so that a client with a revoked token gets to hear of it.
            if length <= allowed {
                bytes.extend_from_slice(&chunk);
            }
        }
        if length > allowed {
            return Err(Error::new(StatusCode::UNAUTHORIZED, "a body of this size needs a known token"));
        }
        Ok((bytes, room))
    }

    async fn charge(&self, address: Address, response: Response) -> Result<Response> {
        let Some(length) = response.body().size_hint().exact().filter(|&length| length > SMALL_ANSWER_BYTES as u64)
        else {
            return Ok(response);
        };
        let (_room, (head, body)) =
            (self.room.take(address, length as usize).ok_or_else(Error::busy)?, response.into_parts());
        let bytes = to_bytes(body, usize::MAX).await.map_err(|_| Error::busy())?;
        Ok(Response::from_parts(head, Bytes::from_owner(Charged { bytes, _room }).into()))
    }

    async fn run(&self, request: Request, next: Next) -> Result<Response> {
        let (head, body) = request.into_parts();
        let address = *head.extensions.get().expect("the rate limit comes first");
        let turns = if [Method::GET, Method::HEAD].contains(&head.method) { &self.readers } else { &self.writers };
        let (bytes, _room) = self.read(&head, address, body).await?;
        let patience = Instant::now() + LONGEST_QUEUE;
        let mut leader = match self.coalescer.join(&head).await {
            Joined::Answered(response) => return Ok(response),
            Joined::Leader(leader) => leader,
        };
        let _turn = timeout_at(patience, turns.acquire()).await.map_err(|_| Error::busy())?;
        leader.begin();
        let answer = next.run(Request::from_parts(head, bytes.into())).await;
        self.charge(address, leader.share(answer, SMALL_ANSWER_BYTES).await).await
    }
}

fn unreadable(error: axum::Error) -> Error {
    let mut causes = iter::successors(error.source(), |&cause| cause.source());
    match causes.any(|cause| cause.is::<TimeoutError>()) {
        true => Error::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly, so nothing was stored"),
        false => Error::bad_request(format!("the body cannot be read: {error}")),
    }
}

pub(super) async fn admit(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Response {
    let refuse = refuser(request.uri());
    admission.run(request, next).await.unwrap_or_else(refuse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn unsent_large_answers_use_up_their_readers_room_and_nobody_elses() {
        let admission = Admission::new();
        let answer = async |host: u8, bytes: usize| {
            let response = Response::new(vec![0_u8; bytes].into());
            admission.charge(Address::of([192, 0, 2, host].into()), response).await
        };
        let unsent = answer(1, limits::BODY_BYTES).await.unwrap();
        assert_eq!(answer(1, limits::BODY_BYTES).await.unwrap_err().status, StatusCode::SERVICE_UNAVAILABLE);
        assert!(answer(1, SMALL_ANSWER_BYTES).await.is_ok() && answer(2, limits::BODY_BYTES).await.is_ok());
        drop(unsent);
        assert!(answer(1, limits::BODY_BYTES).await.is_ok());
    }
}

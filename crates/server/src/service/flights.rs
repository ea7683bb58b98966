//! Readers who wait for the same page share one making of it. It begins after they all asked, so nobody's is stale.

use std::{collections::HashMap, sync::Mutex};

use axum::{
    body::{Bytes, HttpBody, to_bytes},
    http::{HeaderValue, Method, Uri, header, request::Parts},
    response::Response,
};
use tokio::sync::watch;

/// Larger answers are accounted to each reader.
const LARGEST_SHARED: u64 = super::admission::SMALL_ANSWER_BYTES as u64;

/// All of a request that a page depends on.
type Key = (Uri, Option<HeaderValue>);
type Answer = Option<Response<Bytes>>;

/// The requests that have not had their turn yet.
#[derive(Default)]
pub(super) struct Flights(Mutex<HashMap<Key, watch::Receiver<Answer>>>);

pub(super) enum Seat<'a> {
    /// Someone else was asking the same, and this is their answer.
    Answered(Response),
    Leader(Leader<'a>),
}

pub(super) struct Leader<'a> {
    flights: &'a Flights,
    /// While others may join.
    key: Option<Key>,
    followers: watch::Sender<Answer>,
}

impl Flights {
    pub(super) async fn board(&self, head: &Parts) -> Seat<'_> {
        let (followers, ours) = watch::channel(None);
        let mut leader = Leader { flights: self, key: None, followers };
        // Downloads heed further headers, such as Range.
        if head.method != Method::GET
            || head.headers.contains_key(header::AUTHORIZATION)
            || head.uri.path().starts_with("/downloads")
        {
            return Seat::Leader(leader);
        }
        let key = (head.uri.clone(), head.headers.get(header::HOST).cloned());
        let mut theirs = self
            .0
            .lock()
            .expect("nothing panics under this lock")
            .entry(key.clone())
            .or_insert_with(|| ours.clone())
            .clone();
        if theirs.same_channel(&ours) {
            leader.key = Some(key);
        } else if let Ok(Some(answer)) = theirs.wait_for(Option::is_some).await.as_deref() {
            return Seat::Answered(answer.clone().map(Into::into));
        }
        Seat::Leader(leader)
    }
}

impl Leader<'_> {
    /// Whoever asks from now on may have seen changes that this answer will lack.
    pub(super) fn depart(&mut self) {
        if let Some(key) = self.key.take() {
            self.flights.0.lock().expect("nothing panics under this lock").remove(&key);
        }
    }

    /// Followers who get nothing ask for themselves.
    pub(super) async fn share(self, response: Response) -> Response {
        if self.followers.is_closed()
            || response.body().size_hint().exact().is_none_or(|length| length > LARGEST_SHARED)
        {
            return response;
        }
        let (head, body) = response.into_parts();
        let answer =
            Response::from_parts(head, to_bytes(body, usize::MAX).await.expect("a body of known size is in memory"));
        self.followers.send_replace(Some(answer.clone()));
        answer.map(Into::into)
    }
}

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        self.depart();
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    fn leads<'a>(flights: &'a Flights, head: &Parts) -> Option<Leader<'a>> {
        flights
            .board(head)
            .now_or_never()
            .and_then(|seat| if let Seat::Leader(leader) = seat { Some(leader) } else { None })
    }

    #[tokio::test]
    async fn only_those_who_asked_the_same_before_it_began_share_an_answer() {
        let get = |path: &str| axum::http::Request::get(path);
        let [page, other, private] = [get("/"), get("/?page=2"), get("/").header(header::AUTHORIZATION, "Bearer x")]
            .map(|request| request.body(()).unwrap().into_parts().0);
        let flights = Flights::default();
        let mut leader = leads(&flights, &page).unwrap();
        let mut follower = pin!(flights.board(&page));
        assert!(
            follower.as_mut().now_or_never().is_none()
                && leads(&flights, &other).is_some()
                && leads(&flights, &private).is_some()
        );

        leader.depart();
        let late = leads(&flights, &page).unwrap();
        leader.share(Response::new("made".into())).await;
        let Seat::Answered(answer) = follower.await else { panic!("it was not shared") };
        assert_eq!(to_bytes(answer.into_body(), 9).await.unwrap(), "made");

        let mut orphan = pin!(flights.board(&page));
        assert!(orphan.as_mut().now_or_never().is_none());
        drop(late);
        assert!(matches!(orphan.await, Seat::Leader(_)) && flights.0.lock().unwrap().is_empty());
    }
}

//! Request coalescing: readers who wait for the same page share one making of it.
//! It begins after they all asked, so nobody's is stale.

use std::{collections::HashMap, sync::Mutex};

use axum::{
    body::{Bytes, HttpBody, to_bytes},
    http::{HeaderValue, Method, Uri, header, request::Parts},
    response::Response,
};
use tokio::sync::watch;

/// All of a request that a page depends on.
type Key = (Uri, Option<HeaderValue>);
type Answer = Option<Response<Bytes>>;

/// The requests that have not had their turn yet.
#[derive(Default)]
pub(super) struct Coalescer(Mutex<HashMap<Key, watch::Receiver<Answer>>>);

pub(super) enum Joined<'a> {
    /// Someone else was asking the same, and this is their answer.
    Answered(Response),
    Leader(Leader<'a>),
}

pub(super) struct Leader<'a> {
    coalescer: &'a Coalescer,
    /// While others may join.
    key: Option<Key>,
    followers: watch::Sender<Answer>,
}

impl Coalescer {
    pub(super) async fn join(&self, head: &Parts) -> Joined<'_> {
        let (followers, ours) = watch::channel(None);
        let mut leader = Leader { coalescer: self, key: None, followers };
        // Files heed further headers, such as Range and If-None-Match.
        if head.method != Method::GET
            || head.headers.contains_key(header::AUTHORIZATION)
            || ["/downloads", "/api/v1/table"].iter().any(|start| head.uri.path().starts_with(start))
        {
            return Joined::Leader(leader);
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
            return Joined::Answered(answer.clone().map(Into::into));
        }
        Joined::Leader(leader)
    }
}

impl Leader<'_> {
    /// Whoever asks from now on may have seen changes that this answer will lack.
    pub(super) fn begin(&mut self) {
        if let Some(key) = self.key.take() {
            self.coalescer.0.lock().expect("nothing panics under this lock").remove(&key);
        }
    }

    /// An answer above `most_bytes` is charged to each reader, so then the followers ask for themselves.
    pub(super) async fn share(self, response: Response, most_bytes: usize) -> Response {
        if self.followers.is_closed()
            || response.body().size_hint().exact().is_none_or(|length| length > most_bytes as u64)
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
        self.begin();
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    fn leads<'a>(coalescer: &'a Coalescer, head: &Parts) -> Option<Leader<'a>> {
        coalescer
            .join(head)
            .now_or_never()
            .and_then(|joined| if let Joined::Leader(leader) = joined { Some(leader) } else { None })
    }

    #[tokio::test]
    async fn only_those_who_asked_the_same_before_it_began_share_an_answer() {
        let get = |path: &str| axum::http::Request::get(path);
        let [page, other, private] = [get("/"), get("/?page=2"), get("/").header(header::AUTHORIZATION, "Bearer x")]
            .map(|request| request.body(()).unwrap().into_parts().0);
        let coalescer = Coalescer::default();
        let mut leader = leads(&coalescer, &page).unwrap();
        let mut follower = pin!(coalescer.join(&page));
        assert!(
            follower.as_mut().now_or_never().is_none()
                && leads(&coalescer, &other).is_some()
                && leads(&coalescer, &private).is_some()
        );

        leader.begin();
        let late = leads(&coalescer, &page).unwrap();
        leader.share(Response::new("made".into()), 9).await;
        let Joined::Answered(answer) = follower.await else { panic!("it was not shared") };
        assert_eq!(to_bytes(answer.into_body(), 9).await.unwrap(), "made");

        let mut orphan = pin!(coalescer.join(&page));
        assert!(orphan.as_mut().now_or_never().is_none());
        drop(late);
        assert!(matches!(orphan.await, Joined::Leader(_)) && coalescer.0.lock().unwrap().is_empty());
    }
}

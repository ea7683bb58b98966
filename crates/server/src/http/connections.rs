//! Accepting connections, dropping those that stall, and stopping in good order.

use std::{io, net::IpAddr, sync::Arc, time::Duration};

use anyhow::Result;
use axum::{Router, extract::ConnectInfo};
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
};
use tokio_io_timeout::TimeoutStream;
use tower::ServiceExt;

use super::{
    capacity::{Capacity, Reservation},
    rates::{Address, Rates},
};

/// Further ones wait in the system's backlog.
const MOST_CONNECTIONS: usize = 2_048;
/// Further ones are closed, unless they come from a proxy or from this computer.
const MOST_FROM_ONE_ADDRESS: usize = 256;
/// For a request's head, and for what is read or written at once.
const BUFFER_BYTES: usize = 32 << 10;
const LAST_ANSWERS: Duration = Duration::from_secs(20);

pub(super) async fn serve(
    listener: TcpListener,
    router: Router,
    rates: &Rates,
    client_timeout: Duration,
) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut http = http1::Builder::new();
    // The wait for a head also ends a connection that is idle.
    http.timer(TokioTimer::new()).header_read_timeout(client_timeout).max_buf_size(BUFFER_BYTES);
    let (room, open) = (Arc::new(Semaphore::new(MOST_CONNECTIONS)), GracefulShutdown::new());
    let by_address = Capacity::new(MOST_FROM_ONE_ADDRESS, MOST_CONNECTIONS);
    println!("Listening on http://{}", listener.local_addr()?);
    loop {
        let accept = async { (room.clone().acquire_owned().await, listener.accept().await) };
        let (place, accepted) = tokio::select! {
            accepted = accept => accepted,
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        };
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                pause_after(error).await;
                continue;
            }
        };
        let Ok(reservation) = reserve(peer.ip(), &by_address, rates) else { continue };
        // A socket that refuses this is closed already, which shows at its first read.
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(client_timeout));
        let router = router.clone();
        let answer = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.clone().oneshot(request)
        });
        let connection = open.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), answer));
        tokio::spawn(async move {
            if let Err(error) = connection.await {
                tracing::debug!(%error, "a connection ended badly");
            }
            drop((place, reservation));
        });
    }
    drop(listener);
    tracing::info!("stopping");
    if tokio::time::timeout(LAST_ANSWERS, open.shutdown()).await.is_err() {
        tracing::warn!("stopped with requests unanswered");
    }
    Ok(())
}

struct TooMany;

/// A proxy, or this computer, speaks for many and so needs none.
fn reserve(peer: IpAddr, by_address: &Arc<Capacity>, rates: &Rates) -> Result<Option<Reservation>, TooMany> {
    if rates.is_proxy(peer) || peer.to_canonical().is_loopback() {
        return Ok(None);
    }
    by_address.take(Address::of(peer), 1).map(Some).ok_or(TooMany)
}

/// Without a file descriptor to spare, asking again at once would only spin.
async fn pause_after(error: io::Error) {
    if !matches!(error.kind(), io::ErrorKind::ConnectionAborted | io::ErrorKind::ConnectionReset) {
        tracing::error!(%error, "cannot accept a connection; raise the limit on open files");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;

    #[test]
    fn one_address_holds_few_connections_unless_it_speaks_for_many() {
        let rates = Rates::new(NonZeroU32::MIN, NonZeroU32::MIN, vec!["192.0.2.9/32".parse().unwrap()]);
        let by_address = Capacity::new(2, 100);
        let held_at_once = |peer: &str| {
            let reservations = (0..5).filter_map(|_| reserve(peer.parse().unwrap(), &by_address, &rates).ok());
            reservations.collect::<Vec<_>>().len()
        };
        assert_eq!(["192.0.2.1", "192.0.2.1", "192.0.2.9", "::ffff:127.0.0.1"].map(held_at_once), [2, 2, 5, 5]);
    }
}

//! How often one volunteer, or one address, may ask. Addresses stay in this memory and go nowhere else.

use std::{
    hash::Hash,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use axum::http::{HeaderMap, StatusCode};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use ipnet::IpNet;
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::error::{Error, Result};

/// Where a request comes from. One household has a whole IPv6 /64, so that counts as one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Address(IpAddr);

impl Address {
    pub(super) fn of(sender: IpAddr) -> Self {
        Self(match sender.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            whole => whole,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sender {
    Volunteer(Uuid),
    Stranger(Address),
}

pub(crate) struct Rates {
    requests: DefaultKeyedRateLimiter<Sender>,
    registrations: DefaultKeyedRateLimiter<Address>,
    proxies: Vec<IpNet>,
    /// For queries that come before any limit, so that a flood of them takes few connections.
    pub unlimited_queries: Semaphore,
}

fn spend<K: Hash + Eq + Clone>(limiter: &DefaultKeyedRateLimiter<K>, key: &K, what: &str) -> Result<()> {
    limiter.check_key(key).map_err(|refusal| {
        let seconds = refusal.wait_time_from(limiter.clock().now()).as_secs() + 1;
        Error::new(StatusCode::TOO_MANY_REQUESTS, format!("too many {what}: try again in {seconds} s"))
            .retry_after(seconds)
    })
}

impl Rates {
    pub(crate) fn new(
        requests_per_minute: NonZeroU32,
        registrations_per_hour: NonZeroU32,
        proxies: Vec<IpNet>,
    ) -> Self {
        Self {
            requests: RateLimiter::keyed(Quota::per_minute(requests_per_minute)),
            registrations: RateLimiter::keyed(Quota::per_hour(registrations_per_hour)),
            proxies,
            unlimited_queries: Semaphore::new(2),
        }
    }

    pub(crate) fn spend_registration(&self, address: Address) -> Result<()> {
        spend(&self.registrations, &address, "registrations from this address")
    }

    /// An invented token counts against its address, or each would bring a fresh allowance.
    pub(super) fn spend_request(&self, volunteer: Option<Uuid>, address: Address) -> Result<()> {
        spend(&self.requests, &volunteer.map_or(Sender::Stranger(address), Sender::Volunteer), "requests")
    }

    pub(super) fn is_proxy(&self, peer: IpAddr) -> bool {
        self.proxies.iter().any(|proxy| proxy.contains(&peer.to_canonical()))
    }

    /// Each proxy appends whom it heard, so the list is believed from its end for as long as it names our own.
    pub(super) fn address(&self, peer: IpAddr, headers: &HeaderMap) -> Address {
        let lists = headers.get_all("x-forwarded-for").iter().rev().map(|list| list.to_str().unwrap_or_default());
        let parse = |hop: &str| hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok();
        let mut hops = lists.flat_map(|list| list.rsplit(',')).map_while(|hop| parse(hop.trim()));
        let mut sender = peer;
        while self.is_proxy(sender)
            && let Some(earlier) = hops.next()
        {
            sender = earlier;
        }
        Address::of(sender)
    }
}

pub(super) async fn forget_idle(rates: Arc<Rates>) {
    loop {
        tokio::time::sleep(Duration::from_secs(60)).await;
        rates.requests.retain_recent();
        rates.registrations.retain_recent();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forwarded_address_is_believed_only_as_far_as_our_proxies_vouch_for_it() {
        let rates = Rates::new(NonZeroU32::MIN, NonZeroU32::MIN, vec!["192.0.2.0/28".parse().unwrap()]);
        for (peer, forwarded, sender) in [
            ("198.51.100.1", &["203.0.113.9"][..], "198.51.100.1"),
            ("192.0.2.1", &[], "192.0.2.1"),
            ("192.0.2.1", &["203.0.113.9, 198.51.100.1"], "198.51.100.1"),
            ("::ffff:192.0.2.1", &["203.0.113.9", "198.51.100.1:5000, 192.0.2.2"], "198.51.100.1"),
            ("192.0.2.1", &["203.0.113.9, unknown"], "192.0.2.1"),
            ("192.0.2.1", &["2001:db8:1:2:3:4:5:6"], "2001:db8:1:2::"),
        ] {
            let header = |list: &&str| ("x-forwarded-for".parse().unwrap(), list.parse().unwrap());
            let address = rates.address(peer.parse().unwrap(), &forwarded.iter().map(header).collect());
            assert_eq!(address, Address(sender.parse().unwrap()), "{peer} {forwarded:?}");
        }
    }
}

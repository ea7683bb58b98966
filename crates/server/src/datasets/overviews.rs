//! Devices, contributors, campaigns and failures.

use std::{fmt, str::FromStr};

use uuid::Uuid;

use super::{
    columns::{Column, DEVICE_FILTERS, PROBLEM},
    dataset::{Dataset, numbered, slice},
    error::{Error, Result},
    query::Query,
};
use crate::store::{Contributor, Covered, DeviceSummary, EntryFilter, FailureCount, ListedCampaign, Store};

pub(crate) struct Devices(EntryFilter);

impl Dataset for Devices {
    const NAME: &str = "devices";
    const ABOUT: &str = "The models that have held a final";
    const FILTERS: &[&[&str]] = &[DEVICE_FILTERS];
    const COLUMNS: &[&[Column]] = &[&[
        ("slug", "/slug", "The model's part of its page's address"),
        ("name", "/name", "Its name"),
        ("vendor", "/vendor", "Its maker"),
        ("type", "/type", "gpu, cpu or accelerator"),
        ("architecture", "/architecture", "The chip, where a driver tells"),
        ("compute_units", "/compute_units", "As OpenCL counts them"),
        ("problems", "/problems", "Problems with a final"),
        ("machines", "/machines", "Machines that held one"),
        ("drivers", "/drivers", "Their drivers, as a JSON array"),
    ]];

    type Row = DeviceSummary;
    type Cursor = String;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        query.entry_filter(store).await.map(Self)
    }

    async fn rows(&self, store: &Store, after: Option<String>, limit: u32) -> Result<Vec<(DeviceSummary, String)>> {
        let devices = store.devices(&self.0, after.as_deref(), limit).await?;
        let slugs: Vec<_> = devices.iter().map(|device| device.model.slug.clone()).collect();
        Ok(devices.into_iter().zip(slugs).collect())
    }
}

pub(crate) struct Contributors;

/// A number of finals, and an id among those who have as many.
pub(crate) struct Rank(i64, Uuid);

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1.simple())
    }
}

impl FromStr for Rank {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.split_once('.')
            .and_then(|(finals, id)| Some(Self(finals.parse().ok()?, id.parse().ok()?)))
            .ok_or("pass the next_cursor of an earlier answer, unchanged")
    }
}

impl Dataset for Contributors {
    const NAME: &str = "contributors";
    const ABOUT: &str = "The volunteers who have held a final, those with the most first";
    const FILTERS: &[&[&str]] = &[];
    const COLUMNS: &[&[Column]] = &[&[
        ("id", "/id", "The volunteer's id"),
        ("name", "/name", "The name that they chose, if any"),
        ("trusted", "/trusted", "Whether the operator vouches for them"),
        ("registered_at", "/registered_at", "When they joined"),
        ("models", "/models", "Models that they measured"),
        ("machines", "/machines", "Their machines"),
        ("finals", "/finals", "Finals that they held"),
    ]];

    type Row = Contributor;
    type Cursor = Rank;

    async fn new(_: &Query, _: &Store) -> Result<Self> {
        Ok(Self)
    }

    async fn rows(&self, store: &Store, after: Option<Rank>, limit: u32) -> Result<Vec<(Contributor, Rank)>> {
        let contributors = store.contributors(after.map(|Rank(finals, id)| (finals, id)), limit).await?;
        let ranks: Vec<_> = contributors.iter().map(|contributor| Rank(contributor.finals, contributor.id)).collect();
        Ok(contributors.into_iter().zip(ranks).collect())
    }
}

pub(crate) struct Campaigns;

impl Dataset for Campaigns {
    const NAME: &str = "campaigns";
    const ABOUT: &str = "What the crowd is asked to tune";
    const FILTERS: &[&[&str]] = &[];
    const COLUMNS: &[&[Column]] = &[&[
        ("name", "/name", "The campaign's name"),
        ("description", "/description", "What it is for"),
        ("priority", "/priority", "Higher goes first"),
        ("paused", "/paused", "Whether it is handed out no more"),
        ("problems", "/problems", "Its problems"),
        ("covered", "/covered", "Those with a final"),
        ("finals", "/finals", "Finals held for it"),
        ("method", "/method", "Families, parameters and strategy, as a JSON object"),
    ]];

    type Row = ListedCampaign;
    type Cursor = u32;

    async fn new(_: &Query, _: &Store) -> Result<Self> {
        Ok(Self)
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(ListedCampaign, u32)>> {
        Ok(slice(store.campaigns().await?, after, limit))
    }
}

pub(crate) struct Coverage(pub String);

impl Dataset for Coverage {
    const NAME: &str = "coverage";
    const KEY: &str = "problems";
    const ABOUT: &str = "How well each problem of a campaign is known; without a name, the default campaign";
    const FILTERS: &[&[&str]] = &[&["campaign"]];
    const COLUMNS: &[&[Column]] = &[
        PROBLEM,
        &[
            ("models", "/models", "Models with a final"),
            ("volunteers", "/volunteers", "Volunteers who held one"),
            ("finals", "/finals", "Finals"),
        ],
    ];

    type Row = Covered;
    type Cursor = u32;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        let name = query.get("campaign")?.unwrap_or_else(|| "default".to_owned());
        store
            .is_paused(&name)
            .await?
            .ok_or_else(|| Error::not_found(format!("campaign={name}: there is no such campaign")))?;
        Ok(Self(name))
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(Covered, u32)>> {
        let offset = after.unwrap_or(0);
        Ok(numbered(store.coverage(&self.0, offset, limit).await?, offset).collect())
    }
}

pub(crate) struct Failures(i64);

impl Dataset for Failures {
    const NAME: &str = "failures";
    const ABOUT: &str = "One model's latest failures, by driver and kind";
    const FILTERS: &[&[&str]] = &[&["device"]];
    const COLUMNS: &[&[Column]] = &[&[
        ("driver", "/driver", "The driver's version"),
        ("failure", "/failure", "The kind of failure"),
        ("count", "/count", "How many"),
        ("example_id", "/example_id", "The latest of them"),
    ]];

    type Row = FailureCount;
    type Cursor = u32;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        query
            .model("device", store)
            .await?
            .map(|model| Self(model.id))
            .ok_or_else(|| Error::bad_parameter("device: give a device's slug"))
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(FailureCount, u32)>> {
        Ok(slice(store.failures(self.0).await?, after, limit))
    }
}

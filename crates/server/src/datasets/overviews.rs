//! Devices, problems, contributors, campaigns and failures.

use std::{fmt, str::FromStr};

use uuid::Uuid;

use super::{
    columns::{Column, DEVICE_FILTERS, PROBLEM, STACK},
    dataset::{Dataset, numbered, span, with_cursors},
    error::{Error, Result},
    query::Query,
};
use crate::store::{
    Contributor, Covered, DEFAULT_CAMPAIGN, DeviceFilter, DeviceSummary, FailureCount, ListedCampaign, RankedProblem,
    Span, Store,
};

pub(crate) struct Devices {
    filter: DeviceFilter,
    wants_all: bool,
}

impl Dataset for Devices {
    const NAME: &str = "devices";
    const ABOUT: &str = "Every model, or with all=false those that have held a final";
    const FILTERS: &[&[&str]] = &[DEVICE_FILTERS, &["all"]];
    const COLUMNS: &[&[Column]] = &[&[
        ("slug", "/slug", "The model's part of its page's address"),
        ("name", "/name", "Its name"),
        ("vendor", "/vendor", "Its maker"),
        ("type", "/type", "gpu, cpu, accelerator, or unknown if only imports name it"),
        ("architecture", "/architecture", "The chip, where a driver tells"),
        ("compute_units", "/compute_units", "As the maker counts them"),
        ("problems", "/problems", "Problems with a final"),
        ("machines", "/machines", "Machines that held one"),
        ("drivers", "/drivers", "Their drivers, as a JSON array"),
        ("stacks", "/stacks", "The software that those are versions of, likewise"),
        ("imports", "/imports", "Files of other tools' results"),
    ]];

    type Row = DeviceSummary;
    type Cursor = String;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        Ok(Self { filter: query.device_filter(store).await?, wants_all: query.get("all")?.unwrap_or(true) })
    }

    async fn rows(&self, store: &Store, after: Option<String>, limit: u32) -> Result<Vec<(DeviceSummary, String)>> {
        let devices = store.devices(&self.filter, self.wants_all, after.as_deref(), Span::first(limit)).await?;
        Ok(with_cursors(devices.rows, |device| device.model.slug.clone()))
    }
}

pub(crate) struct Problems;

impl Dataset for Problems {
    const NAME: &str = "problems";
    const ABOUT: &str = "The problems that have entries, those with the most models first";
    const FILTERS: &[&[&str]] = &[];
    const COLUMNS: &[&[Column]] = &[PROBLEM, &[("models", "/models", "Models with an entry for it")]];

    type Row = RankedProblem;
    type Cursor = u32;

    async fn new(_: &Query, _: &Store) -> Result<Self> {
        Ok(Self)
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(RankedProblem, u32)>> {
        let span = span(after, limit);
        Ok(numbered(store.ranked_problems(span).await?.rows, span))
    }
}

pub(crate) struct Contributors {
    words: Vec<String>,
}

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
    const ABOUT: &str = "The volunteers who have held a final or imported a file, those with the most finals first";
    const FILTERS: &[&[&str]] = &[&["q"]];
    const COLUMNS: &[&[Column]] = &[&[
        ("id", "/id", "The volunteer's id"),
        ("name", "/name", "The name that they chose, if any"),
        ("trusted", "/trusted", "Whether the admin vouches for them"),
        ("registered_at", "/registered_at", "When they joined"),
        ("models", "/models", "Models that they measured"),
        ("machines", "/machines", "Their machines"),
        ("finals", "/finals", "Finals that they held"),
        ("imports", "/imports", "Files of other tools' results that they sent"),
    ]];

    type Row = Contributor;
    type Cursor = Rank;

    async fn new(query: &Query, _: &Store) -> Result<Self> {
        Ok(Self { words: query.words()? })
    }

    async fn rows(&self, store: &Store, after: Option<Rank>, limit: u32) -> Result<Vec<(Contributor, Rank)>> {
        let contributors =
            store.contributors(&self.words, after.map(|Rank(finals, id)| (finals, id)), Span::first(limit)).await?;
        Ok(with_cursors(contributors.rows, |contributor| Rank(contributor.finals, contributor.id)))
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
        ("covered", "/covered", "Those with a final that is what it asks for"),
        ("finals", "/finals", "Finals held for it"),
        ("method", "/method", "Families, parameters and strategy, as a JSON object"),
    ]];

    type Row = ListedCampaign;
    type Cursor = u32;

    async fn new(_: &Query, _: &Store) -> Result<Self> {
        Ok(Self)
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(ListedCampaign, u32)>> {
        let span = span(after, limit);
        Ok(numbered(span.of(store.campaigns().await?).rows, span))
    }
}

pub(crate) struct Coverage(String);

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
            ("answers", "/answers", "Those that are what the campaign asks for"),
        ],
    ];

    type Row = Covered;
    type Cursor = u32;

    async fn new(query: &Query, store: &Store) -> Result<Self> {
        let name = query.get("campaign")?.unwrap_or_else(|| DEFAULT_CAMPAIGN.to_owned());
        let found = store.campaign(&name).await?.map(|campaign| Self(campaign.name));
        found.ok_or_else(|| Error::not_found(format!("campaign={name}: there is no such campaign")))
    }

    async fn rows(&self, store: &Store, after: Option<u32>, limit: u32) -> Result<Vec<(Covered, u32)>> {
        let span = span(after, limit);
        Ok(numbered(store.coverage(&self.0, span).await?.rows, span))
    }
}

pub(crate) struct Failures(i64);

impl Dataset for Failures {
    const NAME: &str = "failures";
    const ABOUT: &str = "One model's latest failures, by stack, driver and kind";
    const FILTERS: &[&[&str]] = &[&["device"]];
    const COLUMNS: &[&[Column]] = &[
        &[
            ("driver", "/driver", "The driver's version"),
            ("failure", "/failure", "The kind of failure"),
            ("count", "/count", "Failed measurements"),
            ("example_id", "/example_id", "The latest of them"),
        ],
        STACK,
    ];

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
        let span = span(after, limit);
        Ok(numbered(span.of(store.failures(self.0).await?).rows, span))
    }
}

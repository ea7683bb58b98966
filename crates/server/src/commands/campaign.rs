//! `campaign`: what the crowd tunes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use gemmcrowd_core::{Campaign, limits, protocol::AssignmentRequest};
use gemmcrowd_formats::import::decode;
use gemmcrowd_kernels::parse_campaign;
use uuid::Uuid;

use super::terminal::table;
use crate::{
    scheduling::assignment::suits_any,
    store::{Added, DEFAULT_CAMPAIGN, Span, Store, UsedRecord},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start a campaign from a TOML or JSON file
    Add {
        file: PathBuf,
        /// Change a campaign of that name; its results stay
        #[arg(long)]
        replace: bool,
    },
    /// Show every campaign
    List,
    /// Stop handing out its problems; uploads are still taken
    Pause { name: String },
    /// Hand them out again
    Resume { name: String },
    /// Take it off the site; its results stay, unless you clean it first
    Remove { name: String },
    /// Set aside all that it has received so far
    Clean {
        name: String,
        /// Bring it all back
        #[arg(long)]
        undo: bool,
    },
}

impl Command {
    pub(super) async fn run(&self, store: &Store) -> Result<String> {
        let name = match self {
            Self::Add { file, replace } => return add(store, file, *replace).await,
            Self::List => return list(store).await,
            Self::Pause { name } | Self::Resume { name } | Self::Remove { name } | Self::Clean { name, .. } => name,
        };
        let found = store.campaign(name).await?;
        let name = found.with_context(|| format!("there is no campaign {name:?}: `campaign list` shows them"))?.name;
        let outcome = match self {
            Self::Remove { .. } => {
                ensure!(name != DEFAULT_CAMPAIGN, "every site has the default campaign: pause or replace it instead");
                store.remove_campaign(&name).await.map(|()| "is removed, and its results stay")
            }
            Self::Clean { undo: false, .. } => {
                store.set_cleaned(&name, true).await.map(|()| "starts afresh; --undo brings its results back")
            }
            Self::Clean { .. } => store.set_cleaned(&name, false).await.map(|()| "has all of its results again"),
            Self::Pause { .. } => store.set_paused(&name, true).await.map(|()| "is paused"),
            _ => store.set_paused(&name, false).await.map(|()| "is running"),
        };
        Ok(format!("{name} {}.", outcome?))
    }
}

async fn add(store: &Store, file: &Path, replace: bool) -> Result<String> {
    let read = || anyhow::Ok(parse_campaign(&decode(&fs::read(file)?))?);
    let campaign = read().with_context(|| format!("cannot use the campaign {}", file.display()))?;
    let Campaign { name, problems, priority, .. } = &campaign;
    ensure!(
        !name.starts_with('-'),
        "a name that begins with - reads like a flag in `--campaign {name}`: choose another"
    );
    match store.add_campaign(&campaign, replace).await? {
        Added::NameTaken(taken) if taken == *name => {
            bail!("there is a campaign {name} already: rename this one, or pass --replace")
        }
        Added::NameTaken(taken) => {
            bail!("there is a campaign {taken} already: choose a name that differs in more than letter case")
        }
        Added::Yes => {}
    }
    let warning = warning(store, &campaign).await?.map_or(String::new(), |warning| format!("\nWarning: {warning}."));
    Ok(format!("{name}: {} problems at priority {priority}.{warning}", problems.len()))
}

async fn warning(store: &Store, Campaign { problems, method, .. }: &Campaign) -> Result<Option<String>> {
    let too_large: Vec<_> = problems.iter().filter(|problem| problem.bytes() > limits::ASSIGNED_BYTES).collect();
    if let Some(first) = too_large.first() {
        let (count, most) = (too_large.len(), limits::ASSIGNED_BYTES >> 30);
        return Ok(Some(format!(
            "no machine is given over {most} GiB of matrices, which rules out {count} of them, such as {first}"
        )));
    }
    // Any volunteer may come to have CLBlast, or a researcher's kernel.
    let records = store.records_of(None, Span::ALL).await?.rows;
    let would_be_given = |UsedRecord { record, .. }: &UsedRecord| {
        let request = AssignmentRequest {
            extra_families: method.families.iter().cloned().collect(),
            ..AssignmentRequest::new(Uuid::nil(), record.clone())
        };
        suits_any(&request, problems, method)
    };
    let suits_none = !records.is_empty() && !records.iter().any(would_be_given);
    Ok(suits_none
        .then(|| "no device that this site has seen has kernels that run any of them in short launches".to_owned()))
}

async fn list(store: &Store) -> Result<String> {
    let rows = store.campaigns().await?.into_iter().map(|campaign| {
        let cleaned = campaign.cleaned_at.map_or(String::new(), |time| format!(", cleaned {}", time.date_naive()));
        vec![
            campaign.name.clone(),
            format!("{}{cleaned}", campaign.state()),
            campaign.priority.to_string(),
            campaign.problems.to_string(),
            campaign.finals.to_string(),
            campaign.description,
        ]
    });
    Ok(table(&["Name", "State", "Priority", "Problems", "Finals", "Description"], rows))
}

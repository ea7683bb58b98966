use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use gemmcrowd_formats::import::decode;
use gemmcrowd_kernels::parse_campaign;

use super::terminal::table;
use crate::store::Store;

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
        let (name, exists, outcome) = match self {
            Self::Add { file, replace } => {
                let read = || anyhow::Ok(parse_campaign(&decode(&fs::read(file)?))?);
                let campaign = read().with_context(|| format!("cannot use the campaign {}", file.display()))?;
                ensure!(
                    store.add_campaign(&campaign, *replace).await?,
                    "there is a campaign {} already: rename this one, or pass --replace",
                    campaign.name
                );
                return Ok(format!(
                    "{}: {} problems at priority {}.",
                    campaign.name,
                    campaign.problems.len(),
                    campaign.priority
                ));
            }
            Self::List => {
                let rows = store.campaigns().await?.into_iter().map(|campaign| {
                    let cleaned =
                        campaign.cleaned_at.map_or(String::new(), |time| format!(", cleaned {}", time.date_naive()));
                    let state = format!("{}{cleaned}", if campaign.paused { "paused" } else { "running" });
                    vec![
                        campaign.name,
                        state,
                        campaign.priority.to_string(),
                        campaign.problems.to_string(),
                        campaign.finals.to_string(),
                        campaign.description,
                    ]
                });
                return Ok(table(&["Name", "State", "Priority", "Problems", "Finals", "Description"], rows));
            }
            Self::Pause { name } => (name, store.set_paused(name, true).await?, "is paused"),
            Self::Resume { name } => (name, store.set_paused(name, false).await?, "is running"),
            Self::Clean { name, undo: false } => {
                (name, store.set_cleaned(name, true).await?, "starts afresh; --undo brings its results back")
            }
            Self::Clean { name, undo: true } => {
                (name, store.set_cleaned(name, false).await?, "has all of its results again")
            }
        };
        ensure!(exists, "there is no campaign {name:?}: `campaign list` shows them");
        Ok(format!("{name} {outcome}."))
    }
}

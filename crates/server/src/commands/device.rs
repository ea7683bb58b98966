use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use gemmcrowd_core::{ModelKey, Reported};

use super::terminal::{last_segment, table};
use crate::store::{Model, Store};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show every model, with the names that drivers gave it
    List,
    /// Count devices of this name as that model, unless their chips differ; this also undoes a merge
    Alias {
        /// As a driver reports it
        name: String,
        /// The model's slug
        model: String,
    },
    /// Move all results of one model to another; the old address redirects
    Merge {
        /// The slug that goes
        from: String,
        /// The slug that stays
        into: String,
    },
}

async fn model(store: &Store, slug: &str) -> Result<Model> {
    store
        .model_at(last_segment(slug))
        .await?
        .with_context(|| format!("there is no model {slug:?}: `device list` shows their slugs"))
}

impl Command {
    pub(super) async fn run(&self, store: &Store) -> Result<String> {
        match self {
            Self::List => {
                let models = store.all_models().await?;
                let slugs: std::collections::HashMap<_, _> =
                    models.iter().map(|listed| (listed.model.id, &listed.model.slug)).collect();
                let rows = models.iter().map(|listed| {
                    let model = &listed.model;
                    let names = model.merged_into.map_or_else(
                        || listed.reported_names.join("; "),
                        |into| format!("(merged into {})", slugs[&into]),
                    );
                    vec![model.slug.clone(), model.title.clone(), model.detail(), listed.problems.to_string(), names]
                });
                Ok(table(&["Slug", "Name", "Chip", "Entries", "Reported as"], rows))
            }
            Self::Alias { name, model: slug } => {
                let model = model(store, slug).await?;
                let moved = store
                    .alias(&ModelKey::new(Reported { vendor: &model.vendor, name, ..Reported::default() }), &model)
                    .await?;
                Ok(format!("{name} now means {} ({}). Device records moved: {moved}.", model.title, model.detail()))
            }
            Self::Merge { from, into } => {
                let (from, into) = (model(store, from).await?, model(store, into).await?);
                ensure!(from.id != into.id, "a model cannot be merged into itself");
                ensure!(
                    from.merged_into.or(into.merged_into).is_none(),
                    "one of the two was merged already: `device list` shows into what"
                );
                store.merge(&from, &into).await?;
                Ok(format!("{} is now part of {}.", from.slug, into.slug))
            }
        }
    }
}

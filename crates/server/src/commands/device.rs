//! `device`: which devices count as one model, and what it is called.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use gemmcrowd_core::{ModelKey, Reported, text::visible};

use super::terminal::{last_segment, table};
use crate::store::{Model, Store};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show every model, with the names that drivers gave it
    List,
    /// Count devices of this name as that model, unless their chips differ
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
    /// Undo a merge or an alias: the model takes back exactly what it had
    Unmerge {
        /// The slug that went
        slug: String,
    },
    /// Give a model another title, or without one that of its drivers again
    Rename { slug: String, title: Option<String> },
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
            Self::List => list(store).await,
            Self::Alias { name, model: slug } => alias(store, name, &model(store, slug).await?).await,
            Self::Merge { from, into } => {
                let (from, into) = (model(store, from).await?, model(store, into).await?);
                ensure!(from.id != into.id, "a model cannot be merged into itself");
                ensure!(
                    store.merge(&from, &into).await?,
                    "one of the two was merged already: `device list` shows into what"
                );
                Ok(format!("{0} is now part of {1}. `device unmerge {0}` undoes that.", from.slug, into.slug))
            }
            Self::Unmerge { slug } => unmerge(store, &model(store, slug).await?).await,
            Self::Rename { slug, title } => {
                const LONGEST_TITLE: usize = 100;
                let (model, title) = (model(store, slug).await?, title.as_deref().map(visible));
                let is_fit = |title: &String| (1..=LONGEST_TITLE).contains(&title.chars().count());
                ensure!(
                    title.as_ref().is_none_or(is_fit),
                    "a title has 1 to {LONGEST_TITLE} characters that can be seen"
                );
                Ok(format!("{} is now called {}.", model.slug, store.rename_model(model.id, title.as_deref()).await?))
            }
        }
    }
}

async fn list(store: &Store) -> Result<String> {
    let models = store.all_models().await?;
    let slugs: HashMap<_, _> = models.iter().map(|listed| (listed.model.id, &listed.model.slug)).collect();
    let rows = models.iter().map(|listed| {
        let model = &listed.model;
        let names = match model.merged_with {
            Some(other) => format!("(merged into {})", slugs[&other]),
            None => listed.reported_names.join("; "),
        };
        vec![model.slug.clone(), model.title.clone(), model.detail(), listed.problems.to_string(), names]
    });
    Ok(table(&["Slug", "Name", "Chip", "Entries", "Reported as"], rows))
}

async fn alias(store: &Store, name: &str, model: &Model) -> Result<String> {
    let key = ModelKey::new(Reported { vendor: &model.vendor, name, ..Reported::default() });
    // To give a merged model its own name back is to undo the merge.
    if model.merged_with.is_some() && key.shares_a_name_with(&model.key()) {
        return unmerge(store, model).await;
    }
    let merged = store.alias(&key, model).await?;
    let merged = if merged.is_empty() { "none".to_owned() } else { merged.join(", ") };
    Ok(format!("{name} now means {} ({}). Models merged into it: {merged}.", model.title, model.detail()))
}

async fn unmerge(store: &Store, model: &Model) -> Result<String> {
    ensure!(model.merged_with.is_some(), "{} was not merged into another: `device list` shows which were", model.slug);
    store.unmerge(model).await?;
    Ok(format!("{} stands on its own again.", model.slug))
}

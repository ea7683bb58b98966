//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use sqlx::postgres::PgConnectOptions;

use crate::{admin, app, cluster::Cluster, store::Store};

/// Serves the gemmcrowd leaderboard. Every other command works while it runs.
#[derive(Parser)]
#[command(name = "gemmcrowd-server", version)]
pub(crate) struct Cli {
    /// A Postgres to use [default: a private one in the data folder]
    #[arg(long, global = true, env = "DATABASE_URL", hide_env_values = true, value_name = "URL", display_order = 100)]
    database_url: Option<String>,
    /// The private Postgres's folder; this wins over DATABASE_URL [default: your data folder, or /var/lib/gemmcrowd for root]
    #[arg(long, global = true, value_name = "DIR", display_order = 100)]
    data_dir: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the site and its API until Ctrl-C
    Serve(app::Options),
    #[command(flatten)]
    Admin(admin::Command),
}

impl Cli {
    pub(crate) async fn run(self) -> Result<()> {
        match &self.command {
            Command::Serve(options) => {
                // A busy port should not cost the start of a database.
                let listener = options.bind().await?;
                let (store, _cluster) = self.open().await?;
                app::serve(listener, store.clone(), options).await?;
                store.close().await;
            }
            Command::Admin(command) => {
                let (store, _cluster) = self.open().await?;
                command.run(&store).await?;
                store.close().await;
            }
        }
        Ok(())
    }

    async fn open(&self) -> Result<(Store, Option<Cluster>)> {
        let url = self.database_url.as_deref().filter(|url| self.data_dir.is_none() && !url.is_empty());
        let (options, cluster) = match url {
            Some(url) => {
                let options: PgConnectOptions =
                    url.parse().context("DATABASE_URL should look like postgres://user:password@host/database")?;
                (options, None)
            }
            None => {
                let cluster = Cluster::join(self.data_dir.as_deref())?;
                (cluster.connect_options(), Some(cluster))
            }
        };
        Ok((Store::open(options).await?, cluster))
    }
}

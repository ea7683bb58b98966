//! The command line: `serve`, and the admin's commands. There are no admin routes.

mod admin;
mod campaign;
mod device;
mod draw;
mod postgres;
mod serve;
mod snapshot;
mod terminal;
mod volunteer;

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::{
    postgres::{Database, IfMissing},
    store::Store,
};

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
    Serve(serve::Options),
    #[command(flatten)]
    Admin(admin::Command),
    #[command(flatten)]
    Postgres(postgres::Command),
}

impl Command {
    fn if_missing(&self) -> IfMissing {
        use admin::Command::{Draw, Result, Snapshot};
        match self {
            Self::Admin(Draw(_) | Result(_) | Snapshot(_)) | Self::Postgres(postgres::Command::Backup(_)) => {
                IfMissing::Refuse
            }
            Self::Serve(_) => IfMissing::Create,
            _ => IfMissing::CreateAloud,
        }
    }
}

impl Cli {
    pub(crate) async fn run(mut self) -> Result<()> {
        if let Command::Postgres(postgres::Command::Sql(sql)) = &mut self.command {
            // All after a statement or a flag of psql's is handed over unread, so ours are looked for there too.
            self.data_dir = sql.take_value("--data-dir")?.map(PathBuf::from).or(self.data_dir);
            self.database_url =
                sql.take_value("--database-url")?.map(|url| url.to_string_lossy().into()).or(self.database_url);
        }
        let if_missing = self.command.if_missing();
        let reach = || Database::reach(self.database_url.as_deref(), self.data_dir.as_deref(), if_missing);
        match &self.command {
            Command::Serve(options) => {
                // A busy port should not cost the start of a database.
                let (listeners, database) = (options.bind().await?, Arc::new(reach()?));
                let opened = Store::open(database.connect_options()?).await?;
                let store = opened.with_timeouts();
                opened.close().await;
                options.serve(listeners, store.clone(), database.clone()).await?;
                store.close().await;
            }
            Command::Admin(command) => {
                let database = reach()?;
                let store = Store::open(database.connect_options()?).await?;
                command.run(&store).await?;
                store.close().await;
            }
            Command::Postgres(command) => command.run(&reach()?).await?,
        }
        Ok(())
    }
}

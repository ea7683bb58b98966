//! The Postgres that a command works on, and Postgres's own programs pointed at it.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};
use sqlx::postgres::PgConnectOptions;
use url::Url;

use super::cluster::{Cluster, IfMissing, find_binaries};
use crate::store::major_version;

pub(crate) enum Database {
    Given(Url),
    Private(Box<Cluster>),
}

const URL_FORM: &str = "DATABASE_URL should look like postgres://user:password@host/database";

impl Database {
    pub(crate) fn reach(url: Option<&str>, data_dir: Option<&Path>, if_missing: IfMissing) -> Result<Self> {
        Ok(match url.filter(|url| data_dir.is_none() && !url.is_empty()) {
            Some(url) => Self::Given(url.parse().context(URL_FORM)?),
            None => Self::Private(Box::new(Cluster::join(data_dir, if_missing)?)),
        })
    }

    pub(crate) fn connect_options(&self) -> Result<PgConnectOptions> {
        let options = match self {
            Self::Given(url) => url.as_str().parse().context(URL_FORM)?,
            Self::Private(cluster) => cluster.connect_options(),
        };
        // PgBouncer refuses this start-up option, and Postgres is exact without it.
        Ok(options.extra_float_digits(None))
    }

    /// Starts a private Postgres again if it has died. Any other is its admin's to look after.
    pub(crate) fn revive(&self) -> Result<()> {
        match self {
            Self::Given(_) => Ok(()),
            Self::Private(cluster) => cluster.revive(),
        }
    }

    /// `psql`, `pg_dump` or `pg_restore`, of the server's own version where that is installed.
    pub(crate) async fn program(&self, name: &str) -> Result<Command> {
        let version = major_version(&self.connect_options()?).await?.to_string();
        let folder = find_binaries(name, Some(&version)).or_else(|| find_binaries(name, None));
        Ok(Command::new(
            folder.with_context(|| format!("{name} is not installed: install postgresql-client-{version}"))?.join(name),
        ))
    }

    /// The same, pointed at this database.
    pub(crate) async fn connected(&self, name: &str) -> Result<Command> {
        let mut command = self.program(name).await?;
        match self {
            Self::Given(url) => {
                let mut url = url.clone();
                // Every user of this computer can read a command line.
                if let Some(password) = url.password() {
                    command.env("PGPASSWORD", &*percent_encoding::percent_decode_str(password).decode_utf8_lossy());
                    url.set_password(None).expect("a URL that has a password can lose it");
                }
                command.arg("--dbname").arg(url.as_str());
            }
            Self::Private(cluster) => cluster.aim(&mut command),
        }
        Ok(command)
    }
}

//! The Postgres that a command works on, and Postgres's own programs pointed at it.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};
use sqlx::postgres::PgConnectOptions;
use url::Url;

use crate::cluster::{Cluster, find_binaries};

pub(crate) enum Database {
    Given(Url),
    Private(Box<Cluster>),
}

const URL_FORM: &str = "DATABASE_URL should look like postgres://user:password@host/database";

impl Database {
    pub(crate) fn reach(url: Option<&str>, data_dir: Option<&Path>) -> Result<Self> {
        Ok(match url.filter(|url| data_dir.is_none() && !url.is_empty()) {
            Some(url) => Self::Given(url.parse().context(URL_FORM)?),
            None => Self::Private(Box::new(Cluster::join(data_dir)?)),
        })
    }

    pub(crate) fn connect_options(&self) -> Result<PgConnectOptions> {
        match self {
            Self::Given(url) => url.as_str().parse().context(URL_FORM),
            Self::Private(cluster) => Ok(cluster.connect_options()),
        }
    }

    /// `psql`, `pg_dump` or `pg_restore`.
    pub(crate) fn program(&self, name: &str) -> Result<Command> {
        // The newest can read any server, which an older one cannot.
        let folder =
            find_binaries(name, None).with_context(|| format!("{name} is not installed: install postgresql-client"))?;
        let mut command = Command::new(folder.join(name));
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

//! `sql`: psql on the site's database.

use std::{ffi::OsString, io::Write};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use crate::postgres::Database;
use crate::store::{READER_ROLE, Store, is_set_up};

#[derive(Args)]
pub(crate) struct Sql {
    /// See the views alone, as the read-only role does
    #[arg(long)]
    read_only: bool,
    /// One statement, or arguments for psql such as --csv -c "SELECT .."
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "PSQL_ARGUMENTS")]
    arguments: Vec<OsString>,
}

impl Sql {
    /// Takes one of our flags out of psql's arguments.
    pub(crate) fn take_value(&mut self, flag: &str) -> Result<Option<OsString>> {
        let joined = |argument: &OsString| Some(argument.to_str()?.strip_prefix(flag)?.strip_prefix('=')?.into());
        let Some(position) = self.arguments.iter().position(|it| it == flag || joined(it).is_some()) else {
            return Ok(None);
        };
        let value = joined(&self.arguments.remove(position));
        ensure!(value.is_some() || position < self.arguments.len(), "{flag} needs a value");
        Ok(value.or_else(|| Some(self.arguments.remove(position))))
    }

    pub(super) async fn run(&self, database: &Database) -> Result<()> {
        if !is_set_up(&database.connect_options()?).await? {
            Store::open(database.connect_options()?).await?.close().await;
        }
        let mut arguments: Vec<_> = self.arguments.iter().filter(|it| *it != "--read-only").cloned().collect();
        let is_read_only = self.read_only || arguments.len() < self.arguments.len();
        if arguments.first().is_some_and(|first| !first.as_encoded_bytes().starts_with(b"-")) {
            arguments.insert(0, "--command".into());
        }
        let mut psql = database.connected("psql").await?;
        psql.arg("--set=ON_ERROR_STOP=1");
        let mut opening = tempfile::NamedTempFile::new()?;
        if is_read_only {
            // A pooler may drop start-up options without a word, so these are a statement, and one that prints nothing.
            let settings = format!(
                "set_config('role', '{READER_ROLE}', false) || set_config('default_transaction_read_only', 'on', false)"
            );
            writeln!(opening, "SELECT {settings} AS settings \\gset")?;
            psql.arg("--file").arg(opening.path());
            if !arguments.iter().any(gives_statements) {
                psql.arg("--file=-");
            }
        }
        // Ctrl-C cancels a query in psql, and must not end us while it goes on.
        let _heard = signal(SignalKind::interrupt())?;
        let status = psql.args(arguments).status().context("cannot run psql")?;
        ensure!(status.success(), "psql ended with {status}");
        Ok(())
    }
}

/// Whether it is psql's `--command` or `--file`, perhaps at the end of short flags such as `-Atc`.
fn gives_statements(argument: &OsString) -> bool {
    const TAKE_A_VALUE: &str = "cdfFhLopPRTUv";
    let argument = argument.to_string_lossy();
    match (argument.strip_prefix("--"), argument.strip_prefix('-')) {
        (Some(long), _) => long.starts_with("command") || long.starts_with("file"),
        (_, Some(letters)) => matches!(letters.chars().find(|&letter| TAKE_A_VALUE.contains(letter)), Some('c' | 'f')),
        _ => false,
    }
}

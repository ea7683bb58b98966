//! The commands that run Postgres's own programs.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    database::Database,
    store::{READER_ROLE, Store},
};

#[derive(Args)]
pub(crate) struct Sql {
    /// See the views alone, as the read-only role does
    #[arg(long)]
    read_only: bool,
    /// One statement, or arguments for psql such as --csv -c "SELECT .."
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "PSQL_ARGUMENTS")]
    arguments: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Backup {
    /// The file to write, or a folder for it [default: gemmcrowd-DATE-TIME.dump]
    #[arg(value_name = "FILE", conflicts_with = "out")]
    file: Option<PathBuf>,
    /// The same as a flag
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Restore {
    /// What `backup` wrote
    file: PathBuf,
}

impl Sql {
    pub(super) fn run(&self, database: &Database) -> Result<()> {
        let mut psql = database.program("psql")?;
        if self.read_only {
            psql.env("PGOPTIONS", format!("-c role={READER_ROLE} -c default_transaction_read_only=on"));
        }
        psql.arg("--set=ON_ERROR_STOP=1");
        match &self.arguments[..] {
            [statement] if !statement.as_encoded_bytes().starts_with(b"-") => psql.arg("--command").arg(statement),
            arguments => psql.args(arguments),
        };
        // Ctrl-C cancels a query in psql, and must not end us while it goes on.
        let _heard = signal(SignalKind::interrupt())?;
        let status = psql.status().context("cannot run psql")?;
        ensure!(status.success(), "psql ended with {status}");
        Ok(())
    }
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim().replace('\n', " "));
    Ok(())
}

impl Backup {
    pub(super) fn run(&self, database: &Database) -> Result<String> {
        let named = self.file.as_deref().or(self.out.as_deref()).unwrap_or(Path::new("."));
        let dated = || named.join(Utc::now().format("gemmcrowd-%F-%H%M%S.dump").to_string());
        let path = if named.is_dir() { dated() } else { named.to_owned() };
        ensure!(!path.exists(), "{} exists: choose another name", path.display());
        let write = || -> Result<()> {
            // Only its owner can read it, and it gets its name once it is whole.
            let staged = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
            run(database.program("pg_dump")?.arg("--format=custom").stdout(staged.as_file().try_clone()?))?;
            staged.as_file().sync_all()?;
            Ok(staged.persist_noclobber(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(format!("Written to {}. It holds emails and token hashes, so keep it private.", path.display()))
    }
}

impl Restore {
    pub(super) async fn run(&self, database: &Database, store: &Store) -> Result<String> {
        let unusable = || format!("cannot restore {}, so the database is as it was", self.file.display());
        let mut list = database.program("pg_restore")?;
        let contents = list.arg("--list").arg("--").arg(&self.file).stderr(Stdio::null()).output()?.stdout;
        ensure!(
            String::from_utf8_lossy(&contents).contains("TABLE DATA internal measurements"),
            "{} is missing, or not a file from `gemmcrowd-server backup`",
            self.file.display()
        );
        ensure!(
            store.remove_if_unused().await?,
            "this database is in use: restore into a new --data-dir or an empty database"
        );
        let mut restore = database.program("pg_restore")?;
        let restored = run(restore.args(["--single-transaction", "--no-owner", "--no-acl", "--"]).arg(&self.file));
        // This migrates an older backup, or makes the empty tables again.
        let reopened = Store::open(database.connect_options()?).await;
        restored.with_context(unusable)?;
        reopened?.close().await;
        Ok(format!("Restored from {}.", self.file.display()))
    }
}

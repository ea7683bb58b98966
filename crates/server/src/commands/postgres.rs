//! The commands that run Postgres's own programs. They upgrade nothing first, so they work on any release's database.

mod sql;

use std::{
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{self, Output, Stdio},
};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use clap::{Args, Subcommand};
use sql::Sql;

use crate::{
    postgres::Database,
    store::{BEFORE_RESTORE, Store, is_set_up},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run psql on the database
    Sql(Sql),
    /// Write the whole database to a file, as of one moment
    Backup(Backup),
    /// Fill an unused database from a backup
    Restore(Restore),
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

impl Command {
    pub(crate) async fn run(&self, database: &Database) -> Result<()> {
        match self {
            Self::Sql(options) => options.run(database).await,
            Self::Backup(options) => options.run(database).await,
            Self::Restore(options) => options.run(database).await,
        }
    }
}

fn succeeded(output: Output) -> Result<()> {
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim().replace('\n', " "));
    Ok(())
}

impl Backup {
    async fn run(&self, database: &Database) -> Result<()> {
        let named = self.file.as_deref().or(self.out.as_deref()).unwrap_or(Path::new("."));
        let dated = || named.join(Utc::now().format("gemmcrowd-%F-%H%M%S.dump").to_string());
        let path = if named.is_dir() { dated() } else { named.to_owned() };
        ensure!(!path.exists(), "{} exists: choose another name", path.display());
        // The backup of a database that was named by mistake would only mislead.
        ensure!(
            is_set_up(&database.connect_options()?).await?,
            "no site has run on this database: check --data-dir or DATABASE_URL"
        );
        let mut dump = database.connected("pg_dump").await?;
        let mut write = || -> Result<()> {
            // Only its owner can read it, and it gets its name once it is whole.
            let staged = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
            succeeded(dump.arg("--format=custom").stdout(staged.as_file().try_clone()?).output()?)?;
            staged.as_file().sync_all()?;
            Ok(staged.persist_noclobber(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot back this database up to {}", path.display()))?;
        println!("Written to {}. It holds emails and token hashes, so keep it private.", path.display());
        Ok(())
    }
}

impl Restore {
    async fn run(&self, database: &Database) -> Result<()> {
        let contents = database.program("pg_restore").await?.args(["--list", "--"]).arg(&self.file).output()?.stdout;
        ensure!(
            String::from_utf8_lossy(&contents).contains("TABLE DATA internal measurements"),
            "{} is missing, from a newer Postgres, or not a file from `gemmcrowd-server backup`",
            self.file.display()
        );
        let restored = self.pipe(database.program("pg_restore").await?, database.connected("psql").await?);
        restored.with_context(|| format!("cannot restore {}, so the database is as it was", self.file.display()))?;
        // This migrates an older backup, and gives the reader its views.
        Store::open(database.connect_options()?).await?.close().await;
        println!("Restored from {}.", self.file.display());
        Ok(())
    }

    /// Clearing and filling are one transaction, which is committed only if the backup was read to its end.
    fn pipe(&self, mut reader: process::Command, mut psql: process::Command) -> Result<()> {
        let quietly = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"];
        psql.args(quietly);
        let mut psql = psql.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        reader.args(["--no-owner", "--no-acl", "--file=-", "--"]).arg(&self.file);
        let mut reader = reader.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (script, mut input) = (reader.stdout.take().expect("it is piped"), psql.stdin.take().expect("it is piped"));

        let copied =
            input.write_all(BEFORE_RESTORE.as_bytes()).and_then(|()| copy_script(BufReader::new(script), &mut input));
        let read = succeeded(reader.wait_with_output()?);
        let committed = if copied.is_ok() && read.is_ok() { input.write_all(b"COMMIT;\n") } else { copied };
        drop(input);
        // Where psql gave up, its reason says more than the broken pipe.
        succeeded(psql.wait_with_output()?).and(read).and(committed.map_err(Into::into))
    }
}

/// Leaves out a setting that `pg_restore` 17 writes among its first lines, and that Postgres 14 to 16 refuse.
fn copy_script(mut script: impl BufRead, out: &mut impl Write) -> io::Result<()> {
    let mut line = Vec::new();
    while !line.starts_with(b"CREATE ") {
        line.clear();
        if script.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if !line.starts_with(b"SET transaction_timeout ") {
            out.write_all(&line)?;
        }
    }
    io::copy(&mut script, out).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_of_postgres_17_is_left_out_of_a_script_but_not_out_of_its_data() {
        let setting = "SET transaction_timeout = 0;\n";
        let mut copied = Vec::new();
        copy_script(format!("SET a = 1;\n{setting}CREATE SCHEMA s;\n{setting}").as_bytes(), &mut copied).unwrap();
        assert_eq!(String::from_utf8(copied).unwrap(), format!("SET a = 1;\nCREATE SCHEMA s;\n{setting}"));
    }
}

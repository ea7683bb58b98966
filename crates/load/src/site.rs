//! A temporary database and the servers on it. Nothing here takes an address, so made-up rows cannot reach a real site.
//!
//! Whatever may start Postgres blocks, so that Ctrl-C cannot cancel it halfway and leave a process behind.

use std::{
    env,
    fs::{self, File, Permissions},
    io::{BufRead, BufReader},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use nix::unistd::Pid;
use sqlx::{
    Connection, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};
use tempfile::TempDir;

use crate::{
    api::Api,
    postmaster::{self, Postmaster},
};

#[derive(Args)]
#[group(id = "site")]
pub(crate) struct Options {
    /// The server's binary [default: gemmcrowd-server beside this one]
    #[arg(long, global = true, value_name = "FILE")]
    server_binary: Option<PathBuf>,
    /// Keep the servers' warnings and errors in this file
    #[arg(long, global = true, value_name = "FILE")]
    log: Option<PathBuf>,
}

pub(crate) struct Site {
    binary: PathBuf,
    log: PathBuf,
    folder: TempDir,
}

pub(crate) struct Server {
    pub api: Api,
    process: Process,
}

/// Killed when dropped.
struct Process(Child);

impl Site {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        let beside = env::current_exe()?.with_file_name("gemmcrowd-server");
        let binary = options.server_binary.clone().unwrap_or(beside);
        ensure!(binary.is_file(), "there is no server at {}: build it, or pass --server-binary", binary.display());
        postmaster::adopt_orphans()?;
        // Under root, Postgres runs as another user, who must be able to enter it.
        let open = Permissions::from_mode(0o755);
        let folder = tempfile::Builder::new().prefix("gemmcrowd-load-").permissions(open).tempdir()?;
        let log = options.log.clone().unwrap_or_else(|| folder.path().join("servers.log"));
        File::create(&log).with_context(|| format!("cannot write {}", log.display()))?;
        Ok(Self { binary: binary.canonicalize()?, log, folder })
    }

    pub(crate) fn serve(&self) -> Result<Server> {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0"])?;
        let mut process = Process(command.stdout(Stdio::piped()).spawn().context("cannot run the server")?);
        let mut line = String::new();
        BufReader::new(process.0.stdout.as_mut().expect("it was piped")).read_line(&mut line)?;
        let address = line.trim().strip_prefix("Listening on ").with_context(|| self.failure("serve"))?;
        Ok(Server { api: Api::new(address)?, process })
    }

    pub(crate) fn kill_postgres(&self) -> Result<()> {
        Postmaster::find(self.folder.path())?.kill()
    }

    /// Any admin command starts the private cluster, and leaves it running for the servers that use it.
    pub(crate) fn start_postgres(&self) -> Result<()> {
        self.succeeded("campaign list", self.command(&["campaign", "list"])?.status()?)
    }

    pub(crate) async fn rebuild(&self) -> Result<()> {
        let mut command = tokio::process::Command::from(self.command(&["rebuild"])?);
        self.succeeded("rebuild", command.kill_on_drop(true).status().await?)
    }

    pub(crate) async fn connect(&self) -> Result<PgConnection> {
        let postmaster = Postmaster::find(self.folder.path())?;
        let options = PgConnectOptions::new_without_pgpass()
            .socket(postmaster.sockets)
            .port(postmaster.port)
            .username("gemmcrowd")
            .database("postgres")
            .ssl_mode(PgSslMode::Disable)
            .options([("jit", "off"), ("search_path", "internal"), ("maintenance_work_mem", "512MB")]);
        Ok(PgConnection::connect_with(&options).await?)
    }

    fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(&self.binary);
        command.arg("--data-dir").arg(self.folder.path()).args(arguments);
        // The whole crowd comes from one address.
        command.env("GEMMCROWD_REQUESTS_PER_MINUTE", "1000000").env("GEMMCROWD_REGISTRATIONS_PER_HOUR", "1000000");
        command.env("RUST_LOG", "warn").env_remove("DATABASE_URL");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::options().append(true).open(&self.log)?);
        // Ctrl-C is ours to handle.
        command.process_group(0);
        Ok(command)
    }

    fn succeeded(&self, command: &str, status: ExitStatus) -> Result<()> {
        ensure!(status.success(), self.failure(command));
        Ok(())
    }

    fn failure(&self, command: &str) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let reason = log.lines().rfind(|line| line.starts_with("error")).unwrap_or("it gave no reason");
        format!("`{} {command}` failed ({reason})", self.binary.display())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // Only a start clears away the shared memory of a killed Postgres.
        let is_stale = self.folder.path().join("postgres/postmaster.pid").exists();
        match Postmaster::find(self.folder.path()) {
            Ok(postmaster) => drop(postmaster.quit()),
            Err(_) if is_stale => drop(self.start_postgres()),
            Err(_) => {}
        }
    }
}

impl Server {
    /// `kill -9`
    pub(crate) fn kill(&mut self) -> Result<()> {
        Ok(self.process.0.kill()?)
    }

    pub(crate) fn peak_megabytes(&self) -> Result<f64> {
        let kibibytes = postmaster::status_number(Pid::from_raw(self.process.0.id() as i32), "VmHWM:");
        Ok(kibibytes.context("the server has died")? as f64 * 1024.0 / 1e6)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

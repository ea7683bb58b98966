//! A private Postgres from the installed binaries, on a Unix socket that only its owner can reach.
//!
//! The first command that needs it starts it, and the last one to finish stops it.

use std::{
    env,
    fs::{self, DirBuilder, File, Permissions},
    os::unix::{
        fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{Uid, User};
use sha2::{Digest, Sha256};
use sqlx::postgres::PgConnectOptions;

const ROLE: &str = "gemmcrowd";
/// A socket's whole path holds 107 bytes (103 on macOS), and its own name takes 14.
const LONGEST_SOCKET_FOLDER: usize = 88;
/// After a kill, the old server's children hold its memory for a moment.
const START_ATTEMPTS: u32 = 10;

pub(crate) struct Cluster {
    folder: PathBuf,
    data: PathBuf,
    sockets: PathBuf,
    binaries: PathBuf,
    /// Postgres refuses to run as root.
    postgres_user: Option<User>,
    /// Locked shared by everyone who uses the cluster.
    users: File,
}

/// What to do where a folder holds no cluster.
#[derive(Clone, Copy)]
pub(crate) enum IfMissing {
    Create,
    /// Say so too: a mistyped folder is the likelier cause, but the command may be a new site's first.
    CreateAloud,
    /// For a command that has nothing to work on then, so that a mistyped folder is not taken for an empty site.
    Refuse,
}

impl Cluster {
    pub(crate) fn join(folder: Option<&Path>, if_missing: IfMissing) -> Result<Self> {
        let postgres_user = postgres_user()?;
        let folder = match folder {
            Some(folder) => folder.to_owned(),
            None if postgres_user.is_some() => "/var/lib/gemmcrowd".into(),
            None => directories::ProjectDirs::from("", "", "gemmcrowd-server")
                .context("this user has no data folder: pass --data-dir")?
                .data_local_dir()
                .to_owned(),
        };
        if folder.join("postgres").try_exists().is_ok_and(|exists| !exists) {
            let shown = folder.display();
            match if_missing {
                IfMissing::Create => {}
                IfMissing::CreateAloud => eprintln!("Creating a new database in {shown}."),
                IfMissing::Refuse => bail!("no site has run in {shown}: check --data-dir or DATABASE_URL"),
            }
        }
        let folder = fs::create_dir_all(&folder)
            .and_then(|()| folder.canonicalize())
            .with_context(|| format!("cannot create {}: pass another --data-dir", folder.display()))?;
        let data = folder.join("postgres");
        let sockets = match data.to_str() {
            // Postgres splits its list of folders at commas, and pg_ctl passes it through a shell.
            Some(path)
                if path.len() <= LONGEST_SOCKET_FOLDER
                    && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) =>
            {
                data.clone()
            }
            _ => format!("/tmp/gemmcrowd-{}", hex::encode(&Sha256::digest(data.as_os_str().as_encoded_bytes())[..8]))
                .into(),
        };
        let _turn = take_turn(&folder)?;
        let users = lock_file(&folder, "users.lock")?;
        users.lock_shared()?;
        let version = fs::read_to_string(data.join("PG_VERSION")).ok().map(|version| version.trim().to_owned());
        let binaries = find_binaries("pg_ctl", version.as_deref()).with_context(|| match version {
            Some(version) => format!(
                "the data folder needs Postgres {version}, which is not installed: install postgresql-{version}"
            ),
            None => "Postgres is not installed: install it (apt install postgresql), or set DATABASE_URL".to_owned(),
        })?;
        let cluster = Self { folder, data, sockets, binaries, postgres_user, users };
        let started = cluster.start();
        // Dropping a cluster takes the turn again.
        drop(_turn);
        started.map(|()| cluster)
    }

    pub(crate) fn connect_options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.sockets)
            .port(5432)
            .username(ROLE)
            .database("postgres")
            .ssl_mode(sqlx::postgres::PgSslMode::Disable)
    }

    /// Points one of Postgres's client programs here.
    pub(crate) fn aim(&self, command: &mut Command) {
        command.arg("--host").arg(&self.sockets).args(["--port=5432", "--username", ROLE, "--dbname=postgres"]);
    }

    pub(crate) fn revive(&self) -> Result<()> {
        let _turn = take_turn(&self.folder)?;
        // An empty site in the place of a lost one would hide the loss.
        ensure!(self.data.join("PG_VERSION").exists(), "{} has lost its database", self.data.display());
        self.start()
    }

    fn start(&self) -> Result<()> {
        if let Some(user) = &self.postgres_user {
            let mode = self.folder.metadata()?.mode();
            fs::set_permissions(&self.folder, Permissions::from_mode(mode | 0o001))?;
            let is_closed = |folder: &&Path| {
                folder
                    .metadata()
                    .is_ok_and(|metadata| metadata.mode() & 0o001 == 0 && metadata.uid() != user.uid.as_raw())
            };
            if let Some(closed) = self.folder.ancestors().find(is_closed) {
                bail!(
                    "Postgres runs as {}, who cannot enter {}: pass a --data-dir elsewhere, such as /var/lib/gemmcrowd",
                    user.name,
                    closed.display()
                );
            }
        }
        self.own_folder(&self.data)?;
        self.own_folder(&self.sockets)?;
        if !self.data.join("PG_VERSION").exists() {
            self.run("initdb", &["--auth=trust", "--encoding=UTF8", "--locale=C", "--username", ROLE])?;
        }
        // Memory and log are taken only as the site grows into them. With less, uploads mostly read and rewrite indexes.
        let sizes = "-c shared_buffers=512MB -c max_wal_size=4GB";
        let settings = format!(
            "-c listen_addresses='' -c port=5432 -c unix_socket_directories={} {sizes}",
            self.sockets.display()
        );
        for attempt in 1.. {
            if self.run("pg_ctl", &["status"]).is_ok() {
                break;
            }
            match self.run("pg_ctl", &["start", "--wait", "--log", "server.log", "--options", &settings]) {
                Ok(()) => break,
                Err(error) if attempt == START_ATTEMPTS => {
                    return Err(error.context(format!("see {}", self.data.join("server.log").display())));
                }
                Err(_) => thread::sleep(Duration::from_millis(300)),
            }
        }
        Ok(())
    }

    /// Whoever can enter the socket's folder is trusted, so it must be the cluster's alone.
    fn own_folder(&self, path: &Path) -> Result<()> {
        let owner = self.postgres_user.as_ref().map_or(Uid::effective(), |user| user.uid).as_raw();
        if DirBuilder::new().mode(0o700).create(path).is_ok() {
            chown(path, Some(owner), self.postgres_user.as_ref().map(|user| user.gid.as_raw()))?;
        }
        let metadata = path.symlink_metadata().with_context(|| format!("cannot create {}", path.display()))?;
        ensure!(
            metadata.is_dir() && metadata.uid() == owner,
            "{} belongs to another user: run as that user, or pass another --data-dir",
            path.display()
        );
        Ok(())
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(self.binaries.join(program));
        command.args(arguments).env("PGDATA", &self.data).current_dir(&self.data).process_group(0);
        if let Some(user) = &self.postgres_user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        let output = command.output().with_context(|| format!("cannot run {program}"))?;
        ensure!(
            output.status.success(),
            "{program} failed: {}",
            String::from_utf8_lossy(&output.stderr).trim().replace('\n', " ")
        );
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _turn = take_turn(&self.folder);
        if self.users.unlock().is_ok() && self.users.try_lock().is_ok() {
            // It is not running if it never started.
            let _ = self.run("pg_ctl", &["stop", "--mode=fast"]);
            let _ = self.users.unlock();
        }
    }
}

fn lock_file(folder: &Path, name: &str) -> Result<File> {
    File::create(folder.join(name))
        .with_context(|| format!("cannot write in {}: run as its owner, or pass another --data-dir", folder.display()))
}

/// Only one process at a time decides to start or stop.
fn take_turn(folder: &Path) -> Result<File> {
    let file = lock_file(folder, "turn.lock")?;
    file.lock()?;
    Ok(file)
}

fn postgres_user() -> Result<Option<User>> {
    let user = || ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
    Uid::effective()
        .is_root()
        .then(|| user().context("Postgres refuses root, and there is no user postgres or nobody: run as another user"))
        .transpose()
}

/// The folder with `program` of `version`, or else the newest. Debian keeps it off the PATH.
pub(crate) fn find_binaries(program: &str, version: Option<&str>) -> Option<PathBuf> {
    let debian =
        fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|entry| entry.path().join("bin"));
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let major = |folder: &Path| {
        let output = Command::new(folder.join(program)).arg("--version").output().ok()?;
        String::from_utf8_lossy(&output.stdout)
            .split(|c: char| !c.is_ascii_digit())
            .find_map(|digits| digits.parse::<u32>().ok())
    };
    let installed = debian.chain(on_path).filter_map(|folder| Some((major(&folder)?, folder)));
    let suitable = installed.filter(|(major, _)| version.is_none_or(|version| version == major.to_string())).max();
    suitable.map(|(_, folder)| folder)
}

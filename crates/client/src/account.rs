//! What the client keeps for each server: a token, and how much of each run was sent.
//!
//! The file `sent` has a line `RUN COUNT` for each mark. The first release passes over its other lines.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{
    api::Api,
    environment::token_from_environment,
    home::{Home, cannot_write, read_if_present, write_atomically, write_once},
};

/// Begins a line with the route of something that the server has stored.
const WITNESS: &str = "witness ";
/// A line after the marks of results that the volunteer has erased. Those are never sent again unasked.
const ERASED: &str = "erased\n";

/// A file that says that the volunteer was asked about the second version of the consent, and said no.
const DECLINED: &str = "declined-consent-2";

pub(crate) struct Account {
    folder: PathBuf,
    address: String,
}

impl Account {
    pub(crate) fn at(api: &Api, home: &Home) -> Self {
        let folder = home.servers().join(hex::encode(&Sha256::digest(&api.address)[..8]));
        Self { folder, address: api.address.clone() }
    }

    /// A token exists only where its owner has consented.
    pub(crate) fn token(&self) -> Result<Option<String>> {
        token_from_environment().map_or_else(|| self.kept_token(), |token| Ok(Some(token)))
    }

    fn kept_token(&self) -> Result<Option<String>> {
        Ok(read_if_present(&self.folder.join("token"))?.map(|token| token.trim().to_owned()))
    }

    /// Returns the token that stands, which is another's if several jobs joined at once.
    pub(crate) fn keep_token(&self, token: &str) -> Result<String> {
        ensure!(
            !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the server's token is malformed"
        );
        write_once(&self.folder.join("address"), &self.address)?;
        Ok(write_once(&self.folder.join("token"), token)?.trim().to_owned())
    }

    /// The marks stay, so that erased results are not sent again under a new token.
    pub(crate) fn drop_token(&self, token: &str) -> Result<()> {
        let path = self.folder.join("token");
        // The environment's token may be another volunteer's.
        if self.kept_token()?.as_deref() == Some(token) {
            fs::remove_file(&path).with_context(|| cannot_write(&path))?;
        }
        Ok(())
    }

    pub(crate) fn has_declined_more(&self) -> bool {
        self.folder.join(DECLINED).exists()
    }

    pub(crate) fn decline_more(&self) -> Result<()> {
        write_atomically(&self.folder.join(DECLINED), b"")
    }

    /// By run, how many of its measurements the server has answered for. A lost mark only costs a repeat.
    pub(crate) fn marks(&self) -> Result<HashMap<Uuid, usize>> {
        let mark =
            |line: &str| line.split_once(' ').and_then(|(run, count)| Some((run.parse().ok()?, count.parse().ok()?)));
        Ok(self.sent()?.lines().filter_map(mark).collect())
    }

    pub(crate) fn mark(&self, run: Uuid, count: usize) -> Result<()> {
        self.append(&format!("{run} {count}\n"))
    }

    /// The route of the last thing that the server stored. If it has lost that, it may have lost more.
    pub(crate) fn witness(&self) -> Result<Option<String>> {
        let sent = self.sent()?;
        let since_erasure = sent.rsplit(ERASED).next().unwrap_or_default();
        Ok(since_erasure.lines().rev().find_map(|line| line.strip_prefix(WITNESS)).map(str::to_owned))
    }

    pub(crate) fn set_witness(&self, route: &str) -> Result<()> {
        self.append(&format!("{WITNESS}{route}\n"))
    }

    pub(crate) fn mark_erased(&self) -> Result<()> {
        self.append(ERASED)
    }

    /// Keeps only the marks of what was erased.
    pub(crate) fn drop_marks(&self) -> Result<()> {
        let sent = self.sent()?;
        let kept = sent.rfind(ERASED).map_or(0, |start| start + ERASED.len());
        write_atomically(&self.folder.join("sent"), &sent.as_bytes()[..kept])
    }

    pub(crate) fn drop_all_marks(&self) -> Result<()> {
        write_atomically(&self.folder.join("sent"), b"")
    }

    fn sent(&self) -> Result<String> {
        Ok(read_if_present(&self.folder.join("sent"))?.unwrap_or_default())
    }

    fn append(&self, line: &str) -> Result<()> {
        let path = self.folder.join("sent");
        let file =
            fs::create_dir_all(&self.folder).and_then(|()| File::options().create(true).append(true).open(&path));
        file.and_then(|mut file| file.write_all(line.as_bytes())).with_context(|| cannot_write(&path))
    }
}

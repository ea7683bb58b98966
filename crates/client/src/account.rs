//! What the client keeps for each server: a token, and how much of each run was sent.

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
    home::{Home, cannot_write, read_if_present, write_once},
};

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

    /// By run, how many of its measurements the server has answered for. A lost mark only costs a repeat.
    pub(crate) fn marks(&self) -> Result<HashMap<Uuid, usize>> {
        let mark =
            |line: &str| line.split_once(' ').and_then(|(run, count)| Some((run.parse().ok()?, count.parse().ok()?)));
        Ok(read_if_present(&self.folder.join("sent"))?.unwrap_or_default().lines().filter_map(mark).collect())
    }

    pub(crate) fn mark(&self, run: Uuid, count: usize) -> Result<()> {
        let path = self.folder.join("sent");
        let file =
            fs::create_dir_all(&self.folder).and_then(|()| File::options().create(true).append(true).open(&path));
        file.and_then(|mut file| file.write_all(format!("{run} {count}\n").as_bytes()))
            .with_context(|| cannot_write(&path))
    }
}

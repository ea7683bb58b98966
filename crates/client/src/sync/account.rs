//! The folder that the client keeps for each address of a site, and the token that may go there.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::api::{Api, normal_address};
use crate::{
    home::{Home, cannot_write, read_if_present, remove_if_present, write_atomically, write_once},
    terminal::note_once,
    usage::Usage,
};

const TOKEN: &str = "token";
const SITE_ID: &str = "site";
/// A file that says that the volunteer was asked about the second version of the consent, and said no.
const DECLINED: &str = "declined-consent-2";

pub(crate) struct Account {
    folder: PathBuf,
    address: String,
}

/// Names a token, or an address, in files that must not hold it.
pub(super) fn fingerprint(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

impl Account {
    pub(crate) fn at(api: &Api, home: &Home) -> Self {
        Self { folder: home.servers().join(fingerprint(&api.address)), address: api.address.clone() }
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Notes which site answers at this address. What was kept for another site is put aside until that one returns.
    pub(super) fn belongs_to(&self, site: Uuid) -> Result<()> {
        let site = site.to_string();
        if let Some(other) = read_if_present(&self.file(SITE_ID))?.filter(|known| *known != site) {
            let aside = |site: &str| self.folder.with_extension(site);
            fs::rename(&self.folder, aside(&other)).with_context(|| cannot_write(&self.folder))?;
            if aside(&site).exists() {
                fs::rename(aside(&site), &self.folder).with_context(|| cannot_write(&self.folder))?;
            }
            note_once(format!("{} is another site than it was, as its database was replaced.", self.address));
        }
        write_once(&self.file(SITE_ID), &site).map(drop)
    }

    /// This folder, and those for the site's other addresses.
    pub(super) fn folders_of_site(&self) -> Result<Vec<PathBuf>> {
        let site = read_if_present(&self.file(SITE_ID))?;
        let mut folders = vec![self.folder.clone()];
        let others = self.folder.parent().and_then(|servers| fs::read_dir(servers).ok()).into_iter().flatten();
        for other in others.flatten().map(|entry| entry.path()).filter(|other| *other != self.folder && other.is_dir())
        {
            let is_same_site = match read_if_present(&other.join(SITE_ID))? {
                // The volunteer left that site before sites had ids, and may have erased results. It could be this one.
                None => !other.join(TOKEN).exists(),
                theirs => theirs == site,
            };
            folders.extend(is_same_site.then_some(other));
        }
        Ok(folders)
    }

    /// A token exists only where its owner has consented. That of `GEMMCROWD_TOKEN` comes first, if it is for this address.
    pub(crate) fn token(&self) -> Result<Option<String>> {
        let (kept, given) = (self.kept_token()?, env::var("GEMMCROWD_TOKEN").unwrap_or_default());
        match given.trim().split_once('@') {
            Some((token, address)) if normal_address(address)? == self.address => return Ok(Some(token.to_owned())),
            Some((_, address)) => {
                note_once(format!("GEMMCROWD_TOKEN is for {address}, so it does not go to {}.", self.address))
            }
            None if given.trim().is_empty() || kept.as_deref() == Some(given.trim()) => {}
            None => bail!(Usage::of(
                "GEMMCROWD_TOKEN must name its site, so that it goes to no other: write it as TOKEN@ADDRESS, as `gemmcrowd whoami` shows it"
            )),
        }
        Ok(kept)
    }

    fn kept_token(&self) -> Result<Option<String>> {
        Ok(read_if_present(&self.file(TOKEN))?.map(|token| token.trim().to_owned()))
    }

    /// Returns the token that stands, which is another's if several jobs joined at once.
    pub(super) fn keep_token(&self, token: &str) -> Result<String> {
        ensure!(
            !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the server's token is malformed"
        );
        write_once(&self.file("address"), &self.address)?;
        Ok(write_once(&self.file(TOKEN), token)?.trim().to_owned())
    }

    /// False if it is not the kept token, but the environment's.
    pub(crate) fn drop_token(&self, token: &str) -> Result<bool> {
        let is_kept = self.kept_token()?.as_deref() == Some(token);
        if is_kept {
            remove_if_present(&self.file(TOKEN))?;
        }
        Ok(is_kept)
    }

    pub(super) fn has_declined_more(&self) -> bool {
        self.file(DECLINED).exists()
    }

    pub(super) fn decline_more(&self) -> Result<()> {
        write_atomically(&self.file(DECLINED), b"")
    }
}

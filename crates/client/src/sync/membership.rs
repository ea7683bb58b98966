//! Keeping a site's view of this volunteer as the volunteer left it, also after the site was restored from a backup.

use std::path::PathBuf;

use anyhow::Result;
use gemmcrowd_core::protocol::{Site, Volunteer};
use serde::{Deserialize, Serialize};

use super::{
    account::{Account, fingerprint},
    api::{Api, Unavailable, UnknownToken},
};
use crate::{
    home::{Home, read_if_present, remove_if_present, write_atomically},
    terminal::note,
};

/// The erasures that were asked for here, as JSON. It holds revoked tokens, which a restore can make valid again.
const ERASURES: &str = "erasures";
const FIRST_CONSENT: u32 = 1;

/// What `forget` asked of a site.
#[derive(Serialize, Deserialize)]
pub(crate) struct Erasure {
    pub token: String,
    pub with_results: bool,
}

fn erasures(account: &Account) -> Result<Vec<Erasure>> {
    Ok(read_if_present(&account.file(ERASURES))?
        .map(|json| serde_json::from_str(&json))
        .transpose()?
        .unwrap_or_default())
}

pub(crate) fn has_left(account: &Account) -> Result<bool> {
    Ok(!erasures(account)?.is_empty())
}

/// Holds the version of the consent that a token was last seen to have.
fn consent_file(account: &Account, token: &str) -> PathBuf {
    account.file(&format!("consent-{}", fingerprint(token)))
}

/// The first contact of a command. It repeats any erasure that the site has lost.
pub(crate) fn greet(api: &Api, home: &Home) -> Result<(Site, Account)> {
    let (site, account) = (api.site()?, Account::at(api, home));
    account.belongs_to(site.id)?;
    for erasure in erasures(&account)? {
        match repeat(api, &erasure) {
            Ok(true) => note(format!("{} had lost your erasure, so it was carried out again.", api.address)),
            Err(error) if error.is::<Unavailable>() => return Err(error),
            // A site that does not know the token, and takes no new volunteers, holds nothing to erase.
            Ok(false) | Err(_) => {}
        }
    }
    Ok((site, account))
}

/// False if it still stands. A token that the site has lost is registered first, so that it ends up revoked, and
/// another computer that shares it cannot bring the results back.
fn repeat(api: &Api, Erasure { token, with_results }: &Erasure) -> Result<bool> {
    api.rejoin(token, FIRST_CONSENT)?.map(|_| api.forget(token, *with_results)).transpose().map(|done| done.is_some())
}

pub(crate) fn forget(api: &Api, account: &Account, erasure: Erasure) -> Result<()> {
    let (token, with_results) = (erasure.token.clone(), erasure.with_results);
    // It is noted first, so that the next command finishes it if this one breaks off.
    let all: Vec<_> = erasures(account)?.into_iter().chain([erasure]).collect();
    write_atomically(&account.file(ERASURES), &serde_json::to_vec(&all)?)?;
    remove_if_present(&consent_file(account, &token))?;
    account.drop_token(&token)?;
    api.forget(&token, with_results)
}

/// Who holds this token. If the site has lost it, and has not revoked it, the volunteer joins again with the same token.
pub(crate) fn sign_in(api: &Api, home: &Home, account: &Account, token: &str) -> Result<Volunteer> {
    // Without this file the token may be mistyped, or revoked by a release that kept no list of those.
    let agreed = read_if_present(&consent_file(account, token))?.and_then(|version| version.parse().ok());
    let volunteer = match (api.volunteer(token), agreed) {
        (Err(error), Some(consent_version)) if error.is::<UnknownToken>() => {
            let volunteer = api.rejoin(token, consent_version)?.ok_or(error)?;
            note(format!(
                "{} had lost your registration, so you have joined again. `gemmcrowd rename` sets your name.",
                api.address
            ));
            volunteer
        }
        (answer, _) => answer?,
    };
    if agreed != Some(volunteer.consent_version) {
        write_atomically(&consent_file(account, token), volunteer.consent_version.to_string().as_bytes())?;
    }
    api.remember(home).map(|()| volunteer)
}

//! `whoami`, `rename` and `forget`.

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use gemmcrowd_core::protocol::{Profile, anonymous_name};

use super::{Context, confirm};
use crate::{
    sync::{
        self, Account, Erasure,
        api::{Api, UnknownToken},
        greet, sign_in,
    },
    terminal::print,
    usage::Usage,
};

#[derive(Args)]
pub(super) struct Forget {
    /// Erase your results too
    #[arg(long)]
    results: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

fn with_token(context: &Context) -> Result<(Api, Account, String)> {
    let api = context.server()?;
    let (_, account) = greet(&api, &context.home)?;
    let token = account
        .token()?
        .with_context(|| format!("you have not joined {}: `gemmcrowd contribute` does that", api.address))?;
    Ok((api, account, token))
}

pub(super) fn whoami(context: &Context) -> Result<()> {
    let (api, account, token) = with_token(context)?;
    let volunteer = sign_in(&api, &context.home, &account, &token)?;
    let state = match (volunteer.banned, volunteer.trusted) {
        (true, _) => "banned, so your results are hidden and uploads are refused: write to the site's admin",
        (false, true) => "trusted by the site's admin",
        (false, false) => "in good standing",
    };
    Ok(print(format!(
        "Name:  {}\nEmail: {}\nState: {state}\nPage:  {address}/contributors/{}\nToken: {token}@{address}\n\nKeep the token secret. Set GEMMCROWD_TOKEN to it on your other computers, and they count as you.",
        volunteer.name.as_deref().unwrap_or("none"),
        if volunteer.has_email { "given, for the prize draw" } else { "none" },
        volunteer.id,
        address = api.address
    ))?)
}

pub(super) fn rename(context: &Context, name: Option<String>) -> Result<()> {
    let profile = Profile { clear_name: name.is_none(), name, ..Profile::default() };
    profile.validate().map_err(Usage::of)?;
    let (api, account, token) = with_token(context)?;
    sign_in(&api, &context.home, &account, &token)?;
    let volunteer = api.change_profile(&token, &profile)?;
    let taken = if volunteer.shown_as.is_some() { "Another volunteer has that name. " } else { "" };
    let shown = volunteer.shown_as.or(volunteer.name).unwrap_or_else(|| anonymous_name(&volunteer.id));
    Ok(print(format!("{taken}You are shown as {shown} at {}/contributors/{}", api.address, volunteer.id))?)
}

impl Forget {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        context.refuse_device("forget is about you and all your devices")?;
        let api = context.server()?;
        let (_, account) = greet(&api, &context.home)?;
        let Some(token) = account.token()? else {
            ensure!(sync::has_left(&account)?, "you have not joined {}, so it holds nothing of yours", api.address);
            return Ok(print(format!("You have left {}, and what you had it erase is erased.", api.address))?);
        };
        match sign_in(&api, &context.home, &account, &token) {
            Err(error) if error.is::<UnknownToken>() => {
                confirm(&format!("{} does not know your token. Drop it?", api.address), self.yes)?;
                ensure!(account.drop_token(&token)?, "that token is from GEMMCROWD_TOKEN: correct it, or unset it");
                return Ok(print("The token is dropped. `gemmcrowd contribute` or `upload` joins again.")?);
            }
            known => drop(known?),
        }
        let (what, rest) = if self.results {
            ("name, email and results", "")
        } else {
            ("name and email", " Your results stay, without a name, and only the site's admin can erase them later.")
        };
        confirm(&format!("Erase your {what} on {}?{rest}", api.address), self.yes)?;
        sync::forget(&api, &account, Erasure { token, with_results: self.results })
            .context("the next command that reaches the site finishes the erasure")?;
        Ok(print(format!("Your {what} are erased, and your token no longer works.{rest}"))?)
    }
}

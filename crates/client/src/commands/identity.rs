//! `whoami`, `rename` and `forget`.

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use gemmcrowd_core::protocol::{Profile, anonymous_name};

use super::{Context, confirm};
use crate::{
    account::Account,
    api::{Api, UnknownToken},
    environment::token_from_environment,
    options::Usage,
    terminal::print,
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

fn signed_in(context: &Context) -> Result<(Api, Account, String)> {
    let api = context.server()?;
    let account = Account::at(&api, &context.home);
    let token = account
        .token()?
        .with_context(|| format!("you have not joined {}: `gemmcrowd contribute` does that", api.address))?;
    Ok((api, account, token))
}

pub(super) fn whoami(context: &Context) -> Result<()> {
    let (api, _, token) = signed_in(context)?;
    api.greet(&context.home)?;
    let volunteer = api.volunteer(&token)?;
    let state = match (volunteer.banned, volunteer.trusted) {
        (true, _) => "banned, so your results are hidden and uploads are refused: write to the site's admin",
        (false, true) => "trusted by the site's admin",
        (false, false) => "in good standing",
    };
    Ok(print(format!(
        "Name:  {}\nEmail: {}\nState: {state}\nPage:  {}/contributors/{}\nToken: {token}\n\nKeep the token secret. Set GEMMCROWD_TOKEN to it on your other computers, and they count as you.",
        volunteer.name.as_deref().unwrap_or("none"),
        if volunteer.has_email { "given, for the prize draw" } else { "none" },
        api.address,
        volunteer.id,
    ))?)
}

pub(super) fn rename(context: &Context, name: Option<String>) -> Result<()> {
    let profile = Profile { clear_name: name.is_none(), name, ..Profile::default() };
    profile.validate().map_err(Usage::of)?;
    let (api, _, token) = signed_in(context)?;
    let volunteer = api.change_profile(&token, &profile)?;
    ensure!(
        !profile.clear_name || volunteer.name.is_none(),
        "{} is too old to clear a name: choose another, or ask its admin to upgrade",
        api.address
    );
    let shown = volunteer.name.unwrap_or_else(|| anonymous_name(&volunteer.id));
    Ok(print(format!("You are shown as {shown} at {}/contributors/{}", api.address, volunteer.id))?)
}

impl Forget {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        context.refuse_device("forget is about you and all your devices")?;
        let (api, account, token) = signed_in(context)?;
        match api.volunteer(&token) {
            Err(error) if error.is::<UnknownToken>() && token_from_environment().is_none() => {
                confirm(&format!("{} does not know your token. Drop it?", api.address), self.yes)?;
                account.drop_token(&token)?;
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
        // This comes first, or a lost answer would look like a site that has lost the results.
        if self.results {
            account.mark_erased()?;
        }
        api.forget(&token, self.results)?;
        account.drop_token(&token)?;
        Ok(print(format!("Your {what} are erased, and your token no longer works.{rest}"))?)
    }
}

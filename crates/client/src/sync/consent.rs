//! Welcoming a volunteer. Nothing about them is sent before they agree.

use anyhow::{Result, bail, ensure};
use clap::Args;
use gemmcrowd_core::{
    DeviceRecord,
    protocol::{CONSENT, CONSENT_VERSION, Profile, Registration},
};

use super::{
    account::Account,
    api::Api,
    ledger::Ledger,
    membership::{greet, sign_in},
};
use crate::{
    home::Home,
    terminal::{is_interactive, note, prompt},
    usage::Usage,
};

#[derive(Debug, Default, Args)]
pub(crate) struct Joining {
    /// A name to show beside your results; without one you are anonymous
    #[arg(long)]
    name: Option<String>,
    /// An address for the site's prize draw, if it holds one; it is never shown
    #[arg(long)]
    email: Option<String>,
    /// Agree to publishing the results under CC0, without being asked
    #[arg(long, short)]
    yes: bool,
    /// If you joined when less was sent: agree to sending timings of other libraries, your device's peak and energy too
    #[arg(long)]
    share_more: bool,
}

/// What the second version of the consent added.
const MORE: &str = "  - the versions and times of the matrix libraries that are installed
  - the device's peak speeds, and the times of other devices' kernels on it
  - only with --energy: its power, clocks and temperature";
const _: () =
    assert!(CONSENT_VERSION == 2, "--share-more agrees to version 2 alone, so a later one needs a flag of its own");

impl Joining {
    fn profile(&self) -> Result<Profile, Usage> {
        let profile = Profile { name: self.name.clone(), email: self.email.clone(), ..Profile::default() };
        profile.validate().map(|()| profile).map_err(Usage::of)
    }

    /// Shows what would be sent about the volunteer. Standard output is left to the measurements.
    pub(crate) fn show_dry_run(&self, api: Option<&Api>, home: &Home) -> Result<()> {
        let (profile, has_joined) =
            (self.profile()?, api.map(|api| Account::at(api, home).token()).transpose()?.flatten().is_some());
        let caveat =
            if profile.email.is_some() { ", without the email unless the site holds a prize draw" } else { "" };
        if !has_joined {
            let body = serde_json::to_string(&Registration { consent_version: CONSENT_VERSION, profile })?;
            note(format!("Once you agree, this is sent to join{caveat}: {body}"));
        } else if profile != Profile::default() {
            note(format!("This is sent to change your profile{caveat}: {}", serde_json::to_string(&profile)?));
        }
        Ok(())
    }

    /// Tests the server and returns this volunteer's token, after asking for consent the first time.
    pub(crate) fn token(&self, api: &Api, home: &Home, device: Option<&DeviceRecord>) -> Result<String> {
        let mut profile = self.profile()?;
        let (site, account) = greet(api, home)?;
        if !site.prize_draw && profile.email.take().is_some() {
            note("This site holds no prize draw, so your email is not sent.");
        }
        if let Some(token) = account.token()? {
            if sign_in(api, home, &account, &token)?.consent_version < CONSENT_VERSION
                && self.agrees_to_more(&account)?
            {
                profile.agrees_to = Some(CONSENT_VERSION);
            }
            if profile != Profile::default() {
                api.change_profile(&token, &profile)?;
                sign_in(api, home, &account, &token)?;
            }
            return Ok(token);
        }

        ensure!(
            !site.registration_closed,
            "{} takes no new volunteers at present; `gemmcrowd tune` works without it",
            api.address
        );
        note(welcome(api, device, site.prize_draw));
        if !self.yes {
            if !is_interactive() {
                bail!(Usage::of("nothing was sent, as there is no terminal to ask you on: pass --yes to agree"));
            }
            if !prompt::agrees("Do you agree?")? {
                bail!("nothing was sent; `gemmcrowd tune` finds your best kernel without a server");
            }
            if profile.name.is_none() {
                profile.name = ask("A name to show (Enter for none):", |name| Profile { name, ..Profile::default() })?;
            }
            if profile.email.is_none() && site.prize_draw {
                profile.email = ask("An email for the monthly prize draw, never shown (Enter for none):", |email| {
                    Profile { email, ..Profile::default() }
                })?;
            }
        }
        let token = api.register(&Registration { consent_version: CONSENT_VERSION, profile })?.token;
        let kept = account.keep_token(&token)?;
        if kept != token {
            // One person must not vote under several names. If this fails, the spare one merely stays idle.
            let _ = api.forget(&token, false);
        }
        if !Ledger::read(&account, None)?.is_empty() {
            note(
                "What you sent to this site under another token is not sent again, unless you run `gemmcrowd upload --again`.",
            );
        }
        sign_in(api, home, &account, &kept).map(|_| kept)
    }

    /// A script's `--yes` was written for what was sent then, so it does not stand for this. Nobody is asked twice.
    fn agrees_to_more(&self, account: &Account) -> Result<bool> {
        if self.share_more || account.has_declined_more() {
            return Ok(self.share_more);
        }
        note(format!("Since you joined, gemmcrowd has learnt to share more, under the same terms:\n{MORE}"));
        if !is_interactive() || self.yes {
            note("None of that is sent unless you pass --share-more once.");
            return Ok(false);
        }
        let agrees = prompt::agrees("Do you agree to that too?")?;
        if !agrees {
            account.decline_more()?;
        }
        Ok(agrees)
    }
}

fn ask(question: &str, as_profile: fn(Option<String>) -> Profile) -> Result<Option<String>> {
    prompt::ask(question, |answer| {
        let given = (!answer.is_empty()).then(|| answer.to_owned());
        as_profile(given.clone()).validate().map(|()| given)
    })
}

fn welcome(api: &Api, device: Option<&DeviceRecord>, prize_draw: bool) -> String {
    let optional = if prize_draw { "a name or an email" } else { "a name" };
    let device =
        device.map_or(String::new(), |device| format!("\n      here: {}, {}", device.name, device.driver_title()));
    format!(
        "\
Welcome to gemmcrowd. It tries matrix kernels on your device, keeps the fastest
for you, and shares the timings so that the next volunteer finds them sooner.

{} will be sent:
  - the device's name, driver and limits{device}
  - each kernel's parameters, its times or failure, and when it ran
  - whether this computer was on battery, and whether it has CLBlast
  - a random id for this device, and {optional} if you give one
{MORE}
No host name, user name, file name or serial number is sent.
`gemmcrowd upload --dry-run` shows measurements exactly as they would go.

{}
",
        api.address,
        CONSENT.replace(". ", ".\n").replace(", but ", ",\nbut ")
    )
}

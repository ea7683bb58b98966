//! The server during a contribution. While it is away, work goes on and uploads wait.

use std::{collections::BTreeMap, time::Instant};

use anyhow::Result;
use gemmcrowd_core::protocol::{Assignment, AssignmentRequest};

use crate::{
    interrupt::Stop,
    sync::{
        Account, Backoff, Outbox,
        api::{Api, Unavailable},
    },
    terminal::{note, print},
};

pub(super) enum Reply {
    Work(Box<Assignment>),
    /// The server has nothing for this device.
    NoWork,
    ServerAway,
}

pub(super) struct Link {
    pub api: Api,
    account: Account,
    token: String,
    outbox: Outbox,
    backoff: Backoff,
    quiet_until: Instant,
    has_unsent: bool,
    /// By name, the pages of the devices.
    pages: BTreeMap<String, String>,
}

impl Link {
    pub(super) fn new(api: Api, account: Account, token: String, outbox: Outbox) -> Self {
        let (backoff, quiet_until) = (Backoff::new(), Instant::now());
        Self { api, account, token, outbox, backoff, quiet_until, has_unsent: false, pages: BTreeMap::new() }
    }

    /// Takes note of a passing failure, and hands back any other.
    pub(super) fn tolerate(&mut self, error: anyhow::Error) -> Result<()> {
        let unavailable: Unavailable = error.downcast()?;
        self.quiet_until = Instant::now() + self.backoff.after_failure(unavailable.retry_after);
        note(format!("Work goes on, and uploads wait: {unavailable}."));
        Ok(())
    }

    /// `None` while the server is away.
    fn attempt<T>(&mut self, request: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        if Instant::now() < self.quiet_until {
            return Ok(None);
        }
        match request(self) {
            Ok(answer) => Ok(Some(answer)),
            Err(error) => self.tolerate(error).map(|()| None),
        }
    }

    pub(super) fn ask_for_work(&mut self, request: &AssignmentRequest) -> Result<Reply> {
        let ask = |link: &Self| match link.api.assignment(&link.token, request)? {
            Some(assignment) => Ok(Reply::Work(Box::new(assignment))),
            None => Ok(Reply::NoWork),
        };
        Ok(self.attempt(ask)?.unwrap_or(Reply::ServerAway))
    }

    pub(super) fn upload(&mut self) -> Result<()> {
        self.has_unsent = true;
        if let Some(sent) = self.attempt(|link| link.outbox.send(&link.api, &link.account, &link.token))? {
            note(&sent);
            self.pages.extend(sent.pages);
            (self.backoff, self.has_unsent) = (Backoff::new(), false);
        }
        Ok(())
    }

    /// Tries once more with what still waits, unless the server asked for a long pause.
    pub(super) fn close(mut self) -> Result<()> {
        if self.has_unsent && self.quiet_until < Instant::now() + Api::LONGEST_PAUSE {
            Stop::default().sleep(self.quiet_until.saturating_duration_since(Instant::now()))?;
            self.api = self.api.with_retries();
            self.upload()?;
        }
        self.pages.iter().try_for_each(|(name, page)| print(format!("Thank you. {name} is at {page}")))?;
        // The link is a courtesy, and its loss no failure.
        if let Some(volunteer) = (!self.has_unsent).then(|| self.api.volunteer(&self.token).ok()).flatten() {
            print(format!("All that you have given is at {}/contributors/{}", self.api.address, volunteer.id))?;
        }
        anyhow::ensure!(
            !self.has_unsent,
            "{} stayed away, so your results wait in the journal for `gemmcrowd upload`",
            self.api.address
        );
        Ok(())
    }
}

//! The server during a contribution. While it is away, work goes on and uploads wait.

use std::{collections::BTreeMap, time::Instant};

use anyhow::Result;
use gemmcrowd_core::protocol::{Assignment, AssignmentRequest, News, NoWork};
use uuid::Uuid;

use super::summary;
use crate::{
    interrupt::Stop,
    sync::{
        Account, Backoff, Outbox,
        api::{Api, Unavailable},
    },
    terminal::{note, note_once, print, progress},
};

pub(super) enum Reply {
    Work(Box<Assignment>),
    NoWork(NoWork),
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
    news: Vec<News>,
}

impl Link {
    pub(super) fn new(api: Api, account: Account, token: String, outbox: Outbox) -> Self {
        let (backoff, quiet_until) = (Backoff::new(), Instant::now());
        Self {
            api,
            account,
            token,
            outbox,
            backoff,
            quiet_until,
            has_unsent: false,
            pages: BTreeMap::new(),
            news: Vec::new(),
        }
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
        progress::activity("asking for work");
        let ask = |link: &Self| match link.api.assignment(&link.token, request)? {
            Ok(assignment) => Ok(Reply::Work(Box::new(assignment))),
            Err(reason) => Ok(Reply::NoWork(reason)),
        };
        Ok(self.attempt(ask)?.unwrap_or(Reply::ServerAway))
    }

    pub(super) fn upload(&mut self) -> Result<()> {
        progress::activity("uploading");
        self.has_unsent = true;
        if let Some(sent) = self.attempt(|link| link.outbox.send(&link.api, &link.account, &link.token))? {
            if !sent.is_complete() {
                note_once(sent.to_string());
            }
            self.news.extend(sent.news);
            self.pages.extend(sent.pages);
            (self.backoff, self.has_unsent) = (Backoff::new(), false);
        }
        Ok(())
    }

    /// Tries once more with what still waits, unless the server asked for a long pause or the volunteer for a stop.
    /// Then it prints the summary.
    pub(super) fn close(mut self, machine: Uuid) -> Result<()> {
        let is_patient = !Stop::default().is_requested();
        if self.has_unsent && is_patient && self.quiet_until < Instant::now() + Api::LONGEST_PAUSE {
            Stop::default().sleep(self.quiet_until.saturating_duration_since(Instant::now()))?;
            self.api = self.api.with_retries();
            self.upload()?;
        }
        anyhow::ensure!(
            !self.has_unsent,
            "{} stayed away, so your results wait in the journal for `gemmcrowd upload`",
            self.api.address
        );
        // The links are a courtesy, and their loss no failure.
        if let Some(volunteer) = (!self.pages.is_empty()).then(|| self.api.volunteer(&self.token).ok()).flatten() {
            print(format!(
                "Thank you. All that you have given is at {}/contributors/{}",
                self.api.address, volunteer.id
            ))?;
        }
        match self.api.machine(machine) {
            Some(it) => print(format!("\n{}", summary::describe(&it, &self.news, &self.api.machine_page(machine))))?,
            None => self.pages.iter().try_for_each(|(name, page)| print(format!("{name} is at {page}")))?,
        }
        Ok(())
    }
}

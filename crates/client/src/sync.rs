//! Everything between this computer and a site.

mod account;
pub(crate) mod advice;
pub(crate) mod api;
mod backoff;
mod consent;
mod ledger;
mod membership;
mod uploads;
mod work;

pub(crate) use account::Account;
pub(crate) use backoff::Backoff;
pub(crate) use consent::Joining;
pub(crate) use ledger::Ledger;
pub(crate) use membership::{Erasure, forget, greet, has_left, sign_in};
pub(crate) use uploads::{Outbox, unsent_runs};
pub(crate) use work::{Work, explain_no_work};

//! `volunteer`: whom the site believes.

use anyhow::{Result, ensure};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use clap::{Args, Subcommand};
use gemmcrowd_core::protocol::{Profile, display_name};

use super::terminal::{last_segment, table};
use crate::store::{Change, Holdings, Selection, Store, Volunteer};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show volunteers, in the order of registration
    List(Who),
    /// Vouch for volunteers: where they have measured, only their votes count
    Trust {
        #[command(flatten)]
        action: Action,
        /// Stop vouching for them
        #[arg(long)]
        undo: bool,
    },
    /// Remove all of their influence, and refuse their uploads
    Ban(Action),
    /// Undo a ban
    Unban(Action),
    /// Delete them and their results for good
    Erase(Action),
    /// Change a volunteer's name, or without one make them anonymous
    Rename {
        /// An id, its first eight characters, or the address of their page
        #[arg(value_parser = id_start)]
        who: String,
        name: Option<String>,
    },
    /// Delete everyone's email, once the prize draw has ended
    DropEmails,
}

#[derive(Args)]
#[group(id = "who", multiple = true)]
pub(crate) struct Who {
    /// Ids, their first eight characters, or the addresses of their pages
    #[arg(value_parser = id_start)]
    ids: Vec<String>,
    /// From this moment on, in UTC unless it says otherwise: 2026-12-01 or 2026-12-01T14:30
    #[arg(long, visible_alias = "since", value_name = "TIME", value_parser = moment)]
    registered_after: Option<DateTime<Utc>>,
    /// Before this moment
    #[arg(long, visible_alias = "until", value_name = "TIME", value_parser = moment)]
    registered_before: Option<DateTime<Utc>>,
}

#[derive(Args)]
#[command(mut_group("who", |group| group.required(true)))]
pub(crate) struct Action {
    #[command(flatten)]
    who: Who,
    /// Show who would be affected, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn id_start(text: &str) -> Result<String, &'static str> {
    let start = last_segment(text).to_lowercase();
    let is_id = start.len() >= 8 && start.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_id.then_some(start).ok_or("give an id from `volunteer list`, or at least its first eight characters")
}

fn moment(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let text = text.trim();
    let spaced = text.replace('T', " ");
    let in_utc =
        ["%F %T%.f", "%F %R"].into_iter().find_map(|format| NaiveDateTime::parse_from_str(&spaced, format).ok());
    let in_utc = in_utc.or_else(|| Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN)));
    in_utc
        .map(|time| time.and_utc())
        .or_else(|| text.parse().ok())
        .ok_or("write it like 2026-12-01, 2026-12-01T14:30 or 2026-12-01T14:30:00+01:00")
}

impl Who {
    async fn find(&self, store: &Store) -> Result<Vec<Volunteer>> {
        let selection = Selection {
            ids: self.ids.clone(),
            registered_after: self.registered_after,
            registered_before: self.registered_before,
        };
        let found = store.select_volunteers(&selection).await?;
        for start in &self.ids {
            let matches = found.iter().filter(|volunteer| volunteer.id.to_string().starts_with(start)).count();
            ensure!(
                matches == 1,
                "{start} matches {matches} volunteers, so nothing was changed: `volunteer list` shows their ids"
            );
        }
        Ok(found)
    }
}

async fn describe(store: &Store, volunteers: &[Volunteer]) -> Result<String> {
    let ids: Vec<_> = volunteers.iter().map(|volunteer| volunteer.id).collect();
    let row = |(volunteer, holdings): (&Volunteer, Holdings)| {
        let flags = [(volunteer.trusted, "trusted"), (volunteer.banned, "banned")]
            .into_iter()
            .filter_map(|(is_set, flag)| is_set.then_some(flag));
        vec![
            volunteer.id.to_string(),
            volunteer.registered_at.format("%F %T").to_string(),
            holdings.measurements.to_string(),
            holdings.imported.to_string(),
            flags.collect::<Vec<_>>().join(", "),
            volunteer.name.clone().unwrap_or_default(),
        ]
    };
    Ok(table(
        &["Id", "Registered (UTC)", "Measurements", "Imported", "State", "Name"],
        volunteers.iter().zip(store.holdings(&ids).await?).map(row),
    ))
}

async fn rename(store: &Store, id_start: &str, name: Option<&str>) -> Result<String> {
    let who = Who { ids: vec![id_start.to_owned()], registered_after: None, registered_before: None };
    let profile =
        Profile { name: name.map(display_name).transpose()?, clear_name: name.is_none(), ..Profile::default() };
    store.change_profile(who.find(store).await?[0].id, &profile).await?;
    describe(store, &who.find(store).await?).await
}

impl Command {
    pub(super) async fn run(&self, store: &Store) -> Result<String> {
        let (action, change, done) = match self {
            Self::List(who) => return describe(store, &who.find(store).await?).await,
            Self::Rename { who, name } => return rename(store, who, name.as_deref()).await,
            Self::DropEmails => return Ok(format!("Emails deleted: {}.", store.drop_emails().await?)),
            Self::Trust { action, undo: false } => (action, Change::Trust(true), "trusted"),
            Self::Trust { action, undo: true } => (action, Change::Trust(false), "no longer trusted"),
            Self::Ban(action) => (action, Change::Ban(true), "banned"),
            Self::Unban(action) => (action, Change::Ban(false), "unbanned"),
            Self::Erase(action) => (action, Change::Erase, "erased"),
        };
        let volunteers = action.who.find(store).await?;
        let ids: Vec<_> = volunteers.iter().map(|volunteer| volunteer.id).collect();
        let mut shown = describe(store, &volunteers).await?;
        if action.dry_run {
            return Ok(format!("{shown}\n\n{} would be {done}. Nothing was changed.", ids.len()));
        }
        store.change_volunteers(&ids, change).await?;
        if !matches!(change, Change::Erase) {
            shown = describe(store, &action.who.find(store).await?).await?;
        }
        Ok(format!("{shown}\n\n{} now {done}.", ids.len()))
    }
}

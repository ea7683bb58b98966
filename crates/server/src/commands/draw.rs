use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::{Months, NaiveDate, NaiveTime};
use clap::Args;
use sha2::{Digest, Sha256};

use crate::store::Store;

#[derive(Args)]
pub(crate) struct Options {
    /// The month in which results arrived, in UTC, such as 2026-12
    #[arg(long, value_parser = month)]
    month: NaiveDate,
    /// Any text that nobody could know during the month
    #[arg(long)]
    seed: String,
}

fn month(text: &str) -> Result<NaiveDate, &'static str> {
    format!("{}-01", text.trim()).parse().ok().filter(|_| text.trim().len() <= 7).ok_or("write it like 2026-12")
}

impl Options {
    pub(super) async fn run(&self, store: &Store) -> Result<String> {
        let [from, until] = [self.month, self.month + Months::new(1)].map(|day| day.and_time(NaiveTime::MIN).and_utc());
        let month = self.month.format("%Y-%m");
        let reproduced: Vec<_> = store.reproduced_between(from, until).await?.into_iter().collect();

        // One ticket for each address, held by the lowest id. A ticket depends on nobody else's, so anyone can check it.
        let mut holders = BTreeMap::new();
        for (id, name, email) in store.emails(&reproduced).await? {
            holders.entry(email.to_lowercase()).or_insert((
                hex::encode(Sha256::digest(format!("{} {month} {id}", self.seed))),
                id,
                name,
                email,
            ));
        }
        let (ticket, id, name, email) = holders
            .values()
            .min()
            .with_context(|| format!("nobody who left an email has a reproduced result from {month}"))?;
        Ok(format!(
            "Tickets: {}\nWinner:  {id}\nName:    {}\nEmail:   {email}\nTicket:  {ticket}",
            holders.len(),
            name.as_deref().unwrap_or("none")
        ))
    }
}

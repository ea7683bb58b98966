//! The pages that are mostly words: Join and About.

use askama::Template;
use axum::extract::State;
use gemmcrowd_core::protocol::CONSENT;

use super::{Page, Site, render};
use crate::http::{
    app::App,
    downloads::{Download, System},
};

#[derive(Template)]
#[template(path = "join.html")]
struct Join {
    site: String,
    consent: &'static str,
    obstacle: Option<&'static str>,
    source_url: Option<String>,
    offers: Vec<Offer>,
    /// The systems that have no download.
    lacking: Vec<System>,
}

struct Offer {
    system: System,
    downloads: Vec<Download>,
}

impl Join {
    fn advice(&self, system: &System) -> &'static str {
        match system {
            System::Linux => {
                "Your GPU's driver brings OpenCL. For the CPU, install PoCL: pocl-opencl-icd on Debian and Ubuntu."
            }
            System::Macos => "OpenCL is part of the system. Use the Terminal.",
            System::Windows => "Your GPU's driver brings OpenCL. Use PowerShell.",
            System::Android => "Use Termux, on a phone whose maker ships OpenCL.",
        }
    }
}

#[derive(Template)]
#[template(path = "about.html")]
struct About {
    site: String,
    contact: Option<String>,
    prize_draw: bool,
    holds_emails: bool,
}

/// Why a newcomer cannot contribute at present.
pub(super) async fn obstacle(app: &App) -> Option<&'static str> {
    if !app.is_registration_open {
        return Some("This site takes no new volunteers at present. Those who have joined can go on.");
    }
    // Join must also open while the database is away.
    let has_work = app.store.has_running_campaign().await.unwrap_or(true);
    (!has_work).then_some("Every campaign is paused, so this site hands out no work at present.")
}

pub(super) async fn join(State(app): State<App>, Site(site): Site) -> Page {
    let mut downloads = app.downloads.list();
    let offer =
        |&system: &System| Offer { system, downloads: downloads.extract_if(.., |it| it.system == system).collect() };
    let (offers, lacking): (Vec<_>, Vec<_>) =
        System::ALL.iter().rev().map(offer).partition(|it| !it.downloads.is_empty());
    let lacking = lacking.into_iter().map(|offer| offer.system).collect();
    render(Join { site, consent: CONSENT, obstacle: obstacle(&app).await, source_url: app.source_url, offers, lacking })
}

pub(super) async fn about(State(app): State<App>, Site(site): Site) -> Page {
    // The page must also open while the database is away, and then promises nothing.
    let holds_emails = app.prize_draw || app.store.holds_emails().await.unwrap_or(true);
    render(About { site, contact: app.contact, prize_draw: app.prize_draw, holds_emails })
}

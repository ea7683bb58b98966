//! The pages that are mostly words: Join and About.

use std::fs;

use askama::Template;
use axum::extract::State;
use gemmcrowd_core::protocol::CONSENT;

use super::{Page, Site, render};
use crate::http::app::App;

#[derive(Template)]
#[template(path = "join.html")]
struct Join {
    site: String,
    consent: &'static str,
    is_open: bool,
    source_url: Option<String>,
    systems: Vec<System>,
}

struct System {
    name: &'static str,
    driver: &'static str,
    program: &'static str,
    downloads: Vec<String>,
}

#[derive(Template)]
#[template(path = "about.html")]
struct About {
    site: String,
    contact: Option<String>,
    prize_draw: bool,
}

pub(super) async fn join(State(app): State<App>, Site(site): Site) -> Page {
    let entries = app.downloads.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut files: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    files.sort();
    let system = |name: &'static str, driver, program| {
        // Android's targets have "linux" in their names too.
        let is_ours = |file: &&String| {
            ["android", "windows", "macos", "linux"].into_iter().find(|system| file.to_lowercase().contains(system))
                == Some(&name.to_lowercase())
        };
        System { name, driver, program, downloads: files.iter().filter(is_ours).cloned().collect() }
    };
    let mut systems = vec![
        system(
            "Linux",
            "Your GPU's driver brings OpenCL. For the CPU, install PoCL: pocl-opencl-icd on Debian and Ubuntu.",
            "gemmcrowd",
        ),
        system("macOS", "OpenCL is part of the system. Use the Terminal.", "gemmcrowd"),
        system("Windows", "Your GPU's driver brings OpenCL. Use PowerShell.", "gemmcrowd.exe"),
        system("Android", "Use Termux, on a phone whose maker ships OpenCL.", "gemmcrowd"),
    ];
    systems.retain(|system| system.name != "Android" || !system.downloads.is_empty());
    render(Join { site, consent: CONSENT, is_open: app.is_registration_open, source_url: app.source_url, systems })
}

pub(super) async fn about(State(app): State<App>, Site(site): Site) -> Page {
    render(About { site, contact: app.contact, prize_draw: app.prize_draw })
}

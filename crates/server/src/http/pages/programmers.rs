//! From nothing to a faster program, and the manual's pages for programmers.

use askama::Template;
use axum::{extract::State, http::header, response::IntoResponse};

use super::{Page, Segments, Site, render};
use crate::http::{
    app::App,
    downloads::{Download, System},
    error::Error,
};

/// A site may have no other copy of the manual to point to.
const MANUAL: [(&str, &str); 4] = [
    ("library.md", include_str!("../../../../../docs/programmer/library.md")),
    ("choosing.md", include_str!("../../../../../docs/programmer/choosing.md")),
    ("export.md", include_str!("../../../../../docs/programmer/export.md")),
    ("multiply.c", include_str!("../../../../c/examples/multiply.c")),
];
const LISTED_SNAPSHOTS: usize = 12;

#[derive(Template)]
#[template(path = "use.html")]
struct Use {
    site: String,
    source_url: Option<String>,
    /// Those that hold the libraries.
    archives: Vec<Download>,
    wheels: Vec<String>,
    snapshots: Vec<String>,
}

impl Use {
    /// The commands for the first archive that a POSIX shell can unpack.
    fn unpacking(&self) -> Option<String> {
        let archive = self.archives.iter().find(|archive| archive.system != System::Windows)?;
        Some(format!("{}\nPREFIX=$PWD/{}", archive.fetch(&self.site), archive.folder()?))
    }
}

pub(super) async fn show(State(App { downloads, source_url, .. }): State<App>, Site(site): Site) -> Page {
    let mut archives = downloads.list();
    archives.retain(|download| download.folder().is_some() && download.system != System::Android);
    archives.sort_by_key(|archive| std::cmp::Reverse(archive.system));
    let snapshots = downloads.snapshots().into_iter().take(LISTED_SNAPSHOTS).collect();
    render(Use { site, source_url, archives, wheels: downloads.wheels(), snapshots })
}

pub(super) async fn manual(Segments([name]): Segments<1>) -> Page {
    let found = MANUAL.iter().find(|(known, _)| *known == name);
    let (_, text) = found.ok_or_else(|| Error::not_found(format!("the manual has no page {name:?} here")))?;
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], *text).into_response())
}

//! The clients that a site hands out, and the commands that fetch and start them.

use std::{
    env::{self, consts},
    fs,
    path::PathBuf,
};

use axum::Router;
use gemmcrowd_core::named_enum;
use tower_http::services::{ServeDir, ServeFile};

named_enum! {
    /// Android comes first, because its targets have `linux` in their names too.
    pub(super) enum System {
        Android = "Android",
        Windows = "Windows",
        Macos = "macOS",
        Linux = "Linux",
    }
}

#[derive(Clone)]
pub(crate) enum Downloads {
    Folder(PathBuf),
    /// The client that was installed beside the server.
    OwnClient(PathBuf),
    Nothing,
}

pub(super) struct Download {
    pub system: System,
    pub file: String,
}

const ARCHIVE_ENDINGS: [&str; 2] = [".tar.gz", ".zip"];

fn own_clients_name() -> String {
    format!("gemmcrowd-{}-{}", consts::OS, consts::ARCH)
}

impl Downloads {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        let beside =
            || env::current_exe().ok().map(|server| server.with_file_name("gemmcrowd")).filter(|it| it.is_file());
        folder.map(Self::Folder).or_else(|| beside().map(Self::OwnClient)).unwrap_or(Self::Nothing)
    }

    pub(super) fn routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        match self {
            Self::Folder(folder) => Router::new().nest_service("/downloads", ServeDir::new(folder)),
            Self::OwnClient(file) => {
                Router::new().route_service(&format!("/downloads/{}", own_clients_name()), ServeFile::new(file))
            }
            Self::Nothing => Router::new(),
        }
    }

    pub(super) fn list(&self) -> Vec<Download> {
        let mut names = match self {
            Self::Folder(folder) => {
                let files = fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
                files.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
            Self::OwnClient(_) => vec![own_clients_name()],
            Self::Nothing => Vec::new(),
        };
        names.sort();
        names.into_iter().filter_map(Download::named).collect()
    }
}

impl Download {
    /// Only an archive or a program, whose name names its system and is safe in a shell.
    fn named(file: String) -> Option<Self> {
        let is_safe = file.starts_with(char::is_alphanumeric)
            && file.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        // A dot in a version number is followed by a hyphen somewhere, which no extension has.
        let has_no_extension = file.rsplit_once('.').is_none_or(|(_, last)| last.contains('-'));
        let is_client =
            has_no_extension || file.ends_with(".exe") || ARCHIVE_ENDINGS.iter().any(|end| file.ends_with(end));
        let system = System::ALL.iter().find(|system| file.to_lowercase().contains(&system.as_str().to_lowercase()))?;
        (is_safe && is_client && !file.to_lowercase().contains("sum")).then_some(Self { system: *system, file })
    }

    /// An archive holds one folder of its own name.
    pub(super) fn commands(&self, site: &str) -> String {
        let file = &self.file;
        let folder = ARCHIVE_ENDINGS.iter().find_map(|end| file.strip_suffix(end));
        let (fetch, prepare, program) = match (self.system, folder) {
            (System::Windows, Some(folder)) => {
                ("curl.exe", format!("tar -xf {file}\n"), format!(".\\{folder}\\gemmcrowd.exe"))
            }
            (System::Windows, None) => ("curl.exe", String::new(), format!(".\\{file}")),
            (_, Some(folder)) if file.ends_with(".zip") => {
                ("curl", format!("unzip {file}\n"), format!("./{folder}/gemmcrowd"))
            }
            (_, Some(folder)) => ("curl", format!("tar -xzf {file}\n"), format!("./{folder}/gemmcrowd")),
            (_, None) => ("curl", format!("chmod +x {file}\n"), format!("./{file}")),
        };
        format!("{fetch} -fLO {site}/downloads/{file}\n{prepare}{program} contribute --server {site}")
    }
}

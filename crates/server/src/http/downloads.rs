//! The files that a site hands out, and the commands that fetch and install them.

use std::{
    env::{self, consts},
    fs,
    path::PathBuf,
};

use axum::Router;
use chrono::NaiveDate;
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

    /// The clients, each system's usual processor first.
    pub(super) fn list(&self) -> Vec<Download> {
        let mut clients: Vec<_> = self.names().into_iter().filter_map(Download::named).collect();
        clients.sort_by_key(|it| it.is_for_arm() != matches!(it.system, System::Macos | System::Android));
        clients
    }

    /// Those that `snapshot` has written into the folder, the latest first.
    pub(super) fn snapshots(&self) -> Vec<String> {
        let date = |name: &str| name.strip_prefix("gemmcrowd-")?.strip_suffix(".zip")?.parse::<NaiveDate>().ok();
        self.names().into_iter().rev().filter(|name| date(name).is_some()).collect()
    }

    /// The Python library's.
    pub(super) fn wheels(&self) -> Vec<String> {
        self.names().into_iter().filter(|name| name.starts_with("gemmcrowd-") && name.ends_with(".whl")).collect()
    }

    /// Only those that are safe in a shell, in order.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = match self {
            Self::Folder(folder) => {
                let files = fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
                files.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
            Self::OwnClient(_) => vec![own_clients_name()],
            Self::Nothing => Vec::new(),
        };
        names.retain(|name| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        });
        names.sort();
        names
    }
}

impl Download {
    /// Only an archive or a program, whose name names its system.
    fn named(file: String) -> Option<Self> {
        // A dot in a version number is followed by a hyphen somewhere, which no extension has.
        let has_no_extension = file.rsplit_once('.').is_none_or(|(_, last)| last.contains('-'));
        let is_client =
            has_no_extension || file.ends_with(".exe") || ARCHIVE_ENDINGS.iter().any(|end| file.ends_with(end));
        let system = System::ALL.iter().find(|system| file.to_lowercase().contains(&system.as_str().to_lowercase()))?;
        (is_client && !file.to_lowercase().contains("sum")).then_some(Self { system: *system, file })
    }

    fn is_for_arm(&self) -> bool {
        ["aarch64", "arm64"].iter().any(|name| self.file.to_lowercase().contains(name))
    }

    /// Which computers it is for, if its name tells.
    pub(super) fn processor(&self) -> Option<&'static str> {
        let is_for_x86 = ["x86_64", "amd64"].iter().any(|name| self.file.to_lowercase().contains(name));
        match self.system {
            System::Macos if self.is_for_arm() => Some("For Apple silicon, from the M1 on"),
            System::Macos if is_for_x86 => Some("For older Macs with an Intel processor"),
            System::Android if self.is_for_arm() => Some("For nearly all phones"),
            System::Linux if self.is_for_arm() => Some("For ARM processors, where uname -m prints aarch64"),
            System::Linux if is_for_x86 => {
                Some("For Intel and AMD processors, as in most PCs, where uname -m prints x86_64")
            }
            _ if self.is_for_arm() => Some("For ARM processors"),
            _ => is_for_x86.then_some("For Intel and AMD processors, as in most PCs"),
        }
    }

    /// An archive holds one folder of its own name, with the client, the manual and the libraries.
    pub(super) fn folder(&self) -> Option<&str> {
        ARCHIVE_ENDINGS.iter().find_map(|end| self.file.strip_suffix(end))
    }

    /// The commands that download it, and unpack an archive.
    pub(super) fn fetch(&self, site: &str) -> String {
        let file = &self.file;
        let unpack = match (self.system, self.folder()) {
            (_, None) => String::new(),
            (System::Windows, _) => format!("\ntar -xf {file}"),
            _ if file.ends_with(".zip") => format!("\nunzip {file}"),
            _ => format!("\ntar -xzf {file}"),
        };
        let curl = if self.system == System::Windows { "curl.exe" } else { "curl" };
        format!("{curl} -fLO {site}/downloads/{file}{unpack}")
    }

    /// They put the client on the PATH, where the commands on other pages find it, and start it.
    pub(super) fn commands(&self, site: &str) -> String {
        let program = |name: &str| self.folder().map_or(self.file.clone(), |folder| format!("{folder}{name}"));
        let install = match self.system {
            // Windows has this folder on every user's PATH.
            System::Windows => {
                format!("copy {} $env:LOCALAPPDATA\\Microsoft\\WindowsApps\\gemmcrowd.exe", program("\\gemmcrowd.exe"))
            }
            System::Android => format!("install {} $PREFIX/bin/gemmcrowd", program("/gemmcrowd")),
            System::Linux | System::Macos => format!(
                "mkdir -p ~/.local/bin\ninstall {} ~/.local/bin/gemmcrowd\nexport PATH=\"$HOME/.local/bin:$PATH\"",
                program("/gemmcrowd")
            ),
        };
        format!("{}\n{install}\ngemmcrowd contribute --server {site}", self.fetch(site))
    }
}

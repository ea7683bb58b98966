//! The folder in which the client keeps its state, and the libraries look for it.

use std::{env, path::PathBuf};

pub fn default_home() -> Option<PathBuf> {
    let chosen = env::var_os("GEMMCROWD_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(directories::ProjectDirs::from("", "", "gemmcrowd")?.data_local_dir().to_owned()))
}

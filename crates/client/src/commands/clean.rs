use std::{fs, io};

use anyhow::{Context as _, Result};
use clap::Args;

use super::{Context, confirm};
use crate::terminal::print;

#[derive(Args)]
pub(super) struct Options {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Options {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        context.refuse_device("clean deletes the results of every device")?;
        let journal = context.home.journal();
        confirm(
            &format!("Delete the tuned kernels and all measurements in {}, sent or not?", journal.display()),
            self.yes,
        )?;
        let folders = [journal, context.home.cache()].map(|path| (fs::remove_dir_all(&path), path));
        for (removed, path) in
            folders.into_iter().chain(context.home.tables().map(|path| (fs::remove_file(&path), path)))
        {
            if removed.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
                removed.with_context(|| format!("cannot delete {}", path.display()))?;
            }
        }
        Ok(print(
            "The journal, the tuned kernels and the built programs are deleted. Your tokens, and what you uploaded, stay.",
        )?)
    }
}

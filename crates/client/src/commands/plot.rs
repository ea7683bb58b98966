use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use gemmcrowd_core::{Precision, limits};

use crate::plotting::{Metric, Source, check_out, draw};

#[derive(Args)]
pub(super) struct Options {
    /// The JSON of bench or tune, or the tables of CLBlast's client
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The figure to write, ending in .pdf or .svg
    #[arg(long, value_name = "FIGURE")]
    out: PathBuf,
    #[arg(long, default_value = "gflops")]
    metric: Metric,
    /// The precision of CLBlast tables that do not name theirs
    #[arg(long, value_name = "P")]
    precision: Option<Precision>,
}

impl Options {
    pub(super) fn run(self) -> Result<()> {
        check_out(&self.out)?;
        let read = |path: &PathBuf| self.read(path).with_context(|| format!("cannot read {}", path.display()));
        draw(self.files.iter().map(read).collect::<Result<_>>()?, self.metric, &self.out)
    }

    fn read(&self, path: &Path) -> Result<Source> {
        let mut bytes = Vec::new();
        File::open(path)?.take(limits::IMPORT_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limits::IMPORT_BYTES, "it is larger than {} MiB", limits::IMPORT_BYTES >> 20);
        // A figure should not give away folders, unless only they tell two files apart.
        let namesakes = self.files.iter().filter(|other| other.file_stem() == path.file_stem()).count();
        let name = path.file_stem().filter(|_| namesakes == 1).unwrap_or(path.as_os_str());
        Source::read(&name.to_string_lossy(), &bytes, self.precision)
    }
}

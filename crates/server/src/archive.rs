//! A kernel as a zip file.

use std::io::{Cursor, Write};

use gemmcrowd_core::{Config, Problem};
use gemmcrowd_kernels::{Family, export};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    error::{Error, Result},
    query::problem_key,
};

/// The file's name and its bytes. Nothing that a volunteer wrote enters either.
pub(crate) fn kernel(config: &Config, problem: &Problem) -> Result<(String, Vec<u8>)> {
    let gone = |cause| {
        Error::not_found(format!(
            "revision {} of {} is no longer in this release ({cause}): use the release that had it",
            config.revision, config.family
        ))
    };
    let current = Family::current(config, problem.precision).map_err(gone)?;
    let mut files: Vec<_> =
        export(&current, problem).map_err(gone)?.into_iter().map(|file| (file.name, file.text)).collect();
    if current.revision != config.revision {
        let note = format!(
            "This was measured with revision {}. These files are revision {}, with the same parameters.\n",
            config.revision, current.revision
        );
        files.push(("REVISION.txt", note));
    }
    let folder = format!("{}-{}", current.family, problem_key(problem));
    let write = || {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in &files {
            zip.start_file(format!("{folder}/{name}"), SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        zip.finish()
    };
    let bytes = write().expect("a zip in memory cannot fail").into_inner();
    Ok((format!("{folder}.zip"), bytes))
}

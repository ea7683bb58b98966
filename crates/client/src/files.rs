//! Reading whole files: campaigns, researchers' kernels, and our own JSON.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use gemmcrowd_core::{Campaign, ProblemFields, format_of, limits};
use gemmcrowd_formats::import::decode;
use gemmcrowd_kernels::{Descriptor, OwnFiles, OwnKernel, parse_campaign};
use serde::de::DeserializeOwned;

use crate::terminal::note;

pub(crate) fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= most_bytes, "it is larger than {} MiB", most_bytes >> 20);
    Ok(decode(&bytes).into_owned())
}

/// One of our own JSON files, whose `format` may be at most `newest`.
pub(crate) fn read_versioned<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
    let text = read_text(path, 4 * limits::IMPORT_BYTES)?;
    let format = format_of(text.as_bytes())?;
    ensure!(format <= newest, "it has format {format}, and this release reads {newest}: upgrade gemmcrowd");
    Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))?)
}

pub(crate) fn read_small(path: &Path) -> Result<String> {
    read_text(path, limits::BODY_BYTES as u64)
}

pub(crate) fn read_campaign(path: &Path) -> Result<Campaign> {
    let campaign = read_small(path).and_then(|text| Ok(parse_campaign(&text)?));
    campaign.with_context(|| format!("cannot use the campaign {}", path.display()))
}

pub(crate) fn read_shapes(path: &Path, row_major: bool) -> Result<Vec<(ProblemFields, u64)>> {
    let list = gemmcrowd_formats::shapes::read(&read_small(path)?, row_major)?;
    note(list.summary());
    Ok(list.rows.into_iter().zip(list.calls).collect())
}

pub(crate) fn read_kernels(descriptors: &[PathBuf]) -> Result<Vec<OwnKernel>> {
    descriptors.iter().map(|path| read_kernel(path)).collect()
}

/// `path` is the descriptor, which names the source.
pub(crate) fn read_kernel(path: &Path) -> Result<OwnKernel> {
    let read = || -> Result<OwnKernel> {
        ensure!(path.extension().is_none_or(|end| end != "cl"), "this is the source: pass the JSON file that names it");
        let descriptor = read_small(path)?;
        let parsed: Descriptor = descriptor.parse()?;
        if parsed.unsized_buffers() > 0 {
            note(format!(
                "{}: \"local\" has no size, so it takes half of the device's local memory, which can slow a GPU. \
                 Give one in its place, such as {{\"local_bytes\": \"4 * n\"}}.",
                path.display()
            ));
        }
        let source = path.with_file_name(parsed.file.replace('\\', "/"));
        let source = read_small(&source).with_context(|| format!("cannot read its source {}", source.display()))?;
        Ok(OwnFiles { descriptor, source }.try_into()?)
    };
    read().with_context(|| format!("cannot use the kernel descriptor {}", path.display()))
}

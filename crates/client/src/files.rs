//! Reading whole files: campaigns, researchers' kernels, and our own JSON.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use gemmcrowd_core::{Campaign, DeviceRecord, Kinds, ProblemFields, Revisions, format_of, limits};
use gemmcrowd_formats::import::decode;
use gemmcrowd_kernels::{Descriptor, OwnFiles, OwnKernel, parse_campaign};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    device::{Offered, choose},
    options::Usage,
    terminal::note,
};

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

fn read_small(path: &Path) -> Result<String> {
    read_text(path, limits::BODY_BYTES as u64)
}

pub(crate) fn read_campaign(path: &Path) -> Result<Campaign> {
    let campaign = read_small(path).and_then(|text| Ok(parse_campaign(&text)?));
    campaign.with_context(|| format!("cannot use the campaign {}", path.display()))
}

pub(crate) fn read_shapes(path: &Path, row_major: bool) -> Result<Vec<ProblemFields>> {
    let list = gemmcrowd_formats::shapes::read(&read_small(path)?, row_major)?;
    note(list.summary());
    Ok(list.rows)
}

/// A device as `devices --json` lists it.
#[derive(Deserialize)]
pub(crate) struct ListedDevice {
    index: usize,
    id: String,
    pub families: Vec<String>,
    #[serde(default = "Revisions::of_first_release")]
    pub revisions: Revisions,
    #[serde(default)]
    pub kinds: Kinds,
    #[serde(flatten)]
    pub record: DeviceRecord,
}

/// The one that `--device` would choose on that computer.
pub(crate) fn read_listed_device(path: &Path, wanted: Option<&str>) -> Result<ListedDevice> {
    #[derive(Deserialize)]
    struct Listing {
        devices: Vec<ListedDevice>,
    }
    let read = || -> Result<ListedDevice> {
        let Listing { devices } = serde_json::from_str(&read_small(path)?)?;
        let offered = devices.iter().map(|it| Offered { index: it.index, id: it.id.clone(), record: &it.record });
        let index = choose(&offered.collect::<Vec<_>>(), wanted).map_err(|Usage(cause)| anyhow!(cause))?;
        let listed = devices.into_iter().find(|listed| listed.index == index).expect("it was chosen among them");
        Ok(listed.record.validate().map(|()| listed)?)
    };
    read().with_context(|| format!("cannot use {} as the output of `gemmcrowd devices --json`", path.display()))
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

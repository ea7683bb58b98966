//! GPU drivers that are installed but show no GPU, and what to do about each.

use std::{env, path::PathBuf};

use gemmcrowd_core::{DeviceKind, Vendor};
use gemmcrowd_runner::Found;

use crate::worker::Listing;

const LIBRARIES: [(Vendor, &str); 3] = [
    (Vendor::Nvidia, "libnvidia-opencl.so.1"),
    (Vendor::Amd, "libamdocl64.so"),
    (Vendor::Intel, "intel-opencl/libigdrcl.so"),
];
const FOLDERS: [&str; 6] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/local/nvidia/lib64",
    "/opt/rocm/lib",
];

pub(crate) fn hidden_gpus(listing: &Listing) -> Vec<String> {
    unregistered(&listing.found).chain(disabled_rusticl(listing)).collect()
}

fn disabled_rusticl(Listing { found, platforms, .. }: &Listing) -> Option<String> {
    let has_gpu = found.iter().any(|found| found.record.kind == DeviceKind::Gpu);
    let advice = "Mesa's rusticl shows a GPU only when it is asked to: set RUSTICL_ENABLE=radeonsi for AMD's, \
                  iris for Intel's, or zink for any with Vulkan";
    (!has_gpu && platforms.iter().any(|name| name == "rusticl")).then(|| advice.to_owned())
}

/// Drivers that OpenCL does not know of, as is usual in containers.
fn unregistered(found: &[Found]) -> impl Iterator<Item = String> {
    let searched = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders: Vec<_> =
        env::split_paths(&searched).filter(|folder| folder.is_absolute()).chain(FOLDERS.map(PathBuf::from)).collect();
    let shows =
        |vendor| found.iter().any(|found| found.record.kind == DeviceKind::Gpu && found.record.maker() == Some(vendor));
    LIBRARIES.into_iter().filter(move |(vendor, _)| !shows(*vendor)).filter_map(move |(vendor, library)| {
        let path = folders.iter().map(|folder| folder.join(library)).find(|path| path.exists())?;
        let (path, name) = (path.display(), vendor.as_str().to_lowercase());
        Some(format!(
            "{vendor}'s driver is here but shows no GPU. If it is not registered, write {path} into \
             /etc/OpenCL/vendors/{name}.icd, or into a folder of .icd files that OCL_ICD_VENDORS names. \
             Some loaders also take OCL_ICD_FILENAMES={path}"
        ))
    })
}

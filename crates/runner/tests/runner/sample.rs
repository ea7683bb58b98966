//! Seeded samples of the Configs that a search may visit.

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::Family;

/// Every precision, and every pair of transposes in a complex one.
const VARIANTS: [(Precision, &str); 13] = [
    (Precision::S, "nn"),
    (Precision::H, "tn"),
    (Precision::C, "cn"),
    (Precision::D, "tt"),
    (Precision::Z, "nc"),
    (Precision::C, "tc"),
    (Precision::Z, "ct"),
    (Precision::H, "nt"),
    (Precision::C, "cc"),
    (Precision::Z, "tn"),
    (Precision::C, "nt"),
    (Precision::Z, "nn"),
    (Precision::C, "tt"),
];

/// Configs within `device`'s limits, from the regions of GPUs of each wave width and CPUs of each vector width, and
/// with each sequence of helper kernels in turn. `side` is that of the C that they are drawn for, which bounds their
/// tiles and seeds the draw.
pub(crate) fn sample(family: &Family, device: &DeviceRecord, side: u32) -> impl Iterator<Item = (Config, Problem)> {
    /// A family whose copies would outgrow small matrices gets the second size, and one for thin products the third.
    const OTHER_SIZES: [[u32; 3]; 2] = [[509, 503, 1001], [1001, 7, 1001]];
    let mut rng = Rng::with_seed(side.into());
    let draw = move |index: usize| {
        let (precision, trans) = VARIANTS[index % VARIANTS.len()];
        let stand_in = DeviceRecord {
            name: "Stand-in".into(),
            vendor: String::new(),
            kind: if rng.bool() { DeviceKind::Cpu } else { DeviceKind::Gpu },
            compute_units: 1 + side / 32,
            wave_width: Some(8 << rng.u32(..4)),
            vector_width: 4 << rng.u32(..3),
            ..device.clone()
        };
        let other_kind = if stand_in.kind == DeviceKind::Cpu { DeviceKind::Gpu } else { DeviceKind::Cpu };
        let stand_ins = [stand_in.clone(), DeviceRecord { kind: other_kind, ..stand_in }];
        [[side, side, 1001]].into_iter().chain(OTHER_SIZES).find_map(|size| {
            let problem = Problem::new(precision, size, trans.parse().unwrap());
            let suited = stand_ins.iter().find(|stand_in| family.suits(stand_in, &problem))?;
            let configs = family.samples(suited, &problem, rng.u64(..));
            Some((configs.get(index % configs.len().max(1))?.clone(), problem))
        })
    };
    (0..4 * VARIANTS.len()).filter_map(draw)
}

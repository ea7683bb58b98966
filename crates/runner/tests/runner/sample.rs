//! Seeded samples of the Configs that a search may visit.

use std::fmt;

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::{Family, Recipe};

/// A Config with the problem and the device that it was drawn for.
pub(crate) struct Sample {
    pub config: Config,
    pub problem: Problem,
    pub device: DeviceRecord,
}

impl Sample {
    pub(crate) fn recipe(&self) -> Recipe {
        Recipe::of(&self.config, &self.problem, &self.device).unwrap()
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, for {}", self.config, self.problem)
    }
}

/// A precision and a pair of transposes.
pub(crate) type Variant = (Precision, &'static str);

pub(crate) const HALVES: &[Variant] =
    &[(Precision::H, "nn"), (Precision::H, "tn"), (Precision::H, "nt"), (Precision::H, "tt")];

/// Every pair of transposes in a complex precision. The first five have every precision and every way to store A and B.
pub(crate) const VARIANTS: &[Variant] = &[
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

/// bfloat16, and then each type of weights.
pub(crate) const WEIGHTS: &[Variant] =
    &[(Precision::B, "nt"), (Precision::Hs, "nn"), (Precision::Bs, "tt"), (Precision::Q8, "tt"), (Precision::Q4, "tn")];

pub(crate) fn taking_weights() -> impl Iterator<Item = &'static Family> {
    Family::portable().filter(|family| family.name != "packed")
}

/// One Config for each variant. They lie within `device`'s limits, and come from the regions of GPUs of each wave width and CPUs of each vector width, and
/// with each sequence of helper kernels in turn. `side` is that of the C that they are drawn for, which bounds their
/// tiles and seeds the draw.
pub(crate) fn samples(family: &Family, device: &DeviceRecord, side: u32, variants: &[Variant]) -> Vec<Sample> {
    /// A family whose copies would outgrow small matrices gets the second size, and one for thin products the third.
    const OTHER_SIZES: [[u32; 3]; 2] = [[509, 503, 1001], [1001, 7, 1001]];
    let mut rng = Rng::with_seed(side.into());
    let draw = |(index, &(precision, trans)): (usize, &Variant)| {
        let (precision, trans) = match (family.name, precision) {
            ("dot", Precision::C) => (Precision::S, "tn"),
            ("dot", Precision::Z) => (Precision::D, "tn"),
            ("dot", _) => (precision, "tn"),
            ("dequant", Precision::Q8 | Precision::Q4) => (precision, trans),
            ("dequant", _) => [(Precision::Q4, "tt"), (Precision::Q8, "tn")][index % 2],
            ("skinny", Precision::Q8) => (Precision::Hs, trans),
            ("skinny", Precision::Q4) => (Precision::Bs, trans),
            _ => (precision, trans),
        };
        let stand_in = DeviceRecord {
            name: "Stand-in".into(),
            vendor: String::new(),
            kind: if rng.bool() { DeviceKind::Cpu } else { DeviceKind::Gpu },
            // One unit alone has no last round to fill.
            compute_units: (1 + side / 32).max(2),
            wave_width: Some(8 << rng.u32(..4)),
            vector_width: 4 << rng.u32(..3),
            ..device.clone()
        };
        let other_kind = if stand_in.kind == DeviceKind::Cpu { DeviceKind::Gpu } else { DeviceKind::Cpu };
        let stand_ins = [stand_in.clone(), DeviceRecord { kind: other_kind, ..stand_in }];
        let sample = [[side, side, 1001]].into_iter().chain(OTHER_SIZES).find_map(|size| {
            let problem = Problem::new(precision, size, trans.parse().unwrap()).in_whole_blocks();
            let suited = stand_ins.iter().find(|stand_in| family.suits(stand_in, &problem))?;
            let configs = family.samples(suited, &problem, rng.u64(..));
            let config = configs.get(index % configs.len().max(1))?.clone();
            Some(Sample { config, problem, device: suited.clone() })
        });
        sample.unwrap_or_else(|| panic!("{} has no Config for {precision} {trans}", family.name))
    };
    variants.iter().enumerate().map(draw).collect()
}

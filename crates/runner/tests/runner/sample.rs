//! Seeded samples of the Configs that a search may visit.

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Method, Precision, Problem};
use gemmcrowd_kernels::{Call, Recipe, regions};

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

/// For samples of `tiled`, in turn, the kernels that each must launch beside its main one.
const TILED_HELPERS: [&[&str]; 4] = [&["realign", "reduce"], &["transpose"], &[], &["transpose", "reduce"]];

/// An admitted Config that launches all of `kernels` for this problem.
pub(crate) fn draw(rng: &mut Rng, device: &DeviceRecord, problem: &Problem, family: &str, kernels: &[&str]) -> Config {
    let method = Method { families: vec![family.into()], ..Method::default() };
    let region = regions(device, problem, &method).unwrap().remove(0);
    let point = |_| -> Vec<u32> {
        region.space.parameters.iter().map(|parameter| *rng.choice(&parameter.values).unwrap()).collect()
    };
    let launches_all = |config: &Config| {
        let launches = Recipe::of(config, problem).unwrap().schedule(&Call::tightly_packed(problem)).launches;
        kernels.iter().all(|kernel| launches.iter().any(|launch| launch.kernel == *kernel))
    };
    let admitted = (0..1_000_000).map(point).filter(|point| (region.admits)(point));
    let config = admitted.map(|point| region.space.config(&point)).find(launches_all);
    config.unwrap_or_else(|| panic!("no {family} Config launches {kernels:?} for {problem}"))
}

/// Configs within `device`'s limits, from the regions of GPUs of each wave width or CPUs of each vector width.
/// They are drawn for a C of `side` x `side`, which bounds their tiles and seeds the draw.
pub(crate) fn sample(family: &str, device: &DeviceRecord, side: u32) -> impl Iterator<Item = (Config, Problem)> {
    let mut rng = Rng::with_seed(side.into());
    (0..).map(move |index: usize| {
        let (precision, trans) = VARIANTS[index % VARIANTS.len()];
        let problem = Problem::new(precision, [side, side, 1001], trans.parse().unwrap());
        let stand_in = DeviceRecord {
            name: "Stand-in".into(),
            vendor: String::new(),
            kind: if family == "packed" || (family == "simple" && rng.bool()) {
                DeviceKind::Cpu
            } else {
                DeviceKind::Gpu
            },
            compute_units: side / 32,
            wave_width: Some(8 << rng.u32(..4)),
            vector_width: 4 << rng.u32(..3),
            ..device.clone()
        };
        let mut helpers = if family == "tiled" { TILED_HELPERS[index % TILED_HELPERS.len()].to_vec() } else { vec![] };
        // Nothing is stored along k in nt and nc, and a complex double is a whole vector.
        let has_one_along_k = !trans.starts_with('n') || trans.ends_with('n');
        helpers.retain(|&kernel| kernel != "transpose" || has_one_along_k);
        helpers.retain(|&kernel| kernel != "realign" || precision != Precision::Z);
        // Panels of a long k would outgrow the matrices.
        let problem = if family == "packed" { problem.with_size([509, 503, 1001]) } else { problem };
        (draw(&mut rng, &stand_in, &problem, family, &helpers), problem)
    })
}

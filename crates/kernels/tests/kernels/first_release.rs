//! People's tuning outlives an upgrade. This file holds the first release's spaces and rules, and never follows ours.

use fastrand::Rng;
use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::{BufferName, Call, Family, Recipe};

use crate::devices::{nvidia, problem};

/// The spaces are too large to list. This many draws meet every pair of values several times.
const DRAWS: usize = 2500;

struct Released {
    name: &'static str,
    parameters: &'static [(&'static str, &'static [u32])],
    is_sound: fn(&Config, Precision) -> bool,
    meaning: fn(&Config) -> Meaning,
}

/// How a Config divides the work.
struct Meaning {
    tile_m: u32,
    tile_n: u32,
    group: u32,
    slices: u32,
    /// Each macro of the source, with the parameter that it holds.
    macros: &'static [(&'static str, &'static str)],
}

const TILED: Released = Released {
    name: "tiled",
    parameters: &[
        ("tile_m", &[16, 32, 64, 128, 256]),
        ("tile_n", &[16, 32, 64, 128, 256]),
        ("tile_k", &[4, 8, 16, 32]),
        ("item_m", &[1, 2, 4, 8, 16]),
        ("item_n", &[1, 2, 4, 8, 16]),
        ("wave", &[8, 16, 32, 64]),
        ("lanes_m", &[2, 4, 8, 16]),
        ("vector", &[1, 2, 4]),
        ("vector_loads", &[0, 1]),
        ("buffers", &[1, 2]),
        ("unroll", &[2, 4, 8]),
        ("prefetch", &[0, 1]),
        ("pad", &[0, 1, 2, 4]),
        ("band", &[1, 4, 16]),
        ("split_k", &[1, 2, 3, 4, 6, 8, 16, 32]),
        ("transpose_a", &[0, 1]),
        ("transpose_b", &[0, 1]),
    ],
    is_sound: |config, precision| {
        let of = |name: &str| config.parameters[name];
        let group = of("tile_m") / of("item_m") * (of("tile_n") / of("item_n"));
        of("vector") * precision.accumulator_bytes() <= 16
            && of("vector") <= of("item_m").min(of("item_n"))
            && of("pad").is_multiple_of(of("vector"))
            && of("unroll") <= of("tile_k")
            && of("lanes_m") <= of("wave")
            && of("lanes_m") * of("item_m") <= of("tile_m")
            && of("wave") / of("lanes_m") * of("item_n") <= of("tile_n")
            && (of("tile_k") * (of("tile_m") + of("tile_n"))).div_ceil(group) <= 64
    },
    meaning: |config| {
        let of = |name: &str| config.parameters[name];
        Meaning {
            tile_m: of("tile_m"),
            tile_n: of("tile_n"),
            group: of("tile_m") / of("item_m") * (of("tile_n") / of("item_n")),
            slices: of("split_k"),
            macros: &[
                ("TILE_K", "tile_k"),
                ("ITEM_M", "item_m"),
                ("ITEM_N", "item_n"),
                ("LANES_M", "lanes_m"),
                ("VECTOR", "vector"),
                ("BUFFERS", "buffers"),
                ("UNROLL", "unroll"),
                ("PREFETCH", "prefetch"),
                ("PAD", "pad"),
                ("BAND", "band"),
            ],
        }
    },
};

const TENSOR: Released = Released {
    name: "tensor",
    parameters: &[
        ("mma_m", &[8, 16, 64]),
        ("mma_k", &[4, 8, 16]),
        ("tile_m", &[32, 64, 128, 256]),
        ("tile_n", &[32, 64, 128, 256]),
        ("tile_k", &[8, 16, 32, 64]),
        ("warp_m", &[16, 32, 64, 128, 256]),
        ("warp_n", &[16, 32, 64]),
        ("stages", &[2, 3, 4, 5, 6]),
        ("band", &[1, 4, 8, 16]),
        ("split_k", &[1, 2, 3, 4, 6, 8, 16]),
    ],
    is_sound: |config, precision| {
        let of = |name: &str| config.parameters[name];
        let warps = of("tile_m") / of("warp_m") * (of("tile_n") / of("warp_n"));
        let suits_precision = match precision {
            Precision::H => {
                let strips = warps * 16 * (of("warp_m").min(64) + 8) * 4;
                let spans_tile = of("warp_m") == of("tile_m") && of("warp_n") == 16 && of("stages") >= 3;
                (of("mma_m") == 16 || (of("mma_m") == 64 && spans_tile))
                    && (of("mma_k"), of("tile_k")) == (16, 64)
                    && of("tile_m").min(of("tile_n")) >= 64
                    && strips <= of("stages") * (of("tile_m") + of("tile_n")) * 128
            }
            Precision::D | Precision::Z => {
                (of("mma_m") == 16 || (of("mma_m"), of("mma_k")) == (8, 4)) && of("tile_k") >= 2 * of("mma_k")
            }
            _ => false,
        };
        let sum_registers = of("warp_m") * of("warp_n") * precision.accumulator_bytes() / 128;
        suits_precision && (1..=16).contains(&warps) && sum_registers <= 128
    },
    meaning: |config| {
        let of = |name: &str| config.parameters[name];
        Meaning {
            tile_m: of("tile_m"),
            tile_n: of("tile_n"),
            group: 32 * (of("tile_m") / of("warp_m")) * (of("tile_n") / of("warp_n")),
            slices: of("split_k"),
            macros: &[
                ("MMA_M", "mma_m"),
                ("MMA_K", "mma_k"),
                ("TILE_K", "tile_k"),
                ("WARP_M", "warp_m"),
                ("WARP_N", "warp_n"),
                ("STAGES", "stages"),
                ("BAND", "band"),
            ],
        }
    },
};

const PACKED: Released = Released {
    name: "packed",
    parameters: &[
        ("vector", &[1, 2, 4, 8, 16]),
        ("vectors", &[1, 2, 3, 4]),
        ("item_n", &[2, 3, 4, 5, 6, 8, 12, 14]),
        ("unroll", &[1, 2, 4, 8]),
        ("block_m", &[32, 48, 64, 96, 128, 192, 256, 384, 512]),
        ("block_n", &[32, 64, 128, 256, 512, 1024, 2048]),
        ("block_k", &[64, 128, 192, 256, 384, 512, 768, 1024]),
    ],
    is_sound: |config, precision| {
        let of = |name: &str| config.parameters[name];
        of("vector") * precision.accumulator_bytes() <= 64 && of("vector") * of("vectors") <= of("block_m")
    },
    meaning: |config| Meaning {
        tile_m: config.parameters["block_m"],
        tile_n: config.parameters["block_n"],
        group: 1,
        slices: 1,
        macros: &[("VECTOR", "vector"), ("VECTORS", "vectors"), ("ITEM_N", "item_n"), ("UNROLL", "unroll")],
    },
};

const SIMPLE: Released = Released {
    name: "simple",
    parameters: &[
        ("item_m", &[1, 2, 4, 8, 16]),
        ("item_n", &[1, 2, 4, 8]),
        ("vector", &[1, 2, 4, 8]),
        ("unroll", &[1, 2, 4, 8]),
        ("barrier", &[0, 1]),
        ("group_m", &[1, 2, 4, 8, 16, 32, 64]),
        ("group_n", &[1, 2, 4, 8, 16, 32]),
    ],
    is_sound: |config, _| config.parameters["item_m"].is_multiple_of(config.parameters["vector"]),
    meaning: |config| {
        let of = |name: &str| config.parameters[name];
        Meaning {
            tile_m: of("item_m") * of("group_m"),
            tile_n: of("item_n") * of("group_n"),
            group: of("group_m") * of("group_n"),
            slices: 1,
            macros: &[
                ("ITEM_M", "item_m"),
                ("ITEM_N", "item_n"),
                ("VECTOR", "vector"),
                ("DEPTH", "unroll"),
                ("BARRIER", "barrier"),
            ],
        }
    },
};

const RELEASED: [Released; 4] = [TILED, TENSOR, PACKED, SIMPLE];

impl Released {
    fn draw(&self, rng: &mut Rng) -> Config {
        let pick = |(name, values): &(&str, &[u32])| (name.to_string(), *rng.choice(*values).unwrap());
        Config { family: self.name.into(), revision: 1, parameters: self.parameters.iter().map(pick).collect() }
    }

    /// Sound Configs, with their precisions.
    fn samples(&self) -> Vec<(Config, Precision)> {
        let mut rng = Rng::with_seed(1);
        let mut samples: Vec<_> = Precision::BLAS
            .into_iter()
            .cycle()
            .take(5 * DRAWS)
            .map(|precision| (self.draw(&mut rng), precision))
            .collect();
        samples.retain(|(config, precision)| (self.is_sound)(config, *precision));
        assert!(samples.len() > 100, "{} has too few samples", self.name);
        samples
    }
}

#[test]
fn its_configs_are_still_written_as_it_wrote_them() {
    for (config, precision) in RELEASED.iter().flat_map(Released::samples) {
        assert_eq!(Family::current(&config, precision), Ok(config));
    }
}

fn assert_means(meaning: &Meaning, config: &Config, problem: &Problem, device: &DeviceRecord) {
    let recipe = Recipe::for_device(config, problem, device).unwrap_or_else(|error| panic!("{config}: {error}"));
    for (name, parameter) in meaning.macros {
        let definition = format!("-D{name}={}", config.parameters[*parameter]);
        assert!(recipe.program.options.split(' ').any(|option| option == definition), "{config} lacks {definition}");
    }
    let schedule = recipe.schedule(&Call::tightly_packed(problem));
    let main = schedule.launches.iter().find(|launch| launch.kernel == "gemm").unwrap();
    let groups = problem.m.div_ceil(meaning.tile_m) * problem.n.div_ceil(meaning.tile_n) * meaning.slices;
    assert_eq!(main.local.iter().product::<u64>(), u64::from(meaning.group), "{config}");
    assert_eq!(main.global.iter().product::<u64>(), u64::from(groups) * u64::from(meaning.group), "{config}");
    assert_eq!(schedule.scratch.contains_key(&BufferName::PartialSums), meaning.slices > 1, "{config}");
}

#[test]
fn its_configs_still_divide_the_work_as_they_did() {
    let roomy =
        DeviceRecord { usable_local_memory_bytes: Some(16 << 20), max_work_group_size: 1 << 16, ..nvidia("9.0") };
    for released in RELEASED {
        for (config, precision) in released.samples().into_iter().take(DRAWS) {
            assert_means(&(released.meaning)(&config), &config, &problem(precision, [1000, 900, 8000], "nn"), &roomy);
        }
    }
}

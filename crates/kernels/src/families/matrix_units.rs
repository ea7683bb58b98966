//! `wmma` and `xmx`: AMD's and Intel's matrix units, for half precision. They differ only in their instruction.

use gemmcrowd_core::Precision;

use crate::{
    cost::Profile,
    families::kernel::{Kernel, Rule, Template, fastest_first, likely_fills, parameters, require},
    plan::{
        recipe::Recipe,
        split::{FILLS, SplitK},
        tiling::{Copying, Tiling},
    },
    target::{MatrixUnits, Target},
};

parameters! {
    Wmma {
        /// The generation, which decides the lanes' layout.
        rdna: [3, 4],
        tile_m: [16, 32, 64, 128, 256],
        tile_n: [16, 32, 64, 128, 256],
        tile_k: [16, 32, 64],
        /// A warp's accumulators.
        wave_m: [16, 32, 64],
        wave_n: [16, 32, 64],
        band: [1, 4, 8, 16],
        /// As in `tiled`.
        fill: FILLS,
    }
}

parameters! {
    Xmx {
        /// Work-items in a sub-group, which must be the device's smallest.
        wave: [8, 16],
        tile_m: [16, 32, 64, 128, 256],
        tile_n: [16, 32, 64, 128, 256],
        tile_k: [16, 32, 64],
        wave_m: [8, 16, 32, 64],
        wave_n: [8, 16, 32, 64],
        band: [1, 4, 8, 16],
        fill: FILLS,
    }
}

/// Halves in one load.
const CHUNK: u32 = 8;

/// What the two have in common.
#[derive(Clone, Copy)]
struct WarpTiles {
    wave: u32,
    tile_m: u32,
    tile_n: u32,
    tile_k: u32,
    wave_m: u32,
    wave_n: u32,
    band: u32,
    fill: u32,
}

impl WarpTiles {
    /// Work-groups whose warps each keep at most `wave_m` x `wave_n` accumulators.
    fn guesses(wave: u32, wave_m: u32, wave_n: u32) -> impl Iterator<Item = Self> {
        let tiles = [(128, 128), (128, 64), (64, 64), (64, 16), (16, 64), (32, 32)];
        tiles.into_iter().map(move |(tile_m, tile_n): (u32, u32)| Self {
            wave,
            tile_m,
            tile_n,
            tile_k: 32,
            wave_m: wave_m.min((tile_m / 2).max(16)),
            wave_n: wave_n.min((tile_n / 2).max(16)),
            band: 8,
            fill: 0,
        })
    }

    fn group(&self) -> u32 {
        self.wave * (self.tile_m / self.wave_m).max(1) * (self.tile_n / self.wave_n).max(1)
    }

    fn accumulators(&self) -> u32 {
        self.wave_m * self.wave_n / self.wave
    }

    /// The chunks that a work-item copies from global to local memory for each k-tile.
    fn chunks(&self) -> u32 {
        ((self.tile_m + self.tile_n) * self.tile_k).div_ceil(CHUNK * self.group())
    }

    fn local_bytes(&self) -> u32 {
        (self.tile_m + self.tile_n) * (self.tile_k + 8) * 2
    }

    fn check(&self, precision: Precision) -> Rule {
        require(precision == Precision::H, "the precision must be h")?;
        require(
            self.wave_m <= self.tile_m && self.wave_n <= self.tile_n,
            "a warp's accumulators must divide the tile",
        )?;
        require(self.accumulators() <= 128, "a work-item keeps at most 128 accumulators")?;
        require(self.chunks() <= 16, "a work-item stages at most 16 loads of a tile")
    }

    fn fits(&self, target: &Target) -> Rule {
        require(self.group() <= target.max_group, "the work-group is too large")?;
        require(u64::from(self.local_bytes()) <= target.local_memory, "the tiles need too much local memory")
    }

    fn is_promising(&self, target: &Target) -> bool {
        self.accumulators() <= target.accumulator_registers()
            && self.chunks() <= 8
            && self.tiling(target).suits(target, 64)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        let jobs = self.tiling(target).job_count(&target.problem) as f64;
        vec![self.group().into(), self.accumulators().into(), self.chunks().into(), jobs]
    }

    fn tiling(&self, target: &Target) -> Tiling {
        Tiling {
            tile_m: self.tile_m,
            tile_n: self.tile_n,
            tile_k: self.tile_k,
            group: self.group(),
            jobs: 1,
            vector: 1,
            split: SplitK::new(1, self.fill, target.compute_units, self.tile_k),
            copies: Copying::of_inputs(|_| Copying::IfUnaligned { chunk: CHUNK }),
            uses_tma: false,
        }
    }

    fn profile(&self) -> Profile {
        let reuse = (self.tile_m * self.tile_n) as f32 / (self.tile_m + self.tile_n) as f32;
        Profile {
            compute_efficiency: 8.0 * reuse / (reuse + 32.0),
            k_tile_latency: 800.0,
            bandwidth_efficiency: 0.8,
            registers: self.accumulators() + 5 * self.chunks() + 48,
            local_bytes: self.local_bytes(),
            ..Profile::USUAL
        }
    }

    /// `variant` is the macro that the instruction's file takes.
    fn recipe(&self, target: &Target, instruction: &str, variant: (&'static str, u32)) -> Recipe {
        let mut recipe = Recipe::new(&target.problem, 1);
        let sources = [include_str!("../../cl/chunks.cl"), instruction, include_str!("../../cl/matrix_units.cl")];
        self.tiling(target).add_to(&mut recipe, &target.problem, self.band, &sources);
        recipe.define([("CHUNK", CHUNK), ("WARP_M", self.wave_m), ("WARP_N", self.wave_n), variant]);
        recipe
    }
}

impl Wmma {
    const WARP_SIZE: u32 = 32;

    fn warp_tiles(&self) -> WarpTiles {
        let Self { tile_m, tile_n, tile_k, wave_m, wave_n, band, fill, .. } = *self;
        WarpTiles { wave: Self::WARP_SIZE, tile_m, tile_n, tile_k, wave_m, wave_n, band, fill }
    }
}

impl Kernel for Wmma {
    const NAME: &str = "wmma";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        self.warp_tiles().check(precision)
    }

    fn fits(&self, target: &Target) -> Rule {
        let has_them = target.matrix_units == Some(MatrixUnits::Amd(self.rdna));
        require(has_them, "wmma cannot run: it needs that generation of RDNA, under one of AMD's own drivers")?;
        self.warp_tiles().fits(target)
    }

    fn suits(target: &Target) -> bool {
        target.problem.precision == Precision::H && matches!(target.matrix_units, Some(MatrixUnits::Amd(_)))
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        name != "rdna" || target.matrix_units == Some(MatrixUnits::Amd(value))
    }

    fn is_promising(&self, target: &Target) -> bool {
        self.warp_tiles().is_promising(target)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        self.warp_tiles().traits(target)
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let Some(MatrixUnits::Amd(rdna)) = target.matrix_units else { return Vec::new() };
        let guesses = WarpTiles::guesses(Self::WARP_SIZE, 64, 32).flat_map(|warp_tiles| {
            let WarpTiles { tile_m, tile_n, tile_k, wave_m, wave_n, band, fill, .. } = warp_tiles;
            let guess = Self { rdna, tile_m, tile_n, tile_k, wave_m, wave_n, band, fill };
            likely_fills(&guess, target).map(move |fill| Self { fill, ..guess })
        });
        fastest_first(guesses, target)
    }
}

impl Template for Wmma {
    const IS_PORTABLE: bool = false;
    const MAY_BE_DEFAULT: bool = false;

    fn tiling(&self, target: &Target) -> Tiling {
        self.warp_tiles().tiling(target)
    }

    fn profile(&self, _: &Target) -> Profile {
        self.warp_tiles().profile()
    }

    fn recipe(&self, target: &Target) -> Recipe {
        self.warp_tiles().recipe(target, include_str!("../../cl/wmma.cl"), ("RDNA", self.rdna))
    }
}

impl Xmx {
    fn warp_tiles(&self) -> WarpTiles {
        let Self { wave, tile_m, tile_n, tile_k, wave_m, wave_n, band, fill } = *self;
        WarpTiles { wave, tile_m, tile_n, tile_k, wave_m, wave_n, band, fill }
    }

    /// The one size of sub-group for which the device has the instruction.
    fn wave(target: &Target) -> Option<u32> {
        Some(target.sub_groups.filter(|_| target.matrix_units == Some(MatrixUnits::Intel))?.smallest())
    }
}

impl Kernel for Xmx {
    const NAME: &str = "xmx";
    const REVISION: u32 = 1;

    fn check(&self, precision: Precision) -> Rule {
        require(self.wave <= self.wave_m, "wave must divide wave_m")?;
        self.warp_tiles().check(precision)
    }

    fn fits(&self, target: &Target) -> Rule {
        let has_them = Self::wave(target) == Some(self.wave);
        require(has_them, "xmx cannot run: it needs Intel's matrix units, and the device's smallest sub-group")?;
        self.warp_tiles().fits(target)
    }

    fn suits(target: &Target) -> bool {
        target.problem.precision == Precision::H && matches!(Self::wave(target), Some(8 | 16))
    }

    fn keeps_value(name: &str, value: u32, target: &Target) -> bool {
        name != "wave" || Self::wave(target) == Some(value)
    }

    fn is_promising(&self, target: &Target) -> bool {
        self.warp_tiles().is_promising(target)
    }

    fn traits(&self, target: &Target) -> Vec<f64> {
        self.warp_tiles().traits(target)
    }

    fn guesses(target: &Target) -> Vec<Self> {
        let Some(wave @ (8 | 16)) = Self::wave(target) else { return Vec::new() };
        // A work-item has 128 registers, and Intel's compiler spills when 64 of them are accumulators.
        let guesses = WarpTiles::guesses(wave, 16, 2 * wave).flat_map(|warp_tiles| {
            let WarpTiles { wave, tile_m, tile_n, tile_k, wave_m, wave_n, band, fill } = warp_tiles;
            let guess = Self { wave, tile_m, tile_n, tile_k, wave_m, wave_n, band, fill };
            likely_fills(&guess, target).map(move |fill| Self { fill, ..guess })
        });
        fastest_first(guesses, target)
    }
}

impl Template for Xmx {
    const IS_PORTABLE: bool = false;
    const MAY_BE_DEFAULT: bool = false;

    fn tiling(&self, target: &Target) -> Tiling {
        self.warp_tiles().tiling(target)
    }

    fn profile(&self, _: &Target) -> Profile {
        self.warp_tiles().profile()
    }

    fn recipe(&self, target: &Target) -> Recipe {
        self.warp_tiles().recipe(target, include_str!("../../cl/xmx.cl"), ("WARP_SIZE", self.wave))
    }
}

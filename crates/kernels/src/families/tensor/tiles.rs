//! The tiles from which `tensor`'s guesses are made.

use gemmcrowd_core::Precision;

use super::WGMMA;

/// The parameters of a guess, except for raster order and split-K.
#[derive(Clone, Copy)]
pub(super) struct Tiles {
    pub mma_m: u32,
    pub mma_k: u32,
    pub tile_m: u32,
    pub tile_n: u32,
    pub tile_k: u32,
    pub warp_m: u32,
    pub warp_n: u32,
    pub stages: u32,
}

pub(super) fn likely_tiles(precision: Precision) -> &'static [Tiles] {
    match precision {
        Precision::H | Precision::B => HALF_TILES,
        Precision::D => DOUBLE_TILES,
        Precision::Z => COMPLEX_TILES,
        _ => &[],
    }
}

const HALF_TILES: &[Tiles] = &[
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 256, tile_n: 128, tile_k: 64, warp_m: 256, warp_n: 16, stages: 4 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 256, tile_k: 64, warp_m: 128, warp_n: 16, stages: 4 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 128, tile_k: 64, warp_m: 128, warp_n: 16, stages: 3 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 128, tile_k: 64, warp_m: 128, warp_n: 16, stages: 6 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 64, tile_k: 64, warp_m: 128, warp_n: 16, stages: 4 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 128, tile_n: 64, tile_k: 64, warp_m: 128, warp_n: 16, stages: 3 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 64, tile_n: 128, tile_k: 64, warp_m: 64, warp_n: 16, stages: 4 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 64, tile_n: 128, tile_k: 64, warp_m: 64, warp_n: 16, stages: 3 },
    Tiles { mma_m: WGMMA, mma_k: 16, tile_m: 64, tile_n: 64, tile_k: 64, warp_m: 64, warp_n: 16, stages: 6 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 256, tile_n: 128, tile_k: 32, warp_m: 64, warp_n: 64, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 128, tile_n: 128, tile_k: 32, warp_m: 64, warp_n: 64, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 128, tile_n: 64, tile_k: 32, warp_m: 64, warp_n: 64, stages: 3 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 64, tile_n: 64, tile_k: 64, warp_m: 32, warp_n: 32, stages: 3 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 64, tile_n: 64, tile_k: 32, warp_m: 32, warp_n: 32, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 128, tile_n: 32, tile_k: 64, warp_m: 32, warp_n: 32, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 32, tile_n: 128, tile_k: 64, warp_m: 32, warp_n: 32, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 128, tile_n: 16, tile_k: 64, warp_m: 32, warp_n: 16, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 16, tile_n: 128, tile_k: 64, warp_m: 16, warp_n: 32, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 64, tile_n: 16, tile_k: 64, warp_m: 16, warp_n: 16, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 16, tile_n: 64, tile_k: 64, warp_m: 16, warp_n: 16, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 32, tile_n: 32, tile_k: 64, warp_m: 16, warp_n: 16, stages: 4 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 32, tile_n: 16, tile_k: 64, warp_m: 16, warp_n: 16, stages: 6 },
    Tiles { mma_m: 16, mma_k: 16, tile_m: 32, tile_n: 32, tile_k: 32, warp_m: 32, warp_n: 32, stages: 2 },
];

const DOUBLE_TILES: &[Tiles] = &[
    Tiles { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 128, tile_k: 8, warp_m: 32, warp_n: 32, stages: 4 },
    Tiles { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 128, tile_k: 16, warp_m: 32, warp_n: 64, stages: 4 },
    Tiles { mma_m: 16, mma_k: 4, tile_m: 64, tile_n: 128, tile_k: 16, warp_m: 32, warp_n: 64, stages: 3 },
    Tiles { mma_m: 16, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 16, warp_m: 32, warp_n: 32, stages: 3 },
    Tiles { mma_m: 16, mma_k: 8, tile_m: 32, tile_n: 32, tile_k: 16, warp_m: 16, warp_n: 16, stages: 4 },
    Tiles { mma_m: 8, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 16, warp_m: 32, warp_n: 32, stages: 2 },
];

const COMPLEX_TILES: &[Tiles] = &[
    Tiles { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 64, tile_k: 16, warp_m: 32, warp_n: 32, stages: 3 },
    Tiles { mma_m: 16, mma_k: 4, tile_m: 128, tile_n: 64, tile_k: 8, warp_m: 32, warp_n: 16, stages: 4 },
    Tiles { mma_m: 16, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 8, warp_m: 32, warp_n: 32, stages: 4 },
    Tiles { mma_m: 16, mma_k: 4, tile_m: 32, tile_n: 32, tile_k: 8, warp_m: 16, warp_n: 16, stages: 4 },
    Tiles { mma_m: 8, mma_k: 4, tile_m: 64, tile_n: 64, tile_k: 8, warp_m: 32, warp_n: 16, stages: 2 },
];

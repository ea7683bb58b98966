//! Split-K: dividing tiles into slices of k, against wave quantization.

use crate::plan::expr::Integer;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SplitK {
    Never,
    /// Splits every tile into so many slices.
    Always(u32),
    /// Splits only the tiles of the last, partial wave, into as many slices as fill the device.
    LastWave {
        /// The jobs that the device runs at once.
        wave: u32,
        /// The fewest k steps in a slice. A shorter one gains less than its reduction costs.
        least_k_steps: u32,
    },
}

/// The result of a [`SplitK`] for one call.
#[derive(PartialEq, Eq)]
pub(crate) struct SplitTiles<T> {
    /// How many tiles are split. They are the last ones.
    pub tiles: T,
    /// Slices of each. It is 1 only if no tile is split.
    pub slices: T,
}

/// The values of the parameter `fill`.
pub(crate) const FILLS: [u32; 12] = [0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32];

impl SplitK {
    /// From a Config's `split_k` and `fill`. `fill` is the jobs that one of `units` runs in a wave, or 0 for off.
    pub(crate) fn new(split_k: u32, fill: u32, units: u32, tile_k: u32) -> Self {
        const LEAST_K_STEPS: u32 = 64;
        match (split_k, fill) {
            (1, 0) => Self::Never,
            (_, 0) => Self::Always(split_k),
            _ => Self::LastWave { wave: fill * units, least_k_steps: tile_k.max(LEAST_K_STEPS) },
        }
    }

    pub(crate) fn split_tiles<T: Integer>(self, tiles: T, k: T) -> SplitTiles<T> {
        /// Do not split K if the last wave already fills most of the device, which would take more slices than this.
        const MOST_SHORT_SLICES: u32 = 4;
        /// More slices are worth their partial sums if each has `LONG_SLICE` k steps.
        const MOST_LONG_SLICES: u32 = 8;
        const LONG_SLICE: u32 = 512;
        let number = T::from;
        match self {
            Self::Never => SplitTiles { tiles: number(0), slices: number(1) },
            Self::Always(slices) => SplitTiles { tiles, slices: number(slices) },
            Self::LastWave { wave, least_k_steps } => {
                let last = tiles % number(wave);
                let into_one_wave = number(wave) / last.clone().at_least(number(1));
                // If the last wave is over half full, s slices may still fit in s - 1 shorter waves.
                let idle = number(wave) - last.clone();
                let into_several = (number(wave - 1) + idle.clone()) / idle;
                let long_slices = (k.clone() / number(LONG_SLICE)).at_most(number(MOST_LONG_SLICES));
                let most = long_slices.at_least(number(MOST_SHORT_SLICES));
                let too_many = into_several.clone() / (most + number(1));
                let slices =
                    (into_one_wave.clone() / number(2)).select(into_one_wave, too_many.select(number(1), into_several));
                let slices =
                    last.clone().select(slices.at_most(k / number(least_k_steps)).at_least(number(1)), number(1));
                SplitTiles { tiles: (slices.clone() / number(2)).select(last, number(0)), slices }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_wave_with_room_is_split_and_never_into_short_slices() {
        let split_tiles = |tiles: u64, k: u64| {
            let SplitTiles { tiles, slices } = SplitK::new(1, 2, 50, 16).split_tiles(tiles, k);
            (tiles, slices)
        };
        let long = 1 << 20;
        assert_eq!([3, 210, 260, 275].map(|tiles| split_tiles(tiles, long)), [(3, 33), (10, 10), (60, 3), (75, 4)]);
        assert_eq!(
            [split_tiles(280, 2048), split_tiles(280, 2560), split_tiles(287, long)],
            [(0, 1), (80, 5), (87, 8)]
        );
        assert_eq!(
            [split_tiles(200, long), split_tiles(290, long), split_tiles(3, 127), split_tiles(3, 200)],
            [(0, 1), (0, 1), (0, 1), (3, 3)]
        );
    }
}

//! Cutting tiles into slices of k, so that a device with few tiles left is not idle.

use crate::plan::expr::Whole;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Split {
    Never,
    /// Every tile, into so many slices.
    Always(u32),
    /// The tiles of the last round, into as many slices as fill it.
    LastRound {
        /// The jobs that the device runs at once.
        round: u32,
        /// A slice is worth its partial sums from so many terms on.
        least_terms: u32,
    },
}

/// What a [`Split`] comes to for one call.
#[derive(PartialEq, Eq)]
pub(crate) struct Cut<T> {
    /// The tiles that are cut, which are the last.
    pub tiles: T,
    /// For each of them. It is 1 only where there are none.
    pub slices: T,
}

/// The values of the parameters that [`Split::new`] takes.
pub(crate) const FILLS: [u32; 12] = [0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32];

impl Split {
    /// From a Config's `split_k` and `fill`: the jobs on each of `units` that make a round, or 0.
    pub(crate) fn new(split_k: u32, fill: u32, units: u32, tile_k: u32) -> Self {
        const LEAST_TERMS: u32 = 64;
        match (split_k, fill) {
            (1, 0) => Self::Never,
            (_, 0) => Self::Always(split_k),
            _ => Self::LastRound { round: fill * units, least_terms: tile_k.max(LEAST_TERMS) },
        }
    }

    pub(crate) fn cut<T: Whole>(self, tiles: T, k: T) -> Cut<T> {
        /// A round that is fuller than (this - 1) / this gains too little.
        const MOST_SLICES_OF_A_FULL_ROUND: u32 = 4;
        let number = T::from;
        match self {
            Self::Never => Cut { tiles: number(0), slices: number(1) },
            Self::Always(slices) => Cut { tiles, slices: number(slices) },
            Self::LastRound { round, least_terms } => {
                let last = tiles % number(round);
                let into_one_round = number(round) / last.clone().at_least(number(1));
                // Over half a round, s slices can still run in s - 1 short rounds.
                let idle = number(round) - last.clone();
                let into_several = (number(round - 1) + idle.clone()) / idle;
                let too_many = into_several.clone() / number(MOST_SLICES_OF_A_FULL_ROUND + 1);
                let slices = (into_one_round.clone() / number(2))
                    .select(into_one_round, too_many.select(number(1), into_several));
                let slices =
                    last.clone().select(slices.at_most(k / number(least_terms)).at_least(number(1)), number(1));
                Cut { tiles: (slices.clone() / number(2)).select(last, number(0)), slices }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_round_with_room_is_cut_and_never_into_thin_slices() {
        let cut = |tiles: u64, k: u64| {
            let Cut { tiles, slices } = Split::new(1, 2, 50, 16).cut(tiles, k);
            (tiles, slices)
        };
        let long = 1 << 20;
        assert_eq!([3, 210, 260, 275].map(|tiles| cut(tiles, long)), [(3, 33), (10, 10), (60, 3), (75, 4)]);
        assert_eq!([cut(200, long), cut(290, long), cut(3, 127), cut(3, 200)], [(0, 1), (0, 1), (0, 1), (3, 3)]);
    }
}

//! Times that a program's estimates cannot get below. Without a division or a branch they are five times as quick to find,
//! and choosing then estimates only a few Configs in full.

use std::cmp::Ordering;

use gemmcrowd_core::Problem;

use crate::{
    cost::{CostParts, Costs},
    target::Hardware,
    tiling::{Copying, Tiling},
};

/// The fourth power of nanoseconds, in which the device's time and the host's add up.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Floor(f64);

impl Floor {
    pub(super) fn at(nanoseconds: f32) -> Self {
        Self(f64::from(nanoseconds).powi(4))
    }

    pub(super) fn order(self, other: Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

/// A problem, converted once for all programs.
pub(super) struct Sizes {
    m: f64,
    n: f64,
    k: f64,
    batch: f64,
    element_bytes: f64,
    /// Of A, B and C as they are stored.
    rows: [u32; 3],
    elements: [f64; 3],
}

impl Sizes {
    pub(super) fn of(problem: &Problem) -> Self {
        let [m, n, k] = problem.size().map(f64::from);
        let (batch, rows) = (f64::from(problem.batch), problem.shapes().map(|shape| shape.rows));
        let elements = [m * k, k * n, m * n].map(|elements| elements * batch);
        Self { m, n, k, batch, element_bytes: problem.precision.bytes().into(), rows, elements }
    }
}

pub(super) struct Floors {
    pub unsplit: Floor,
    pub split: Floor,
}

/// A program's tiles as reciprocals, and the prices that every call pays.
pub(super) struct LeastCosts {
    per_tile_m: f64,
    per_tile_n: f64,
    per_unit: f64,
    per_resident: f64,
    call: f64,
    busy_term: f64,
    busy_group: f64,
    serial_term: f64,
    round: f64,
    byte: f64,
    /// 1 where A and B are read anew for each tile, or else 0.
    rereading: f64,
    reduction: f64,
    launch: f64,
    /// For A, B and C.
    raggedness: [Raggedness; 3],
}

/// What a matrix costs besides, if its rows have any of these bits.
struct Raggedness {
    bits: u32,
    launches: f64,
    once: f64,
    element: f64,
}

impl Raggedness {
    fn of_operand(copying: Copying, prices: &CostParts) -> Self {
        let element = f64::from(prices.copied_elements);
        let copied = |bits| Self { bits, launches: 1.0, once: prices.copies.into(), element };
        match copying {
            Copying::Never { chunk } => Self::of_elements(chunk, element / 4.0),
            Copying::IfRagged { chunk } => copied(chunk - 1),
            Copying::Transposed { .. } | Copying::Packed { .. } => copied(u32::MAX),
        }
    }

    fn of_elements(chunk: u32, element: f64) -> Self {
        Self { bits: chunk - 1, launches: 0.0, once: 0.0, element }
    }
}

impl LeastCosts {
    pub(super) fn new(tiling: &Tiling, hardware: Hardware, Costs { resident, prices }: &Costs) -> Self {
        let [a, b] = tiling.copies.map(|copying| Raggedness::of_operand(copying, prices));
        let per = |count: u32| 1.0 / f64::from(count);
        Self {
            per_tile_m: per(tiling.tile_m),
            per_tile_n: per(tiling.tile_n),
            per_unit: per(tiling.jobs * hardware.units),
            per_resident: per(*resident),
            call: prices.calls.into(),
            busy_term: prices.busy_terms.into(),
            busy_group: prices.busy_groups.into(),
            serial_term: prices.serial_terms.into(),
            round: prices.rounds.into(),
            byte: prices.cached_bytes.min(prices.uncached_bytes).into(),
            rereading: u8::from(hardware.reads_for_each_tile).into(),
            reduction: prices.reductions.into(),
            launch: prices.launches.into(),
            raggedness: [a, b, Raggedness::of_elements(tiling.vector, prices.ragged_outputs.into())],
        }
    }

    pub(super) fn floors(&self, sizes: &Sizes) -> Floors {
        let (rows, columns) = (about_ceil(sizes.m * self.per_tile_m), about_ceil(sizes.n * self.per_tile_n));
        let tiles = rows * columns * sizes.batch;
        let [a, b, c] = sizes.elements;
        let read_again = self.rereading * (a * (columns - 1.0) + b * (rows - 1.0));
        let memory = (a + b + c + read_again) * sizes.element_bytes * self.byte;
        let (arithmetic, waiting) =
            (sizes.k * self.busy_term + self.busy_group, sizes.k * self.serial_term + self.round);
        let (mut besides, mut launches) = (self.call, 1.0);
        for (matrix, ragged) in self.raggedness.iter().enumerate() {
            let applies = f64::from((sizes.rows[matrix] & ragged.bits).min(1));
            besides += applies * (ragged.once + ragged.element * sizes.elements[matrix]);
            launches += applies * ragged.launches;
        }
        let floor = |groups: f64, rounds: f64, reductions: f64| {
            let bounds = [groups * arithmetic, (rounds * waiting).max(self.round), memory];
            let overlapped = bounds.iter().map(|time| time.powi(2)).sum::<f64>().sqrt();
            let device = besides + overlapped + reductions * self.reduction;
            Floor(device.powi(4) + ((launches + reductions) * self.launch).powi(4))
        };
        // At best a split spreads the work evenly.
        let (evenly, on_busiest) = (tiles * self.per_unit, about_ceil(tiles * self.per_unit));
        Floors {
            unsplit: floor(on_busiest, about_ceil(on_busiest * self.per_resident), 0.0),
            split: floor(evenly, evenly * self.per_resident, 1.0),
        }
    }
}

/// `ceil` without a branch or a call, except that what is barely above a whole number stays there.
fn about_ceil(value: f64) -> f64 {
    /// A sum of this size has no bits for a fraction.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    (value + 0.499_999 + WHOLE) - WHOLE
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use gemmcrowd_core::Precision;

    use super::*;
    use crate::{split::Split, suite::TRANSPOSE_PAIRS};

    fn any_tiling(rng: &mut Rng) -> Tiling {
        let [tile_m, tile_n, tile_k] = [(); 3].map(|()| rng.u32(1..4) << rng.u32(..7));
        let copies = [(); 2].map(|()| {
            let chunk = 1 << rng.u32(..4);
            let all = [
                Copying::Never { chunk },
                Copying::IfRagged { chunk },
                Copying::Transposed { chunk },
                Copying::Packed { width: 6 },
            ];
            all[rng.usize(..all.len())]
        });
        let (jobs, vector) = (1 << rng.u32(..3), 1 << rng.u32(..4));
        Tiling { tile_m, tile_n, tile_k, group: 64, jobs, vector, split: Split::Never, copies }
    }

    #[test]
    fn no_estimate_is_below_its_floor_and_the_middle_one_is_close() {
        let (mut rng, mut closeness) = (Rng::with_seed(1), Vec::new());
        for _ in 0..5000 {
            let size = [(); 3].map(|()| 2_f64.powf(14.0 * rng.f64()) as u32);
            let problem =
                Problem::new(Precision::S, size, TRANSPOSE_PAIRS[rng.usize(..4)]).with_batch(1 << rng.u32(..4));
            let hardware = Hardware { units: rng.u32(1..200), cache_bytes: 1e7, reads_for_each_tile: rng.bool() };
            let prices = CostParts::from_array(std::array::from_fn(|_| 10_f32.powf(7.0 * rng.f32() - 4.0)));
            let (unsplit, costs) = (any_tiling(&mut rng), Costs { resident: rng.u32(1..9), prices });
            let split = Tiling { split: Split::new(1, rng.u32(1..9), hardware.units, unsplit.tile_k), ..unsplit };
            let estimate = |tiling: &Tiling| Floor::at(tiling.nanoseconds(&problem, hardware, &costs)).0;

            let floors = LeastCosts::new(&unsplit, hardware, &costs).floors(&Sizes::of(&problem));
            assert!(floors.unsplit.0 <= 1.01 * estimate(&unsplit), "{problem}, {unsplit:?}");
            let does_split = split.cut(&problem).tiles > 0;
            assert!(!does_split || floors.split.0 <= 1.01 * estimate(&split), "{problem}, {split:?}");
            closeness.push(floors.unsplit.0 / estimate(&unsplit));
        }
        assert!(gemmcrowd_core::statistics::median(&closeness) > 0.2);
    }
}

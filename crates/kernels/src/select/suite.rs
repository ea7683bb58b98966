//! The library suite: the shapes that are searched, and the many more on which their winners are surveyed.
//!
//! They are drawn from the sorts of shape that applications call, and belong to no application.

use std::ops::RangeInclusive;

use fastrand::Rng;
use gemmcrowd_core::{DeviceRecord, Precision, Problem, Speeds, Transpose, Transposes};

use crate::{plan::recipe::k_major, select::rough_time::rough_seconds};

/// The ways in which A and B can be stored, those that are called most first.
pub const TRANSPOSE_PAIRS: [Transposes; 4] = [
    Transposes::NN,
    Transposes::TN,
    Transposes { a: Transpose::N, b: Transpose::T },
    Transposes { a: Transpose::T, b: Transpose::T },
];

/// Those of them that the suite covers in this precision.
pub fn transposes(precision: Precision) -> &'static [Transposes] {
    if precision.has_weights() { &[Transposes::TN] } else { &TRANSPOSE_PAIRS }
}

/// The position in [`TRANSPOSE_PAIRS`] of the pair with the same layout.
pub(super) fn pair_of(trans: Transposes) -> usize {
    let [a_k_major, b_k_major] = k_major(trans);
    usize::from(a_k_major) + 2 * usize::from(!b_k_major)
}

/// m, n, k and the batch. Each needs a different kind of kernel. The most important come first.
pub(super) const SEARCHED: [[u32; 4]; 12] = [
    [1024, 1024, 1024, 1],
    [5120, 24, 3072, 1],
    [4096, 4096, 4096, 1],
    [6400, 1, 4096, 1],
    [640, 160, 2048, 1],
    [192, 320, 192, 48],
    [8192, 3, 6144, 1],
    [56, 2816, 1536, 1],
    [2560, 12, 5120, 1],
    [24, 24, 24, 8192],
    [6, 4608, 2304, 1],
    [96, 80, 98304, 1],
];

/// The most important first, so that a short run can stop anywhere. The usual pairs of transposes take turns, and each
/// begins with another shape: a first look at one is worth more than a third search of another.
pub fn searched(precision: Precision) -> Vec<Problem> {
    const FIRST_SHAPES: [usize; 3] = [0, 1, 5];
    /// Weights are those of a linear layer, which mostly gets a few columns.
    const FOR_WEIGHTS: [usize; 7] = [3, 6, 8, 1, 0, 4, 2];
    let problem = |[m, n, k, batch]: [u32; 4], trans| Problem::new(precision, [m, n, k], trans).with_batch(batch);
    if precision.has_weights() {
        return FOR_WEIGHTS.map(|shape| problem(SEARCHED[shape], Transposes::TN)).into();
    }
    let (usual, rare) = TRANSPOSE_PAIRS.split_at(FIRST_SHAPES.len());
    let round = |round: usize| {
        usual
            .iter()
            .zip(FIRST_SHAPES)
            .map(move |(&trans, first)| problem(SEARCHED[(first + round) % SEARCHED.len()], trans))
    };
    (0..SEARCHED.len()).flat_map(round).chain(SEARCHED[..4].iter().map(|&shape| problem(shape, rare[0]))).collect()
}

/// A sort of shape, and how many of it are drawn.
struct Sort {
    count: usize,
    sides: [RangeInclusive<u32>; 3],
    batch: RangeInclusive<u32>,
}

const SORTS: [Sort; 8] = [
    // A few columns, or a few rows.
    Sort { count: 56, sides: [256..=24_000, 1..=48, 96..=20_000], batch: 1..=1 },
    Sort { count: 28, sides: [1..=64, 256..=16_000, 128..=12_000], batch: 1..=1 },
    Sort { count: 56, sides: [48..=6000, 40..=3000, 128..=8192], batch: 1..=1 },
    Sort { count: 24, sides: [1024..=8192, 512..=8192, 96..=8192], batch: 1..=1 },
    Sort { count: 14, sides: [8..=1500, 4..=256, 16_000..=400_000], batch: 1..=1 },
    Sort { count: 10, sides: [8..=400, 8..=400, 8..=600], batch: 1..=1 },
    Sort { count: 36, sides: [48..=2048, 48..=768, 32..=768], batch: 4..=128 },
    Sort { count: 16, sides: [4..=64, 4..=64, 4..=64], batch: 500..=30_000 },
];

/// Most thin shapes above take little longer than a launch, whatever the kernel. So a survey also gets larger ones.
const LARGER_SORTS: [Sort; 3] = [
    Sort { count: 32, sides: [1536..=24_000, 1..=32, 1536..=16_000], batch: 1..=1 },
    Sort { count: 12, sides: [1..=64, 2048..=16_000, 1536..=12_000], batch: 1..=1 },
    Sort { count: 16, sides: [768..=8192, 48..=512, 768..=16_000], batch: 1..=1 },
];

/// Log-uniform, and mostly rounded, as most lengths in applications are.
fn draw(rng: &mut Rng, range: &RangeInclusive<u32>) -> u32 {
    let (least, most) = (f64::from(*range.start()), f64::from(*range.end()) + 1.0);
    let length = (least * (most / least).powf(rng.f64())) as u32;
    let unit = match (length, rng.u32(..10)) {
        (..8, _) | (_, 0) => 1,
        (_, 1..=2) => 4,
        (..64, _) | (_, 3..=4) => 8,
        (..512, _) => 32,
        _ => 128,
    };
    length.next_multiple_of(unit)
}

/// Those that take this device only some milliseconds. Every release draws the same, so surveys can be pooled.
pub fn surveyed(device: &DeviceRecord, speeds: &Speeds, precision: Precision, trans: Transposes) -> Vec<Problem> {
    /// The limit for one call, by [`rough_seconds`], which is pessimistic.
    const LONGEST_SECONDS: f64 = 0.04;
    const MOST_BYTES: u64 = 400 << 20;
    let mut problems = drawn(SORTS.iter().chain(&LARGER_SORTS), precision, trans);
    problems.retain(|problem| {
        (!precision.has_weights() || is_layer(problem))
            && problem.bytes() <= MOST_BYTES.min(device.memory_bytes / 8)
            && device.can_run(problem).is_ok()
            && rough_seconds(device, speeds, problem) <= LONGEST_SECONDS
    });
    problems
}

/// Whether it could be a network's linear layer.
pub(super) fn is_layer(problem: &Problem) -> bool {
    const FEWEST_OUTPUTS: u32 = 256;
    problem.batch == 1 && problem.m >= FEWEST_OUTPUTS
}

/// A fixed random sample of every sort of shape.
pub(super) fn sample(precision: Precision, trans: Transposes) -> Vec<Problem> {
    drawn(&SORTS, precision, trans)
}

fn drawn<'a>(sorts: impl IntoIterator<Item = &'a Sort>, precision: Precision, trans: Transposes) -> Vec<Problem> {
    const SEED: u64 = 1;
    let mut rng = Rng::with_seed(SEED);
    let mut problems = Vec::new();
    for sort in sorts {
        for _ in 0..sort.count {
            let size = sort.sides.each_ref().map(|range| draw(&mut rng, range));
            problems
                .push(Problem::new(precision, size, trans).with_batch(draw(&mut rng, &sort.batch)).in_whole_blocks());
        }
    }
    // A survey that is cut short still has some of each sort.
    rng.shuffle(&mut problems);
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Surveys of different releases are pooled by the shapes that they share.
    #[test]
    fn the_sample_stays_as_released_and_the_larger_sorts_only_add_to_it() {
        let problems = sample(Precision::H, Transposes::NN);
        let sum = |length: fn(&Problem) -> u32| problems.iter().map(length).sum::<u32>();
        let sums = [sum(|it| it.m), sum(|it| it.n), sum(|it| it.k), sum(|it| it.batch)];
        assert_eq!((problems.len(), sums), (240, [473_446, 212_365, 2_518_177, 137_785]));

        let all = drawn(SORTS.iter().chain(&LARGER_SORTS), Precision::H, Transposes::NN);
        assert!(problems.iter().all(|problem| all.contains(problem)));
    }
}

//! Which other problems' winners are a guide to a problem. The libraries and a site's hints both go by this.

use super::{Operand, Problem, Transpose};

/// In doublings, summed over m, n, k and the batch. Further off, the default is the better guide.
const NEARBY: f64 = 4.0;
/// Each operand that is transposed otherwise counts as this many doublings. Conjugation costs nothing.
const TRANSPOSED: f64 = 0.5;
/// From this size on a problem fills any device, so its winner also serves all larger ones.
const FILLS_A_DEVICE: u32 = 2048;
/// A winner for aligned columns must first copy unaligned ones, which matters while m or n is at most this.
const COPIES_MATTER_UP_TO: u32 = 1024;

impl Problem {
    /// How far off `tuned` is, in doublings, if its winner is a guide to this problem.
    pub fn distance_if_nearby(&self, tuned: &Self) -> Option<f64> {
        let sizes = self.size().into_iter().zip(tuned.size());
        let ratios =
            sizes.clone().chain([(self.batch, tuned.batch)]).map(|(ours, theirs)| f64::from(ours) / f64::from(theirs));
        let transposes = [(self.trans.a, tuned.trans.a), (self.trans.b, tuned.trans.b)];
        let flips = transposes.iter().filter(|(ours, theirs)| (*ours == Transpose::N) != (*theirs == Transpose::N));
        let distance = ratios.map(|ratio| ratio.log2().abs()).sum::<f64>() + TRANSPOSED * flips.count() as f64;
        let is_outgrown = sizes.into_iter().all(|(ours, theirs)| (FILLS_A_DEVICE..=ours).contains(&theirs));
        let needs_copies = tuned.is_aligned() && !self.is_aligned() && self.m.min(self.n) <= COPIES_MATTER_UP_TO;
        (self.precision == tuned.precision && (distance <= NEARBY || is_outgrown))
            .then_some(distance + f64::from(needs_copies))
    }

    /// Whether every column of tightly packed matrices begins on 16 bytes.
    fn is_aligned(&self) -> bool {
        Operand::ALL.into_iter().all(|it| (self.extents()[it].rows * self.precision.unit_bytes(it)).is_multiple_of(16))
    }
}

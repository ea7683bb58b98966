//! A walk over every point of a space, once each and without a list of them.

use fastrand::Rng;
use gemmcrowd_core::Region;

use crate::Point;

pub(crate) struct Walk {
    size: u64,
    start: u64,
    visited: u64,
    shuffle: Option<Shuffle>,
    point: Point,
}

impl Walk {
    /// The last parameter changes fastest. Seed 0 begins at the first point, and the following seeds far from
    /// each other, so that volunteers with little time cover different parts.
    pub(crate) fn in_order(region: &Region, seed: u64) -> Self {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let parameters = &region.space.parameters;
        let size = parameters.iter().fold(1u64, |size, parameter| size.saturating_mul(parameter.values.len() as u64));
        // A fraction from 0 to 1, in units of 2⁻⁶⁴.
        let fraction = seed.wrapping_mul(GOLDEN_RATIO);
        let start = ((u128::from(fraction) * u128::from(size)) >> u64::BITS) as u64;
        Self { size, start, visited: 0, shuffle: None, point: vec![0; parameters.len()] }
    }

    pub(crate) fn shuffled(region: &Region, rng: &mut Rng) -> Self {
        let walk = Self::in_order(region, 0);
        Self { shuffle: Some(Shuffle::new(walk.size, rng)), ..walk }
    }

    /// Points not yet looked at, admitted or not.
    pub(crate) fn remaining(&self) -> u64 {
        self.size - self.visited
    }

    /// The next admitted point, if one lies within `steps`.
    pub(crate) fn next(&mut self, region: &Region, steps: u64) -> Option<Point> {
        for _ in 0..steps.min(self.remaining()) {
            let position = self.start.wrapping_add(self.visited) % self.size;
            let mut index = self.shuffle.as_ref().map_or(position, |shuffle| shuffle.apply(position));
            self.visited += 1;
            for (value, parameter) in self.point.iter_mut().zip(&region.space.parameters).rev() {
                let count = parameter.values.len() as u64;
                *value = parameter.values[(index % count) as usize];
                index /= count;
            }
            if (region.admits)(&self.point) {
                return Some(self.point.clone());
            }
        }
        None
    }
}

/// A random permutation of `0..size`.
struct Shuffle {
    size: u64,
    bits: u32,
    rounds: [Round; 4],
}

#[derive(Clone, Copy)]
struct Round {
    odd_factor: u64,
    offset: u64,
}

impl Shuffle {
    fn new(size: u64, rng: &mut Rng) -> Self {
        let bits = (u64::BITS - size.leading_zeros()).max(2);
        let rounds = std::array::from_fn(|_| Round { odd_factor: rng.u64(..) | 1, offset: rng.u64(..) });
        Self { size, bits, rounds }
    }

    /// Each round permutes the numbers of `bits` bits; following the cycle leads back below `size`.
    fn apply(&self, mut index: u64) -> u64 {
        let mask = u64::MAX >> (u64::BITS - self.bits);
        loop {
            for Round { odd_factor, offset } in self.rounds {
                index = index.wrapping_mul(odd_factor).wrapping_add(offset) & mask;
                index ^= index >> (self.bits / 2);
            }
            if index < self.size {
                return index;
            }
        }
    }
}

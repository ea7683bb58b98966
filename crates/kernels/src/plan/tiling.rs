//! How a Config divides a problem into jobs. Its launches and the estimate of its time both follow from this.

use gemmcrowd_core::{Extent, Problem};

use crate::{
    plan::{
        recipe::along_k,
        split::{Cut, Split},
    },
    target::Target,
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Tiling {
    /// One job's tile of C, and the terms of one of its steps.
    pub tile_m: u32,
    pub tile_n: u32,
    pub tile_k: u32,
    /// Work-items and jobs in a work-group.
    pub group: u32,
    pub jobs: u32,
    /// Elements in one store to C.
    pub vector: u32,
    pub split: Split,
    /// For A and B.
    pub copies: [Copying; 2],
}

/// When an operand is copied, in a launch of its own, before the main kernel reads it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Copying {
    /// But unless it lies on whole chunks of so many elements, it is read element by element.
    Never { chunk: u32 },
    /// Unless it lies on whole chunks of so many elements.
    IfRagged { chunk: u32 },
    /// Always, as it is transposed.
    Transposed { chunk: u32 },
    /// Always, into panels of this width.
    Packed { width: u32 },
}

impl Copying {
    pub(crate) const NEVER: Self = Self::Never { chunk: 1 };

    /// For A and B, where the Config asks to transpose one that is stored along k.
    pub(crate) fn by_chunks(chunk: u32, transposes: [bool; 2], problem: &Problem) -> [Self; 2] {
        [0, 1].map(|operand| match transposes[operand] && along_k(problem.trans)[operand] {
            true => Self::Transposed { chunk },
            false => Self::IfRagged { chunk },
        })
    }
}

impl Tiling {
    /// For A and B, whether the main kernel finds it stored along k.
    pub(crate) fn along_k(&self, problem: &Problem) -> [bool; 2] {
        [0, 1].map(|operand| {
            along_k(problem.trans)[operand] && !matches!(self.copies[operand], Copying::Transposed { .. })
        })
    }

    pub(crate) fn tiles(&self, problem: &Problem) -> u64 {
        let in_product = u64::from(problem.m.div_ceil(self.tile_m)) * u64::from(problem.n.div_ceil(self.tile_n));
        in_product * u64::from(problem.batch)
    }

    pub(crate) fn job_count(&self, problem: &Problem) -> u64 {
        let Cut { tiles: cut, slices } = self.cut(problem);
        self.tiles(problem) + cut * (slices - 1)
    }

    pub(crate) fn cut(&self, problem: &Problem) -> Cut<u64> {
        self.split.cut(self.tiles(problem), problem.k.into())
    }

    /// For tightly packed A and B, the elements in its copy.
    pub(crate) fn copied_elements(&self, problem: &Problem) -> [u64; 2] {
        [(0, problem.m), (1, problem.n)].map(|(operand, extent)| {
            let stored = if along_k(problem.trans)[operand] { (problem.k, extent) } else { (extent, problem.k) };
            let (rows, columns) = match self.copies[operand] {
                Copying::Never { .. } => return 0,
                Copying::IfRagged { chunk } if stored.0 & (chunk - 1) == 0 => return 0,
                Copying::IfRagged { chunk } => (stored.0.next_multiple_of(chunk), stored.1),
                Copying::Transposed { chunk: multiple } | Copying::Packed { width: multiple } => {
                    (extent.next_multiple_of(multiple), problem.k)
                }
            };
            u64::from(rows) * u64::from(columns) * u64::from(problem.batch)
        })
    }

    /// The elements of tightly packed A and B that are read one by one.
    pub(crate) fn ragged_inputs(&self, problem: &Problem) -> u64 {
        let ragged = |(copying, extent): (Copying, Extent)| match copying {
            Copying::Never { chunk } if extent.rows & (chunk - 1) != 0 => extent.elements(),
            _ => 0,
        };
        self.copies.into_iter().zip(problem.extents()).map(ragged).sum::<u64>() * u64::from(problem.batch)
    }

    /// Whether the copies stay within the size of the three matrices.
    pub(crate) fn keeps_copies_small(&self, problem: &Problem) -> bool {
        let [a, b] = self.copied_elements(problem);
        (a + b).saturating_mul(problem.precision.bytes().into()) <= problem.bytes()
    }

    /// Rules out tiles far larger than the matrix, and splits that leave a slice little to do, that a device full of
    /// tiles does not need, or that never happen.
    pub(crate) fn suits(&self, target: &Target, smallest_tile: u32) -> bool {
        const MOST_JOBS_PER_UNIT: u64 = 16;
        let problem = &target.problem;
        let snug = |tile: u32, size: u32| tile <= size.next_power_of_two().max(smallest_tile);
        let splits_well = match self.split {
            Split::Never => true,
            Split::Always(slices) => {
                problem.k / slices >= 2 * self.tile_k
                    && self.job_count(problem) <= MOST_JOBS_PER_UNIT * u64::from(target.compute_units)
            }
            Split::LastRound { .. } => self.job_count(problem) > self.tiles(problem),
        };
        snug(self.tile_m, problem.m) && snug(self.tile_n, problem.n) && splits_well && self.keeps_copies_small(problem)
    }
}

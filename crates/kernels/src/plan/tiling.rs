//! How a Config divides a problem into jobs: tiles of C, or split-K slices of them. Both its launches and its predicted
//! time follow from this.

use gemmcrowd_core::{Extent, Operand, PerOperand, Problem};

use crate::{
    plan::split::{SplitK, SplitTiles},
    target::Target,
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Tiling {
    /// One job's tile of C, and the k steps in one iteration of its main loop.
    pub tile_m: u32,
    pub tile_n: u32,
    pub tile_k: u32,
    /// Work-items and jobs in a work-group.
    pub group: u32,
    pub jobs: u32,
    /// Elements in one store to C.
    pub vector: u32,
    pub split: SplitK,
    pub copies: PerOperand<Copying>,
    /// Whether Hopper's tensor memory accelerator loads them, in lines of 128 bytes. Older drivers refuse that.
    pub uses_tma: bool,
}

/// When an operand is copied, in a launch of its own, before the main kernel reads it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Copying {
    /// Never copied. If it is not aligned to `chunk` elements, it is read with scalar loads.
    Never { chunk: u32 },
    /// Copied if it is not aligned to `chunk` elements.
    IfUnaligned { chunk: u32 },
    /// Always copied, to transpose it.
    Transposed { chunk: u32 },
    /// Always copied, into panels of this width.
    Packed { width: u32 },
}

impl Copying {
    pub(crate) const NEVER: Self = Self::Never { chunk: 1 };

    /// C is never copied.
    pub(crate) fn of_inputs(mut copying: impl FnMut(Operand) -> Self) -> PerOperand<Self> {
        PerOperand { a: copying(Operand::A), b: copying(Operand::B), c: Self::NEVER }
    }

    /// `transposes` says whether the Config transposes an operand that is K-major. Quantized weights are read in place.
    pub(crate) fn by_chunks(chunk: u32, transposes: impl Fn(Operand) -> bool, problem: &Problem) -> PerOperand<Self> {
        Self::of_inputs(|input| match transposes(input) && problem.trans.is_k_major(input) {
            _ if problem.precision.element(input).is_quantized() => Self::NEVER,
            true => Self::Transposed { chunk },
            false => Self::IfUnaligned { chunk },
        })
    }
}

impl Tiling {
    /// A CPU's, where a work-group is one work-item, which reads A and B where they lie.
    pub(crate) fn for_one_item([tile_m, tile_n, tile_k]: [u32; 3], vector: u32, fill: u32, target: &Target) -> Self {
        let (split, copies) = (SplitK::new(1, fill, target.compute_units, tile_k), PerOperand::all(Copying::NEVER));
        Self { tile_m, tile_n, tile_k, group: 1, jobs: 1, vector, split, copies, uses_tma: false }
    }

    /// For A and B, whether it is K-major when the main kernel reads it.
    pub(crate) fn k_major(&self, problem: &Problem) -> [bool; 2] {
        Operand::INPUTS.map(|it| problem.trans.is_k_major(it) && !matches!(self.copies[it], Copying::Transposed { .. }))
    }

    /// The tile's side that A or B spans.
    pub(crate) fn side(&self, input: Operand) -> u32 {
        if input == Operand::A { self.tile_m } else { self.tile_n }
    }

    pub(crate) fn tiles(&self, problem: &Problem) -> u64 {
        let in_product = u64::from(problem.m.div_ceil(self.tile_m)) * u64::from(problem.n.div_ceil(self.tile_n));
        in_product * u64::from(problem.batch)
    }

    pub(crate) fn job_count(&self, problem: &Problem) -> u64 {
        let SplitTiles { tiles: split, slices } = self.split_tiles(problem);
        self.tiles(problem) + split * (slices - 1)
    }

    pub(crate) fn split_tiles(&self, problem: &Problem) -> SplitTiles<u64> {
        self.split.split_tiles(self.tiles(problem), problem.k.into())
    }

    /// What the columns of a realigned copy are padded to. TMA is far slower on columns that do not begin on a sector.
    pub(crate) fn realigned_multiple(&self, chunk: u32) -> u32 {
        if self.uses_tma { 2 * chunk } else { chunk }
    }

    /// The elements in the copy of a tightly packed A or B.
    pub(crate) fn copied_elements(&self, problem: &Problem, input: Operand) -> u64 {
        let side = problem.side(input);
        let stored = if problem.trans.is_k_major(input) { (problem.k, side) } else { (side, problem.k) };
        let (rows, columns) = match self.copies[input] {
            Copying::Never { .. } => return 0,
            Copying::IfUnaligned { chunk } if stored.0 & (chunk - 1) == 0 => return 0,
            Copying::IfUnaligned { chunk } => (stored.0.next_multiple_of(self.realigned_multiple(chunk)), stored.1),
            Copying::Transposed { chunk: multiple } | Copying::Packed { width: multiple } => {
                (side.next_multiple_of(multiple), problem.k)
            }
        };
        u64::from(rows) * u64::from(columns) * u64::from(problem.batch)
    }

    /// The elements of tightly packed A and B that need scalar loads.
    pub(crate) fn scalar_loads(&self, problem: &Problem) -> u64 {
        let unaligned = |(copying, extent): (Copying, Extent)| match copying {
            Copying::Never { chunk } if extent.rows & (chunk - 1) != 0 => extent.units(),
            _ => 0,
        };
        self.copies.into_iter().zip(problem.extents()).map(unaligned).sum::<u64>() * u64::from(problem.batch)
    }

    /// Whether the copies stay within the size of the three matrices.
    pub(crate) fn keeps_copies_small(&self, problem: &Problem) -> bool {
        are_small(problem, |input| self.copied_elements(problem, input))
    }

    /// Whether they would even if the call's offsets left both operands unaligned.
    pub(crate) fn always_keeps_copies_small(&self, problem: &Problem) -> bool {
        are_small(problem, |input| match self.copies[input] {
            Copying::IfUnaligned { chunk: chunk @ 2.. } => {
                let Extent { rows, columns } = problem.extents()[input];
                let pitch = rows.next_multiple_of(self.realigned_multiple(chunk));
                u64::from(pitch) * u64::from(columns) * u64::from(problem.batch)
            }
            _ => self.copied_elements(problem, input),
        })
    }

    pub(crate) fn never_copies(&self) -> bool {
        self.copies.into_iter().all(|it| matches!(it, Copying::Never { .. } | Copying::IfUnaligned { chunk: 1 }))
    }

    /// Rules out tiles far larger than the matrix, large copies, and useless split-K: slices that are too short, a
    /// device that is full without it, or a `fill` that splits nothing.
    pub(crate) fn suits(&self, target: &Target, smallest_tile: u32) -> bool {
        const MOST_JOBS_PER_UNIT: u64 = 16;
        let problem = &target.problem;
        let snug = |tile: u32, size: u32| tile <= size.next_power_of_two().max(smallest_tile);
        let splits_well = match self.split {
            SplitK::Never => true,
            SplitK::Always(slices) => {
                problem.k / slices >= 2 * self.tile_k
                    && self.job_count(problem) <= MOST_JOBS_PER_UNIT * u64::from(target.compute_units)
            }
            SplitK::LastWave { .. } => self.job_count(problem) > self.tiles(problem),
        };
        snug(self.tile_m, problem.m) && snug(self.tile_n, problem.n) && splits_well && self.keeps_copies_small(problem)
    }
}

fn are_small(problem: &Problem, copied_elements: impl Fn(Operand) -> u64) -> bool {
    let bytes = |input| copied_elements(input).saturating_mul(problem.precision.unit_bytes(input).into());
    match Operand::INPUTS.map(bytes) {
        [0, 0] => true,
        [a, b] => a.saturating_add(b) <= problem.bytes(),
    }
}

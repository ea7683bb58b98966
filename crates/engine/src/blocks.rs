//! Cutting a call into blocks whose scratch memory stays within a limit.

use std::{collections::BTreeMap, ops::Range};

use gemmcrowd_core::{Operand, PerOperand, Transpose};
use gemmcrowd_kernels::{BufferName, Call, Epilogue, Recipe, Schedule, Spacing};

use crate::{Scratch, product::Request};

/// A block's m, n, k and batch.
type Size = [u32; 4];
const K: usize = 2;
const BATCH: usize = 3;

/// A block's sizes are multiples of these. That keeps it as well aligned as the whole call, and large enough to be fast.
const GRANULES: Size = [128, 128, 512, 1];

/// The launches of a call, block after block.
pub(crate) struct Blocks {
    /// Its scratch memory serves each block in turn.
    pub schedule: Schedule,
    /// The launches from this one on are for later blocks of k. They add to C, so their beta is 1.
    pub first_accumulating: usize,
    /// The kernels' list of offsets, as pieces of the caller's list, each with a number to add.
    pub list: Vec<(Range<usize>, u32)>,
}

impl Blocks {
    /// The whole call as one block.
    pub(crate) fn one(schedule: Schedule, call: &Call) -> Self {
        let listed = call.spacing.into_iter().filter(|spacing| matches!(spacing, Spacing::Listed { .. })).count();
        let list = if listed > 0 { vec![(0..listed * call.batch as usize, 0)] } else { Vec::new() };
        Self { first_accumulating: schedule.launches.len(), schedule, list }
    }

    /// `uncut` is the recipe's schedule for the whole call. `None` if even the smallest blocks need more than `limit` bytes.
    pub(crate) fn within(limit: u64, recipe: &Recipe, request: &Request, uncut: Schedule) -> Option<Self> {
        if Scratch::excess(&uncut.scratch, limit) == 0 {
            return Some(Self::one(
                Schedule { scratch: Scratch::rounded_up(uncut.scratch, limit), ..uncut },
                &request.call,
            ));
        }
        let (whole, block) = (size_of(&request.call), largest_block(limit, recipe, request)?);
        let scratch = Scratch::rounded_up(scratch_for(recipe, &request.call, block), limit);
        let schedule = Schedule { scratch, launches: Vec::new() };
        let mut blocks = Self { schedule, first_accumulating: 0, list: Vec::new() };
        let starts = |axis: usize| (0..whole[axis]).step_by(block[axis] as usize);
        for first_k in starts(K) {
            for first_product in starts(BATCH) {
                for corner in
                    starts(1).flat_map(|column| starts(0).map(move |row| [row, column, first_k, first_product]))
                {
                    let size = std::array::from_fn(|axis| block[axis].min(whole[axis] - corner[axis]));
                    blocks.push(recipe, request, corner, size);
                }
            }
            if first_k == 0 {
                blocks.first_accumulating = blocks.schedule.launches.len();
            }
        }
        Some(blocks)
    }

    fn push(&mut self, recipe: &Recipe, request: &Request, corner: Size, size: Size) {
        let (mut call, trans) = (resized(&request.call, size), request.problem.trans);
        let [row, column, first_k, first_product] = corner;
        call.bias_offset = call.bias_offset_at(row, column);
        if first_k + size[K] < request.problem.k {
            call.epilogue = Epilogue::NONE;
        }
        let corners = PerOperand { a: (row, first_k), b: (first_k, column), c: (row, column) };
        for operand in Operand::ALL {
            let (first, second) = corners[operand];
            let (row, column) = if trans.of(operand) == Transpose::N { (first, second) } else { (second, first) };
            let shift = column * call.leading[operand] + request.problem.precision.element(operand).units(row);
            let offset = &mut call.offsets[operand];
            match call.spacing[operand] {
                Spacing::Stride(stride) => *offset += first_product * stride + shift,
                Spacing::Listed { .. } => {
                    let first = (*offset + first_product) as usize;
                    *offset = self.list.iter().map(|(piece, _)| piece.len() as u32).sum();
                    self.list.push((first..first + call.batch as usize, shift));
                }
            }
        }
        self.schedule.launches.extend(recipe.schedule(&call).launches);
    }
}

fn size_of(&Call { size: [m, n, k], batch, .. }: &Call) -> Size {
    [m, n, k, batch]
}

fn resized(call: &Call, [m, n, k, batch]: Size) -> Call {
    Call { size: [m, n, k], batch, ..*call }
}

/// Halves the block until it fits: along the batch if that helps at all, and else along whichever size helps most.
fn largest_block(limit: u64, recipe: &Recipe, request: &Request) -> Option<Size> {
    let excess_of = |block: Size| Scratch::excess(&scratch_for(recipe, &request.call, block), limit);
    // Blocks of k pass their partial sums through C, which would round them to 16 bits.
    let can_cut = |axis: usize| request.has_small_offsets && (axis != K || !request.problem.precision.is_narrow());
    let mut block = size_of(&request.call);
    let mut excess = excess_of(block);
    while excess > 0 {
        let halved = (0..4).filter(|&axis| can_cut(axis)).map(|axis| {
            let mut half = block;
            half[axis] = block[axis].div_ceil(2).next_multiple_of(GRANULES[axis]).min(block[axis]);
            (axis != BATCH, excess_of(half), half)
        });
        (_, excess, block) = halved.filter(|(_, left, _)| *left < excess).min()?;
    }
    Some(block)
}

/// The most that any block needs of each buffer. The last block along an axis is smaller, and may yet need more.
fn scratch_for(recipe: &Recipe, call: &Call, block: Size) -> BTreeMap<BufferName, u64> {
    let mut sizes = vec![block];
    for (axis, whole) in size_of(call).into_iter().enumerate().filter(|&(axis, whole)| whole % block[axis] != 0) {
        let count = sizes.len();
        sizes.extend_from_within(..);
        sizes[count..].iter_mut().for_each(|size| size[axis] = whole % block[axis]);
    }
    let mut most = BTreeMap::new();
    for (name, bytes) in sizes.into_iter().flat_map(|size| recipe.schedule(&resized(call, size)).scratch) {
        most.entry(name).and_modify(|held: &mut u64| *held = bytes.max(*held)).or_insert(bytes);
    }
    most
}

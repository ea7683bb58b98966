//! Timing built kernels on many shapes, which takes milliseconds for each as nothing is prepared or checked.
//!
//! Applications do not multiply the same matrices twice, so each call takes the next ones of an arena that is larger than
//! the cache.
#![expect(unsafe_code, reason = "it launches kernels")]

use gemmcrowd_core::{Config, ElementType, Failure, PerOperand, Precision, Problem};
use gemmcrowd_engine::{
    Compiled, Operands, Scratch,
    cl::{Buffer, Queue},
    elements::fill_randomly,
};
use gemmcrowd_kernels::{Call, Recipe, Routine, Schedule};

use super::{DATA_SEED, Runner, in_turns};
use crate::{clocks::wall_ms, failures::failure, fixture::finish};

/// The least size of each of the arena's buffers, where memory allows.
const COLD_BYTES: u64 = 128 << 20;

/// A multiple of 256 bytes that holds whole blocks.
fn alignment(element: ElementType) -> u64 {
    256 * u64::from(element.block_bytes >> element.block_bytes.trailing_zeros())
}

/// Random A and B, and a C, each with room for any shape so far.
pub(super) struct Arena {
    precision: Precision,
    bytes: PerOperand<u64>,
    buffers: PerOperand<Buffer>,
    /// Where the next matrices begin, in bytes.
    next: PerOperand<u64>,
    scratch: Scratch,
}

impl Arena {
    /// Zeros would run faster than real numbers do.
    pub(super) fn new(queue: &Queue, precision: Precision, bytes: PerOperand<u64>) -> Result<Self, Failure> {
        const PATTERN_BYTES: u64 = 1 << 20;
        let mut rng = fastrand::Rng::with_seed(DATA_SEED);
        let buffers = PerOperand::try_from_fn(|operand| {
            let (element, bytes) = (precision.element(operand), bytes[operand] as usize);
            let mut pattern = vec![0; PATTERN_BYTES.next_multiple_of(alignment(element)) as usize];
            fill_randomly(element, &mut pattern, &mut rng);
            queue.upload(&pattern.repeat(bytes.div_ceil(pattern.len()))[..bytes]).map_err(failure)
        })?;
        Ok(Self { precision, bytes, buffers, next: PerOperand::all(0), scratch: Scratch::default() })
    }

    /// A call on the matrices that were used longest ago.
    fn next_call(&mut self, problem: &Problem) -> Call {
        let offsets = PerOperand::from_fn(|operand| {
            let (length, element) = (problem.matrix_bytes()[operand], problem.precision.element(operand));
            let start = Some(self.next[operand]).filter(|next| next + length <= self.bytes[operand]).unwrap_or(0);
            self.next[operand] = start + length.next_multiple_of(alignment(element));
            (start / u64::from(element.unit_bytes())) as u32
        });
        Call { offsets, ..Call::tightly_packed(problem) }
    }

    /// The time of one of these back-to-back calls, which all need the same scratch memory.
    pub(super) fn time_ms(&mut self, queue: &Queue, program: &Compiled, calls: &[Schedule]) -> Result<f64, Failure> {
        self.scratch.reserve(queue, &calls[0]).map_err(failure)?;
        let operands = Operands {
            precision: self.precision,
            buffers: self.buffers.each_ref(),
            bias: None,
            list: None,
            scratch: &self.scratch,
            alpha: [0.5, 0.0],
            beta: [0.0; 2],
        };
        let all_ms = wall_ms(|| {
            for launch in calls.iter().flat_map(|schedule| &schedule.launches) {
                // SAFETY: each schedule is its program's, for tightly packed matrices within the arena.
                unsafe { program.enqueue(queue, launch, &operands, &[], false) }.map_err(failure)?;
            }
            finish(queue)
        })?;
        Ok(all_ms / calls.len() as f64)
    }
}

impl Runner {
    fn take_arena_for(&mut self, problem: &Problem) -> Result<Arena, Failure> {
        let (needed, kept) = (problem.matrix_bytes(), self.arena.take().filter(|it| it.precision == problem.precision));
        let held = kept.as_ref().map_or(PerOperand::all(0), |arena| arena.bytes);
        let cache = self.device.probed.map_or(0, |probed| u64::from(probed.cache_kib) << 10);
        let cold = COLD_BYTES.max(2 * cache).min(self.device.memory_bytes / 16).min(1 << 30);
        let grown = |at| held[at].max(needed[at].next_power_of_two().max(cold).min(self.device.max_allocation_bytes));
        let bytes = PerOperand::from_fn(grown);
        kept.filter(|_| bytes == held).map_or_else(|| Arena::new(&self.plain, problem.precision, bytes), Ok)
    }

    fn cold_ms(&mut self, arena: &mut Arena, recipe: &Recipe, problem: &Problem, calls: u32) -> Result<f64, Failure> {
        self.programs.load(&self.plain, &recipe.program, &[])?;
        let calls: Vec<_> = (0..calls).map(|_| recipe.schedule(&arena.next_call(problem))).collect();
        arena.time_ms(&self.plain, self.programs.get(&recipe.program), &calls)
    }

    /// Each Config's time for one call, unless it cannot serve that shape. All must have been verified. The first is what
    /// the others are compared with.
    pub fn survey(&mut self, configs: &[Config], problem: &Problem) -> Result<Vec<Option<f64>>, Failure> {
        let mut arena = self.take_arena_for(problem)?;
        let (mut positions, mut recipes) = (Vec::new(), Vec::new());
        for (position, config) in configs.iter().enumerate() {
            if let Ok(Routine::Ours(recipe)) = self.load(config, problem) {
                positions.push(position);
                recipes.push(recipe);
            }
        }
        let sample = |kernel: usize, calls| self.cold_ms(&mut arena, &recipes[kernel], problem, calls);
        let measured = in_turns::times_ms(recipes.len(), sample)?;
        self.arena = Some(arena);

        let mut times_ms = vec![None; configs.len()];
        positions.into_iter().zip(measured).for_each(|(position, time_ms)| times_ms[position] = Some(time_ms));
        Ok(times_ms)
    }
}

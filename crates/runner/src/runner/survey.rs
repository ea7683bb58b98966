//! Timing built kernels on many shapes, which takes milliseconds for each as nothing is prepared or checked.
//!
//! Applications do not multiply the same matrices twice, so each call takes the next ones of an arena that is larger than
//! the cache.
#![expect(unsafe_code, reason = "it launches kernels")]

use gemmcrowd_core::{Config, ElementType, Failure, PerOperand, Precision, Problem, statistics::median};
use gemmcrowd_engine::{
    Compiled, Operands, Scratch,
    cl::{Buffer, Queue},
    elements::fill_randomly,
};
use gemmcrowd_kernels::{Call, Recipe, Routine, Schedule};

use super::{DATA_SEED, Runner};
use crate::{clocks::wall_ms, failures::failure, fixture::finish};

/// A sample holds enough calls of the fastest to last this long, so that the wait at its end is a small part.
const SAMPLE_MS: f64 = 0.25;
const MOST_CALLS: u32 = 64;
const ROUNDS: u32 = 3;
/// One that takes this many times as long as the fastest is not timed again.
const HOPELESS: f64 = 1.4;
/// Calls shorter than this are timed once more, after all the others.
const HICCUP_MS: f64 = 1.0;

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

/// One of the Configs, on one shape.
struct Entrant {
    position: usize,
    recipe: Recipe,
    alone_ms: f64,
    in_a_row_ms: Option<f64>,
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
    /// the others are compared with, so it is timed in full however slow it is.
    pub fn survey(&mut self, configs: &[Config], problem: &Problem) -> Result<Vec<Option<f64>>, Failure> {
        let mut arena = self.take_arena_for(problem)?;
        let mut entrants = Vec::new();
        for (position, config) in configs.iter().enumerate() {
            let Ok(Routine::Ours(recipe)) = self.load(config, problem) else { continue };
            // The first call may compile, or fault in scratch memory.
            let first_ms = self.cold_ms(&mut arena, &recipe, problem, 1)?;
            let alone_ms = first_ms.min(self.cold_ms(&mut arena, &recipe, problem, 1)?);
            entrants.push(Entrant { position, recipe, alone_ms, in_a_row_ms: None });
        }

        // A hiccup of the host can outlast two short calls, and would then make a good kernel look hopeless.
        for entrant in entrants.iter_mut().filter(|entrant| entrant.alone_ms < HICCUP_MS) {
            entrant.alone_ms = entrant.alone_ms.min(self.cold_ms(&mut arena, &entrant.recipe, problem, 1)?);
        }

        let fastest_ms = entrants.iter().map(|entrant| entrant.alone_ms).fold(f64::INFINITY, f64::min);
        let calls = ((SAMPLE_MS / fastest_ms).ceil() as u32).clamp(1, MOST_CALLS);
        for _ in 0..if calls > 1 { ROUNDS } else { 1 } {
            for entrant in entrants.iter_mut().filter(|it| it.position == 0 || it.alone_ms <= HOPELESS * fastest_ms) {
                let time_ms = self.cold_ms(&mut arena, &entrant.recipe, problem, calls)?;
                entrant.in_a_row_ms = Some(time_ms.min(entrant.in_a_row_ms.unwrap_or(entrant.alone_ms)));
            }
        }
        self.arena = Some(arena);

        // A call on its own also waits for the host to wake, which those that were timed both ways show.
        let waits_ms: Vec<_> =
            entrants.iter().filter_map(|entrant| Some(entrant.alone_ms - entrant.in_a_row_ms?)).collect();
        let mut times_ms = vec![None; configs.len()];
        for Entrant { position, alone_ms, in_a_row_ms, .. } in entrants {
            times_ms[position] = Some(in_a_row_ms.unwrap_or_else(|| alone_ms - median(&waits_ms)));
        }
        Ok(times_ms)
    }
}

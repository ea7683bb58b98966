//! Checking a kernel on each path that a call can take through it. The libraries do so before a kernel's first use,
//! and the runner before it calls one a winner.
#![expect(unsafe_code, reason = "the check launches kernels")]

mod matrices;

use gemmcrowd_core::{DeviceRecord, Operand, PerOperand, Problem};
use gemmcrowd_kernels::{Activation, BiasAxis, Call, Epilogue, Recipe, Schedule, Spacing};
use matrices::{Complex, HostMatrices, Update};

use crate::{
    Compiled, Error, Operands, Scratch,
    cl::Queue,
    elements::{GUARD_BYTES, POISON, is_poison},
};

/// Raise it when the cases change, so that verdicts in the cache are found anew.
const REVISION: u32 = 5;

#[derive(Clone, Copy)]
struct Case {
    size: [u32; 3],
    batch: Batch,
    /// The unused elements in front of each matrix, and after each column.
    gap: u32,
}

#[derive(Clone, Copy)]
enum Batch {
    Strided(u32),
    Listed(u32),
    /// More tiles than the device runs in one wave. All products share A and B.
    SeveralWaves,
}

/// A gap that keeps every column aligned for the widest vector.
const ALIGNED: u32 = 16;

const CASES: [Case; 8] = [
    // Smaller than any tile.
    Case { size: [3, 2, 1], batch: Batch::Strided(1), gap: 1 },
    // Full tiles and edge tiles, which are loaded and stored by element, and then by vector.
    Case { size: [261, 267, 75], batch: Batch::Strided(1), gap: 3 },
    Case { size: [272, 264, 80], batch: Batch::Strided(1), gap: ALIGNED },
    // Split-K.
    Case { size: [48, 24, 1096], batch: Batch::Strided(2), gap: ALIGNED },
    Case { size: [7, 3, 1099], batch: Batch::Strided(1), gap: 1 },
    Case { size: [40, 19, 150], batch: Batch::Listed(3), gap: 3 },
    Case { size: [48, 24, 152], batch: Batch::Listed(3), gap: ALIGNED },
    // A long main loop that is not split.
    Case { size: [16, 8, 456], batch: Batch::SeveralWaves, gap: ALIGNED },
];
/// Added for a k above `SHORT_K`. It makes split-K use its widest reduction. It is also about the longest k that is
/// allowed on a driver that ends long loops early, where a kernel can be right for short calls and wrong for long ones.
const LONG_CASE: Case = Case { size: [7, 3, 16_383], batch: Batch::Strided(1), gap: 1 };
const SHORT_K: u32 = 1024;
/// For a call without a product, whose kernel has no tiles.
const SCALING_CASES: [Case; 2] = [
    Case { size: [37, 5, 1], batch: Batch::Strided(2), gap: 1 },
    Case { size: [37, 5, 1], batch: Batch::Listed(3), gap: 3 },
];
const ALPHA: Complex = [2.0, -1.0];
/// Each case runs with both, as the epilogue has code of its own for a beta of zero.
const BETAS: [Complex; 2] = [[0.0; 2], [-3.0, 2.0]];

/// A real precision's cases run once more, and take these in turn. A vector of a bias for each row can be partial, so
/// the ragged case with several tiles gets one.
const FUSED: [Epilogue; 5] = [
    Epilogue { bias: Some(BiasAxis::Columns), activation: Some(Activation::Gelu) },
    Epilogue { bias: Some(BiasAxis::Rows), activation: Some(Activation::Silu) },
    Epilogue { bias: Some(BiasAxis::Columns), activation: Some(Activation::Gelu) },
    Epilogue { bias: Some(BiasAxis::Rows), activation: Some(Activation::Relu) },
    Epilogue { bias: None, activation: Some(Activation::Silu) },
];

/// The check of one recipe, for one precision and pair of transposes.
pub struct Check {
    has_product: bool,
    trials: Vec<Trial>,
}

/// A case with its launches.
struct Trial {
    problem: Problem,
    /// Where the matrices lie, by strides. A list of offsets names the same ones.
    call: Call,
    list: Vec<u32>,
    schedule: Schedule,
    /// The same launches with other arguments.
    fused: Option<(Epilogue, Schedule)>,
}

impl Check {
    /// Of the sizes of `problem`, it only matters whether k is long.
    pub fn new(recipe: &Recipe, problem: &Problem, device: &DeviceRecord) -> Self {
        let trial = |(case, fused)| Trial::new(case, fused, problem, device, |call| recipe.schedule(call));
        let cases = CASES.iter().chain((problem.k > SHORT_K).then_some(&LONG_CASE));
        Self { has_product: true, trials: cases.zip(FUSED.into_iter().cycle()).map(trial).collect() }
    }

    /// The check of the epilogue alone.
    pub(crate) fn without_product(problem: &Problem, device: &DeviceRecord) -> Self {
        let trial = |(case, fused)| Trial::new(case, fused, problem, device, Schedule::without_product);
        Self { has_product: false, trials: SCALING_CASES.iter().zip(FUSED.into_iter().skip(1)).map(trial).collect() }
    }

    /// The kernels that each case launches. Configs of one program with the same paths share a verdict.
    pub(crate) fn paths(&self) -> String {
        let kernels =
            |trial: &Trial| trial.schedule.launches.iter().map(|it| &*it.kernel).collect::<Vec<_>>().join(" ");
        format!("check {REVISION}: {}", self.trials.iter().map(kernels).collect::<Vec<_>>().join(", "))
    }

    /// Every kernel that it launches.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &str> {
        self.trials.iter().flat_map(|trial| &trial.schedule.launches).map(|launch| &*launch.kernel)
    }

    /// Waits for all commands of `queue`, which must be in order. A wrong result is [`Error::WrongResult`].
    ///
    /// # Safety
    /// `program` must be built from the recipe that this check was made for.
    pub unsafe fn run(&self, queue: &Queue, program: &Compiled, device: &DeviceRecord) -> Result<(), Error> {
        let mut scratch = Scratch::default();
        for (trial, fused_beta) in self.trials.iter().zip(BETAS.into_iter().cycle()) {
            let (problem, schedule) = (&trial.problem, &trial.schedule);
            program.check(&schedule.launches, device)?;
            let host = HostMatrices::new(problem, &trial.call);
            let (a, b) = (queue.upload(&host.input(Operand::A))?, queue.upload(&host.input(Operand::B))?);
            let bias = queue.upload(&host.bias())?;
            let list = (!trial.list.is_empty()).then(|| queue.upload_offsets(&trial.list)).transpose()?;
            let mut guarded = schedule.clone();
            guarded.scratch.values_mut().for_each(|bytes| *bytes += GUARD_BYTES as u64);
            scratch.reserve(queue, &guarded)?;

            let alpha = |alpha: Complex| if self.has_product { alpha } else { [0.0; 2] };
            let plain = BETAS.map(|beta| (host.update(alpha(ALPHA), beta, Epilogue::NONE), schedule));
            let fused = trial.fused.as_ref().map(|(epilogue, schedule)| {
                (host.update(alpha(host.normalising_alpha()), fused_beta, *epilogue), schedule)
            });
            for (update @ Update { alpha, beta, .. }, schedule) in plain.into_iter().chain(fused) {
                let wrong =
                    |detail: String| Error::WrongResult(format!("at {} with {update}, {detail}", problem.size_label()));
                // A NaN spreads to C from any scratch memory that is read before it is written.
                for (name, bytes) in &guarded.scratch {
                    queue.fill(scratch.buffer(*name), *bytes as usize, POISON)?;
                }
                let mut bytes = host.initial_c(beta);
                let c = queue.upload(&bytes)?;
                let (precision, list) = (problem.precision, list.as_ref());
                let (buffers, bias) = (PerOperand { a: &a, b: &b, c: &c }, Some(&bias));
                let operands = Operands { precision, buffers, bias, list, scratch: &scratch, alpha, beta };
                for launch in &schedule.launches {
                    // SAFETY: the caller vouches for the program, and all buffers were just made for this call.
                    unsafe { program.enqueue(queue, launch, &operands, &[], false) }?;
                }
                queue.read(&c, 0, &mut bytes)?;
                host.compare(&bytes, update).map_err(wrong)?;
                for (name, bytes) in &schedule.scratch {
                    let mut guard = [0; GUARD_BYTES];
                    queue.read(scratch.buffer(*name), *bytes as usize, &mut guard)?;
                    if !is_poison(&guard) {
                        return Err(wrong(format!("it wrote past the end of {name}")));
                    }
                }
            }
        }
        Ok(())
    }
}

impl Trial {
    fn new(
        case: &Case,
        fused: Epilogue,
        like: &Problem,
        device: &DeviceRecord,
        schedule: impl Fn(&Call) -> Schedule,
    ) -> Self {
        /// Beyond the work-groups that a compute unit holds of most kernels.
        const TILES_PER_UNIT: u32 = 4;
        const MOST_TILES: u32 = 2048;
        const MOST_SCRATCH_BYTES: u64 = 32 << 20;
        let batch = match case.batch {
            Batch::Strided(batch) | Batch::Listed(batch) => batch,
            Batch::SeveralWaves => device.compute_units.saturating_mul(TILES_PER_UNIT).min(MOST_TILES) + 1,
        };
        let problem = like.with_size(case.size).with_batch(batch).in_whole_blocks();
        let (mut call, mut list) = (Call { bias_offset: case.gap, ..Call::with_gaps(&problem, case.gap) }, Vec::new());
        if let Batch::SeveralWaves = case.batch {
            (call.spacing.a, call.spacing.b) = (Spacing::Stride(0), Spacing::Stride(0));
            // A Config that splits every tile would need gigabytes for the partial sums of so many.
            while call.batch > 3 && schedule(&call).scratch.values().sum::<u64>() > MOST_SCRATCH_BYTES {
                call.batch /= 2;
            }
        }
        let mut launched = call;
        if let Batch::Listed(_) = case.batch {
            for operand in Operand::ALL {
                let first = list.len();
                list.extend((0..batch).rev().map(|product| call.offsets[operand] + product * call.stride(operand)));
                (launched.offsets[operand], launched.spacing[operand]) =
                    (first as u32, Spacing::listed(&list[first..]));
            }
        }
        let fused = (!like.precision.is_complex()).then(|| (fused, schedule(&Call { epilogue: fused, ..launched })));
        Self { problem: problem.with_batch(call.batch), call, list, schedule: schedule(&launched), fused }
    }
}

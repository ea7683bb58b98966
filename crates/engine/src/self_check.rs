//! Checking a kernel from a table, before its first use under a driver.
//!
//! The matrices hold small whole numbers, so every precision must give the product exactly.
#![expect(unsafe_code, reason = "the check launches kernels")]

use gemmcrowd_core::{Config, Precision, Problem, Transpose};
use gemmcrowd_kernels::{Call, Recipe};

use super::{Cache, Compiled, Operands, Scratch, cl::Queue};
use crate::Error;

/// Sizes, the batch and the gap around the matrices: odd and beyond one tile, and aligned with a k that gets split.
const SHAPES: [([u32; 3], u32, u32); 2] = [([261, 267, 75], 1, 3), ([40, 24, 1096], 2, 8)];
/// A's rows and B's columns repeat after so many, which makes the reference cheap. No tile is a multiple of either.
const PERIODS: [u32; 2] = [13, 11];
const ALPHA: f64 = 2.0;
const BETA: f64 = -1.0;
/// What lies between the matrices, and must stay there.
const GAP: Complex = [77.0, 0.0];

type Complex = [f64; 2];

/// The verdict is kept with the built programs, unless the driver failed.
pub(super) fn passes(
    queue: &Queue,
    program: &Compiled,
    recipe: &Recipe,
    config: &Config,
    problem: &Problem,
    cache: &Cache,
) -> bool {
    let config = config.to_string();
    let key = [&Cache::key_of(&recipe.program)[..], &["check", &config]].concat();
    if let Some(verdict) = cache.read(&key) {
        return verdict == [1];
    }
    // The caller's queue may hold commands that wait for the caller.
    let check = || -> Result<bool, Error> {
        let queue = queue.sibling()?;
        SHAPES.iter().try_fold(true, |all, &(size, batch, gap)| {
            Ok(all && is_right(&queue, program, recipe, &problem.with_size(size).with_batch(batch), gap)?)
        })
    };
    check().inspect(|&verdict| cache.write(&key, &[verdict.into()])).unwrap_or(false)
}

/// An element of op(A), op(B) or the first C, whose parts are from -2 to 2.
fn value(problem: &Problem, operand: usize, product: u32, x: u32, y: u32) -> Complex {
    let x = PERIODS.get(operand).map_or(x, |period| x % period);
    let mixed = [x, y, product, operand as u32]
        .iter()
        .fold(1_u32, |hash, part| (hash ^ part).wrapping_mul(0x9e37_79b1).rotate_left(15));
    let [real, imaginary] = [mixed % 5, mixed / 5 % 5].map(|digit| f64::from(digit) - 2.0);
    [real, if problem.precision.is_complex() { imaginary } else { 0.0 }]
}

/// A whole buffer, from each element by its product, row and column as stored.
fn buffer(problem: &Problem, call: &Call, operand: usize, element: impl Fn(u32, u32, u32) -> Complex) -> Vec<Complex> {
    let (extent, offset, leading) = (problem.extents()[operand], call.offsets[operand], call.leading[operand]);
    let start = |product: u32, column: u32| (offset + product * call.stride(operand) + column * leading) as usize;
    let mut elements = vec![GAP; start(problem.batch - 1, extent.columns) + offset as usize];
    for product in 0..problem.batch {
        for column in 0..extent.columns {
            (0..extent.rows)
                .for_each(|row| elements[start(product, column) + row as usize] = element(product, row, column));
        }
    }
    elements
}

fn bytes(precision: Precision, elements: &[Complex]) -> Vec<u8> {
    let reals = elements.iter().flat_map(|parts| &parts[..precision.parts() as usize]).copied();
    match precision {
        Precision::H => reals.flat_map(|real| half::f16::from_f64(real).to_ne_bytes()).collect(),
        Precision::S | Precision::C => reals.flat_map(|real| (real as f32).to_ne_bytes()).collect(),
        Precision::D | Precision::Z => reals.flat_map(f64::to_ne_bytes).collect(),
    }
}

/// Zero has two signs, so it is the numbers that are compared, and not their bytes.
fn reals(precision: Precision, bytes: &[u8]) -> Vec<f64> {
    match precision {
        Precision::H => bytes.as_chunks().0.iter().map(|real| half::f16::from_ne_bytes(*real).into()).collect(),
        Precision::S | Precision::C => {
            bytes.as_chunks().0.iter().map(|real| f32::from_ne_bytes(*real).into()).collect()
        }
        Precision::D | Precision::Z => bytes.as_chunks().0.iter().map(|real| f64::from_ne_bytes(*real)).collect(),
    }
}

fn is_right(queue: &Queue, program: &Compiled, recipe: &Recipe, problem: &Problem, gap: u32) -> Result<bool, Error> {
    let (call, precision) = (Call::with_gaps(problem, gap), problem.precision);
    let upload = |operand: usize, transpose: Transpose, is_along_k: bool| {
        let elements = buffer(problem, &call, operand, |product, row, column| {
            let (x, y) = if is_along_k { (column, row) } else { (row, column) };
            let [real, imaginary] = value(problem, operand, product, x, y);
            [real, if transpose == Transpose::C { -imaginary } else { imaginary }]
        });
        queue.upload(&bytes(precision, &elements))
    };
    let a = upload(0, problem.trans.a, problem.trans.a != Transpose::N)?;
    let b = upload(1, problem.trans.b, problem.trans.b == Transpose::N)?;
    let c = upload(2, Transpose::N, false)?;

    let (schedule, mut scratch) = (recipe.schedule(&call), Scratch::default());
    scratch.reserve(queue, &schedule)?;
    let operands = Operands {
        precision,
        buffers: [&a, &b, &c],
        list: None,
        scratch: &scratch,
        alpha: [ALPHA, 0.0],
        beta: [BETA, 0.0],
    };
    for launch in &schedule.launches {
        // SAFETY: the program is the recipe's, and the buffers were made for this call.
        unsafe { program.enqueue(queue, launch, &operands, &[], false) }?;
    }

    let dot_products: Vec<_> = (0..problem.batch * PERIODS[0] * PERIODS[1]).map(|index| sum(problem, index)).collect();
    let expected = buffer(problem, &call, 2, |product, row, column| {
        let sum = dot_products[((product * PERIODS[0] + row % PERIODS[0]) * PERIODS[1] + column % PERIODS[1]) as usize];
        let old = value(problem, 2, product, row, column);
        [0, 1].map(|part| ALPHA * sum[part] + BETA * old[part])
    });
    let expected = bytes(precision, &expected);
    let mut got = vec![0; expected.len()];
    queue.read(&c, 0, &mut got)?;
    Ok(reals(precision, &got) == reals(precision, &expected))
}

/// One of the few different dot_products, numbered by product, row and column.
fn sum(problem: &Problem, index: u32) -> Complex {
    let (product, row, column) = (index / PERIODS[1] / PERIODS[0], index / PERIODS[1] % PERIODS[0], index % PERIODS[1]);
    (0..problem.k).fold([0.0; 2], |[real, imaginary], depth| {
        let (a, b) = (value(problem, 0, product, row, depth), value(problem, 1, product, column, depth));
        [real + a[0] * b[0] - a[1] * b[1], imaginary + a[0] * b[1] + a[1] * b[0]]
    })
}

//! The matrices of a check, on the host.
//!
//! They hold integers, so the product is exact in any order of summation and is compared without a tolerance.

use std::iter;

use fastrand::Rng;
use gemmcrowd_core::{Precision, Problem, Transpose};
use gemmcrowd_kernels::Call;

use crate::elements::{GUARD_BYTES, POISON, decode, encode, is_poison};

/// Real and imaginary parts.
pub(super) type Complex = [f64; 2];

/// The rows of op(A) and the columns of op(B) repeat after so many, which makes the reference cheap. Both are prime, so
/// that a kernel that is off by a tile or a vector is wrong.
const PERIODS: [usize; 2] = [13, 11];

pub(super) struct HostMatrices<'a> {
    problem: &'a Problem,
    call: &'a Call,
    /// For each stored matrix, the distinct rows of op(A) or columns of op(B).
    lines: [Vec<Vec<Vec<Complex>>>; 2],
    /// For each pair of stored matrices, those lines' dot products, by column and row.
    dot_products: Vec<Vec<Vec<Complex>>>,
}

fn multiply_add(x: Complex, y: Complex, sum: Complex) -> Complex {
    [sum[0] + x[0] * y[0] - x[1] * y[1], sum[1] + x[0] * y[1] + x[1] * y[0]]
}

impl<'a> HostMatrices<'a> {
    /// A and B must both be shared by the batch, or neither.
    pub(super) fn new(problem: &'a Problem, call: &'a Call) -> Self {
        // A's elements need more bits than the next lower precision has, so that a driver which rounds them is wrong.
        let largest_of_a = match problem.precision {
            Precision::H => 2,
            Precision::S | Precision::C => 1 << 12,
            Precision::D | Precision::Z => 1 << 30,
        };
        let (mut rng, is_complex) = (Rng::with_seed(1), problem.precision.is_complex());
        let stored = if call.stride(0) == 0 { 1 } else { call.batch };
        let lines = [(0, largest_of_a), (1, 2)].map(|(operand, largest): (usize, i32)| {
            let mut random = || f64::from(rng.i32(-largest..=largest));
            let mut line = || (0..problem.k).map(|_| [random(), if is_complex { random() } else { 0.0 }]).collect();
            let distinct = PERIODS[operand].min(call.size[operand] as usize);
            (0..stored).map(|_| iter::repeat_with(&mut line).take(distinct).collect()).collect::<Vec<Vec<Vec<_>>>>()
        });
        let dot = |row: &[Complex], column: &[Complex]| {
            iter::zip(row, column).fold([0.0; 2], |sum, (&a, &b)| multiply_add(a, b, sum))
        };
        let dot_products = iter::zip(&lines[0], &lines[1])
            .map(|(rows, columns)| {
                columns.iter().map(|column| rows.iter().map(|row| dot(row, column)).collect()).collect()
            })
            .collect();
        Self { problem, call, lines, dot_products }
    }

    /// Without its imaginary part, if the matrices have none.
    pub(super) fn scalar(&self, [real, imaginary]: Complex) -> Complex {
        [real, if self.problem.precision.is_complex() { imaginary } else { 0.0 }]
    }

    /// The whole buffer of A or B.
    pub(super) fn input(&self, operand: usize) -> Vec<u8> {
        let transpose = [self.problem.trans.a, self.problem.trans.b][operand];
        let is_along_k = (transpose == Transpose::N) == (operand == 1);
        let sign = if transpose == Transpose::C { -1.0 } else { 1.0 };
        self.buffer(operand, |product, row, column| {
            let (line, position) = if is_along_k { (column, row) } else { (row, column) };
            let [real, imaginary] = self.lines[operand][product][line % PERIODS[operand]][position];
            [real, sign * imaginary]
        })
    }

    /// The whole buffer of C before the call. With a beta of zero it is all NaN, as it must not be read.
    pub(super) fn initial_c(&self, beta: Complex) -> Vec<u8> {
        if beta == [0.0; 2] {
            self.poisoned(2)
        } else {
            self.buffer(2, |product, row, column| self.old(product, row, column))
        }
    }

    fn old(&self, product: usize, row: usize, column: usize) -> Complex {
        let index = product + 2 * row + 3 * column;
        self.scalar([(index % 7) as f64 - 3.0, (index % 5) as f64 - 2.0])
    }

    /// Compares the whole buffer of C, and says what is wrong with it.
    pub(super) fn compare(&self, c: &[u8], alpha: Complex, beta: Complex) -> Result<(), String> {
        let expected = self.buffer(2, |product, row, column| {
            let dot_product =
                self.dot_products[product % self.dot_products.len()][column % PERIODS[1]][row % PERIODS[0]];
            multiply_add(alpha, dot_product, multiply_add(beta, self.old(product, row, column), [0.0; 2]))
        });
        if c == expected {
            return Ok(());
        }
        // Zero has two signs, so elements whose bytes differ may still be equal.
        let (precision, bytes) = (self.problem.precision, self.problem.precision.bytes() as usize);
        let elements = iter::zip(c.chunks(bytes), expected.chunks(bytes)).enumerate();
        for (index, (got, expected)) in elements.filter(|(_, (got, expected))| got != expected) {
            if is_poison(expected) {
                return Err("it wrote outside C".into());
            }
            let [got, expected] = [got, expected].map(|bytes| {
                let mut parts = [0.0; 2];
                decode(precision, bytes, &mut parts);
                parts
            });
            if let Some((got, expected)) = iter::zip(got, expected).find(|(got, expected)| got != expected) {
                let within = (index as u32 - self.call.offsets[2]).checked_rem(self.call.stride(2));
                let (within, leading) = (within.unwrap_or(index as u32 - self.call.offsets[2]), self.call.leading[2]);
                return Err(format!("C[{}, {}] is {got}, not {expected}", within % leading, within / leading));
            }
        }
        Ok(())
    }

    fn stored_matrices(&self, operand: usize) -> usize {
        if self.call.stride(operand) == 0 { 1 } else { self.call.batch as usize }
    }

    fn column_start_bytes(&self, operand: usize, product: usize, column: usize) -> usize {
        let [offset, stride, leading] =
            [self.call.offsets[operand], self.call.stride(operand), self.call.leading[operand]].map(|it| it as usize);
        (offset + product * stride + column * leading) * self.problem.precision.bytes() as usize
    }

    fn poisoned(&self, operand: usize) -> Vec<u8> {
        let columns = self.problem.extents()[operand].columns as usize;
        vec![POISON; self.column_start_bytes(operand, self.stored_matrices(operand) - 1, columns) + GUARD_BYTES]
    }

    /// A whole buffer, from each element by its product, row and column as stored. All else in it is poison.
    fn buffer(&self, operand: usize, element: impl Fn(usize, usize, usize) -> Complex) -> Vec<u8> {
        let (precision, extent) = (self.problem.precision, self.problem.extents()[operand]);
        let (mut bytes, parts) = (self.poisoned(operand), precision.parts() as usize);
        for product in 0..self.stored_matrices(operand) {
            for column in 0..extent.columns as usize {
                let start = self.column_start_bytes(operand, product, column);
                let mut index = 0;
                encode(precision, &mut bytes[start..start + (extent.rows * precision.bytes()) as usize], || {
                    index += 1;
                    element(product, (index - 1) / parts, column)[(index - 1) % parts]
                });
            }
        }
        bytes
    }
}

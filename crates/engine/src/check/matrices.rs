//! The matrices of a check, on the host.
//!
//! They hold integers, so the product is exact in any order of summation, and needs a tolerance only for an activation.

use std::{fmt, iter};

use fastrand::Rng;
use gemmcrowd_core::{Operand, PerOperand, Precision, Problem, Transpose};
use gemmcrowd_kernels::{Call, Epilogue};

use crate::elements::{GUARD_BYTES, POISON, decode, encode, is_poison, largest_code, random_blocks};

/// Real and imaginary parts.
pub(super) type Complex = [f64; 2];

/// The rows of op(A) and the columns of op(B) repeat after so many, which makes the reference cheap. Both are prime, so
/// that a kernel that is off by a tile or a vector is wrong.
const PERIODS: PerOperand<usize> = PerOperand { a: 13, b: 11, c: 1 };

pub(super) struct HostMatrices<'a> {
    problem: &'a Problem,
    call: &'a Call,
    /// For each stored matrix, the distinct rows of op(A) or columns of op(B).
    lines: PerOperand<Vec<Vec<Line>>>,
    /// For each pair of stored matrices, those lines' dot products, by column and row.
    dot_products: Vec<Vec<Vec<Complex>>>,
}

struct Line {
    values: Vec<Complex>,
    /// What they were decoded from, if they are quantized.
    blocks: Vec<u8>,
}

/// What one run does with the products.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub alpha: Complex,
    pub beta: Complex,
    epilogue: Epilogue,
}

impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.beta == [0.0; 2] { "beta 0" } else { "a beta other than 0" })?;
        self.epilogue.activation.iter().try_for_each(|activation| write!(f, " and {activation}"))
    }
}

fn multiply_add(x: Complex, y: Complex, sum: Complex) -> Complex {
    [sum[0] + x[0] * y[0] - x[1] * y[1], sum[1] + x[0] * y[1] + x[1] * y[0]]
}

/// The largest integer in A or B. Those of one operand need more bits than the next lower precision has, so that a
/// driver which rounds them is wrong. Quantized weights leave no room for that.
fn largest(precision: Precision, input: Operand) -> i32 {
    let weights = precision.element(Operand::A);
    match input {
        Operand::A if weights.is_quantized() => 2 * largest_code(weights) as i32,
        Operand::A if precision.is_double() => 1 << 30,
        Operand::A if weights.unit_bytes() > 2 => 1 << 12,
        Operand::B if weights.is_quantized() => 1 << 6,
        Operand::B if precision.has_weights() => 1 << 12,
        _ => 2,
    }
}

impl Line {
    fn random(problem: &Problem, input: Operand, rng: &mut Rng) -> Self {
        let (element, largest) = (problem.precision.element(input), largest(problem.precision, input));
        if element.is_quantized() {
            let (mut blocks, mut reals) = (vec![0; element.units(problem.k) as usize], vec![0.0; problem.k as usize]);
            random_blocks(element, &mut blocks, rng, |rng| [-2.0, -1.0, 1.0, 2.0][rng.usize(..4)]);
            decode(element, &blocks, &mut reals);
            return Self { values: reals.into_iter().map(|real| [real, 0.0]).collect(), blocks };
        }
        let mut random = || f64::from(rng.i32(-largest..=largest));
        let value = |_| [random(), if problem.precision.is_complex() { random() } else { 0.0 }];
        Self { values: (0..problem.k).map(value).collect(), blocks: Vec::new() }
    }

    fn dot(&self, other: &Self) -> Complex {
        iter::zip(&self.values, &other.values).fold([0.0; 2], |sum, (&a, &b)| multiply_add(a, b, sum))
    }
}

impl<'a> HostMatrices<'a> {
    /// A and B must both be shared by the batch, or neither.
    pub(super) fn new(problem: &'a Problem, call: &'a Call) -> Self {
        let (mut rng, stored) = (Rng::with_seed(1), if call.stride(Operand::A) == 0 { 1 } else { call.batch });
        let mut lines_of = |input: Operand| -> Vec<Vec<_>> {
            let distinct = PERIODS[input].min(problem.side(input) as usize);
            (0..stored).map(|_| (0..distinct).map(|_| Line::random(problem, input, &mut rng)).collect()).collect()
        };
        let lines = PerOperand { a: lines_of(Operand::A), b: lines_of(Operand::B), c: Vec::new() };
        let dot_products = iter::zip(&lines.a, &lines.b)
            .map(|(rows, columns)| {
                columns.iter().map(|column| rows.iter().map(|row| row.dot(column)).collect()).collect()
            })
            .collect();
        Self { problem, call, lines, dot_products }
    }

    /// Without its imaginary part, if the matrices have none.
    fn scalar(&self, [real, imaginary]: Complex) -> Complex {
        [real, if self.problem.precision.is_complex() { imaginary } else { 0.0 }]
    }

    pub(super) fn update(&self, alpha: Complex, beta: Complex, epilogue: Epilogue) -> Update {
        Update { alpha: self.scalar(alpha), beta: self.scalar(beta), epilogue }
    }

    /// A power of two that brings the products near 1, where the activations differ from each other.
    pub(super) fn normalising_alpha(&self) -> Complex {
        let [a, b] = Operand::INPUTS.map(|input| f64::from(largest(self.problem.precision, input)));
        [(4.0 / (a * b * f64::from(self.problem.k).sqrt())).log2().round().exp2(), 0.0]
    }

    /// The whole buffer of A or B.
    pub(super) fn input(&self, input: Operand) -> Vec<u8> {
        let line = |product: usize, index: usize| &self.lines[input][product][index % PERIODS[input]];
        if self.problem.precision.element(input).is_quantized() {
            return self.columns(input, |product, column, bytes| bytes.copy_from_slice(&line(product, column).blocks));
        }
        let sign = if self.problem.trans.of(input) == Transpose::C { -1.0 } else { 1.0 };
        let is_k_major = self.problem.trans.is_k_major(input);
        self.buffer(input, |product, row, column| {
            let (index, position) = if is_k_major { (column, row) } else { (row, column) };
            let [real, imaginary] = line(product, index).values[position];
            [real, sign * imaginary]
        })
    }

    /// A buffer that serves either axis.
    pub(super) fn bias(&self) -> Vec<u8> {
        let element = self.problem.precision.element(Operand::C);
        let length = self.call.bias_offset + self.problem.m.max(self.problem.n);
        let (mut bytes, mut values) = (vec![0; (length * element.unit_bytes()) as usize], (0..).map(bias_at));
        encode(element, &mut bytes, || values.next().unwrap_or_default());
        bytes
    }

    /// The whole buffer of C before the call. With a beta of zero it is all NaN, as it must not be read.
    pub(super) fn initial_c(&self, beta: Complex) -> Vec<u8> {
        if beta == [0.0; 2] {
            self.poisoned(Operand::C)
        } else {
            self.buffer(Operand::C, |product, row, column| self.old(product, row, column))
        }
    }

    fn old(&self, product: usize, row: usize, column: usize) -> Complex {
        let index = product + 2 * row + 3 * column;
        self.scalar([(index % 7) as f64 - 3.0, (index % 5) as f64 - 2.0])
    }

    /// Compares the whole buffer of C, and says what is wrong with it.
    pub(super) fn compare(&self, c: &[u8], Update { alpha, beta, epilogue }: Update) -> Result<(), String> {
        let expected = self.buffer(Operand::C, |product, row, column| {
            let dot_product = self.dot_products[product % self.dot_products.len()][column % PERIODS.b][row % PERIODS.a];
            let [real, imaginary] =
                multiply_add(alpha, dot_product, multiply_add(beta, self.old(product, row, column), [0.0; 2]));
            let bias =
                epilogue.bias.map_or(0.0, |axis| bias_at(self.call.bias_offset as usize + axis.pick(row, column)));
            [epilogue.activate(real + bias), imaginary]
        });
        if c == expected {
            return Ok(());
        }
        let tolerance = match epilogue.activation {
            None => 0.0,
            Some(_) if self.problem.precision.is_narrow() => 1.0 / 128.0,
            Some(_) => 1e-5,
        };
        // Zero has two signs, so even without a tolerance, elements whose bytes differ may be equal.
        let is_near = |got: f64, expected: f64| (got - expected).abs() <= tolerance * expected.abs().max(1.0);
        let element = self.problem.precision.element(Operand::C);
        let elements =
            iter::zip(c.chunks(element.unit_bytes() as usize), expected.chunks(element.unit_bytes() as usize));
        for (index, (got, expected)) in elements.enumerate().filter(|(_, (got, expected))| got != expected) {
            if is_poison(expected) {
                return Err("it wrote outside C".into());
            }
            let [got, expected] = [got, expected].map(|bytes| {
                let mut parts = [0.0; 2];
                decode(element, bytes, &mut parts);
                parts
            });
            if let Some((got, expected)) = iter::zip(got, expected).find(|&(got, expected)| !is_near(got, expected)) {
                let (index, leading) = (index as u32 - self.call.offsets.c, self.call.leading.c);
                let within = index.checked_rem(self.call.stride(Operand::C)).unwrap_or(index);
                return Err(format!("C[{}, {}] is {got}, not {expected}", within % leading, within / leading));
            }
        }
        Ok(())
    }

    fn stored_matrices(&self, operand: Operand) -> usize {
        if self.call.stride(operand) == 0 { 1 } else { self.call.batch as usize }
    }

    fn column_start_bytes(&self, operand: Operand, product: usize, column: usize) -> usize {
        let [offset, stride, leading] =
            [self.call.offsets[operand], self.call.stride(operand), self.call.leading[operand]].map(|it| it as usize);
        (offset + product * stride + column * leading) * self.problem.precision.unit_bytes(operand) as usize
    }

    fn poisoned(&self, operand: Operand) -> Vec<u8> {
        let columns = self.problem.extents()[operand].columns as usize;
        vec![POISON; self.column_start_bytes(operand, self.stored_matrices(operand) - 1, columns) + GUARD_BYTES]
    }

    /// A whole buffer, whose stored columns `fill` writes by their product and number. All else in it is poison.
    fn columns(&self, operand: Operand, fill: impl Fn(usize, usize, &mut [u8])) -> Vec<u8> {
        let (mut bytes, extent) = (self.poisoned(operand), self.problem.extents()[operand]);
        let length = (extent.rows * self.problem.precision.unit_bytes(operand)) as usize;
        for product in 0..self.stored_matrices(operand) {
            for column in 0..extent.columns as usize {
                fill(product, column, &mut bytes[self.column_start_bytes(operand, product, column)..][..length]);
            }
        }
        bytes
    }

    /// The same from each element by its product, row and column as stored.
    fn buffer(&self, operand: Operand, element: impl Fn(usize, usize, usize) -> Complex) -> Vec<u8> {
        let parts = self.problem.precision.parts() as usize;
        self.columns(operand, |product, column, bytes| {
            let mut index = 0;
            encode(self.problem.precision.element(operand), bytes, || {
                index += 1;
                element(product, (index - 1) / parts, column)[(index - 1) % parts]
            });
        })
    }
}

/// The element of the bias's buffer. Its period is prime too.
fn bias_at(index: usize) -> f64 {
    (index % 17) as f64 / 4.0 - 2.0
}

//! Random calls, and their results by plain loops. Inputs are small whole numbers and halves, so every
//! order of summation gives exactly the same result.

use fastrand::Rng;
use gemmcrowd_core::Transpose;
use gemmcrowd_gemm::{
    Activation, Bfloat16, BiasAxis, Element, Gemm, Layout, Matrix,
    ocl::{
        Buffer, Queue,
        prm::{Double2, Float2},
    },
};
use half::{bf16, f16};

use crate::opencl::{download, upload};

type Complex = [f64; 2];

/// Fills what lies outside a matrix. In A or B it would spoil any sum that read it.
const GAP: Complex = [f64::NAN; 2];

pub(crate) trait Number: Element {
    const IS_COMPLEX: bool;

    fn element(value: Complex) -> Self;
    fn scalar(value: Complex) -> Self::Scalar;
    fn value(self) -> Complex;
}

macro_rules! numbers {
    ($($type:ty, $is_complex:literal, $element:expr, $scalar:expr, $value:expr;)+) => {$(
        impl Number for $type {
            const IS_COMPLEX: bool = $is_complex;

            fn element(value: Complex) -> Self {
                $element(value)
            }

            fn scalar(value: Complex) -> Self::Scalar {
                $scalar(value)
            }

            fn value(self) -> Complex {
                $value(self)
            }
        }
    )+};
}

numbers! {
    u16, false, |[x, _]: Complex| f16::from_f64(x).to_bits(), f32::element, |x| [f16::from_bits(x).to_f64(), 0.0];
    Bfloat16, false, |[x, _]: Complex| Self(bf16::from_f64(x).to_bits()), f32::element,
        |x: Self| [bf16::from_bits(x.0).to_f64(), 0.0];
    f32, false, |[x, _]: Complex| x as f32, Self::element, |x| [f64::from(x), 0.0];
    f64, false, |[x, _]: Complex| x, Self::element, |x| [x, 0.0];
    Float2, true, |[x, y]: Complex| Self::new(x as f32, y as f32), Self::element, |x: Self| [x[0].into(), x[1].into()];
    Double2, true, |[x, y]: Complex| Self::new(x, y), Self::element, |x: Self| [x[0], x[1]];
}

fn multiply_add(x: Complex, y: Complex, sum: Complex) -> Complex {
    [sum[0] + x[0] * y[0] - x[1] * y[1], sum[1] + x[0] * y[1] + x[1] * y[0]]
}

fn random_number<T: Number>(rng: &mut Rng) -> Complex {
    [true, T::IS_COMPLEX].map(|exists| if exists { f64::from(rng.i8(-4..=4)) / 2.0 } else { 0.0 })
}

/// How one operand's matrices follow each other in a batch.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Spread {
    /// All products have the same matrix, by a stride of 0.
    Shared,
    /// One after the other.
    Strided,
    /// Side by side, with a stride below the leading dimension.
    Interleaved,
    /// In any order, by a list of offsets.
    Listed,
}

/// How many products a call has, and how A, B and C are spread.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Batch {
    pub count: usize,
    pub spreads: [Spread; 3],
}

/// Each product's matrix, in a buffer that ends with the last element.
struct Stored {
    values: Vec<Complex>,
    offset: usize,
    leading: usize,
    transpose: Transpose,
    /// Whether a column of the operand, after any transpose, is contiguous.
    by_columns: bool,
    spread: Spread,
    /// Where each product's matrix begins after the offset.
    starts: Vec<usize>,
}

impl Stored {
    fn random<T: Number>(
        rng: &mut Rng,
        layout: Layout,
        transpose: Transpose,
        [rows, columns]: [usize; 2],
        count: usize,
        spread: Spread,
    ) -> Self {
        let by_columns = (layout == Layout::ColumnMajor) == (transpose == Transpose::N);
        let (length, lines) = if by_columns { (rows, columns) } else { (columns, rows) };
        let (offset, padded) = if rng.u8(..4) == 0 { (0, length) } else { (rng.usize(..9), length + rng.usize(..9)) };
        let (leading, stride) = match spread {
            Spread::Shared => (padded, 0),
            Spread::Interleaved => (count * padded, padded),
            Spread::Strided | Spread::Listed => (padded, lines * padded + offset),
        };
        let mut starts: Vec<_> = (0..count).map(|product| product * stride).collect();
        if let Spread::Listed = spread {
            rng.shuffle(&mut starts);
        }
        let mut values = vec![GAP; offset + (count - 1) * stride + (lines - 1) * leading + length];
        for start in &starts {
            for line in values[offset + start..].chunks_mut(leading).take(lines) {
                line[..length].fill_with(|| random_number::<T>(rng));
            }
        }
        Self { values, offset, leading, transpose, by_columns, spread, starts }
    }

    fn index(&self, product: usize, row: usize, column: usize) -> usize {
        let within = if self.by_columns { column * self.leading + row } else { row * self.leading + column };
        self.offset + self.starts[product] + within
    }

    fn at(&self, product: usize, row: usize, column: usize) -> Complex {
        let [real, imaginary] = self.values[self.index(product, row, column)];
        [real, if self.transpose == Transpose::C { -imaginary } else { imaginary }]
    }

    fn upload<T: Number>(&self, queue: &Queue) -> Buffer<T> {
        upload(queue, &self.values.iter().copied().map(T::element).collect::<Vec<_>>())
    }

    fn within<'a, T: Number>(&'a self, buffer: &'a Buffer<T>) -> Matrix<'a, T> {
        let matrix = Matrix::new(buffer, self.leading).offset(self.offset);
        let matrix = match self.spread {
            Spread::Shared => matrix,
            Spread::Strided | Spread::Interleaved => matrix.stride(self.starts[1]),
            Spread::Listed => matrix.offsets(&self.starts),
        };
        match self.transpose {
            Transpose::N => matrix,
            Transpose::T => matrix.transposed(),
            Transpose::C => matrix.conjugate_transposed(),
        }
    }
}

/// Makes one call with random data, placement, alpha, beta, bias and ReLU, and compares all of C's buffer.
pub(crate) fn check_random_call<T: Number>(
    gemm: &mut Gemm,
    queue: &Queue,
    rng: &mut Rng,
    layout: Layout,
    trans: &str,
    size: [usize; 3],
) {
    check_random_batch::<T>(gemm, queue, rng, layout, trans, size, Batch { count: 1, spreads: [Spread::Shared; 3] });
}

/// The same for a batch.
pub(crate) fn check_random_batch<T: Number>(
    gemm: &mut Gemm,
    queue: &Queue,
    rng: &mut Rng,
    layout: Layout,
    trans: &str,
    [m, n, k]: [usize; 3],
    batch: Batch,
) {
    let Batch { count, spreads } = batch;
    let transposes: gemmcrowd_core::Transposes = trans.parse().unwrap();
    let a = Stored::random::<T>(rng, layout, transposes.a, [m, k], count, spreads[0]);
    let b = Stored::random::<T>(rng, layout, transposes.b, [k, n], count, spreads[1]);
    let mut c = Stored::random::<T>(rng, layout, Transpose::N, [m, n], count, spreads[2]);
    let [alpha, beta] = [(); 2].map(|()| if rng.u8(..8) == 0 { [0.0; 2] } else { random_number::<T>(rng) });

    let axis = [None, Some(BiasAxis::Rows), Some(BiasAxis::Columns)][rng.usize(..3)].filter(|_| !T::IS_COMPLEX);
    let (has_relu, bias_offset) = (!T::IS_COMPLEX && rng.u8(..3) == 0, rng.usize(..3));
    let mut bias = vec![GAP; bias_offset];
    bias.resize_with(bias_offset + axis.map_or(1, |axis| axis.pick(m, n)), || random_number::<T>(rng));

    let mut expected = c.values.clone();
    for product in 0..count {
        for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
            let add_term = |sum, depth| multiply_add(a.at(product, row, depth), b.at(product, depth, column), sum);
            let added = axis.map_or([0.0; 2], |axis| bias[bias_offset + axis.pick(row, column)]);
            let old = multiply_add(beta, c.at(product, row, column), added);
            let result = multiply_add(alpha, (0..k).fold([0.0; 2], add_term), old);
            expected[c.index(product, row, column)] = if has_relu { result.map(|x| x.max(0.0)) } else { result };
        }
    }
    if beta == [0.0; 2] {
        c.values.fill(GAP);
    }

    let buffers = [&a, &b, &c].map(|matrix| matrix.upload::<T>(queue));
    let (a, b, c) = (a.within(&buffers[0]), b.within(&buffers[1]), c.within(&buffers[2]));
    let bias = upload(queue, &bias.into_iter().map(T::element).collect::<Vec<_>>());
    let c = axis.map_or(c, |axis| c.bias(axis, &bias, bias_offset));
    let c = if has_relu { c.activation(Activation::Relu) } else { c };
    let enqueued = match count {
        1 => gemm.enqueue(layout, [m, n, k], T::scalar(alpha), a, b, T::scalar(beta), c),
        _ => gemm.enqueue_batch(layout, [m, n, k], count, T::scalar(alpha), a, b, T::scalar(beta), c),
    };
    enqueued.unwrap();
    for (index, (got, expected)) in download(&buffers[2]).into_iter().zip(expected).enumerate() {
        let (got, expected) = (got.value(), T::element(expected).value());
        assert!(
            got == expected || (got[0].is_nan() && expected[0].is_nan()),
            "{layout:?} {trans} {m}x{n}x{k}, {batch:?}, alpha {alpha:?}, beta {beta:?}, bias {axis:?}: \
             c[{index}] is {got:?}, not {expected:?}"
        );
    }
}

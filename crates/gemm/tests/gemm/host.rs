//! Random calls, and their results by plain loops. Inputs are small whole numbers and halves, so every
//! order of summation gives exactly the same result.

use fastrand::Rng;
use gemmcrowd_core::Transpose;
use gemmcrowd_gemm::{
    Element, Gemm, Layout, Matrix,
    ocl::{
        Buffer, Queue,
        prm::{Double2, Float2},
    },
};
use half::f16;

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

/// A matrix in a buffer that ends with its last element.
struct Stored {
    values: Vec<Complex>,
    offset: usize,
    leading: usize,
    transpose: Transpose,
    /// Whether a column of the operand, after any transpose, is contiguous.
    by_columns: bool,
}

impl Stored {
    fn random<T: Number>(rng: &mut Rng, layout: Layout, transpose: Transpose, [rows, columns]: [usize; 2]) -> Self {
        let by_columns = (layout == Layout::ColumnMajor) == (transpose == Transpose::N);
        let (length, lines) = if by_columns { (rows, columns) } else { (columns, rows) };
        let (offset, leading) = if rng.u8(..4) == 0 { (0, length) } else { (rng.usize(..9), length + rng.usize(..9)) };
        let mut values = vec![GAP; offset + (lines - 1) * leading + length];
        for line in values[offset..].chunks_mut(leading) {
            line[..length].fill_with(|| random_number::<T>(rng));
        }
        Self { values, offset, leading, transpose, by_columns }
    }

    fn index(&self, row: usize, column: usize) -> usize {
        self.offset + if self.by_columns { column * self.leading + row } else { row * self.leading + column }
    }

    fn at(&self, row: usize, column: usize) -> Complex {
        let [real, imaginary] = self.values[self.index(row, column)];
        [real, if self.transpose == Transpose::C { -imaginary } else { imaginary }]
    }

    fn upload<T: Number>(&self, queue: &Queue) -> Buffer<T> {
        upload(queue, &self.values.iter().copied().map(T::element).collect::<Vec<_>>())
    }

    fn within<'a, T: Number>(&self, buffer: &'a Buffer<T>) -> Matrix<'a, T> {
        let matrix = Matrix::new(buffer, self.leading).offset(self.offset);
        match self.transpose {
            Transpose::N => matrix,
            Transpose::T => matrix.transposed(),
            Transpose::C => matrix.conjugate_transposed(),
        }
    }
}

/// Makes one call with random data, placement, alpha and beta, and compares all of C's buffer.
pub(crate) fn check_random_call<T: Number>(
    gemm: &mut Gemm,
    queue: &Queue,
    rng: &mut Rng,
    layout: Layout,
    trans: &str,
    [m, n, k]: [usize; 3],
) {
    let transposes: gemmcrowd_core::Transposes = trans.parse().unwrap();
    let a = Stored::random::<T>(rng, layout, transposes.a, [m, k]);
    let b = Stored::random::<T>(rng, layout, transposes.b, [k, n]);
    let mut c = Stored::random::<T>(rng, layout, Transpose::N, [m, n]);
    let [alpha, beta] = [(); 2].map(|()| if rng.u8(..8) == 0 { [0.0; 2] } else { random_number::<T>(rng) });

    let mut expected = c.values.clone();
    for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
        let sum = (0..k).fold([0.0; 2], |sum, depth| multiply_add(a.at(row, depth), b.at(depth, column), sum));
        expected[c.index(row, column)] = multiply_add(alpha, sum, multiply_add(beta, c.at(row, column), [0.0; 2]));
    }
    if beta == [0.0; 2] {
        c.values.fill(GAP);
    }

    let buffers = [&a, &b, &c].map(|matrix| matrix.upload::<T>(queue));
    let (a, b, c) = (a.within(&buffers[0]), b.within(&buffers[1]), c.within(&buffers[2]));
    gemm.enqueue(layout, [m, n, k], T::scalar(alpha), a, b, T::scalar(beta), c).unwrap();
    for (index, (got, expected)) in download(&buffers[2]).into_iter().zip(expected).enumerate() {
        let (got, expected) = (got.value(), T::element(expected).value());
        assert!(
            got == expected || (got[0].is_nan() && expected[0].is_nan()),
            "{layout:?} {trans} {m}x{n}x{k}, alpha {alpha:?}, beta {beta:?}: c[{index}] is {got:?}, not {expected:?}"
        );
    }
}

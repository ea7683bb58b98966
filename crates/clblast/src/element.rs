//! The types of alpha and beta, as C and C++ pass them.

use gemmcrowd_core::Precision;

pub(crate) trait Element: Copy {
    const PRECISION: Precision;

    /// Real and imaginary.
    fn parts(self) -> [f64; 2];
}

/// `cl_half`, which is an integer type that holds the bits.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Half(u16);

/// `std::complex`. In memory, and on some architectures as an argument, it is also `cl_float2` or `cl_double2`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Complex<T> {
    real: T,
    imaginary: T,
}

impl Element for Half {
    const PRECISION: Precision = Precision::H;

    fn parts(self) -> [f64; 2] {
        [half::f16::from_bits(self.0).into(), 0.0]
    }
}

impl Element for f32 {
    const PRECISION: Precision = Precision::S;

    fn parts(self) -> [f64; 2] {
        [self.into(), 0.0]
    }
}

impl Element for f64 {
    const PRECISION: Precision = Precision::D;

    fn parts(self) -> [f64; 2] {
        [self, 0.0]
    }
}

impl Element for Complex<f32> {
    const PRECISION: Precision = Precision::C;

    fn parts(self) -> [f64; 2] {
        [self.real.into(), self.imaginary.into()]
    }
}

impl Element for Complex<f64> {
    const PRECISION: Precision = Precision::Z;

    fn parts(self) -> [f64; 2] {
        [self.real, self.imaginary]
    }
}

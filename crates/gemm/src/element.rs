use gemmcrowd_core::Precision;
use ocl::{
    OclPrm,
    prm::{Double2, Float2},
};

/// What a matrix can hold: `f32`, `f64`, complex numbers as `Float2` and `Double2`, or the bits of half
/// floats as `u16`. Halves are summed in single precision.
pub trait Element: OclPrm + sealed::Element {
    /// The type of alpha and beta: the element's own, but `f32` for halves.
    type Scalar: Copy + sealed::Scalar;
}

/// What the library needs of these types, kept out of its interface.
pub(crate) mod sealed {
    pub trait Element {
        const PRECISION: super::Precision;
    }

    pub trait Scalar {
        /// Real and imaginary.
        fn parts(self) -> [f64; 2];
    }
}

macro_rules! elements {
    ($($element:ty, $scalar:ty, $precision:ident;)+) => {$(
        impl sealed::Element for $element {
            const PRECISION: Precision = Precision::$precision;
        }

        impl Element for $element {
            type Scalar = $scalar;
        }
    )+};
}

elements! {
    u16, f32, H;
    f32, f32, S;
    f64, f64, D;
    Float2, Float2, C;
    Double2, Double2, Z;
}

impl sealed::Scalar for f32 {
    fn parts(self) -> [f64; 2] {
        [self.into(), 0.0]
    }
}

impl sealed::Scalar for f64 {
    fn parts(self) -> [f64; 2] {
        [self, 0.0]
    }
}

impl sealed::Scalar for Float2 {
    fn parts(self) -> [f64; 2] {
        [self[0].into(), self[1].into()]
    }
}

impl sealed::Scalar for Double2 {
    fn parts(self) -> [f64; 2] {
        [self[0], self[1]]
    }
}

use gemmcrowd_core::Precision;
use ocl::{
    OclPrm,
    prm::{Double2, Float2},
};

/// What a matrix can hold: `f32`, `f64`, complex numbers as `Float2` and `Double2`, or the bits of half
/// floats as `u16`. Halves are summed in single precision.
pub trait Element: OclPrm + sealed::Sealed {
    /// The type of alpha and beta: the element's own, but `f32` for halves.
    type Scalar: Copy;

    #[doc(hidden)]
    const PRECISION: Precision;

    #[doc(hidden)]
    fn parts(scalar: Self::Scalar) -> [f64; 2];
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($element:ty, $scalar:ty, $precision:ident, |$value:ident| $parts:expr;)+) => {$(
        impl sealed::Sealed for $element {}

        impl Element for $element {
            type Scalar = $scalar;

            const PRECISION: Precision = Precision::$precision;

            fn parts($value: $scalar) -> [f64; 2] {
                $parts
            }
        }
    )+};
}

elements! {
    u16, f32, H, |value| [value.into(), 0.0];
    f32, f32, S, |value| [value.into(), 0.0];
    f64, f64, D, |value| [value, 0.0];
    Float2, Float2, C, |value| [value[0].into(), value[1].into()];
    Double2, Double2, Z, |value| [value[0], value[1]];
}

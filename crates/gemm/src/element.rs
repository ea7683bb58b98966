use std::fmt;

use gemmcrowd_core::{PerOperand, Precision};
use gemmcrowd_engine::{Error, Layout};
use ocl::{
    OclPrm,
    prm::{Double2, Float2},
};

/// What a matrix can hold: `f32`, `f64`, complex numbers as `Float2` and `Double2`, the bits of half
/// floats as `u16`, or [`Bfloat16`]. The last two are summed in single precision.
pub trait Element: OclPrm + sealed::Element {
    /// The type of alpha and beta: the element's own, but `f32` for those of 16 bits.
    type Scalar: Copy + sealed::Scalar;
}

/// The upper half of an `f32`'s bits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(transparent)]
pub struct Bfloat16(pub u16);

#[expect(unsafe_code, reason = "ocl marks plain data by an unsafe trait")]
// SAFETY: it is laid out as a `u16`.
unsafe impl OclPrm for Bfloat16 {}

impl fmt::Display for Bfloat16 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f32::from_bits(u32::from(self.0) << 16).fmt(f)
    }
}

/// How weights are stored that multiply matrices of `f32`. They are A in a column-major product, and B in a row-major one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WeightType {
    /// Half floats.
    F16,
    /// The upper halves of `f32`.
    Bf16,
    /// GGUF's blocks of a scale and 32 bytes.
    Q8_0,
    /// GGUF's blocks of a scale and 32 nibbles.
    Q4_0,
}

/// The precision of a product of `plain` matrices, if A or B may hold weights.
pub(crate) fn precision_of(
    plain: Precision,
    layout: Layout,
    weights: PerOperand<Option<WeightType>>,
) -> Result<Precision, Error> {
    match if layout == Layout::RowMajor { weights.swapped() } else { weights } {
        PerOperand { a: None, b: None, c: None } => Ok(plain),
        PerOperand { a: Some(weights), b: None, c: None } if plain == Precision::S => Ok(match weights {
            WeightType::F16 => Precision::Hs,
            WeightType::Bf16 => Precision::Bs,
            WeightType::Q8_0 => Precision::Q8,
            WeightType::Q4_0 => Precision::Q4,
        }),
        _ => Err(Error::InvalidArgument(
            "weights must be A in a column-major product and B in a row-major one, and the other matrices f32".into(),
        )),
    }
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
    Bfloat16, f32, B;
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

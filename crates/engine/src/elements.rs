//! Converting between the host's numbers and the bytes of a matrix. A complex element takes two numbers.

use gemmcrowd_core::Precision;
use half::f16;

/// A byte that makes a NaN of any precision.
pub const POISON: u8 = 0xff;
/// Poisoned bytes after the end of a buffer, which show a kernel that writes past it.
pub const GUARD_BYTES: usize = 4096;

pub fn encode(precision: Precision, bytes: &mut [u8], mut next: impl FnMut() -> f64) {
    match precision {
        Precision::H => bytes.as_chunks_mut().0.fill_with(|| f16::from_f64(next()).to_ne_bytes()),
        Precision::S | Precision::C => bytes.as_chunks_mut().0.fill_with(|| (next() as f32).to_ne_bytes()),
        Precision::D | Precision::Z => bytes.as_chunks_mut().0.fill_with(|| next().to_ne_bytes()),
    }
}

pub fn decode(precision: Precision, bytes: &[u8], reals: &mut [f64]) {
    fn each<const BYTES: usize>(bytes: &[u8], reals: &mut [f64], convert: impl Fn([u8; BYTES]) -> f64) {
        reals.iter_mut().zip(bytes.as_chunks().0).for_each(|(real, bytes)| *real = convert(*bytes));
    }
    match precision {
        Precision::H => each(bytes, reals, |bytes| f16::from_ne_bytes(bytes).to_f64()),
        Precision::S | Precision::C => each(bytes, reals, |bytes| f32::from_ne_bytes(bytes).into()),
        Precision::D | Precision::Z => each(bytes, reals, f64::from_ne_bytes),
    }
}

pub fn is_poison(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == POISON)
}

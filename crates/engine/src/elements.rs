//! Converting between the host's numbers and the bytes of a matrix. A complex element takes two numbers.

use fastrand::Rng;
use gemmcrowd_core::ElementType;
use half::{bf16, f16};

/// A byte that makes a NaN of any precision.
pub const POISON: u8 = 0xff;
/// Poisoned bytes after the end of a buffer, which show a kernel that writes past it.
pub const GUARD_BYTES: usize = 4096;
/// A quantized block begins with its scale, in half precision.
const SCALE_BYTES: usize = 2;

/// Panics for a quantized type. Nothing here quantizes: see [`random_blocks`].
pub fn encode(element: ElementType, bytes: &mut [u8], mut next: impl FnMut() -> f64) {
    match element {
        ElementType::F16 => bytes.as_chunks_mut().0.fill_with(|| f16::from_f64(next()).to_ne_bytes()),
        // From a double, the crate ignores the lower half of the mantissa.
        ElementType::BF16 => bytes.as_chunks_mut().0.fill_with(|| bf16::from_f32(next() as f32).to_ne_bytes()),
        ElementType::F32 | ElementType::C64 => bytes.as_chunks_mut().0.fill_with(|| (next() as f32).to_ne_bytes()),
        ElementType::F64 | ElementType::C128 => bytes.as_chunks_mut().0.fill_with(|| next().to_ne_bytes()),
        _ => panic!("{} is quantized", element.name),
    }
}

/// `bytes` begins with a block. It fills `reals` as far as both reach.
pub fn decode(element: ElementType, bytes: &[u8], reals: &mut [f64]) {
    fn each<const BYTES: usize>(bytes: &[u8], reals: &mut [f64], convert: impl Fn([u8; BYTES]) -> f64) {
        reals.iter_mut().zip(bytes.as_chunks().0).for_each(|(real, bytes)| *real = convert(*bytes));
    }
    let mut each_block = |integer: fn(&[u8], usize) -> i8| {
        let blocks = bytes.chunks_exact(element.block_bytes as usize);
        for (reals, block) in reals.chunks_mut(element.block_elements as usize).zip(blocks) {
            let (scale, codes) = block.split_first_chunk::<SCALE_BYTES>().expect("a block has a scale");
            let scale = f16::from_le_bytes(*scale).to_f64();
            reals.iter_mut().enumerate().for_each(|(index, real)| *real = scale * f64::from(integer(codes, index)));
        }
    };
    match element {
        ElementType::Q8_0 => each_block(|codes, index| codes[index] as i8),
        ElementType::Q4_0 => each_block(|codes, index| (codes[index % 16] >> (index / 16 * 4) & 0xf) as i8 - 8),
        ElementType::F16 => each(bytes, reals, |bytes| f16::from_ne_bytes(bytes).to_f64()),
        ElementType::BF16 => each(bytes, reals, |bytes| bf16::from_ne_bytes(bytes).to_f64()),
        ElementType::F32 | ElementType::C64 => each(bytes, reals, |bytes| f32::from_ne_bytes(bytes).into()),
        ElementType::F64 | ElementType::C128 => each(bytes, reals, f64::from_ne_bytes),
        _ => panic!("{} has no reference", element.name),
    }
}

/// Blocks with any codes.
pub fn random_blocks(element: ElementType, bytes: &mut [u8], rng: &mut Rng, scale: impl Fn(&mut Rng) -> f64) {
    rng.fill(bytes);
    for block in bytes.chunks_exact_mut(element.block_bytes as usize) {
        block[..SCALE_BYTES].copy_from_slice(&f16::from_f64(scale(rng)).to_le_bytes());
    }
}

/// The largest size of a quantized type's integers.
pub fn largest_code(element: ElementType) -> u32 {
    1 << ((element.block_bytes - SCALE_BYTES as u32) * 8 / element.block_elements - 1)
}

/// Elements between -1 and 1, spread about evenly.
pub fn fill_randomly(element: ElementType, bytes: &mut [u8], rng: &mut Rng) {
    if element.is_quantized() {
        random_blocks(element, bytes, rng, |rng| (1.0 - rng.f64() / 4.0) / f64::from(largest_code(element)));
    } else {
        encode(element, bytes, || 2.0 * rng.f64() - 1.0);
    }
}

pub fn is_poison(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == POISON)
}

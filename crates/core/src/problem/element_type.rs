//! How a matrix's elements are stored.

/// Elements lie in blocks, which in most types hold one. Offsets, leading dimensions and strides count **units**: the
/// elements of such a type, and the bytes of a quantized one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ElementType {
    /// For a quantized type, also the name of the function in `quantized.cl` that decodes it.
    pub name: &'static str,
    pub block_elements: u32,
    pub block_bytes: u32,
}

impl ElementType {
    pub const F16: Self = Self::new("f16", 1, 2);
    pub const BF16: Self = Self::new("bf16", 1, 2);
    pub const F32: Self = Self::new("f32", 1, 4);
    pub const F64: Self = Self::new("f64", 1, 8);
    pub const C64: Self = Self::new("c64", 1, 8);
    pub const C128: Self = Self::new("c128", 1, 16);
    pub const Q8_0: Self = Self::new("q8_0", 32, 34);
    pub const Q4_0: Self = Self::new("q4_0", 32, 18);

    const fn new(name: &'static str, block_elements: u32, block_bytes: u32) -> Self {
        Self { name, block_elements, block_bytes }
    }

    #[inline]
    pub fn is_quantized(self) -> bool {
        self.block_elements > 1
    }

    #[inline]
    pub fn unit_bytes(self) -> u32 {
        if self.is_quantized() { 1 } else { self.block_bytes }
    }

    /// What every distance must be a multiple of, in units. A block begins with a scale of two bytes.
    pub fn alignment(self) -> u32 {
        if self.is_quantized() { 2 } else { 1 }
    }

    /// The units that hold so many consecutive elements.
    #[inline]
    pub fn units(self, elements: u32) -> u32 {
        if self.is_quantized() {
            elements.div_ceil(self.block_elements).saturating_mul(self.block_bytes)
        } else {
            elements
        }
    }

    /// With an element's share of its block's scale.
    pub fn mean_bytes(self) -> f32 {
        self.block_bytes as f32 / self.block_elements as f32
    }
}

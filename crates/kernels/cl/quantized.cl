// GGUF's block formats, which only A can have. Their unit is a byte, and a block is aligned to 2.
//
//   A_BLOCK, A_BLOCK_UNITS   a block's elements and bytes
//   SIMD                     whether vectors are the hardware's own, as on a CPU
//
// A format is one function, which gives n of a block's elements from `first` on. `first` is a multiple of n.

// A scale, and 32 signed bytes.
#define q8_0(n, block, first) (scale_of(block) * fields##n((block) + 2 + (first), 0, 0xff, 0x80))

// A scale, and 16 bytes whose low nibbles are elements 0 to 15 and whose high ones are 16 to 31, each less 8.
#define q4_0(n, block, first) \
    (scale_of(block) * fields##n((block) + 2 + (first) % 16, (first) / 16 * 4, 0xf, 0) - 8 * scale_of(block))

INLINE float scale_of(const __global uchar *block) {
#if SIMD
    // PoCL converts a single half in software, and eight in one instruction.
    const ushort8 bits = (ushort8)(*(const __global ushort *)block);
    return vload_half8(0, (const half *)&bits).s0;
#else
    return vload_half(0, (const __global half *)block);
#endif
}

// `fields` takes an integer from each of n bytes: byte >> shift & mask. `sign_bit` is 0 for an unsigned one.
#define DEFINE_FIELDS(n)                                                                                             \
    INLINE float##n fields##n(const __global uchar *bytes, const uint shift, const uint mask, const uint sign_bit) { \
        const uint##n bits = convert_uint##n(vload##n(0, bytes)) >> shift & mask;                                    \
        return convert_float##n(as_int##n((bits ^ sign_bit) - sign_bit));                                            \
    }

DEFINE_FIELDS(1)
DEFINE_FIELDS(8)
DEFINE_FIELDS(16)

#if SIMD
DEFINE_FIELDS(2)
DEFINE_FIELDS(4)
#else
// A GPU converts integers slowly, and loads bytes one by one. So two bytes are loaded together, and each field stays
// where it is and becomes the mantissa of a float whose exponent gives its lowest bit the value 1. `bits` has all bits
// of the exponent set, so that one AND selects both the field and that exponent.
INLINE float field_at(const uint bits, const uint position, const uint mask, const uint sign_bit) {
    const uint exponent = (150 - position) << 23;
    return as_float(bits & (exponent | mask << position)) - (as_float(exponent) + sign_bit);
}

INLINE float2 fields2(const __global uchar *bytes, const uint shift, const uint mask, const uint sign_bit) {
    const uint bits = *(const __global ushort *)bytes ^ (0xffu << 23 | sign_bit * 0x101 << shift);
    return (float2)(field_at(bits, shift, mask, sign_bit), field_at(bits, shift + 8, mask, sign_bit));
}

INLINE float4 fields4(const __global uchar *bytes, const uint shift, const uint mask, const uint sign_bit) {
    return (float4)(fields2(bytes, shift, mask, sign_bit), fields2(bytes + 2, shift, mask, sign_bit));
}
#endif

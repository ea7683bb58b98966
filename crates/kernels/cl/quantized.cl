// GGUF's block formats, which only A can have. Their unit is a byte, and a block is aligned to 2.
//
//   A_BLOCK, A_BLOCK_UNITS   a block's elements and bytes
//   SIMD                     whether vectors are the hardware's own, as on a CPU
//
// A format is one function, which gives n of a block's elements from `first` on. `first` is a multiple of n.

// A scale, and 32 signed bytes.
#define q8_0(n, block, first) (scale_of(block) * fields##n((block) + 2 + (first), 0, 8, false))

// A scale, and 16 bytes whose low nibbles are elements 0 to 15 and whose high ones are 16 to 31, each less 8.
#define q4_0(n, block, first) (scale_of(block) * fields##n((block) + 2 + (first) % 16, (first) / 16 * 4, 4, true))

INLINE float scale_of(const __global uchar *block) {
#if SIMD
    // PoCL converts a single half in software, and eight in one instruction.
    const ushort8 bits = (ushort8)(*(const __global ushort *)block);
    return vload_half8(0, (const half *)&bits).s0;
#else
    return vload_half(0, (const __global half *)block);
#endif
}

// `fields` takes a signed integer from each of n bytes: `width` bits, from bit `shift` on. It is stored in two's
// complement or, if `is_biased`, with half its range added. It is shifted and not masked, because LLVM moves a mask to
// the bytes, which is slower.
#define DEFINE_FIELDS(n)                                                                                               \
    INLINE float##n fields##n(const __global uchar *bytes, const uint shift, const uint width, const bool is_biased) { \
        const uint##n at_top = convert_uint##n(vload##n(0, bytes)) << (32 - width - shift);                            \
        return convert_float##n(as_int##n(at_top ^ (uint)is_biased << 31) >> (32 - width));                            \
    }

DEFINE_FIELDS(1)
DEFINE_FIELDS(8)
DEFINE_FIELDS(16)

#if SIMD
DEFINE_FIELDS(2)
DEFINE_FIELDS(4)
#else
// A GPU converts integers slowly, and loads bytes one by one. So two bytes are loaded together, and each biased field
// stays where it is and becomes the mantissa of a float whose exponent gives its lowest bit the value 1. `bits` has all
// bits of the exponent set, so that one AND selects both the field and that exponent.
INLINE float field_at(const uint bits, const uint position, const uint width) {
    const uint exponent = (150 - position) << 23, mask = (1u << width) - 1;
    return as_float(bits & (exponent | mask << position)) - (as_float(exponent) + (1u << (width - 1)));
}

INLINE float2 fields2(const __global uchar *bytes, const uint shift, const uint width, const bool is_biased) {
    const uint signs = is_biased ? 0 : 0x101u << (shift + width - 1);
    const uint bits = *(const __global ushort *)bytes ^ (0xffu << 23 | signs);
    return (float2)(field_at(bits, shift, width), field_at(bits, shift + 8, width));
}

INLINE float4 fields4(const __global uchar *bytes, const uint shift, const uint width, const bool is_biased) {
    return (float4)(fields2(bytes, shift, width, is_biased), fields2(bytes + 2, shift, width, is_biased));
}
#endif

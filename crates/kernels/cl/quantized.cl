// GGUF's block formats, which only A can have. Their unit is a byte, and a block is aligned to 2.
//
//   A_BLOCK, A_BLOCK_UNITS   a block's elements and bytes
//   SIMD                     whether vectors are the hardware's own, as on a CPU
//
// A block is a header and then its codes. Element i has its code in byte i % CODE_BYTES of those.
//
// A format is one function, which gives n elements from `first` on, as a scale and its multiples. `first` is a multiple
// of n, and `bits` holds the header and those elements' bytes. So each kernel decides how and when they are loaded.

// A scale, and 32 signed bytes.
#define q8_0(n, bits, first) {half_of(bits.header[0]), fields##n(bits.codes, 0, 8, false)}

// A scale, and 16 bytes whose low nibbles are elements 0 to 15 and whose high ones are 16 to 31, each less 8.
#define q4_0(n, bits, first) {half_of(bits.header[0]), fields##n(bits.codes, (first) / 16 * 4, 4, true)}

#define CODE_BYTES (A_BLOCK_UNITS > A_BLOCK ? A_BLOCK : A_BLOCK / 2)
#define HEADER_PAIRS ((A_BLOCK_UNITS - CODE_BYTES) / 2)

// Where in its block an element's code lies.
INLINE uint code_byte(const uint index) { return 2 * HEADER_PAIRS + index % CODE_BYTES; }

INLINE float half_of(const ushort pair) {
#if SIMD
    // PoCL converts a single half in software, and eight in one instruction.
    const ushort8 eight = (ushort8)(pair);
    return vload_half8(0, (const half *)&eight).s0;
#else
    return f16_widened(pair);
#endif
}

// `fields` takes a signed integer from each of n bytes: `width` bits, from bit `shift` on. It is stored in two's
// complement or, if `is_biased`, with half its range added. It is shifted and not masked, because LLVM moves a mask to
// the bytes, which is slower.
#define DEFINE_FIELDS(n)                                                                                        \
    typedef uint##n codes##n;                                                                                   \
    INLINE codes##n load_codes##n(const __global uchar *bytes) { return convert_uint##n(vload##n(0, bytes)); } \
    INLINE float##n fields##n(const codes##n bytes, const uint shift, const uint width, const bool is_biased) { \
        const uint##n at_top = bytes << (32 - width - shift);                                                   \
        return convert_float##n(as_int##n(at_top ^ (uint)is_biased << 31) >> (32 - width));                     \
    }

DEFINE_FIELDS(1)
DEFINE_FIELDS(8)
DEFINE_FIELDS(16)

#if SIMD
DEFINE_FIELDS(2)
DEFINE_FIELDS(4)
#else
// A GPU converts integers slowly, and loads bytes one by one. So codes are kept as pairs of bytes, in the low half of a
// word whose high half is ignored.
typedef uint codes2;
// Not a vector, whose alignment would pad `bits4`. Mesa 22 miscompiles arrays of such structs.
typedef struct { codes2 low, high; } codes4;

INLINE codes2 load_codes2(const __global uchar *bytes) { return *(const __global ushort *)bytes; }

INLINE codes4 load_codes4(const __global uchar *bytes) {
    const codes4 codes = {load_codes2(bytes), load_codes2(bytes + 2)};
    return codes;
}

// The field stays where it is, and becomes the mantissa of a float whose exponent gives its lowest bit the value 1.
// Masking it, biasing it and adding the exponent is one instruction, but that takes only one literal. So the second
// is multiplied by a 1 that the compiler does not know: no launch has a third dimension.
INLINE float field_at(const uint pair, const uint position, const uint width, const bool is_biased) {
    const uint exponent = (150 - position) << 23, middle = 1u << (width - 1), mask = (1u << width) - 1;
    const uint flipped = (uint)get_num_groups(2) * (exponent | (is_biased ? 0 : middle << position));
    return as_float((pair & mask << position) ^ flipped) - (as_float(exponent) + middle);
}

INLINE float2 fields2(const codes2 bytes, const uint shift, const uint width, const bool is_biased) {
    return (float2)(field_at(bytes, shift, width, is_biased), field_at(bytes, shift + 8, width, is_biased));
}

INLINE float4 fields4(const codes4 bytes, const uint shift, const uint width, const bool is_biased) {
    return (float4)(fields2(bytes.low, shift, width, is_biased), fields2(bytes.high, shift, width, is_biased));
}
#endif

// The steps from a block in global memory to n floats. `depth` is the first one's k index.
#define DEFINE_DECODING(n)                                                                                     \
    typedef struct { uint header[HEADER_PAIRS]; codes##n codes; } bits##n;                                     \
    typedef struct { float scale; float##n multiples; } weights##n;                                            \
    INLINE bits##n load_bits##n(const __global uchar *block, const uint depth) {                               \
        bits##n bits;                                                                                          \
        UNROLLED for (int i = 0; i < HEADER_PAIRS; i++) bits.header[i] = ((const __global ushort *)block)[i];  \
        bits.codes = load_codes##n(block + code_byte(depth));                                                  \
        return bits;                                                                                           \
    }                                                                                                          \
    INLINE float##n decoded##n(const bits##n bits, const uint depth) {                                         \
        const weights##n weights = A_TYPE(n, bits, depth % A_BLOCK);                                           \
        return weights.scale * weights.multiples;                                                              \
    }

DEFINE_DECODING(1)
DEFINE_DECODING(2)
DEFINE_DECODING(4)
DEFINE_DECODING(8)
DEFINE_DECODING(16)

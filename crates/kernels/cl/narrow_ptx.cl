// The types of 16 bits in inline PTX. The tensor family knows no more of them than this.
#define QUOTE_TOKENS(tokens) #tokens
#define QUOTE(macro) QUOTE_TOKENS(macro)
#define PTX_TYPE QUOTE(TYPE)

#define SYNC_WARP() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

INLINE float2 f16_pair(const uint pair) {
    float low, high;
    asm("{.reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high;}"
        : "=f"(low), "=f"(high) : "r"(pair));
    return (float2)(low, high);
}

INLINE float2 bf16_pair(const uint pair) { return (float2)(as_float(pair << 16), as_float(pair & 0xffff0000)); }

INLINE float8 unpacked_pairs(const uint4 pairs) {
    return (float8)(JOIN(TYPE, _pair)(pairs.x), JOIN(TYPE, _pair)(pairs.y), JOIN(TYPE, _pair)(pairs.z),
                    JOIN(TYPE, _pair)(pairs.w));
}

INLINE uint packed_pair(const float2 floats) {
    uint pair;
#if MMA_K == 8
    // Turing has no conversion to f16x2.
    asm("{.reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, high};}"
        : "=r"(pair) : "f"(floats.x), "f"(floats.y));
#else
    asm("cvt.rn." PTX_TYPE "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(floats.y), "f"(floats.x));
#endif
    return pair;
}

INLINE uint4 packed_pairs(const float8 v) {
    return (uint4)(packed_pair(v.s01), packed_pair(v.s23), packed_pair(v.s45), packed_pair(v.s67));
}

// NVIDIA's vstorea_half8 stores one half at a time. This replaces it by one 16-byte store.
#define store_aligned(to, v) (*(__global uint4 *)(to) = packed_pairs(v))


// The special function units are within 2 ulp of a float, which is far more than a result of 16 bits needs.
#define APPROXIMATELY(name, instruction)                                                                          \
    INLINE float8 name(const float8 x) {                                                                          \
        union { float8 whole; float at[8]; } v = {x};                                                             \
        UNROLLED for (int i = 0; i < 8; i++) asm(instruction ".approx.ftz.f32 %0, %0;" : "+f"(v.at[i]));          \
        return v.whole;                                                                                           \
    }
APPROXIMATELY(approximate_reciprocal, "rcp")
APPROXIMATELY(approximate_power_of_two, "ex2")
#define reciprocal approximate_reciprocal
#define power_of_two approximate_power_of_two

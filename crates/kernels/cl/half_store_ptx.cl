// Half precision in inline PTX. The Hopper pipeline knows no more of its 16-bit element type than this.
#define PTX_TYPE "f16"

#define SYNC_WARP() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

INLINE float2 two_floats(const uint halves) {
    float low, high;
    asm("{.reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high;}"
        : "=f"(low), "=f"(high) : "r"(halves));
    return (float2)(low, high);
}

INLINE uint two_halves(const float2 pair) {
    uint halves;
#if MMA_K == 8
    // Turing has no conversion to f16x2.
    asm("{.reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, high};}"
        : "=r"(halves) : "f"(pair.x), "f"(pair.y));
#else
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(pair.y), "f"(pair.x));
#endif
    return halves;
}

// NVIDIA's vstorea_half8 stores one half at a time. This replaces it by one 16-byte store.
INLINE void store_eight_halves(__global stored *to, const float8 v) {
    *(__global uint4 *)to = (uint4)(two_halves(v.s01), two_halves(v.s23), two_halves(v.s45), two_halves(v.s67));
}

#undef store_aligned
#define store_aligned store_eight_halves


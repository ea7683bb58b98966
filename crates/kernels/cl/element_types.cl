// How each element type lies in memory. The kernels know no more of a type than this.
//
//   TYPE     that of B and C: f16, bf16, or `native`, which is the accumulator's
//   A_TYPE   that of A: the same, or a type of weights
//
// A type has a `unit`, which offsets and leading dimensions count, and converts n reals as it loads or stores them. The
// aligned forms need an address that is a multiple of the bytes that they move.

// Clang warns that vectors wider than the hardware's change the calling convention. All functions here are inlined.
#ifdef __has_warning
#if __has_warning("-Wpsabi")
#pragma clang diagnostic ignored "-Wpsabi"
#endif
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define DIV_CEIL(a, b) (((a) + (b) - 1) / (b))

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#else
#define REAL float
#endif

typedef REAL real;

// Vectors of one, so that each macro below serves every width.
#define float1 float
#define double1 double
#define ushort1 ushort
#define uint1 uint
#define as_float1 as_float
#define as_int1 as_int
#define as_uint1 as_uint
#define convert_float1 convert_float
#define convert_uint1 convert_uint
#define convert_ushort1 convert_ushort
#define vload1(index, from) (from)[index]
#define vstore1(v, index, to) ((to)[index] = (v))
#define vload_half1 vload_half
#define vloada_half1 vload_half
#define vstore_half1 vstore_half
#define vstorea_half1 vstore_half

#define LOAD(type, form, n, from) JOIN(type, _##form)(n, from)
#define STORE(type, form, n, to, v) JOIN(type, _##form)(n, to, v)

#define native_unit element
#define native_load(n, from) vload##n(0, (const __global real *)(from))
#define native_load_aligned(n, from) (*(const __global JOIN(REAL, n) *)(from))
#define native_store(n, to, v) vstore##n(v, 0, (__global real *)(to))
#define native_store_aligned(n, to, v) (*(__global JOIN(REAL, n) *)(to) = (v))

// ---- Types of 16 bits, which need no cl_khr_fp16. `widened` converts one that was loaded as bits. ----

#define f16_unit ushort
#define f16_load_aligned(n, from) vloada_half##n(0, (const __global half *)(from))
#define f16_store_aligned(n, to, v) vstorea_half##n(v, 0, (__global half *)(to))
INLINE float f16_widened(const ushort bits) { return vload_half(0, (const half *)&bits); }

#ifdef POCL_DEVICE_ADDRESS_BITS
// PoCL's vload_half8 assumes an aligned address, and crashes where the load is not folded into the conversion. So
// unaligned halves are moved as bits, and converted in private memory.
#define DEFINE_UNALIGNED_HALVES(n)                                       \
    INLINE float##n load_halves##n(const __global ushort *from) {        \
        const ushort##n bits = vload##n(0, from);                        \
        return vload_half##n(0, (const half *)&bits);                    \
    }                                                                    \
    INLINE void store_halves##n(__global ushort *to, const float##n v) { \
        ushort##n bits;                                                  \
        vstore_half##n(v, 0, (half *)&bits);                             \
        vstore##n(bits, 0, to);                                          \
    }
DEFINE_UNALIGNED_HALVES(1)
DEFINE_UNALIGNED_HALVES(2)
DEFINE_UNALIGNED_HALVES(4)
DEFINE_UNALIGNED_HALVES(8)
// PoCL converts eight halves in one instruction, but takes sixteen apart by slow shuffles.
INLINE float16 load_halves16(const __global ushort *from) {
    return (float16)(load_halves8(from), load_halves8(from + 8));
}
INLINE void store_halves16(__global ushort *to, const float16 v) {
    store_halves8(to, v.lo);
    store_halves8(to + 8, v.hi);
}
#define f16_load(n, from) load_halves##n(from)
#define f16_store(n, to, v) store_halves##n(to, v)
#else
#define f16_load(n, from) vload_half##n(0, (const __global half *)(from))
#define f16_store(n, to, v) vstore_half##n(v, 0, (__global half *)(to))
#endif

// A bfloat16 is the upper half of a float. Stores round to the nearest even, and keep a NaN from becoming infinite.
#define bf16_unit ushort
#define bf16_load(n, from) as_float##n(convert_uint##n(vload##n(0, from)) << 16)
#define bf16_load_aligned(n, from) as_float##n(convert_uint##n(*(const __global ushort##n *)(from)) << 16)
#define bf16_rounded(n, v) \
    convert_ushort##n(select((as_uint##n(v) + 0x7fffu + (as_uint##n(v) >> 16 & 1u)) >> 16, (uint##n)(0x7fff), isnan(v)))
#define bf16_store(n, to, v) vstore##n(bf16_rounded(n, v), 0, to)
#define bf16_store_aligned(n, to, v) (*(__global ushort##n *)(to) = bf16_rounded(n, v))
INLINE float bf16_widened(const ushort bits) { return as_float((uint)bits << 16); }


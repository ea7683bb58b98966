// Elements and vectors in all five precisions, so that each kernel is written once.
//
//   HALF, DOUBLE, COMPLEX   the precision
//   VECTOR                  elements in a `vec`; VECTOR_REALS is the same in real numbers
//
// `stored` is an element's type in memory, and `element` is the accumulator's. They differ only for half precision,
// which accumulates in float and so needs no cl_khr_fp16.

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

#if COMPLEX
typedef JOIN(REAL, 2) element;
#define ONE ((element)(1, 0))
#else
typedef real element;
#define ONE ((element)1)
#endif

#if HALF
typedef ushort stored;
#else
typedef element stored;
#endif

#if VECTOR == 1
typedef element vec;
#else
typedef JOIN(REAL, VECTOR_REALS) vec;
#endif

typedef union {
    vec whole;
    element at[VECTOR];
} vec_elements;

// ---- Arithmetic ----

// Adreno's compiler (the only one with this extension) fuses a multiply and an add only through mad().
#ifdef cl_qcom_perf_hint
#define MULTIPLY_ADD(type, a, b, acc) mad(a, (type)(b), acc)
#else
#define MULTIPLY_ADD(type, a, b, acc) ((a) * (b) + (acc))
#endif

#if COMPLEX
INLINE bool is_zero(const element x) { return x.x == 0 && x.y == 0; }

INLINE element times(const element a, const element b) { return a * b.x + (element)(-a.y, a.x) * b.y; }

INLINE element conjugated(const element x, const bool conjugate) { return conjugate ? (element)(x.x, -x.y) : x; }

INLINE element add_product(const element a, const element b, const element acc) {
    const element partial = MULTIPLY_ADD(element, a, b.x, acc);
    return MULTIPLY_ADD(element, ((element)(-a.y, a.x)), b.y, partial);
}

INLINE vec multiply_add(const vec a, const element b, const vec acc) {
    vec a_times_i = a;
    a_times_i.even = -a.odd;
    a_times_i.odd = a.even;
    const vec partial = MULTIPLY_ADD(vec, a, b.x, acc);
    return MULTIPLY_ADD(vec, a_times_i, b.y, partial);
}
#else
INLINE bool is_zero(const element x) { return x == 0; }

INLINE element times(const element a, const element b) { return a * b; }

INLINE element conjugated(const element x, const bool conjugate) { return x; }

INLINE element add_product(const element a, const element b, const element acc) {
    return MULTIPLY_ADD(element, a, b, acc);
}

INLINE vec multiply_add(const vec a, const element b, const vec acc) { return MULTIPLY_ADD(vec, a, b, acc); }
#endif

INLINE vec scaled(const vec a, const element b) {
#if COMPLEX
    return multiply_add(a, b, (vec)(0));
#else
    return a * b;
#endif
}

INLINE element element_of(const vec v, const int index) {
    const vec_elements elements = {v};
    return elements.at[index];
}

// ---- Memory. The aligned forms need an address that is a multiple of the vector's size. ----

#if HALF
INLINE element load_element(const __global stored *from) { return vload_half(0, (const __global half *)from); }
INLINE void store_element(__global stored *to, const element x) { vstore_half(x, 0, (__global half *)to); }
#else
INLINE element load_element(const __global stored *from) { return *from; }
INLINE void store_element(__global stored *to, const element x) { *to = x; }
#endif

#if VECTOR == 1
#define load_vec load_element
#define load_aligned load_element
#define store_vec store_element
#define store_aligned store_element
#elif HALF
#define load_vec(from) JOIN(vload_half, VECTOR)(0, (const __global half *)(from))
#define load_aligned(from) JOIN(vloada_half, VECTOR)(0, (const __global half *)(from))
#define store_vec(to, v) JOIN(vstore_half, VECTOR)(v, 0, (__global half *)(to))
#define store_aligned(to, v) JOIN(vstorea_half, VECTOR)(v, 0, (__global half *)(to))
#else
#define load_vec(from) JOIN(vload, VECTOR_REALS)(0, (const __global real *)(from))
#define load_aligned(from) (*(const __global vec *)(from))
#define store_vec(to, v) JOIN(vstore, VECTOR_REALS)(v, 0, (__global real *)(to))
#define store_aligned(to, v) (*(__global vec *)(to) = (v))
#endif

// Converts a loaded element to the accumulator's type.
INLINE element widened(const stored x) {
#if HALF
    return vload_half(0, (const half *)&x);
#else
    return x;
#endif
}

// ---- Batches ----

// The offset of one product's matrix in a batch. If the stride is LISTED, the offsets are in `list`, starting at index
// `offset`.
#define LISTED 0x7fffffff

INLINE size_t start_of(const uint product, const int offset, const int stride, const __global int *list) {
    return stride == LISTED ? list[offset + product] : offset + (size_t)product * stride;
}


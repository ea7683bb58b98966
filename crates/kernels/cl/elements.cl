// Elements and vectors in every precision, so that each kernel is written once.
//
//   DOUBLE, COMPLEX   the accumulator's type, which is `element`
//   NARROW            whether B and C have 16 bits, so that a store rounds
//   VECTOR            elements in a `vec`; VECTOR_REALS and ELEMENT_REALS are the reals in a vec and an element
//   A_BITS            those of a unit of A

typedef JOIN(REAL, ELEMENT_REALS) element;
#if COMPLEX
#define ONE ((element)(1, 0))
#else
#define ONE ((element)1)
#endif

typedef JOIN(REAL, VECTOR_REALS) vec;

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

// A vector with this first element, whose others the compiler discards.
INLINE vec as_first(const element x) {
    vec_elements elements = {(vec)(0)};
    elements.at[0] = x;
    return elements.whole;
}

// ---- B and C in memory ----

typedef JOIN(TYPE, _unit) stored;

INLINE element load_element(const __global stored *from) { return LOAD(TYPE, load_aligned, ELEMENT_REALS, from); }
INLINE vec load_aligned(const __global stored *from) { return LOAD(TYPE, load_aligned, VECTOR_REALS, from); }
INLINE void store_element(__global stored *to, const element x) { STORE(TYPE, store_aligned, ELEMENT_REALS, to, x); }
INLINE void store_aligned(__global stored *to, const vec v) { STORE(TYPE, store_aligned, VECTOR_REALS, to, v); }

#if VECTOR == 1
#define load_vec load_element
#define store_vec store_element
#else
INLINE vec load_vec(const __global stored *from) { return LOAD(TYPE, load, VECTOR_REALS, from); }
INLINE void store_vec(__global stored *to, const vec v) { STORE(TYPE, store, VECTOR_REALS, to, v); }
#endif

// ---- A in memory ----

// LOAD_A takes the address of a block, and the k index of the first element that it is to load. In most types a block
// is one element, so that the address says all.
#if A_BLOCK == 1
typedef JOIN(A_TYPE, _unit) stored_a;
#define LOAD_A(form, n, block, depth) LOAD(A_TYPE, form, n, block)
#else
typedef uchar stored_a;
#define LOAD_A(form, n, block, depth) JOIN(decoded, n)(JOIN(load_bits, n)(block, depth), depth)
#endif

// Along k, the units before the block that holds this k index.
INLINE int a_units(const int depth) { return A_BLOCK == 1 ? depth : (uint)depth / A_BLOCK * A_BLOCK_UNITS; }

INLINE element load_a_element(const __global stored_a *block, const int depth) {
    return LOAD_A(load_aligned, ELEMENT_REALS, block, depth);
}

INLINE vec load_a_vec(const __global stored_a *block, const int depth) {
#if VECTOR == 1
    return load_a_element(block, depth);
#else
    return LOAD_A(load, VECTOR_REALS, block, depth);
#endif
}

// ---- Batches ----

// The offset of one product's matrix in a batch. If the stride is LISTED, the offsets are in `list`, starting at index
// `offset`.
#define LISTED 0x7fffffff

INLINE size_t start_of(const uint product, const int offset, const int stride, const __global int *list) {
    return stride == LISTED ? list[offset + product] : offset + (size_t)product * stride;
}


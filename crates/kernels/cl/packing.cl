// What the CPU families share for packing operands into panels.

INLINE vec conjugated_vec(vec v, const bool conjugate) {
#if COMPLEX
    if (conjugate) v.odd = -v.odd;
#endif
    return v;
}

// A prefetch never faults, so the address may lie past the matrix. PoCL ignores OpenCL's `prefetch`, but it compiles
// for the processor itself, so Clang's builtin serves there.
INLINE void prefetch_line(const __global void *address) {
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    __builtin_prefetch((const void *)(size_t)address);
#else
    prefetch((const __global uchar *)address, 1);
#endif
}

// These load `count` elements, and fill the rest of the vector with zeros. Quantized weights come in whole vectors.
INLINE vec load_some_of_a(const __global stored_a *from, const int depth, const int count) {
    if (A_BLOCK > 1 || count >= VECTOR) return conjugated_vec(load_a_vec(from, depth), CONJUGATE_A);
    vec_elements some = {(vec)(0)};
    ROLLED for (int i = 0; i < count; i++) some.at[i] = load_a_element(from + i, 0);
    return conjugated_vec(some.whole, CONJUGATE_A);
}

INLINE vec load_some_of_b(const __global stored *from, const int count) {
    if (count >= VECTOR) return conjugated_vec(load_vec(from), CONJUGATE_B);
    vec_elements some = {(vec)(0)};
    ROLLED for (int i = 0; i < count; i++) some.at[i] = load_element(from + i);
    return conjugated_vec(some.whole, CONJUGATE_B);
}

// Transposes a square in log2(VECTOR) rounds of two-source shuffles.
INLINE void transpose_square(vec square[VECTOR]) {
    UNROLLED for (int width = 1; width < VECTOR; width *= 2) {
        vec_elements next[VECTOR];
        UNROLLED for (int i = 0; i < VECTOR / 2; i++) {
#if !COMPLEX && VECTOR > 1
            next[i].whole = (vec)(square[2 * i].even, square[2 * i + 1].even);
            next[i + VECTOR / 2].whole = (vec)(square[2 * i].odd, square[2 * i + 1].odd);
#else
            UNROLLED for (int e = 0; e < VECTOR; e++) {
                next[i].at[e] = element_of(square[2 * i + 2 * e / VECTOR], 2 * e % VECTOR);
                next[i + VECTOR / 2].at[e] = element_of(square[2 * i + 2 * e / VECTOR], 2 * e % VECTOR + 1);
            }
#endif
        }
        UNROLLED for (int i = 0; i < VECTOR; i++) square[i] = next[i].whole;
    }
}


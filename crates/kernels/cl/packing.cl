// What the CPU families share for packing operands into panels.

INLINE vec conjugated_vec(vec v, const bool conjugate) {
#if COMPLEX
    if (conjugate) v.odd = -v.odd;
#endif
    return v;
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


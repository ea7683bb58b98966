// The epilogue's arithmetic: C = alpha * accumulator + beta * C. With beta 0, C is never read.

INLINE void update_element(__global stored *c, const element acc, const element alpha, const element beta) {
    element result = times(acc, alpha);
    if (!is_zero(beta)) result += times(load_element(c), beta);
    store_element(c, result);
}

// Updates the first `rows` elements of a vector (none, some or all). The loop stays rolled, as unrolling doubles the
// build time. It shifts the elements down, because a run-time index would spill them to memory.
INLINE void update_rows(__global stored *c, const int rows, const vec acc, const element alpha, const element beta) {
    vec_elements rest = {acc};
    ROLLED for (int i = 0; i < min(rows, VECTOR); i++) {
        update_element(c + i, rest.at[0], alpha, beta);
        UNROLLED for (int next = 1; next < VECTOR; next++) rest.at[next - 1] = rest.at[next];
    }
}

INLINE void update_vec(__global stored *c, const vec acc, const element alpha, const element beta) {
    vec result = scaled(acc, alpha);
    if (!is_zero(beta)) result = multiply_add(load_vec(c), beta, result);
    store_vec(c, result);
}

INLINE void update_aligned(__global stored *c, const vec acc, const element alpha, const element beta) {
    vec result = scaled(acc, alpha);
    if (!is_zero(beta)) result = multiply_add(load_aligned(c), beta, result);
    store_aligned(c, result);
}

// C = beta * C. This is the whole call when alpha or k is zero, where A and B must not be read.
__kernel void scale(const int m, const int n, const int batch, const __global int *list, const element beta,
                    __global stored *c, const int offset_c, const int ldc, const int stride_c) {
    const size_t elements = (size_t)m * n, product = get_global_id(0) / elements, index = get_global_id(0) % elements;
    if (product >= batch) return;
    c += start_of(product, offset_c, stride_c, list);
    update_element(c + index / m * ldc + index % m, (element)(0), (element)(0), beta);
}


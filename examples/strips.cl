// Column-major C = alpha A B + beta C, of any shape. Each work-item has WIDTH neighbouring elements of one row.
kernel void strips(uint m, uint n, uint k, float alpha, global const float *a, uint lda, global const float *b,
                   uint ldb, float beta, global float *c, uint ldc) {
    const uint row = get_global_id(0), first = WIDTH * get_global_id(1);
    if (row >= m || first >= n) return;

    float sums[WIDTH] = {0};
    for (uint term = 0; term < k; term++) {
        const float factor = a[term * lda + row];
        for (uint i = 0; i < WIDTH; i++) sums[i] += factor * b[min(first + i, n - 1) * ldb + term];
    }
    for (uint i = 0; i < WIDTH && first + i < n; i++) {
        global float *element = c + (first + i) * ldc + row;
        *element = alpha * sums[i] + beta * *element;
    }
}

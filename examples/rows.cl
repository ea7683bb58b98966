// GEMMbench's signature: square row-major matrices, and C = alpha A Bᵀ + beta C. Each work-item has two rows.
kernel void gemm(global const float *a, global const float *b, global float *c, float alpha, float beta, uint n) {
    const uint column = get_global_id(0), row = 2 * get_global_id(1);
    float2 sums = 0;
    for (uint term = 0; term < n; term++) {
        sums += (float2)(a[row * n + term], a[(row + 1) * n + term]) * b[column * n + term];
    }
    c[row * n + column] = alpha * sums.x + beta * c[row * n + column];
    c[(row + 1) * n + column] = alpha * sums.y + beta * c[(row + 1) * n + column];
}

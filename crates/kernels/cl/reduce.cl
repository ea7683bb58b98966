// Adds up the slices of a split-K product, always in the same order, and updates C.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduce(const int m, const int n, const element alpha, const __global vec *restrict partial_sums,
            const element beta, __global stored *c, const int offset_c, const int ldc) {
    const uint index = get_global_id(0), per_column = DIV_CEIL(m, VECTOR);
    const int row = index % per_column * VECTOR, column = index / per_column;
    if (column >= n) return;

    vec sum = (vec)(0);
    UNROLLED for (int slice = 0; slice < SPLIT_K; slice++) sum += partial_sums[(size_t)slice * n * per_column + index];

    c += offset_c + (size_t)column * ldc + row;
    if ((offset_c | ldc) % VECTOR == 0 && row + VECTOR <= m) {
        update_aligned(c, sum, alpha, beta);
    } else {
        update_rows(c, m - row, sum, alpha, beta);
    }
}

